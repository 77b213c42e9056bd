package devregistry

import "encoding/json"

// metadata and ruleSet are the shapes of a data contract's two parts. Both are stored as they
// came, but they are checked first, because another shape would break every client that reads
// the subject.
type metadata struct {
	Properties map[string]string
	Tags       map[string][]string
	Sensitive  []string
}

type ruleSet struct {
	DomainRules, MigrationRules, EncodingRules []struct {
		Name, Doc, Kind, Mode, Type, Expr, OnSuccess, OnFailure string
		Tags                                                    []string
		Params                                                  map[string]string
		Disabled                                                bool
	}
	EnableAt string
}

func given(part json.RawMessage) bool { return len(part) > 0 && string(part) != "null" }

// checkContract checks the shapes of the metadata and the rules, and removes either if it is null.
func (c *content) checkContract() error {
	if !given(c.Metadata) {
		c.Metadata = nil
	} else if err := json.Unmarshal(c.Metadata, new(metadata)); err != nil {
		return refuse(codeInvalidSchema, "Invalid metadata: %v", err)
	}
	if !given(c.RuleSet) {
		c.RuleSet = nil
	} else if err := json.Unmarshal(c.RuleSet, new(ruleSet)); err != nil {
		return refuse(codeInvalidSchema, "Invalid ruleSet: %v", err)
	}
	return nil
}

// inherit copies the previous version's metadata and rules to a schema that has none.
// Otherwise a serializer that registers the bare schema would drop the rules.
func (s *schema) inherit(previous content) {
	if s.Metadata == nil {
		s.Metadata, s.fingerprint.metadata = previous.Metadata, canonicalJSON(string(previous.Metadata))
	}
	if s.RuleSet == nil {
		s.RuleSet, s.fingerprint.ruleSet = previous.RuleSet, canonicalJSON(string(previous.RuleSet))
	}
}

// hasProperties reports whether the metadata has each key with its value.
func (c *content) hasProperties(keys, values []string) bool {
	var m metadata
	if json.Unmarshal(c.Metadata, &m) != nil || len(keys) != len(values) {
		return false
	}
	for i, key := range keys {
		if value, ok := m.Properties[key]; !ok || value != values[i] {
			return false
		}
	}
	return true
}
