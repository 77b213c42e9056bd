package devregistry

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"schemagate/validate"
)

const (
	contentType = "application/vnd.schemaregistry.v1+json"
	bodyLimit   = 8 << 20
)

// bareText is a reply that is sent as it is, not as a JSON string.
type bareText string

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", constant(struct{}{}))
	mux.Handle("GET /contexts", constant([]string{"."}))
	mux.Handle("GET /schemas/types", constant([]validate.Format{validate.JSONSchema, validate.Protobuf, validate.Avro}))

	mux.Handle("GET /schemas", reading(s, listSchemas))
	mux.Handle("GET /schemas/ids/{id}", reading(s, getSchema))
	mux.Handle("GET /schemas/ids/{id}/schema", reading(s, textOf(getSchema)))
	mux.Handle("GET /schemas/ids/{id}/subjects", reading(s, listSubjectsOfSchema))
	mux.Handle("GET /schemas/ids/{id}/versions", reading(s, listUsesOfSchema))
	mux.Handle("GET /schemas/guids/{guid}", reading(s, getSchemaByGUID))

	mux.Handle("GET /subjects", reading(s, listSubjects))
	mux.Handle("POST /subjects/{subject}", reading(s, lookUpSchema))
	mux.Handle("DELETE /subjects/{subject}", answering(s.deleteSubject))
	mux.Handle("GET /subjects/{subject}/metadata", reading(s, getVersionByMetadata))
	mux.Handle("GET /subjects/{subject}/versions", reading(s, listVersions))
	mux.Handle("POST /subjects/{subject}/versions", answering(s.postVersion))
	mux.Handle("GET /subjects/{subject}/versions/{version}", reading(s, getVersion))
	mux.Handle("DELETE /subjects/{subject}/versions/{version}", answering(s.deleteVersion))
	mux.Handle("GET /subjects/{subject}/versions/{version}/schema", reading(s, textOf(getVersion)))
	mux.Handle("GET /subjects/{subject}/versions/{version}/referencedby", reading(s, listReferrers))

	for _, scope := range []string{"", "/{$}", "/{subject}"} {
		mux.Handle("GET /config"+scope, reading(s, getConfig))
		mux.Handle("PUT /config"+scope, writing(s, putConfig))
		mux.Handle("DELETE /config"+scope, writing(s, deleteConfig))
		mux.Handle("GET /mode"+scope, reading(s, getMode))
		mux.Handle("PUT /mode"+scope, writing(s, putMode))
		mux.Handle("DELETE /mode"+scope, writing(s, deleteMode))
	}
	mux.Handle("POST /compatibility/subjects/{subject}/versions", reading(s, checkCompatibility))
	mux.Handle("POST /compatibility/subjects/{subject}/versions/{version}", reading(s, checkCompatibility))
	// Confluent's serializers take a 404 from /associations to mean "name subjects after topics".
	mux.Handle("/", refusing(http.StatusNotFound, "the embedded registry has no such route"))
	return refuseWebPages(http.MaxBytesHandler(mux, bodyLimit))
}

// refuseWebPages keeps a page in the developer's browser from changing schemas.
func refuseWebPages(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	denied := refusing(http.StatusForbidden, "the embedded registry takes no changes from web pages")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The registry serves no page, so a write from its "own" origin comes
		// from a site that has pointed its name at this machine.
		rebound := r.Method != http.MethodGet && r.Header.Get("Origin") != ""
		if rebound || protection.Check(r) != nil {
			denied.ServeHTTP(w, r)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func constant[T any](reply T) http.Handler {
	return answering(func(*http.Request) (T, error) { return reply, nil })
}

func refusing(code int, message string) http.Handler {
	return answering(func(*http.Request) (struct{}, error) { return struct{}{}, &refusal{code, message} })
}

func reading[T any](s *Server, read func(*catalog, *http.Request) (T, error)) http.Handler {
	return answering(func(r *http.Request) (T, error) { return read(s.store.read(), r) })
}

// writing reads the whole body before it takes the store's lock, so that a slow client blocks no other.
func writing[T any](s *Server, edit func(c *catalog, subject string, body []byte) (T, error)) http.Handler {
	return answering(func(r *http.Request) (reply T, err error) {
		body, err := readBody(r)
		if err != nil {
			return reply, err
		}
		_, err = s.store.update(func(next *catalog) (_ bool, err error) {
			reply, err = edit(next, r.PathValue("subject"), body)
			return true, err
		})
		return reply, err
	})
}

func answering[T any](answer func(*http.Request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		var reply any
		reply, err := answer(r)
		if err != nil {
			refused := refusalOf(err)
			w.WriteHeader(refused.status())
			reply = refused
		}
		// A write fails only if the client has gone.
		if text, ok := reply.(bareText); ok {
			_, _ = io.WriteString(w, string(text))
		} else {
			_ = json.NewEncoder(w).Encode(reply)
		}
	})
}

func readBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the request is larger than %d MiB", bodyLimit>>20)
	}
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the request could not be read: %v", err)
	}
	return body, nil
}

func decode[T any](body []byte) (request T, err error) {
	if err := json.Unmarshal([]byte(strings.TrimPrefix(string(body), "\uFEFF")), &request); err != nil {
		return request, refuse(http.StatusBadRequest, "the request is not the JSON that this route takes: %v", err)
	}
	return request, nil
}

// flag ignores case: Python's client sends True and False.
func flag(r *http.Request, name string) bool {
	return strings.EqualFold(r.URL.Query().Get(name), "true")
}

func versionNumber(r *http.Request) (int, error) {
	text := r.PathValue("version")
	if text == "latest" || text == "-1" {
		return latest, nil
	}
	number, err := strconv.ParseInt(text, 10, 32)
	if err != nil || number < 1 {
		return 0, refuse(codeInvalidVersion, "the version %q is not valid: use a number from 1 to 2147483647, or \"latest\"", text)
	}
	return int(number), nil
}

// page applies ?offset= and ?limit=. It never returns nil, which would be sent as null.
func page[T any](r *http.Request, items []T) []T {
	if offset, err := strconv.Atoi(r.URL.Query().Get("offset")); err == nil && offset > 0 {
		items = items[min(offset, len(items)):]
	}
	if limit, err := strconv.Atoi(r.URL.Query().Get("limit")); err == nil && limit >= 0 {
		items = items[:min(limit, len(items))]
	}
	return append([]T{}, items...)
}
