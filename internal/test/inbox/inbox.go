// Package inbox has real HTTP and SMTP servers on loopback that keep what they are sent.
package inbox

import (
	"encoding/json"
	"io"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-smtp"

	"schemagate/internal/report/alerts"
	"schemagate/internal/test/clocktest"
	"schemagate/internal/test/testenv"
)

// Delivery is one request or email.
type Delivery struct {
	// To is the URL's path, or the recipient.
	To      string
	Header  http.Header
	Subject string
	Body    string
	// Time is read from the inbox's clock.
	Time time.Time
}

// Alert reads a webhook's body.
func (d Delivery) Alert() (alert alerts.Alert) {
	_ = json.Unmarshal([]byte(d.Body), &alert) // what is not an alert fails the test's comparison
	return alert
}

// Inbox is an HTTP server at URL and an SMTP server at SMTP.
type Inbox struct {
	URL, SMTP string

	t          testing.TB
	clock      *clocktest.Clock
	mu         sync.Mutex
	deliveries []Delivery
	answers    map[string]http.HandlerFunc
}

// New starts both servers. The SMTP server has no user whose name is nobody.
func New(t testing.TB, clock *clocktest.Clock) *Inbox {
	t.Helper()
	inbox := &Inbox{t: t, clock: clock, answers: map[string]http.HandlerFunc{}}
	web := httptest.NewServer(http.HandlerFunc(inbox.serveHTTP))
	t.Cleanup(web.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	post := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &session{inbox: inbox}, nil }))
	go func() { _ = post.Serve(listener) }()
	t.Cleanup(func() { _, _ = post.Close(), listener.Close() })
	inbox.URL, inbox.SMTP = web.URL, listener.Addr().String()
	return inbox
}

// Refuse lets a handler answer a path, and keeps nothing sent there, until it is called with nil.
func (i *Inbox) Refuse(path string, answer http.HandlerFunc) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.answers[path] = answer
}

func (i *Inbox) serveHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	i.mu.Lock()
	answer := i.answers[r.URL.Path]
	i.mu.Unlock()
	if answer != nil {
		answer(w, r)
		return
	}
	i.keep(Delivery{To: r.URL.Path, Header: r.Header, Body: string(body)})
}

func (i *Inbox) keep(delivery Delivery) {
	i.mu.Lock()
	defer i.mu.Unlock()
	delivery.Time = i.clock.Now()
	i.deliveries = append(i.deliveries, delivery)
}

// Got returns what a path or a recipient has been sent so far.
func (i *Inbox) Got(to string) (got []Delivery) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, delivery := range i.deliveries {
		if delivery.To == to {
			got = append(got, delivery)
		}
	}
	return got
}

// PassUntil moves the clock forward until Got has at least count, and returns it.
func (i *Inbox) PassUntil(to string, count int) []Delivery {
	i.t.Helper()
	i.clock.PassUntil(to+" has its messages", func() bool { return len(i.Got(to)) >= count })
	return i.Got(to)
}

// Await is PassUntil with the clock standing still, for messages that are already due.
func (i *Inbox) Await(to string, count int) []Delivery {
	i.t.Helper()
	testenv.Eventually(i.t, to+" has its messages", func() bool { return len(i.Got(to)) >= count })
	return i.Got(to)
}

type session struct {
	inbox *Inbox
	to    []string
}

func (s *session) Reset()                               { s.to = nil }
func (s *session) Logout() error                        { return nil }
func (s *session) Mail(string, *smtp.MailOptions) error { return nil }

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if strings.HasPrefix(to, "nobody@") {
		return &smtp.SMTPError{Code: 550, Message: "no such user"}
	}
	s.to = append(s.to, to)
	return nil
}

func (s *session) Data(data io.Reader) error {
	letter, err := mail.ReadMessage(data)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(quotedprintable.NewReader(letter.Body))
	if err != nil {
		return err
	}
	subject, err := new(mime.WordDecoder).DecodeHeader(letter.Header.Get("Subject"))
	for _, to := range s.to {
		s.inbox.keep(Delivery{To: to, Header: http.Header(letter.Header), Subject: subject, Body: string(body)})
	}
	return err
}
