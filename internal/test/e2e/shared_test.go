package e2e

import (
	"encoding/hex"
	"encoding/json"
	"net/url"
	"os"
	"slices"
	"testing"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

func readShared[File any](t *testing.T, name string) (file File) {
	t.Helper()
	text, err := os.ReadFile(testenv.Shared(t, name))
	if err == nil {
		err = json.Unmarshal(text, &file)
	}
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestSharedCases(t *testing.T) {
	type file struct {
		Cases []struct {
			Name, Query string
			SchemaType  validate.Format
			Schema      json.RawMessage
			Inputs      []struct {
				Body, Payload string
				Valid         bool
				Paths         []string
			}
		}
	}
	cases, more := readShared[file](t, "cases.json").Cases, readShared[file](t, "more-cases.json").Cases
	if len(cases) == 0 || len(more) == 0 {
		t.Fatal("a file has no cases")
	}
	for _, c := range append(cases, more...) {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			var schema string
			if json.Unmarshal(c.Schema, &schema) != nil { // A schema is its text, or the JSON itself.
				schema = string(c.Schema)
			}
			g := gatewaytest.Start(t, c.SchemaType, schema, "")
			for _, input := range c.Inputs {
				response := g.Post(records+c.Query, input.Body, "Content-Type: application/json")
				if !input.Valid {
					if paths := g.Want(response, 422, "rejected").Reply.Results[0].Paths(); input.Paths != nil && !slices.Equal(paths, input.Paths) {
						t.Errorf("%s: paths are %q, want %q", input.Body, paths, input.Paths)
					}
				} else if result := g.Want(response, 200, "accepted").Reply.Results[0]; input.Payload != "" {
					equal(t, input.Body, hex.EncodeToString(storedAt(t, g.Stored(g.Topic), result).Value[validate.FrameBytes:]), input.Payload)
				}
			}
		})
	}
}

// javaVector is a record, with what Confluent's Java serializer made of it.
type javaVector struct {
	Name, Record, JSON, Payload string
	Valid                       bool
	javaSchema
}

type javaSchema struct {
	SchemaType validate.Format `json:"schemaType"`
	Schema     string          `json:"schema"`
	RuleSet    json.RawMessage `json:"ruleSet,omitempty"`
}

func TestAgreesWithConfluentsJavaSerializers(t *testing.T) {
	vectors := readShared[struct{ Vectors []javaVector }](t, "java-vectors.json").Vectors
	if len(vectors) == 0 {
		t.Fatal("there are no vectors")
	}
	for _, vector := range vectors {
		t.Run(vector.Name, func(t *testing.T) {
			b := newBackend(t)
			registration, _ := json.Marshal(vector.javaSchema) // It was decoded from JSON.
			postVersion(t, b, string(registration))

			g, route := b.Start("topics: [{name: TOPIC}]"), records+"?record="+url.QueryEscape(vector.Record)
			if !vector.Valid {
				violations := g.Want(g.Post(route, vector.JSON), 422, "rejected").Reply.Results[0].Violations
				equal(t, "the code", violations[0].Code, validate.CodeRule)
				return
			}
			written := g.Want(g.Post(route, vector.JSON), 200, "accepted").Reply.Results[0]
			value := storedAt(t, g.Stored(g.Topic), written).Value
			equal(t, "the payload", hex.EncodeToString(value[validate.FrameBytes:]), vector.Payload)

			// Java's bytes are taken as they are, and what is read from them is written as the same bytes.
			readBack, _ := readValues(t, g, records)
			g.Want(g.Post(records, string(value), binary), 200, "accepted")
			again := g.Want(g.Post(route, readBack[0]), 200, "accepted").Reply.Results[0]
			equal(t, "the bytes of "+readBack[0], string(storedAt(t, g.Stored(g.Topic), again).Value), string(value))
		})
	}
}
