package validate

import "schemagate/internal/schemadoc"

// JSONSchema returns a JSON Schema of the JSON that Encode takes with these options, as
// indented text of draft 2019-09 that refers to no other document. Where Encode takes
// several spellings of a value, it has those that make useful types in generated code.
//
// It leaves out Options.Rules. Unless Options.Protovalidate is off, it has the
// buf.validate constraints for which there are keywords. It fails with ErrUnknownRecord,
// or if the text would be over 16 MiB. It is about as slow as Compile: keep the result.
func (s *Schema) JSONSchema(options Options) ([]byte, error) {
	run := startRun(&options)
	defer endRun(run)
	run.ShowConstraints = options.Protovalidate == ProtovalidateWarn || options.Protovalidate == ProtovalidateEnforce

	var builder schemadoc.Builder
	root, err := s.codec.Document(&builder, run)
	if err != nil {
		return nil, err
	}
	return builder.Document(root)
}
