package devregistry_test

import (
	"errors"
	"testing"

	"schemagate/internal/dev/devregistry"
)

func fields(list string) string { return body(`{"type":"record","name":"R","fields":[` + list + `]}`) }

func TestEachLevelIsEnforced(t *testing.T) {
	const (
		a, aWithDefault = `{"name":"a","type":"int"}`, `{"name":"a","type":"int","default":0}`
		b, bWithDefault = `{"name":"b","type":"int"}`, `{"name":"b","type":"int","default":0}`
		c               = `{"name":"c","type":"int"}`
	)
	// After version 1 with a and c, and version 2 with defaults for a and b:
	proposals := []string{
		fields(c),                     // version 1 cannot read it
		fields(a + "," + b + "," + c), // it cannot read version 1
		fields(a),                     // neither version can read it
		fields(a + "," + c + `,{"name":"d","type":"int"}`), // it can read neither
	}
	for level, statuses := range map[string][4]int{
		"NONE":                {200, 200, 200, 200},
		"BACKWARD":            {200, 200, 200, 409},
		"BACKWARD_TRANSITIVE": {200, 409, 200, 409},
		"FORWARD":             {200, 200, 409, 200},
		"FORWARD_TRANSITIVE":  {409, 200, 409, 200},
		"FULL":                {200, 200, 409, 409},
		"FULL_TRANSITIVE":     {409, 409, 409, 409},
	} {
		t.Run(level, func(t *testing.T) {
			server := start(t, devregistry.Config{})
			for i, proposal := range proposals {
				subject := "/subjects/s" + string(rune('0'+i)) + "/versions"
				verdict := map[int]string{200: `{"is_compatible":true}`, 409: `{"is_compatible":false}`}[statuses[i]]
				run(t, server, []step{
					{"PUT /config", `{"compatibility":"` + level + `"}`, 200, level},
					{"POST " + subject, fields(a + "," + c), 200, ""},
					{"POST " + subject, fields(aWithDefault + "," + bWithDefault + "," + c), 200, ""},
					{"POST /compatibility" + subject, proposal, 200, verdict},
					{"POST " + subject, proposal, statuses[i], ""},
				})
			}
		})
	}
}

func TestARefusalGivesReasonsAndHasWaysOut(t *testing.T) {
	narrow, wide := fields(`{"name":"n","type":"int"}`), fields(`{"name":"n","type":"long"}`)
	const reason = "/n: the new schema has int, which cannot read the long of version 1"
	const check, register = "POST /compatibility/subjects/s/versions", "POST /subjects/s/versions"
	run(t, start(t, devregistry.Config{}), []step{
		{check + "?verbose=true", narrow, 200, `{"is_compatible":true,"messages":[]}`},
		{check + "/latest", narrow, 200, "true"},
		{check + "/1", narrow, 404, "40401"},
		{register, wide, 200, `"version":1`},
		{register, narrow, 409, `"error_code":409,`},
		{register, narrow, 409, reason},
		{register, body(`{}`, `"schemaType":"JSON"`), 409, "version 1 is AVRO"},
		{check + "/1?verbose=True", narrow, 200, `{"is_compatible":false,"messages":["` + reason},
		{check + "/latest", narrow, 200, "false"},
		{check + "/2", narrow, 404, "40402"},
		{check + "/none", narrow, 422, "42202"},
		{check, body(`"nonsense"`), 422, "42201"},
		{"GET /subjects/s/versions", "", 200, "[1]"},

		{"PUT /config/s", `{"compatibility":"FORWARD"}`, 200, ""},
		{register, narrow, 200, `"version":2,"id":2`},
		{register, wide, 200, `"version":1,"id":1`},
		{register, body(`"int"`), 409, "FORWARD"},
		{"DELETE /subjects/s", "", 200, ""},
		{"GET /config/s", "", 404, "40408"},
		{register, body(`"int"`), 200, `"version":3`},
		{register, body(`"long"`), 200, `"version":4`},
		{register, body(`["null","int"]`), 409, "version 4"},
		{"DELETE /subjects/s/versions/4", "", 200, ""},
		{register, body(`["null","int"]`), 200, `"version":5`},
	})
}

func TestRegisterEnforcesOnlyWhenAsked(t *testing.T) {
	server := start(t, devregistry.Config{})
	_, _, first := server.Register("s", devregistry.Registration{Text: `"int"`})
	_, _, second := server.Register("s", devregistry.Registration{Text: `"string"`})
	_, _, third := server.Register("s", devregistry.Registration{Text: `"null"`, Enforce: true})
	if breach, ok := errors.AsType[*devregistry.IncompatibleError](third); first != nil || second != nil || !ok || len(breach.Reasons) != 1 {
		t.Errorf("got %v, %v, %v", first, second, third)
	}
}
