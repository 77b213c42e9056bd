package kafkaproxy

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/config"
)

func bearer(claims string) string {
	return "\x01auth=Bearer e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".sig"
}

// exchange is a message of the client, and the broker's answer.
type exchange struct {
	message   string
	code      int16
	challenge string
}

func (s *signIn) follow(mechanism string, handshakeCode int16, exchanges ...exchange) (name string) {
	s.observe(&kmsg.SASLHandshakeRequest{Mechanism: mechanism}, &kmsg.SASLHandshakeResponse{ErrorCode: handshakeCode})
	for _, e := range exchanges {
		s.observe(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte(e.message)}, &kmsg.SASLAuthenticateResponse{ErrorCode: e.code, SASLAuthBytes: []byte(e.challenge)})
	}
	if s.caller == nil {
		return ""
	}
	return s.caller.Name
}

func TestAClientIsNamedOnlyOnceTheBrokerHasAcceptedIt(t *testing.T) {
	const failed, illegalState = 58, 34
	ana, first := exchange{message: "\x00ana\x00secret"}, exchange{message: "n,,n=a=2Cb=3D,r=nonce", challenge: "r=nonce"}
	token := "n,," + bearer(`{"sub":"robot"}`)
	for _, c := range []struct {
		mechanism     string
		handshakeCode int16
		exchanges     []exchange
		want          string
	}{
		{plain, 0, []exchange{ana}, "kafka:ana"},
		{plain, 0, []exchange{{message: ana.message, code: failed}, ana}, ""},
		{plain, illegalState, []exchange{ana}, ""},
		{plain, 0, []exchange{{message: "\x00a\nb\x00secret"}}, ""},
		{scram256, 0, []exchange{first}, ""},
		{scram256, 0, []exchange{first, {message: "c=biws", code: failed}}, ""},
		{scram512, 0, []exchange{first, {message: "n,,n=other,r=x", challenge: "v=proof"}}, "kafka:a,b="},
		{oauthBearer, 0, []exchange{{message: token + "\x01\x01"}}, "kafka:robot"},
		{oauthBearer, 0, []exchange{{message: token + "\x01\x01", challenge: `{"status":"invalid_token"}`}, {message: "\x01"}}, ""},
		{oauthBearer, 0, []exchange{{message: token + bearer(`{"sub":"admin"}`) + "\x01\x01"}}, ""},
		{oauthBearer, 0, []exchange{{message: "n,,\x01auth=Bearer opaque\x01\x01"}}, ""},
	} {
		if got := new(signIn).follow(c.mechanism, c.handshakeCode, c.exchanges...); got != c.want {
			t.Errorf("%+v: the name is %q", c, got)
		}
	}

	var again signIn
	again.follow(plain, 0, ana)
	if got := again.follow(plain, illegalState, exchange{message: "\x00bob\x00x", code: illegalState}); got != "kafka:ana" {
		t.Errorf("after a sign-in that the broker ignored, the name is %q", got)
	}
	if got := again.follow(plain, 0, exchange{message: "\x00bob\x00x"}); got != "kafka:bob" {
		t.Errorf("after a second sign-in, the name is %q", got)
	}
}

func FuzzSignIn(f *testing.F) {
	for _, message := range []string{"\x00ana\x00secret", "n,a=ana,n=ana,r=nonce", "n,," + bearer(`{"sub":"robot"}`) + "\x01\x01"} {
		f.Add(message)
	}
	f.Fuzz(func(t *testing.T, message string) {
		for _, mechanism := range mechanisms {
			name := new(signIn).follow(mechanism, 0, exchange{message: message}, exchange{})
			if name != "" && (!config.IsCallerName(name) || !strings.HasPrefix(name, saslPrefix)) {
				t.Fatalf("%s gives the name %q", mechanism, name)
			}
		}
	})
}
