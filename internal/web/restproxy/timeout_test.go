package restproxy_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"schemagate/internal/access"
	"schemagate/internal/config"
	"schemagate/internal/ingest"
	"schemagate/internal/ingest/inflight"
	"schemagate/internal/kafka/state"
	"schemagate/internal/web"
	"schemagate/internal/web/restproxy"
)

// The records here are refused as they are read, so the server needs no Kafka.
func TestStreamOutlivesTheServersTimeouts(t *testing.T) {
	eachProtocol(t, func(t *testing.T, http2 bool) {
		const timeout = time.Second
		settings, err := config.Parse("test.yaml", []byte("auth: {disabled: true}\n"+plainTopic), config.Default())
		if err != nil {
			t.Fatal(err)
		}
		live := config.NewLive(settings)
		handlers := &restproxy.Handlers{Pipeline: ingest.New(ingest.Options{}), Serving: t.Context()}
		router := web.NewRouter(web.Options{
			Config: live, Guard: access.New(state.New(state.Config{}), nil), Budget: inflight.New(live), Observe: func(string, string, int, time.Duration) {},
		}, handlers.Routes())
		server := httptest.NewUnstartedServer(router)
		server.Config.ReadTimeout, server.Config.WriteTimeout, server.Config.Protocols = timeout, timeout, new(http.Protocols)
		server.Config.Protocols.SetHTTP1(true)
		server.Config.Protocols.SetUnencryptedHTTP2(true)
		server.Start()
		t.Cleanup(server.Close)

		s := openStreamAt(t, server.URL+v3Path, http2)
		time.Sleep(timeout * 3 / 2) // the passing of time is what is tested
		if got := s.exchange(`{"x":1}`); !strings.Contains(got.Message, "Unrecognized field") {
			t.Errorf("got %+v", got)
		}
		s.Close()
		wantCodes(t, s.rest(), "")
	})
}
