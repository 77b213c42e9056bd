package protobuf

import (
	"schemagate/validate/internal/codec"
	"schemagate/validate/internal/jsontape"
)

func (s *Schema) Encode(dst []byte, record jsontape.Value, run *codec.Run) ([]byte, error) { return nil, errNoMessage }
func (s *Schema) Check(payload []byte, run *codec.Run) error { return errNoMessage }
func (s *Schema) AppendJSON(dst, payload []byte, run *codec.Run) ([]byte, error) { return nil, errNoMessage }
func (s *Schema) RuleInput(payload []byte, run *codec.Run) (any, error) { return nil, errNoMessage }
