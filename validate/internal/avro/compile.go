// Package avro turns JSON records into Avro binary, and reads Avro binary that
// others wrote, both within the run's limits.
//
// hamba/avro only parses schemas here. Its decoders trust their input, so
// payloads go through this package's own reader.
package avro

import (
	"encoding/json"
	"fmt"
	"slices"

	hamba "github.com/hamba/avro/v2"

	"schemagate/validate/internal/codec"
)

// schema is a compiled schema. Nothing changes it after Compile.
type schema struct {
	root *node
	// narrowed has the types that Run.Record can pick, by name.
	narrowed map[string]*node
	// texts has the references and then the schema. Compare reads them again for their aliases.
	texts []string
}

// Compile prepares a schema that may use the names which references define.
func Compile(text string, references []codec.Reference) (codec.Codec, error) {
	// hamba's default cache would share names between all schemas of the process.
	cache, names := &hamba.SchemaCache{}, newNormalizer()
	var texts []string
	for _, reference := range references {
		texts = append(texts, reference.Text)
		if _, err := parse(reference.Text, names, cache); err != nil {
			return nil, fmt.Errorf("in the referenced schema %q: %w", reference.Name, err)
		}
	}
	parsed, err := parse(text, names, cache)
	if err != nil {
		return nil, err
	}
	nodes := builder{named: map[hamba.Schema]*node{}}
	root := nodes.build(parsed)
	if err := encodeDefaults(nodes.fields); err != nil {
		return nil, err
	}
	root.unprefixed = root.kind == kindBytes
	return &schema{root: root, narrowed: narrowings(root), texts: append(texts, text)}, nil
}

func parse(text string, names *normalizer, cache *hamba.SchemaCache) (hamba.Schema, error) {
	normal, err := names.document(text)
	if err != nil {
		return nil, err
	}
	if len(names.undefined) > 0 {
		return nil, names.undefined[0].explain(names.known)
	}
	normalText, err := json.Marshal(normal)
	if err != nil {
		return nil, err
	}
	return hamba.ParseBytesWithCache(normalText, "", cache)
}

// UndefinedNames lists the full names that a schema uses but does not define,
// in the order of their first use.
func UndefinedNames(text string) ([]string, error) {
	names := newNormalizer()
	if _, err := names.document(text); err != nil {
		return nil, err
	}
	var undefined []string
	for _, use := range names.undefined {
		if !names.known[use.fullName] {
			names.known[use.fullName] = true
			undefined = append(undefined, use.fullName)
		}
	}
	return undefined, nil
}

// RecordNames returns the top-level type's full name or, for a union, those of
// its named branches.
func (s *schema) RecordNames() []string {
	types := []*node{s.root}
	if s.root.kind == kindUnion {
		types = s.root.union.branches
	}
	var names []string
	for _, n := range types {
		names = append(names, n.name)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
