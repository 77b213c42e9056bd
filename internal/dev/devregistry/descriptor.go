package devregistry

import (
	"encoding/base64"
	"strings"

	"schemagate/validate"
)

// servedText returns a schema as it was registered, but a Protobuf descriptor as
// .proto text, as Confluent does. The file keeps the descriptor.
func (c *catalog) servedText(s *schema) string {
	s.served.once.Do(func() {
		s.served.text = s.Text
		if text, ok := c.descriptorAsText(s); ok {
			s.served.text = text
		}
	})
	return s.served.text
}

// descriptorAsText prints a descriptor as .proto text, but only if that text compiles to the
// same schema. It does not always: a group that comes before a nested message, for example,
// would change that message's index.
func (c *catalog) descriptorAsText(s *schema) (string, bool) {
	if _, err := base64.StdEncoding.DecodeString(strings.TrimSpace(s.Text)); err != nil || s.Format != validate.Protobuf {
		return "", false
	}
	compiled, err := c.compile(s.content)
	if err != nil {
		return "", false
	}
	text, ok := compiled.DescriptorText()
	if !ok {
		return "", false
	}
	printed := s.content
	printed.Text = text
	compiled, err = c.compile(printed)
	return printed.Text, err == nil && fingerprintOf(printed, compiled) == s.fingerprint
}
