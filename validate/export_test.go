package validate

// IndexedOnly returns the schema without its one-pass ways, which must change no result.
func (s *Schema) IndexedOnly() *Schema {
	return &Schema{format: s.format, codec: s.codec, constraints: s.constraints, layout: s.layout}
}

// EncodesAtOnce reports whether a record is found valid in one pass.
func (s *Schema) EncodesAtOnce(record []byte) bool {
	run := startRun(&Options{})
	defer endRun(run)
	_, valid, _ := s.onePass.EncodeAtOnce(nil, record, run)
	return valid
}
