package infer

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"schemagate/validate"
)

// jsonSchema needs no anyOf, since each keyword applies only to values of its own type.
type jsonSchema struct {
	Draft      string            `json:"$schema,omitzero"`
	Title      string            `json:"title,omitzero"`
	Type       oneOrList[string] `json:"type"`
	Format     string            `json:"format,omitzero"`
	Items      *jsonSchema       `json:"items,omitzero"`
	Properties properties        `json:"properties,omitzero"`
	Required   []string          `json:"required,omitzero"`
	Others     *otherProperties  `json:"additionalProperties,omitzero"`
}

func printJSONSchema(root *shape, title string) ([]byte, error) {
	schema := jsonSchemaOf(root)
	schema.Draft, schema.Title = "http://json-schema.org/draft-07/schema#", title
	return indented(schema)
}

func jsonSchemaOf(s *shape) *jsonSchema {
	if s == nil {
		return nil
	}
	schema := &jsonSchema{Items: jsonSchemaOf(s.items)}
	for _, k := range s.types() {
		schema.Type = append(schema.Type, k.String())
	}
	if s.has(kindString) {
		if format, misfits := s.nearestFormat(validate.JSONSchema); misfits.count == 0 {
			schema.Format = format.name
		}
	}
	for _, f := range s.fieldsInOrder() {
		schema.Properties = append(schema.Properties, property{f.name, jsonSchemaOf(&f.shape)})
		if f.firstAbsent == nil {
			schema.Required = append(schema.Required, f.name)
		}
	}
	// A record is closed, because a registry refuses a later version that adds a field to an open one.
	if len(s.fields) > 0 || s.values != nil {
		schema.Others = &otherProperties{jsonSchemaOf(s.values)}
	}
	return schema
}

// otherProperties allows none if its schema is nil.
type otherProperties struct{ schema *jsonSchema }

func (o otherProperties) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if o.schema == nil {
		return encoder.WriteToken(jsontext.False)
	}
	return json.MarshalEncode(encoder, o.schema)
}

type property struct {
	name   string
	schema *jsonSchema
}

// properties is written as an object that keeps its order.
type properties []property

func (list properties) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if err := encoder.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for _, p := range list {
		if err := encoder.WriteToken(jsontext.String(p.name)); err != nil {
			return err
		}
		if err := json.MarshalEncode(encoder, p.schema); err != nil {
			return err
		}
	}
	return encoder.WriteToken(jsontext.EndObject)
}
