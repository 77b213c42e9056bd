package api

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"schemagate/internal/problem"
)

// query reads a request's parameters. The first mistake is kept in err.
type query struct {
	values url.Values
	err    error
}

// parseQuery refuses parameters that the route does not take: a misspelt
// dry_run must not write for real.
func parseQuery(r *http.Request, allowed ...string) query {
	if r.URL.RawQuery == "" {
		return query{}
	}
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return query{err: problem.BadRequest.New("the query cannot be read: percent-encode %%, & and ; in its values")}
	}
	q := query{values: values}
	for name, given := range values {
		if !slices.Contains(allowed, name) {
			q.fail("%.40q is not a parameter of this route, which takes %s", name, strings.Join(allowed, ", "))
		} else if len(given) > 1 {
			q.fail("%s is given more than once", name)
		}
	}
	return q
}

func (q *query) fail(format string, args ...any) {
	if q.err == nil {
		q.err = problem.BadRequest.New(format, args...)
	}
}

// flag reads a boolean. A ?name with no value means true.
func (q *query) flag(name string) bool {
	if text := q.values.Get(name); text != "" {
		value, err := strconv.ParseBool(text)
		if err != nil {
			q.fail("%s must be true or false", name)
		}
		return value
	}
	return q.values.Has(name)
}

func (q *query) number(name string, fallback, least, most int) int {
	if !q.values.Has(name) {
		return fallback
	}
	value, err := strconv.Atoi(q.values.Get(name))
	if err != nil || value < least || value > most {
		q.fail("%s must be a whole number from %d to %d", name, least, most)
	}
	return value
}
