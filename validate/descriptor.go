package validate

import "schemagate/validate/internal/protobuf"

// SerializedDescriptor returns a Protobuf schema as a FileDescriptorProto in
// base64, which is Schema Registry's "serialized" format. It returns false for
// a schema of another format.
func (s *Schema) SerializedDescriptor() (string, bool) {
	schema, ok := s.codec.(*protobuf.Schema)
	if !ok {
		return "", false
	}
	serialized, err := schema.Serialized()
	return serialized, err == nil
}
