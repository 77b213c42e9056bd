package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"schemagate/internal/inspect/audit"
	"schemagate/validate"
)

// Audit checks the records that topics already hold.
type Audit struct {
	Output
	Cluster
	// HasConfig says that the settings are from a file.
	HasConfig            bool
	SchemaFile, HTMLFile string
	Values               bool
}

// Run prints each topic's result as soon as it has it. It reports whether no record was invalid.
// If none was but some could not be checked, that is an error.
func (a Audit) Run(ctx context.Context, patterns []string) (passed bool, err error) {
	var schema *validate.Schema
	if a.SchemaFile != "" {
		if schema, err = compileFile(a.SchemaFile); err != nil {
			return false, fmt.Errorf("the schema cannot be used: %w", err)
		}
	} else if err := a.Registry.Ping(ctx); err != nil {
		return false, errors.New(err.Error() + "; name the registry with --registry, or in the config")
	}
	topics, err := a.topicsMatching(ctx, patterns)
	if err != nil {
		return false, err
	}
	if a.HTMLFile != "" { // A wrong path should not cost an hour of reading. An earlier page stays until there is a new one.
		page, err := os.OpenFile(a.HTMLFile, os.O_WRONLY|os.O_CREATE, 0o666)
		if err != nil {
			return false, err
		}
		page.Close()
	}

	var all auditResults
	for i, topic := range topics {
		result := a.auditTopic(ctx, topic, schema, fmt.Sprintf("%s (%d of %d)", topic, i+1, len(topics)))
		if ctx.Err() != nil {
			return false, errInterrupted
		}
		if all.Topics = append(all.Topics, result); !a.JSON {
			printAuditResult(a.Results, &result)
		}
	}
	if a.JSON {
		err = all.printJSON(a.Output)
	} else {
		err = all.printSummary(a.Results)
	}
	if a.HTMLFile != "" {
		err = errors.Join(err, a.writePage(all))
	}
	if totals := all.Totals(); err == nil && totals.Invalid == 0 && totals.Unchecked+totals.Unread > 0 {
		err = errors.New("not all records could be checked")
	}
	return all.Totals().Invalid == 0, err
}

func (a Audit) auditTopic(ctx context.Context, topic string, schema *validate.Schema, label string) audit.Result {
	bar := &progress{out: a.Notices}
	defer bar.clear()
	result, err := a.Topic(ctx, audit.Request{
		Settings: a.Settings, Topic: topic, Period: a.Period, Schema: schema, Values: a.Values, Progress: bar.showOffsets(label),
	})
	if err != nil {
		result.Topic, result.Error = topic, err.Error()
		return result
	}
	if _, listed := a.Settings.Topics.Find(topic); a.HasConfig && !listed {
		result.Notes = append(result.Notes, "the config has no entry for this topic, so its records say how it is judged")
	}
	return result
}

// auditResults is what --json prints.
type auditResults struct {
	Topics []audit.Result `json:"topics"`
}

type auditTotals struct {
	Records, Valid, Invalid, Unchecked, Tombstones int64
	// These count topics.
	WithInvalid, Unread int64
}

// Totals is exported for the page's template.
func (r auditResults) Totals() (sum auditTotals) {
	for i := range r.Topics {
		t := &r.Topics[i]
		sum.Records, sum.Valid, sum.Invalid = sum.Records+t.Records, sum.Valid+t.Valid, sum.Invalid+t.Invalid
		sum.Unchecked, sum.Tombstones, sum.WithInvalid = sum.Unchecked+t.Unchecked, sum.Tombstones+t.Tombstones, sum.WithInvalid+min(t.Invalid, 1)
		if t.Error != "" {
			sum.Unread++
		}
	}
	return sum
}

func (r auditResults) printJSON(out Output) error {
	text, err := json.Marshal(r, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return printLines(out.Results, string(text))
}
