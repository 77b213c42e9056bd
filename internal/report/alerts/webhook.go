package alerts

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"schemagate/internal/config"
)

const longestRetryAfter = time.Hour

// webhook posts JSON, signed as the Standard Webhooks specification says.
type webhook struct {
	client *http.Client
	url    config.Secret
	key    []byte
}

func (w webhook) send(ctx context.Context, m message) error {
	body, timestamp := m.json(), strconv.FormatInt(time.Now().Unix(), 10)
	header := http.Header{"Webhook-Id": {m.id()}, "Webhook-Timestamp": {timestamp}}
	if w.key != nil {
		mac := hmac.New(sha256.New, w.key)
		mac.Write([]byte(m.id() + "." + timestamp + "."))
		mac.Write(body)
		header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	return post(ctx, w.client, w.url, header, body)
}

// newHTTPClient follows no redirect, because that would send a message to an address
// that is not in the config. It keeps no connections, because messages are rare.
func newHTTPClient() *http.Client {
	return &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func post(ctx context.Context, client *http.Client, url config.Secret, header http.Header, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(url), bytes.NewReader(body))
	if err != nil {
		return withoutAddress(err)
	}
	request.Header = header
	header.Set("Content-Type", "application/json")
	header.Set("User-Agent", "schemagate")
	response, err := client.Do(request)
	if err != nil {
		return withoutAddress(err)
	}
	defer response.Body.Close()
	status := response.StatusCode
	if status/100 == 2 {
		return nil
	}
	return &refusal{
		reason:     fmt.Sprintf("it answered %d %s", status, http.StatusText(status)),
		final:      status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity,
		retryAfter: min(retryAfter(response.Header.Get("Retry-After")), longestRetryAfter),
	}
}

func retryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	return 0
}

// withoutAddress replaces an error of net/http, because those contain the URL or its host, which are secrets.
func withoutAddress(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	switch {
	case errors.As(err, new(*net.DNSError)):
		return errors.New("its host name could not be resolved")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return errors.New("its TLS certificate is not trusted")
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("it did not answer in time")
	}
	return errors.New("the connection ended without an HTTP answer")
}
