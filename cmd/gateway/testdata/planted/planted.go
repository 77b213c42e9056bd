// Package planted reaches Avro decoders in several ways, each of which a test must find.
package planted

import (
	renamed "github.com/hamba/avro/v2"
	_ "github.com/hamba/avro/v2/soe"
	"github.com/riferrei/srclient"
)

var asValue = renamed.Unmarshal

func decode(schema renamed.Schema, registered *srclient.Schema, data []byte, into *string) {
	_ = renamed.Config{}.Freeze().Unmarshal(schema, data, into)
	_ = renamed.NewDecoderForSchema(schema, nil).Decode(into)
	*into = renamed.NewReader(nil, 0).ReadString()
	_, _, _ = registered.Codec().NativeFromBinary(data)
}
