package restproxy_test

import (
	"fmt"
	"testing"

	"schemagate/internal/test/gatewaytest"
	"schemagate/validate"
)

func TestAnInlineAvroSchemaMayBeSpeltAnotherWay(t *testing.T) {
	t.Parallel()
	g := gatewaytest.Start(t, validate.Avro, `"string"`, "")
	answers(t, g.Post(v2Path, `{"value_schema":`+quoted(`{"type":"string"}`)+`,"records":[{"value":"a"}]}`, as("avro")), 200)
	wantPayloads(t, g, "\x02a")
}

func TestTheIDOfAnAvroUnionMeansTheBranchThatIsSent(t *testing.T) {
	t.Parallel()
	const union = `[{"type":"record","name":"Up","fields":[]},{"type":"record","name":"Down","fields":[]}]`
	b := gatewaytest.NewBackend(t)
	b.CreateTopic(b.Topic, 1, nil)
	id := b.Register(b.Topic+"-Down", validate.Avro, union)
	g := b.Start("topics: [{name: TOPIC, subject_strategy: topic_record}]")
	body := fmt.Sprintf(`{"value":{"schema_id":%d,"data":{"Down":{}}}}{"value":{"type":"BINARY","data":%s}}`, id, base64Of(framed(id, "\x02")))
	wantCodes(t, answers(t, g.Post(v3Path, body, asJSON), 200), "200 200")
	wantPayloads(t, g, "\x02", "\x02")
}
