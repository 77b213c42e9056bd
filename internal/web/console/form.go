package console

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"schemagate/internal/access"
	"schemagate/internal/problem"
	"schemagate/internal/web"
)

// visit is one request, read as far as every handler needs.
type visit struct {
	echo.Context
	// topic is empty on routes that name none.
	topic  string
	caller *access.Caller
	// form is the body of a POST, or the query of a GET.
	form url.Values
	// body holds a POST's share of the memory budget until end.
	body *web.Body
}

func (s *server) begin(c echo.Context) (v *visit, err error) {
	v = &visit{Context: c, caller: access.CallerOf(c), form: c.QueryParams()}
	if topic := web.PathParam(c, "topic"); topic != "" {
		if _, err := s.Pipeline.Topic(topic); err != nil {
			return v, err
		}
		v.topic = topic
	}
	if c.Request().Method == http.MethodPost {
		v.form, err = s.readForm(v)
	}
	return v, err
}

func (v *visit) end() {
	if v.body != nil {
		v.body.Release()
	}
}

func (s *server) readForm(v *visit) (form url.Values, err error) {
	// A browser sends most punctuation as three bytes, and there are other fields.
	recordBytes := s.Config.Now().Limits.RecordBytes
	limit := 3*recordBytes + 256<<10
	if web.MediaType(v.Request()) != echo.MIMEApplicationForm {
		return nil, problem.UnsupportedMedia.New("the console takes only its own forms; programs should call the API under /v1")
	}
	if v.body, err = s.Bodies.Read(v.Request(), limit); err != nil {
		if problem.Of(err).Kind == problem.TooLarge {
			err = problem.TooLarge.New("the form is over %s; a record may have %s, which is limits.record_bytes", count(int64(limit), "byte"), number(int64(recordBytes)))
		}
		return nil, err
	}
	// The page that answers shows the record again, escaped and laid out.
	if err := v.body.ClaimDecoded(); err != nil {
		return nil, err
	}
	if form, err = url.ParseQuery(string(v.body.Bytes())); err != nil {
		return nil, problem.BadRequest.New("the form cannot be read")
	}
	return form, nil
}

// textarea undoes the CRLF that a browser puts at the end of each line.
func (v *visit) textarea(name string) string {
	return strings.ReplaceAll(v.form.Get(name), "\r\n", "\n")
}

// asRecord takes an editor's indentation off JSON, so that it is neither
// written nor counted against a limit. Other text stays as it is, and so do its faults' positions.
func asRecord(text string) []byte {
	value := jsontext.Value(text)
	if value.IsValid() {
		_ = value.Compact() // it is valid
	}
	return value
}

// The notice of a change is carried over the redirect by a cookie: any replica
// can show it, and no link can put words in the console's mouth.
const noticeCookie = "schemagate_notice"

// warningMark starts the cookie of a notice that warns.
const warningMark = "!"

type notice struct {
	Text  string
	Warns bool
}

// done ends a change by sending the browser to a page, with a notice.
func (v *visit) done(location, format string, args ...any) error {
	return v.redirect(location, notice{Text: fmt.Sprintf(format, args...)})
}

func (v *visit) redirect(location string, shown notice) error {
	value := url.QueryEscape(fmt.Sprintf("%.300s", shown.Text))
	if shown.Warns {
		value = warningMark + value
	}
	v.SetCookie(newNoticeCookie(value, 60))
	return v.Redirect(http.StatusSeeOther, location)
}

func (v *visit) takeNotice() notice {
	cookie, err := v.Cookie(noticeCookie)
	if err != nil {
		return notice{}
	}
	v.SetCookie(newNoticeCookie("", -1))
	value, warns := strings.CutPrefix(cookie.Value, warningMark)
	text, _ := url.QueryUnescape(value) // a damaged one is empty
	return notice{text, warns}
}

func newNoticeCookie(value string, seconds int) *http.Cookie {
	return &http.Cookie{Name: noticeCookie, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteStrictMode}
}

// origin is the gateway's address as the browser knows it, for commands to copy.
func (v *visit) origin() string { return v.Scheme() + "://" + v.Request().Host }
