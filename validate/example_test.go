package validate_test

import (
	"fmt"
	"log"

	"schemagate/validate"
)

func ExampleSchema_Encode() {
	schema, err := validate.Compile(validate.Source{
		Format: validate.Avro,
		Text:   `{"type":"record","name":"Item","fields":[{"name":"sku","type":"string"},{"name":"quantity","type":"int"}]}`,
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, record := range []string{`{"sku":"a","quantity":2}`, `{"sku":"a","quantity":"2"}`} {
		encoded, result, err := schema.Encode(validate.AppendFrame(nil, 7), []byte(record), validate.Options{})
		switch {
		case err != nil:
			log.Fatal(err)
		case result.Valid():
			fmt.Printf("% x\n", encoded)
		default:
			fault := result.Violations[0]
			fmt.Printf("%s: %s; %s\n", fault.Path, fault.Message, fault.Hint)
		}
	}
	// Output:
	// 00 00 00 00 07 02 61 04
	// /quantity: quantity must be an integer; send 2 without quotes
}
