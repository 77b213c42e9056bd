package devregistry_test

import (
	"testing"

	"schemagate/internal/dev/devregistry"
)

func TestAvroSpellingsAreOneSchema(t *testing.T) {
	const apart, joined = `{"type":"record","name":"R","namespace":"a","fields":[]}`, `{"type":"record","name":"a.R","fields":[]}`
	run(t, start(t, devregistry.Config{}), []step{
		{"POST /subjects/text/versions", body(`"string"`), 200, `"id":1`},
		{"POST /subjects/text", body(`{"type":"string"}`), 200, `"version":1,"id":1`},
		{"POST /subjects/text", body(`{"type":"string","logicalType":"uuid"}`), 404, "40403"},
		{"POST /subjects/r/versions", body(apart), 200, `"id":2`},
		{"POST /subjects/r/versions", body(joined), 200, `"version":1,"id":2`},
		{"POST /subjects/other/versions", body(joined), 200, `"id":2`},
		{"POST /subjects/json/versions", body(`{"type":"string"}`, `"schemaType":"JSON"`), 200, `"id":3`},
	})
}

func TestAConstraintThatCannotBeReadTellsSchemasApart(t *testing.T) {
	withOptions := func(options string) string {
		return body(`syntax = "proto3"; message M { string a = 1 `+options+`; }`, `"schemaType":"PROTOBUF"`)
	}
	const valid = `(buf.validate.field).required = true`
	run(t, start(t, devregistry.Config{}), []step{
		{"POST /subjects/m/versions", withOptions(`[` + valid + `, (buf.validate.field).strng.min_len = 1]`), 200, `"id":1`},
		{"POST /subjects/m/versions", withOptions(`[` + valid + `]`), 200, `"version":2,"id":2`},
	})
}

// twoSpellings is a file of the first release, to which they were two schemas.
const twoSpellings = `{"format":1,"last_id":2,"schemas":{
 "1":{"schemaType":"AVRO","schema":"\"int\"","guid":"0b0e7c1a-52d4-8f0a-9c3e-6d1f2a4b5c6d"},
 "2":{"schemaType":"AVRO","schema":"{\"type\":\"int\"}","guid":"1b0e7c1a-52d4-8f0a-9c3e-6d1f2a4b5c6d"}},
 "subjects":{"s":[{"version":1,"id":1},{"version":2,"id":2}]},"compatibility":{},"modes":{}}`

func TestSpellingsThatWereStoredApartKeepTheirIDs(t *testing.T) {
	dir, _ := folderWith(t, twoSpellings)
	server := start(t, devregistry.Config{Dir: dir})
	run(t, server, []step{
		{"POST /subjects/s", body(`"int"`), 200, `"version":1,"id":1`},
		{"POST /subjects/s", body(`{"type":"int"}`), 200, `"version":2,"id":2`},
		{"POST /subjects/s", body(`/* third */ "int"`), 200, `"version":2,"id":2`},
		{"POST /subjects/new/versions", body(`{"type":"int"}`), 200, `"id":2`},
		{"GET /schemas/guids/0b0e7c1a-52d4-8f0a-9c3e-6d1f2a4b5c6d", "", 200, `"id":1`},
	})
	outcome, err := server.RegisterFile("s", devregistry.Registration{Text: `{"type":"int"}`})
	if err != nil || outcome.Added != 0 || outcome.First != 2 {
		t.Errorf("the file of version 2 gives %+v (%v)", outcome, err)
	}
}
