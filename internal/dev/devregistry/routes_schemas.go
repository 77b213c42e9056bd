package devregistry

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"schemagate/validate"
)

// schemaReply has a subject and a version only where the request named a subject.
type schemaReply struct {
	Subject string `json:"subject,omitempty"`
	Version int    `json:"version,omitempty"`
	ID      int    `json:"id"`
	GUID    string `json:"guid"`
	content
	Deleted bool `json:"deleted,omitempty"`
}

// reply honours ?format=serialized, with which Confluent's Python client asks
// for a Protobuf schema as a descriptor.
func (c *catalog) reply(r *http.Request, u subjectVersion) (schemaReply, error) {
	s := c.Schemas[u.ID]
	if s == nil {
		return schemaReply{}, refuse(codeSchemaNotFound, "Schema %d not found", u.ID)
	}
	reply := schemaReply{Subject: u.Subject, Version: u.Number, ID: u.ID, GUID: s.GUID, content: s.content, Deleted: u.Deleted}
	reply.Text = c.servedText(s)
	if s.Format == validate.Protobuf && strings.EqualFold(r.URL.Query().Get("format"), "serialized") {
		compiled, err := c.compile(s.content)
		if err != nil {
			return reply, refuse(codeInvalidSchema, "Invalid schema: %v", err)
		}
		if descriptor, ok := compiled.SerializedDescriptor(); ok {
			reply.Text = descriptor
		}
	}
	return reply, nil
}

func textOf(get func(*catalog, *http.Request) (schemaReply, error)) func(*catalog, *http.Request) (bareText, error) {
	return func(c *catalog, r *http.Request) (bareText, error) {
		reply, err := get(c, r)
		return bareText(reply.Text), err
	}
}

func schemaID(c *catalog, r *http.Request) (int, error) {
	id, err := strconv.Atoi(r.PathValue("id"))
	if err != nil || c.Schemas[id] == nil {
		return 0, refuse(codeSchemaNotFound, "Schema %s not found", r.PathValue("id"))
	}
	return id, nil
}

func getSchema(c *catalog, r *http.Request) (schemaReply, error) {
	id, err := schemaID(c, r)
	if err != nil {
		return schemaReply{}, err
	}
	return c.reply(r, subjectVersion{version: version{ID: id}})
}

func getSchemaByGUID(c *catalog, r *http.Request) (schemaReply, error) {
	for id, s := range c.Schemas {
		if strings.EqualFold(s.GUID, r.PathValue("guid")) {
			return c.reply(r, subjectVersion{version: version{ID: id}})
		}
	}
	return schemaReply{}, refuse(codeSchemaNotFound, "Schema %s not found", r.PathValue("guid"))
}

func listSchemas(c *catalog, r *http.Request) ([]schemaReply, error) {
	withDeleted, latestOnly, prefix := flag(r, "deleted"), flag(r, "latestOnly"), subjectPrefix(r)
	all := slices.DeleteFunc(c.allVersions(withDeleted), func(u subjectVersion) bool {
		newest, _ := c.version(u.Subject, latest, withDeleted) // u shows that there is one.
		return !strings.HasPrefix(u.Subject, prefix) || latestOnly && u.version != newest
	})
	replies := []schemaReply{}
	for _, u := range page(r, all) {
		reply, err := c.reply(r, u)
		if err != nil {
			return nil, err
		}
		replies = append(replies, reply)
	}
	return replies, nil
}

// subjectPrefix drops the spellings of "any context" and "the default context".
func subjectPrefix(r *http.Request) string {
	return strings.TrimPrefix(strings.TrimPrefix(r.URL.Query().Get("subjectPrefix"), ":*:"), ":.:")
}

func usesOfSchema(c *catalog, r *http.Request) ([]subjectVersion, error) {
	id, err := schemaID(c, r)
	return slices.DeleteFunc(c.allVersions(flag(r, "deleted")), func(u subjectVersion) bool { return u.ID != id }), err
}

type versionName struct {
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

func listUsesOfSchema(c *catalog, r *http.Request) ([]versionName, error) {
	all, err := usesOfSchema(c, r)
	var pairs []versionName
	for _, u := range all {
		pairs = append(pairs, versionName{u.Subject, u.Number})
	}
	return page(r, pairs), err
}

func listSubjectsOfSchema(c *catalog, r *http.Request) ([]string, error) {
	all, err := usesOfSchema(c, r)
	var subjects []string
	for _, u := range all {
		subjects = append(subjects, u.Subject)
	}
	return page(r, slices.Compact(subjects)), err
}
