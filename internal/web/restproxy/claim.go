package restproxy

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"github.com/go-json-experiment/json"

	"schemagate/internal/config"
	"schemagate/internal/contract"
	"schemagate/internal/contract/wire"
	"schemagate/internal/ingest"
	"schemagate/internal/problem"
	"schemagate/internal/web"
	"schemagate/registry"
	"schemagate/validate"
)

// claim is what a caller says of the schema of a key or a value.
type claim struct {
	subject string
	contract.SchemaChoice
	// avroJSON says that it is in Avro's own JSON encoding, where a string given
	// for a decimal is its bytes. Read that way, plain JSON's "12.34" would
	// silently become another number.
	avroJSON bool
}

// destination is what a request's path and headers say of all its records.
type destination struct {
	*Handlers
	c      *web.Context
	topic  *config.Topic
	common ingest.Request
}

// destination fails before a body is read that has nowhere to go.
func (h *Handlers) destination(c *web.Context) (*destination, error) {
	// Parameters that REST Proxy does not know are ignored, but this caller believes that nothing will be written.
	if c.QueryParams().Has("dry_run") {
		return nil, problem.BadRequest.New("REST Proxy's routes have no dry run, so nothing was written; use POST /v1/topics/{topic}/batch?dry_run=true")
	}
	name := c.Param("topic")
	topic, topicErr := h.Pipeline.Topic(name)
	idempotencyKey, keyErr := c.IdempotencyKey()
	return &destination{h, c, topic, ingest.Request{
		Topic:          name,
		Producer:       c.Caller.Name,
		IdempotencyKey: idempotencyKey,
		RecordName:     c.QueryParam("record"),
	}}, cmp.Or(topicErr, keyErr)
}

// request holds the claims to the topic's subjects. records must not be empty.
func (d *destination) request(ctx context.Context, key, value claim, records []contract.Record) (*ingest.Request, error) {
	request := d.common
	request.Records, request.KeySchema, request.ValueSchema = records, key.SchemaChoice, value.SchemaChoice
	request.DecimalStringsAreBytes = value.avroJSON
	if max(len(key.Text), len(value.Text)) > d.c.Settings.Limits.RecordBytes {
		return nil, problem.TooLarge.New("an inline schema is over %d bytes, which is limits.record_bytes; give its id instead", d.c.Settings.Limits.RecordBytes)
	}
	if err := checkSubject(key.subject, request.Topic+"-key"); err != nil {
		return nil, err
	}
	if d.topic.SubjectStrategy == config.ByTopic {
		return &request, checkSubject(value.subject, request.Topic+"-value")
	}
	var err error
	request.RecordName, err = d.recordName(ctx, value, records)
	return &request, err
}

func checkSubject(claimed, own string) error {
	if claimed != "" && claimed != own {
		return problem.UnknownSchema.New("the topic's subject is %q, not %.300q", own, claimed)
	}
	return nil
}

// recordName finds which record is meant on a topic that takes several. It only
// picks the subject: the pipeline still holds the id or text to that subject.
func (d *destination) recordName(ctx context.Context, value claim, records []contract.Record) (string, error) {
	id := wire.Name{ID: value.ID}
	for i := 0; id == (wire.Name{}) && i < len(records); i++ {
		id = d.namingID(&records[i])
	}
	switch {
	case value.subject != "" && d.topic.SubjectStrategy == config.ByRecord:
		return value.subject, nil
	case value.subject != "":
		name, ok := strings.CutPrefix(value.subject, d.common.Topic+"-")
		if !ok {
			return "", problem.UnknownSchema.New("the topic's subjects start with %q, and %.300q does not", d.common.Topic+"-", value.subject)
		}
		return name, nil
	case d.common.RecordName != "":
		return d.common.RecordName, nil
	case id != wire.Name{}:
		return d.nameOfID(ctx, id, &records[0])
	}
	if name := nameInSchema(value.Text); name != "" {
		return name, nil
	}
	return "", problem.UnknownSchema.New("topic %s has subject_strategy: %s, so say which record this is: "+
		"give a schema id, an inline schema that has a name, v3's subject, or ?record=FULL_NAME", d.common.Topic, d.topic.SubjectStrategy)
}

// namingID returns the id or GUID of a value in wire format, if the topic needs it to tell the record's name.
func (d *destination) namingID(record *contract.Record) wire.Name {
	if d.topic.SubjectStrategy == config.ByTopic || record.Value.Encoding != contract.Binary {
		return wire.Name{}
	}
	frame, _ := wire.Split(record.Value.Bytes, wire.Header(record.Headers, wire.ValueHeader))
	return frame.Name
}

func (d *destination) nameOfID(ctx context.Context, id wire.Name, first *contract.Record) (string, error) {
	schema, err := id.Schema(ctx, d.Registry)
	switch {
	case errors.Is(err, registry.ErrNotFound):
		return "", problem.UnknownSchema.New("the registry has no schema with id %v", id)
	case errors.Is(err, registry.ErrUnavailable):
		return "", problem.RegistryUnavailable.New("schema id %v is not in the gateway's cache: %v", id, err)
	case err != nil:
		return "", problem.SchemaUnusable.New("%v", err)
	}
	if names := schema.Compiled.RecordNames(); len(names) > 0 {
		return cmp.Or(d.branchOf(schema.Compiled, first), names[0]), nil
	}
	return "", problem.UnknownSchema.New("schema id %v names no record; add ?record=FULL_NAME to the URL", id)
}

// branchOf returns the name of the branch that a record has in an Avro union, or "".
// A record that cannot be read has none, and the pipeline says what is wrong with it.
func (d *destination) branchOf(schema *validate.Schema, record *contract.Record) string {
	if schema.Format() != validate.Avro || len(schema.RecordNames()) < 2 {
		return ""
	}
	limits := d.c.Settings.Limits.PerRecord()
	var payload []byte
	if record.Value.Encoding == contract.Binary {
		frame, _ := wire.Split(record.Value.Bytes, wire.Header(record.Headers, wire.ValueHeader))
		payload, _ = frame.Payload(validate.Avro)
	} else {
		options := validate.Options{Limits: limits, DropUnknownFields: true, DecimalStringsAreBytes: true}
		payload, _, _ = schema.Encode(nil, record.Value.Bytes, options)
	}
	return wire.RecordName(schema, payload, limits)
}

// nameInSchema returns an Avro full name, a JSON Schema title or the first
// Protobuf message, or "". It does not compile the text, which comes without
// the schemas that it refers to.
func nameInSchema(schema string) string {
	if !strings.HasPrefix(strings.TrimSpace(schema), "{") {
		return firstMessage(schema)
	}
	var named struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
		Title     string `json:"title"`
		Type      any    `json:"type"` // a JSON Schema's may be a list
	}
	if json.Unmarshal([]byte(schema), &named) != nil {
		return ""
	}
	switch {
	case named.Type != "record" && named.Type != "enum" && named.Type != "fixed":
		return named.Title
	case named.Namespace == "" || strings.Contains(named.Name, "."):
		return named.Name
	}
	return named.Namespace + "." + named.Name
}

func firstMessage(schema string) string {
	file, err := parser.Parse("inline.proto", strings.NewReader(schema), reporter.NewHandler(nil))
	if err != nil {
		return ""
	}
	var prefix, first string
	for _, declaration := range file.Decls {
		switch node := declaration.(type) {
		case *ast.PackageNode:
			prefix = string(node.Name.AsIdentifier()) + "."
		case *ast.MessageNode:
			first = cmp.Or(first, node.Name.Val)
		}
	}
	if first == "" {
		return ""
	}
	return prefix + first
}
