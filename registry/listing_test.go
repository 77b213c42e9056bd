package registry

import (
	"fmt"
	"sync"
	"testing"

	"schemagate/internal/dev/devregistry"
	"schemagate/validate"
)

// A busy machine can stop many callers just before they pay for their request.
// The test does so on purpose, by holding the lock that every request takes first.
func TestRealSubjectsThatComeAtOnceAreNotRefusedAsGuesses(t *testing.T) {
	t.Parallel()
	// The guesses' share would serve 35 of these in time, and the whole budget 100.
	const subjects, perSecond = 50, 20
	server, err := devregistry.Start(devregistry.Config{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	for i := range subjects {
		if _, _, err := server.Register(fmt.Sprint("s", i), devregistry.Registration{Format: validate.Avro, Text: `"int"`}); err != nil {
			t.Fatal(err)
		}
	}
	c, err := New(Config{URL: server.URL(), RequestsPerSecond: perSecond})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()

	var started, answered sync.WaitGroup
	started.Add(subjects)
	c.client.health.mu.Lock()
	for i := range subjects {
		answered.Go(func() {
			started.Done()
			if _, err := c.fetchUnknownSubject(key{subject: fmt.Sprint("s", i)}, false); err != nil {
				t.Error(err)
			}
		})
	}
	started.Wait()
	c.client.health.mu.Unlock()
	answered.Wait()
}
