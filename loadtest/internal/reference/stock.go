package reference

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/bufbuild/protocompile"
	"github.com/hamba/avro/v2"
	"github.com/santhosh-tekuri/jsonschema/v5"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/dynamicpb"

	"schemagate/internal/test/workload"
)

// encoder checks a JSON record, and appends it to dst as it is to be stored.
type encoder func(dst, record []byte) ([]byte, error)

func newEncoder(kind Kind) (encoder, error) {
	switch kind {
	case Forward:
		return nil, nil
	case StockAvro:
		return avroEncoder()
	case StockJSON:
		return jsonSchemaEncoder()
	case StockProtobuf:
		return protobufEncoder()
	}
	return nil, errors.New("there is no such server")
}

// order lets the Avro server decode into a struct, which is its fastest way,
// though one that is closed to a server that learns its schemas at run time.
type order struct {
	OrderID   string  `json:"order_id" avro:"order_id"`
	CreatedAt int64   `json:"created_at" avro:"created_at"`
	Status    string  `json:"status" avro:"status"`
	Currency  string  `json:"currency" avro:"currency"`
	Total     float64 `json:"total" avro:"total"`
	Gift      bool    `json:"gift" avro:"gift"`
	Coupon    *string `json:"coupon" avro:"coupon"`
	Customer  struct {
		ID      int64  `json:"id" avro:"id"`
		Name    string `json:"name" avro:"name"`
		Email   string `json:"email" avro:"email"`
		Country string `json:"country" avro:"country"`
	} `json:"customer" avro:"customer"`
	Items []struct {
		SKU      string  `json:"sku" avro:"sku"`
		Quantity int32   `json:"quantity" avro:"quantity"`
		Price    float64 `json:"price" avro:"price"`
	} `json:"items" avro:"items"`
	Labels map[string]string `json:"labels" avro:"labels"`
}

func avroEncoder() (encoder, error) {
	schema, err := avro.Parse(workload.Avro)
	return func(dst, record []byte) ([]byte, error) {
		var decoded order
		if err := json.Unmarshal(record, &decoded); err != nil {
			return dst, err
		}
		encoded, err := avro.Marshal(schema, &decoded)
		return append(dst, encoded...), err
	}, err
}

func jsonSchemaEncoder() (encoder, error) {
	schema, err := jsonschema.CompileString("order.schema.json", workload.JSONSchema)
	return func(dst, record []byte) ([]byte, error) {
		decoder := json.NewDecoder(bytes.NewReader(record))
		decoder.UseNumber() // as the validator's documentation asks
		var decoded any
		if err := decoder.Decode(&decoded); err != nil {
			return dst, err
		}
		return append(dst, record...), schema.Validate(decoded)
	}, err
}

// protobufEncoder uses dynamic messages, as any server must whose schemas come from a registry.
func protobufEncoder() (encoder, error) {
	compiler := protocompile.Compiler{Resolver: &protocompile.SourceResolver{
		Accessor: protocompile.SourceAccessorFromMap(map[string]string{"order.proto": workload.Protobuf}),
	}}
	files, err := compiler.Compile(context.Background(), "order.proto")
	if err != nil {
		return nil, err
	}
	// The compiler's own descriptors work answers out at each call; these hold them ready.
	file, err := protodesc.NewFile(protodesc.ToFileDescriptorProto(files[0]), nil)
	if err != nil {
		return nil, err
	}
	descriptor := file.Messages().Get(0)
	// Proto3 has no required fields, so looking for missing ones is wasted work.
	reading, writing := protojson.UnmarshalOptions{AllowPartial: true}, proto.MarshalOptions{AllowPartial: true}
	return func(dst, record []byte) ([]byte, error) {
		message := dynamicpb.NewMessage(descriptor)
		if err := reading.Unmarshal(record, message); err != nil {
			return dst, err
		}
		return writing.MarshalAppend(append(dst, 0), message) // 0 stands for the file's first message
	}, nil
}
