package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// numbersBackend has one topic, whose records are integers.
func numbersBackend(t *testing.T) *gatewaytest.Backend {
	t.Helper()
	t.Parallel()
	b := gatewaytest.NewBackend(t)
	b.CreateTopic(b.Topic, 3, nil)
	b.Register(b.Topic+"-value", validate.JSONSchema, `{"type":"integer"}`)
	return b
}

// onBackend is a config for serve, in which more may say TOPIC.
func onBackend(b *gatewaytest.Backend, more string) string {
	return strings.ReplaceAll(fmt.Sprintf("listen: 127.0.0.1:0\nkafka: {brokers: [%q], prefix: _TOPIC}\nregistry: {url: %q}\n"+
		"alerts: {topic: _TOPIC.alerts}\n%s", b.Brokers[0], b.RegistryURL, more), "TOPIC", b.Topic)
}

func (p *process) awaitReady() (url string) {
	p.t.Helper()
	url = p.await(`msg=listening url=(\S+)`)[0]
	testenv.Eventually(p.t, "it is ready", func() bool { status, _ := call(p.t, url+"/readyz", ""); return status == http.StatusOK })
	return url
}

func (p *process) signal(signal syscall.Signal) {
	p.t.Helper()
	if err := p.command.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
}

// producers send distinct numbers until the gateway is gone, and note those that it accepted.
type producers struct {
	t        *testing.T
	last     atomic.Int64
	accepted sync.Map
	// underWay counts the producers that have had an answer.
	underWay atomic.Int64
	hungUpOn atomic.Int64
}

func clientSpeaking(http2 bool, secure *tls.Config) *http.Client {
	var protocols http.Protocols
	protocols.SetHTTP1(!http2)
	protocols.SetHTTP2(http2)
	protocols.SetUnencryptedHTTP2(http2)
	return &http.Client{Transport: &http.Transport{Protocols: &protocols, TLSClientConfig: secure.Clone(), MaxIdleConnsPerHost: 16}}
}

func (p *producers) post(client *http.Client, url string) {
	started := sync.OnceFunc(func() { p.underWay.Add(1) })
	for {
		n := p.last.Add(1)
		response, err := client.Post(url, "application/json", strings.NewReader(strconv.FormatInt(n, 10)))
		if err != nil {
			if !errors.Is(err, syscall.ECONNREFUSED) {
				p.hungUpOn.Add(1)
			}
			return
		}
		reply, err := io.ReadAll(response.Body)
		if response.Body.Close(); err != nil || response.StatusCode != http.StatusOK {
			p.t.Errorf("%s answered %d %s (%v)", response.Proto, response.StatusCode, reply, err)
			return
		}
		p.accepted.Store(n, true)
		started()
	}
}

// stream keeps some records ahead of the replies, so that the drain meets unanswered ones.
func (p *producers) stream(client *http.Client, url string) {
	body, writer := io.Pipe()
	sent := make(chan int64, 200)
	ctx, stop := context.WithCancel(p.t.Context())
	var writing sync.WaitGroup
	defer writing.Wait()
	defer body.Close()
	defer stop()
	writing.Go(func() {
		for {
			n := p.last.Add(1)
			select {
			case sent <- n:
			case <-ctx.Done():
				return
			}
			if _, err := fmt.Fprintf(writer, `{"value":{"data":%d}}`, n); err != nil {
				return
			}
		}
	})
	response, err := client.Post(url, "application/json", body)
	if err != nil {
		p.t.Error(err)
		return
	}
	defer response.Body.Close()
	started := sync.OnceFunc(func() { p.underWay.Add(1) })
	for replies := json.NewDecoder(response.Body); ; started() {
		var reply struct {
			Code    int    `json:"error_code"`
			Message string `json:"message"`
		}
		if err := replies.Decode(&reply); err != nil || reply.Code != http.StatusOK {
			if !strings.Contains(reply.Message, "shutting down") {
				p.t.Errorf("an %s stream ended with %+v (%v)", response.Proto, reply, err)
			}
			return
		}
		p.accepted.Store(<-sent, true)
	}
}

func (p *producers) wantExactlyTheAcceptedOn(b *gatewaytest.Backend) {
	p.t.Helper()
	for _, record := range b.Stored(b.Topic) {
		_, payload, _ := validate.SplitFrame(record.Value)
		n, _ := strconv.ParseInt(string(payload), 10, 64)
		if _, answered := p.accepted.LoadAndDelete(n); !answered {
			p.t.Errorf("%s is on the topic twice, or with no answer", payload)
		}
	}
	for n := range p.accepted.Range {
		p.t.Errorf("%d was accepted, and is not on the topic", n)
	}
}

// beginRequest returns once the gateway has taken a request and waits for its body.
func beginRequest(t *testing.T, url string, secure *tls.Config, length int) (finish func(body string) (status int)) {
	t.Helper()
	_, address, _ := strings.Cut(url, "://")
	host, path, _ := strings.Cut(address, "/")
	connection, err := net.Dial("tcp", host)
	if err != nil {
		t.Fatal(err)
	}
	if secure != nil {
		connection = tls.Client(connection, secure)
	}
	t.Cleanup(func() { connection.Close() })
	replies := bufio.NewReader(connection)
	finish = func(text string) int {
		fmt.Fprint(connection, text)
		response, err := http.ReadResponse(replies, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	if status := finish(fmt.Sprintf("POST /%s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n", path, host, length)); status != 100 {
		t.Fatalf("got %d in place of 100 Continue", status)
	}
	return finish
}

func TestADrainUnderLoadAnswersEveryRequestThatItTook(t *testing.T) {
	t.Parallel()
	t.Run("plain", func(t *testing.T) { drainUnderLoad(t, t.TempDir(), "", nil) })
	t.Run("TLS", func(t *testing.T) {
		ca := testenv.NewCA(t)
		besideTheFiles := filepath.Dir(ca.Server(t).CertFile)
		drainUnderLoad(t, besideTheFiles, "tls: {cert_file: cert.pem, key_file: key.pem}", &tls.Config{RootCAs: ca.Pool, ServerName: "localhost"})
	})
}

func drainUnderLoad(t *testing.T, folder, settings string, secure *tls.Config) {
	b := numbersBackend(t)
	saveFile(t, folder, "gateway.yaml", onBackend(b, "auth: {disabled: true}\nmetrics: {listen: '127.0.0.1:0'}\ntopics: [{name: TOPIC}]\n"+settings))
	serve := startProcess(t, t.TempDir(), "serve", "--config", filepath.Join(folder, "gateway.yaml"))
	url, metrics := serve.await(`msg=listening url=(\S+)`)[0], serve.await(`"serving metrics" url=(\S+)`)[0]
	readyIs := func(value string) func() bool {
		return func() bool {
			_, scraped := call(t, metrics, "")
			return strings.Contains(scraped, "\nschemagate_ready "+value+"\n")
		}
	}
	testenv.Eventually(t, "it is ready", readyIs("1"))
	records := url + "/v1/topics/" + b.Topic + "/records"

	const posters = 8
	p := &producers{t: t}
	var load sync.WaitGroup
	defer load.Wait()
	defer serve.stop(syscall.SIGKILL)
	for _, http2 := range []bool{false, true} {
		client := clientSpeaking(http2, secure)
		for range posters {
			load.Go(func() { p.post(client, records) })
		}
		load.Go(func() { p.stream(client, url+"/v3/clusters/any/topics/"+b.Topic+"/records") })
	}
	finishSlowRequest := beginRequest(t, records, secure, len("-1"))
	testenv.Eventually(t, "every producer is under way", func() bool { return t.Failed() || p.underWay.Load() == 2*(posters+1) })

	serve.signal(syscall.SIGTERM)
	load.Wait()
	serve.signal(syscall.SIGHUP)
	serve.await("already in force")
	testenv.Eventually(t, "the metrics show the drain", readyIs("0"))
	if status := finishSlowRequest("-1"); status != http.StatusOK {
		t.Errorf("a request taken before the drain got %d", status)
	}
	p.accepted.Store(int64(-1), true)
	if status := serve.wait(); status != 0 {
		t.Errorf("exit status %d", status)
	}
	p.wantExactlyTheAcceptedOn(b)
	t.Logf("of %d records, %d met a closing connection", p.last.Load(), p.hungUpOn.Load())
}

func TestADrainCutsOffWhatOutlastsItsTimeout(t *testing.T) {
	b, folder := numbersBackend(t), t.TempDir()
	saveFile(t, folder, "gateway.yaml", onBackend(b, "auth: {disabled: true}\ndrain: {timeout: 1s}\ntopics: [{name: TOPIC}]"))
	serve := startProcess(t, folder, "serve", "--config", "gateway.yaml")
	beginRequest(t, serve.awaitReady()+"/v1/topics/"+b.Topic+"/records", nil, 1)
	serve.signal(syscall.SIGTERM)
	serve.wantFailure("were cut off")
}
