package console

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"schemagate/internal/access"
	"schemagate/internal/httpreq"
	"schemagate/internal/problem"
)

// visit is one request, read as far as every handler needs.
type visit struct {
	echo.Context
	// topic is empty on routes that name none.
	topic  string
	caller *access.Caller
	// form is the body of a POST, or the query of a GET.
	form url.Values
}

func (s *server) begin(c echo.Context) (v *visit, err error) {
	v = &visit{Context: c, caller: access.CallerOf(c), form: c.QueryParams()}
	if topic := httpreq.PathParam(c, "topic"); topic != "" {
		if _, err := s.Pipeline.Topic(topic); err != nil {
			return v, err
		}
		v.topic = topic
	}
	if c.Request().Method == http.MethodPost {
		v.form, err = s.readForm(c)
	}
	return v, err
}

func (s *server) readForm(c echo.Context) (url.Values, error) {
	// A browser sends most punctuation as three bytes, and there are other fields.
	limit := 3*int64(s.Config.Now().Limits.RecordBytes) + 256<<10
	request := c.Request()
	if httpreq.MediaType(request) != echo.MIMEApplicationForm {
		return nil, problem.UnsupportedMedia.New("the console takes only its own forms; programs should call the API under /v1")
	}
	request.Body = http.MaxBytesReader(c.Response().Writer, request.Body, limit)
	err := request.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, problem.TooLarge.New("the form is over %s; a record may have %s", count(limit, "byte"), number(int64(s.Config.Now().Limits.RecordBytes)))
	} else if err != nil {
		return nil, problem.BadRequest.New("the form cannot be read")
	}
	return request.PostForm, nil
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

// done ends a change by sending the browser to a page, with a notice.
func (v *visit) done(location, format string, args ...any) error {
	notice := fmt.Sprintf("%.300s", fmt.Sprintf(format, args...))
	v.SetCookie(newNoticeCookie(url.QueryEscape(notice), 60))
	return v.Redirect(http.StatusSeeOther, location)
}

func (v *visit) takeNotice() string {
	cookie, err := v.Cookie(noticeCookie)
	if err != nil {
		return ""
	}
	v.SetCookie(newNoticeCookie("", -1))
	notice, _ := url.QueryUnescape(cookie.Value) // a damaged one is empty
	return notice
}

func newNoticeCookie(value string, seconds int) *http.Cookie {
	return &http.Cookie{Name: noticeCookie, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteStrictMode}
}

// origin is the gateway's address as the browser knows it, for commands to copy.
func (v *visit) origin() string { return v.Scheme() + "://" + v.Request().Host }
