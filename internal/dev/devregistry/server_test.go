package devregistry_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"schemagate/internal/dev/devregistry"
	"schemagate/validate"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, config devregistry.Config) *devregistry.Server {
	t.Helper()
	if config.Dir == "" {
		config.Dir = t.TempDir()
	}
	server, err := devregistry.Start(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func record(name string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[{"name":"n","type":"int"}]}`, name)
}

// body is a request for a schema, with more members if given.
func body(schema string, more ...string) string {
	quoted, _ := json.Marshal(schema)
	return "{" + strings.Join(append(more, `"schema":`+string(quoted)), ",") + "}"
}

// step is a request, and the status and a part of the reply that it should get.
type step struct {
	request, body string
	status        int
	reply         string
}

func (s step) run(t *testing.T, server *devregistry.Server, header http.Header) {
	t.Helper()
	method, path, _ := strings.Cut(s.request, " ")
	request, _ := http.NewRequest(method, server.URL()+path, strings.NewReader(s.body))
	request.Header, request.Close = header, true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	if response.StatusCode != s.status || !strings.Contains(string(reply), s.reply) {
		t.Errorf("%s: got %d %s, want %d with %s", s.request, response.StatusCode, reply, s.status, s.reply)
	}
}

func run(t *testing.T, server *devregistry.Server, steps []step) {
	t.Helper()
	for _, s := range steps {
		s.run(t, server, http.Header{})
	}
}

func TestReadingAndRegistering(t *testing.T) {
	run(t, start(t, devregistry.Config{}), []step{
		{"GET /subjects", "", 200, "[]"},
		{"PUT /config", `{"compatibility":"NONE"}`, 200, ""},
		{"POST /subjects/a%2Fb/versions?normalize=False", body(record("One")), 200, `"version":1,"id":1`},
		{"POST /subjects/a%2Fb/versions", body(record("Two")), 200, `"version":2,"id":2`},
		{"POST /subjects/a%2Fb/versions", body(record("One"), `"references":[]`, `"metadata":null`), 200, `"version":1,"id":1`},
		{"POST /subjects/c/versions", body(record("Two"), `"schemaType":"AVRO"`), 200, `"version":1,"id":2`},
		{"GET /subjects", "", 200, `["a/b","c"]`},
		{"GET /subjects?subjectPrefix=c", "", 200, `["c"]`},
		{"GET /subjects?offset=0&limit=1", "", 200, `["a/b"]`},
		{"GET /subjects/a%2Fb/versions", "", 200, "[1,2]"},
		{"GET /subjects/a%2Fb/versions/latest", "", 200, `"subject":"a/b","version":2,"id":2`},
		{"GET /subjects/a%2Fb/versions/-1/schema", "", 200, record("Two")},
		{"GET /schemas/ids/1/schema", "", 200, record("One")},
		{"GET /schemas/ids/2/versions", "", 200, `[{"subject":"a/b","version":2},{"subject":"c","version":1}]`},
		{"GET /schemas/ids/2/subjects", "", 200, `["a/b","c"]`},
		{"GET /schemas?latestOnly=true", "", 200, `[{"subject":"a/b","version":2`},
		{"POST /subjects/a%2Fb", body(record("One")), 200, `"version":1,"id":1`},

		{"POST /subjects/c", body(record("One")), 404, "40403"},
		{"POST /subjects/none", body(record("One")), 404, "40401"},
		{"GET /subjects/none/versions/latest", "", 404, "40401"},
		{"GET /subjects/c/versions/9", "", 404, "40402"},
		{"GET /subjects/c/versions/0", "", 422, "42202"},
		{"GET /schemas/ids/9", "", 404, "40403"},
		{"GET /schemas/guids/none", "", 404, "40403"},
		{"GET /associations/resources/-/orders", "", 404, `"error_code":404,`},
	})
}

func TestBadRequestsChangeNothing(t *testing.T) {
	run(t, start(t, devregistry.Config{}), []step{
		{"POST /subjects/s/versions", body(`{"type":"nonsense"}`), 422, "nonsense"},
		{"POST /subjects/s/versions", body(""), 422, "42201"},
		{"POST /subjects/s/versions", "null", 422, "42201"},
		{"POST /subjects/s/versions", body("<a/>", `"schemaType":"XML"`), 422, "XML"},
		{"POST /subjects/s/versions", body(`"Part"`, `"references":[{"name":"Part","subject":"part","version":1}]`), 422, "not registered"},
		{"POST /subjects/s/versions", body(`"int"`, `"ruleSet":{"domainRules":"none"}`), 422, "Invalid ruleSet"},
		{"POST /subjects/s/versions", body(`"int"`, `"metadata":[]`), 422, "Invalid metadata"},
		{"POST /subjects/s/versions", body(`"int"`, `"id":7`), 422, "42205"},
		{"POST /subjects/s/versions", `{"schema":{"type":"int"}}`, 400, "schema"},
		{"POST /subjects/s/versions", `{"schema":`, 400, "JSON"},
		{"POST /subjects/s/versions", body(strings.Repeat(" ", 8<<20)), 413, "8 MiB"},
		{"POST /subjects/a%0Ab/versions", body(`"int"`), 422, "42208"},
		{"GET /subjects?deleted=true", "", 200, "[]"},
	})
}

func TestDeleting(t *testing.T) {
	referring := body(`["null","Part"]`, `"references":[{"name":"Part","subject":"part","version":-1}]`)
	run(t, start(t, devregistry.Config{}), []step{
		{"POST /subjects/part/versions", body(record("Part")), 200, `"id":1`},
		{"POST /subjects/whole/versions", referring, 200, `"references":[{"name":"Part","subject":"part","version":1}]`},
		{"GET /subjects/part/versions/1/referencedby", "", 200, "[2]"},
		{"DELETE /subjects/part", "", 422, "42206"},
		{"DELETE /subjects/part/versions/latest", "", 422, "42206"},
		{"GET /subjects/part/versions", "", 200, "[1]"},

		{"DELETE /subjects/whole?permanent=true", "", 404, "40405"},
		{"DELETE /subjects/whole/versions/1?permanent=true", "", 404, "40407"},
		{"DELETE /subjects/whole", "", 200, "[1]"},
		{"DELETE /subjects/whole", "", 404, "40404"},
		{"DELETE /subjects/whole/versions/1", "", 404, "40406"},
		{"GET /subjects/whole/versions/1", "", 404, "40401"},
		{"GET /subjects/whole/versions/1?deleted=True", "", 200, `"deleted":true`},
		{"GET /subjects?deletedOnly=true", "", 200, `["whole"]`},
		{"GET /schemas/ids/2", "", 200, "Part"},
		{"GET /schemas/ids/2/versions", "", 200, "[]"},
		{"POST /subjects/whole/versions", referring, 200, `"version":2,"id":2`},
		{"DELETE /subjects/whole/versions/latest", "", 200, "2"},

		{"DELETE /subjects/part", "", 200, "[1]"},
		{"DELETE /subjects/part?permanent=true", "", 422, "42206"},
		{"DELETE /subjects/whole?permanent=true", "", 200, "[1,2]"},
		{"DELETE /subjects/part/versions/1?permanent=true", "", 200, "1"},
		{"GET /schemas/ids/2", "", 404, "40403"},
		{"POST /subjects/part/versions", body(record("Other")), 200, `"version":1,"id":3`},
	})
}

func TestContractsAreKeptAndInherited(t *testing.T) {
	const rules = `"ruleSet":{"domainRules":[{"name":"positive","kind":"CONDITION","type":"CEL","mode":"WRITE","expr":"true"}]}`
	run(t, start(t, devregistry.Config{}), []step{
		{"PUT /config", `{"compatibility":"NONE"}`, 200, ""},
		{"POST /subjects/s/versions", body(record("One")), 200, `"version":1,"id":1`},
		{"POST /subjects/s/versions", `{` + rules + `,"metadata":{"properties":{"major":"1"}}}`, 200, `"version":2,"id":2`},
		{"POST /subjects/s/versions", body(record("One")), 200, `"version":2,"id":2`},
		{"POST /subjects/s/versions", body(record("Two"), `"metadata":{"properties":{"major":"2"}}`), 200, `"version":3`},
		{"GET /schemas/ids/3", "", 200, rules},
		{"GET /subjects/s/metadata?key=major&value=1", "", 200, `"version":2`},
		{"GET /subjects/s/metadata?key=major&value=3", "", 404, "40403"},
		{"POST /subjects/s/versions", body(record("Two"), `"ruleSet":{}`), 200, `"ruleSet":{}`},
	})
}

func TestSettingsAreHonest(t *testing.T) {
	run(t, start(t, devregistry.Config{}), []step{
		{"GET /config", "", 200, `{"compatibilityLevel":"BACKWARD"}`},
		{"GET /config/s", "", 404, "40408"},
		{"PUT /config", `{"compatibility":"full"}`, 200, `{"compatibility":"FULL"}`},
		{"GET /config/s?defaultToGlobal=true", "", 200, "FULL"},
		{"PUT /config/s", `{"compatibility":"NONE"}`, 200, `{"compatibility":"NONE"}`},
		{"GET /config/s", "", 200, "NONE"},
		{"DELETE /config/s", "", 200, "NONE"},
		{"DELETE /config", "", 200, "FULL"},
		{"GET /config/s?defaultToGlobal=true", "", 200, "BACKWARD"},
		{"PUT /config", `{"compatibility":"SIDEWAYS"}`, 422, "42203"},
		{"PUT /config", `{}`, 422, "FULL_TRANSITIVE"},
		{"PUT /config", `{"compatibility":"NONE","defaultRuleSet":{}}`, 422, "defaultRuleSet"},

		{"GET /mode", "", 200, "READWRITE"},
		{"GET /mode/s", "", 404, "40409"},
		{"PUT /mode", `{"mode":"IMPORT"}`, 422, "42204"},
		{"PUT /mode", `{"mode":"READONLY"}`, 200, "READONLY"},
		{"POST /subjects/s/versions", body(`"int"`), 422, "42205"},
		{"PUT /mode/s", `{"mode":"READWRITE"}`, 200, "READWRITE"},
		{"POST /subjects/s/versions", body(`"int"`), 200, `"id":1`},
		{"DELETE /mode/s", "", 200, "READWRITE"},
		{"DELETE /subjects/s", "", 422, "42205"},
		{"PUT /config/s", `{"compatibility":"NONE"}`, 422, "42205"},
	})
}

func TestWebPagesCannotChangeAnything(t *testing.T) {
	server := start(t, devregistry.Config{})
	for _, header := range []http.Header{
		{"Sec-Fetch-Site": {"cross-site"}, "Content-Type": {"text/plain"}},
		{"Origin": {"https://shop.example"}},
		{"Origin": {server.URL()}, "Sec-Fetch-Site": {"same-origin"}},
	} {
		step{"POST /subjects/s/versions", body(`"int"`), 403, "web pages"}.run(t, server, header)
		step{"GET /subjects", "", 200, "[]"}.run(t, server, header)
	}
}

func TestHowASchemaIsWrittenDoesNotMakeANewVersion(t *testing.T) {
	server := start(t, devregistry.Config{})
	const proto = `syntax = "proto3"; message Order { string order_id = 1; }`
	compiled, err := validate.Compile(validate.Source{Format: validate.Protobuf, Text: proto})
	if err != nil {
		t.Fatal(err)
	}
	descriptor, _ := compiled.SerializedDescriptor()
	for format, texts := range map[validate.Format][]string{
		validate.Avro:       {`{"type":"enum","name":"E","symbols":["A"],"doc":"a b"}`, "\uFEFF{\r\n \"name\": \"E\", \"type\": \"enum\",\r\n \"symbols\": [\"A\"], \"doc\": \"a b\"}\r\n", `{"type":"enum","name":"E","symbols":["A"],"doc":"ab"}`},
		validate.JSONSchema: {`{"maximum":9007199254740993}`, "{ \"maximum\" : 9007199254740993 }\n", `{"maximum":9007199254740992}`},
		validate.Protobuf:   {proto, "\uFEFF" + strings.ReplaceAll(proto, " ", "\r\n"), descriptor, strings.Replace(proto, "1", `1 [json_name = "id"]`, 1)},
	} {
		for i, text := range texts {
			want := 1
			if i == len(texts)-1 { // The last of each really differs.
				want = 2
			}
			if _, version, err := server.Register(string(format), devregistry.Registration{Format: format, Text: text}); version != want {
				t.Errorf("%q: got version %d, %v; want %d", text, version, err, want)
			}
		}
	}
}

func TestOnChangeSeesTheChangeAndMayMakeAnother(t *testing.T) {
	var server *devregistry.Server
	var mu sync.Mutex
	var seen []string
	server = start(t, devregistry.Config{OnChange: func(subject string) {
		mu.Lock()
		seen = append(seen, fmt.Sprint(subject, server.Subjects()))
		mu.Unlock()
		if _, _, err := server.Register("echo", devregistry.Registration{Text: `"int"`}); err != nil {
			t.Error(err)
		}
	}})
	mu.Lock() // Orders the write of server before the hook's reads.
	seen = []string{}
	mu.Unlock()
	run(t, server, []step{
		{"POST /subjects/s/versions", body(`"long"`), 200, ""},
		{"POST /subjects/s/versions", body(`"long"`), 200, ""},
		{"POST /subjects/s/versions", body(`"nonsense"`), 422, ""},
		{"DELETE /subjects/s", "", 200, ""},
	})
	mu.Lock()
	defer mu.Unlock()
	if want := []string{"s[s]", "echo[echo s]", "s[echo]"}; !slices.Equal(seen, want) {
		t.Errorf("got %v, want %v", seen, want)
	}
}
