// Package client sends records to a Schemagate gateway, and reads them back.
// It needs only the standard library.
//
// Each call is one logical request. The client repeats it through outages and
// dropped connections with the same bytes and the same idempotency key, so a
// replica that has seen it writes nothing twice. A request that the gateway
// refused, for invalid data or any other mistake, is never repeated.
package client

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode"
)

// Config says how to reach a gateway. Only URL is required.
type Config struct {
	// URL is the gateway's address, such as "http://127.0.0.1:8080". It may have a path.
	URL string
	// Token is an API key or an OIDC token.
	Token string
	// Producer names the caller to a gateway that has authentication off.
	Producer string
	// HTTPClient makes each attempt; the default gives one a minute. Redirects
	// are never followed, since they can turn a POST into a GET. A private
	// authority or a client certificate goes in its Transport's TLSClientConfig.
	HTTPClient *http.Client
	// RetryFor is how long after a call began another attempt may start. Zero
	// means a minute, and a negative value means one attempt only. Keep it
	// under the gateway's idempotency window.
	RetryFor time.Duration
	// BeforeRetry, if set, hears why an attempt failed and how long the client
	// is about to wait. If it returns false, the call gives up instead.
	BeforeRetry func(cause error, wait time.Duration) bool
}

// Client talks to one gateway. It is safe for concurrent use, though records
// keep their order only if each call returns before the next is made.
type Client struct {
	config Config
	http   http.Client
	// answered says that a reply has come, so the client certificate is accepted.
	answered atomic.Bool
}

// New checks the config. It makes no connection.
func New(config Config) (*Client, error) {
	base, err := url.Parse(config.URL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" || strings.ContainsAny(config.URL, "?#") {
		return nil, errors.New("the gateway's URL must look like http://host:port or https://host/path")
	}
	if strings.ContainsFunc(config.Token+config.Producer, unicode.IsControl) {
		return nil, errors.New("the token and the producer's name cannot hold line ends or other control characters")
	}
	config.URL = strings.TrimRight(config.URL, "/")
	config.RetryFor = cmp.Or(config.RetryFor, time.Minute)
	c := &Client{config: config, http: http.Client{Timeout: time.Minute}}
	if config.HTTPClient != nil {
		c.http = *config.HTTPClient
	}
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c, nil
}

// topicPath returns the path of one of a topic's routes.
func topicPath(topic, route string) (string, error) {
	if topic == "" || topic == "." || topic == ".." {
		return "", fmt.Errorf("%q is not a topic's name", topic)
	}
	return "/v1/topics/" + url.PathEscape(topic) + "/" + route, nil
}
