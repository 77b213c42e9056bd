// Package orders gives the workload's orders as a Schema Registry serializer writes them.
package orders

import (
	"errors"

	"schemagate/internal/dev/devregistry"
	"schemagate/internal/test/workload"
	"schemagate/validate"
)

// Schemas has the orders' schema in each format.
var Schemas = []validate.Source{
	{Format: validate.Avro, Text: workload.Avro},
	{Format: validate.JSONSchema, Text: workload.JSONSchema},
	{Format: validate.Protobuf, Text: workload.Protobuf},
}

// Register gives a topic one of the Schemas, and returns the orders in that schema's wire format.
func Register(registry *devregistry.Server, topic string, source validate.Source) (values [][]byte, _ error) {
	id, _, registerErr := registry.Register(topic+"-value", devregistry.Registration{Format: source.Format, Text: source.Text})
	schema, compileErr := validate.Compile(source)
	if err := errors.Join(registerErr, compileErr); err != nil {
		return nil, err
	}
	for _, order := range workload.Orders() {
		value, _, err := schema.Encode(validate.AppendFrame(nil, id), order, validate.Options{})
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}
