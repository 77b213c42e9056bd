package jsonschema

import (
	"errors"

	"schemagate/validate/internal/codec"
)

func Compile(text string, references []codec.Reference) (codec.Codec, error) {
	return nil, errors.New("this format is not supported")
}
