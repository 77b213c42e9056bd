package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	requestTimeout = 5 * time.Second
	replyLimit     = 16 << 20
	// outagePatience is how long a request waits for the budget in an outage.
	outagePatience = 50 * time.Millisecond

	codeSubjectNotFound = 40401
	codeInvalidSchema   = 42201
)

// exchange is one request and its reply. As srclient's transport, it tells the
// registry's own "no" from every other failure, which srclient cannot.
type exchange struct {
	client *client
	ctx    context.Context
	lane   lane
	// about names what is asked for. It is nil if that cannot be missing.
	about fmt.Stringer
	query url.Values
	// objections are the statuses besides 200 that are an answer.
	objections []int

	reply     []byte
	objection *objection
	failure   error
}

// admit waits for the request's turn. Unless it fails, conclude must follow.
func (x *exchange) admit() error {
	health := &x.client.health
	if err := health.blocked(); err != nil {
		return err
	}
	patience, outage := longestQueue, health.outage()
	if outage != nil {
		patience = outagePatience
	}
	if err := x.client.budget.spend(x.ctx, x.lane, patience); err != nil {
		return cmp.Or(outage, err)
	}
	return health.begin()
}

// conclude turns what srclient made of the exchange into one of our errors.
func (x *exchange) conclude(err error) error {
	switch {
	case x.failure != nil:
		err = x.failure
	case err != nil && !errors.Is(err, ErrNotFound):
		err = unreadable(err)
	}
	switch {
	case !errors.Is(err, ErrUnavailable) || errors.Is(err, ErrDenied):
		x.client.health.end(nil) // Access is granted subject by subject, so a denial is no outage.
	case x.ctx.Err() != nil:
		x.client.health.abandon()
	default:
		x.client.health.end(err)
	}
	return err
}

func (x *exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	if x.reply, x.failure = x.send(request); x.failure != nil {
		return nil, x.failure
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(x.reply))}, nil
}

func (x *exchange) send(request *http.Request) ([]byte, error) {
	ctx, cancel := context.WithTimeout(x.ctx, requestTimeout)
	defer cancel()
	request = request.Clone(ctx)
	// Confluent's registry looks for a subject's context before it decodes the query.
	request.URL.RawQuery = strings.ReplaceAll(x.query.Encode(), "%3A", ":")
	request.Header.Set("Accept", "application/vnd.schemaregistry.v1+json, application/json")
	if user := x.client.credentials; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}

	response, err := x.client.http.Do(request)
	if err != nil {
		return nil, transportFailure(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, replyLimit+1))
	switch {
	case err != nil:
		return nil, transportFailure(err)
	case len(body) > replyLimit:
		return nil, unavailable("its reply is larger than %d MiB", replyLimit>>20)
	case response.StatusCode != http.StatusOK && !x.objects(response.StatusCode, body):
		return nil, x.refusal(request, response, body)
	}
	return body, nil
}

// transportFailure does not wrap its cause: a timeout here must not look like
// the end of the caller's own context.
func transportFailure(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return unavailable("it did not answer in time")
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return unavailable("%s", err.Error())
}

// refusal never quotes the reply, which may echo a producer's text or a credential.
func (x *exchange) refusal(request *http.Request, response *http.Response, body []byte) error {
	var reply struct {
		Code int `json:"error_code"`
	}
	status := fmt.Sprintf("HTTP %d", response.StatusCode)
	if json.Unmarshal(body, &reply) == nil && reply.Code != 0 {
		status += fmt.Sprintf(", error code %d", reply.Code)
	}
	retryAfter := response.Header.Get("Retry-After")

	switch response.StatusCode {
	case http.StatusNotFound:
		if x.about != nil && reply.Code/100 == http.StatusNotFound {
			return notFound(x.about)
		}
		return unavailable("what answers at its URL is not a schema registry (%s)", status)
	case http.StatusUnprocessableEntity:
		// A look-up of text that is no schema: asking again would not help.
		if request.Method == http.MethodPost && reply.Code == codeInvalidSchema {
			return notFound(x.about)
		}
	case http.StatusUnauthorized:
		return unavailable("the gateway's credentials are missing or wrong (%s)", status)
	case http.StatusForbidden:
		x.client.health.reportDenial(status)
		return fmt.Errorf("%w (%s)", ErrDenied, status)
	case http.StatusTooManyRequests:
		x.client.health.pause(retryAfter, ErrThrottled)
		return ErrThrottled
	}
	err := unavailable("it answered %s", status)
	if response.StatusCode == http.StatusServiceUnavailable && retryAfter != "" {
		x.client.health.pause(retryAfter, err)
	}
	return err
}
