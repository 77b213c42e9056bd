package e2e

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"schemagate/internal/test/gatewaytest"
	"schemagate/internal/test/testenv"
	"schemagate/validate"
)

// BenchmarkShadowCost alternates between two staged topics on one gateway, of
// which one has a candidate, and reports the share of throughput that it loses.
// A turn is long next to the time that the shadow queue takes to empty.
func BenchmarkShadowCost(b *testing.B) {
	backend := gatewaytest.NewBackend(b)
	plain, shadowed := backend.Topic, backend.Topic+"-shadowed"
	for _, topic := range []string{plain, shadowed} {
		backend.CreateTopic(topic, 3, nil)
		backend.Register(topic+"-value", validate.Avro, orderV1)
	}
	g := backend.Start("topics: [{name: TOPIC*, rollout: staged}]")
	g.Want(g.Post("/v1/topics/TOPIC-shadowed/records", good), 200, "accepted")
	backend.Register(shadowed+"-value", validate.Avro, orderV2)
	testenv.Eventually(b, "there is a candidate", func() bool { return strings.Contains(g.Get("/v1/topics/TOPIC-shadowed/schema").Body, `"checked"`) })

	var without, with int
	for b.Loop() {
		without += requestsInATurn(b, g.URL+"/v1/topics/"+plain+"/records")
		with += requestsInATurn(b, g.URL+"/v1/topics/"+shadowed+"/records")
	}
	b.ReportMetric(100*(1-float64(with)/float64(without)), "%lost")
}

func requestsInATurn(b *testing.B, url string) (total int) {
	b.Helper()
	body, until := strings.Repeat(good+"\n", 100), time.Now().Add(time.Second)
	var senders sync.WaitGroup
	var counts [4]int
	for i := range counts {
		senders.Go(func() {
			caller := &http.Client{Transport: &http.Transport{}}
			defer caller.CloseIdleConnections()
			for ; time.Now().Before(until); counts[i]++ {
				request, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, url, strings.NewReader(body))
				request.Header.Set("Content-Type", "application/x-ndjson")
				response, err := caller.Do(request)
				if err != nil {
					b.Error(err)
					return
				}
				_, _ = io.Copy(io.Discard, response.Body)
				if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
					b.Errorf("got %s", response.Status)
					return
				}
			}
		})
	}
	senders.Wait()
	for _, count := range counts {
		total += count
	}
	return total
}
