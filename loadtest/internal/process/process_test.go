//go:build unix

package process

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"schemagate/internal/test/testenv"
)

const roleVariable = "PROCESS_TEST_ROLE"

// TestMain lets the test binary stand in for the children.
func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "":
		os.Exit(m.Run())
	case "crash":
		fmt.Println("the config is wrong")
		os.Exit(3)
	case "parent":
		if _, err := Start(child("server", os.Args[1])); err == nil {
			time.Sleep(2 * time.Minute)
		}
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
		go serve(os.Args[1])
		time.Sleep(2 * time.Minute)
	case "server":
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		defer stop()
		go serve(os.Args[1])
		<-ctx.Done()
	}
}

var held [][]byte

func serve(address string) {
	_ = http.ListenAndServe(address, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/work" {
			held = append(held[:0], []byte(strings.Repeat("x", 64<<20)))
		}
	}))
}

func child(role, address string) Command {
	return Command{Name: role, Path: os.Args[0], Args: []string{address}, Env: []string{roleVariable + "=" + role}}
}

func startServing(t *testing.T, role string) (*Process, string) {
	t.Helper()
	address, err := FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	p, err := Start(child(role, address))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Kill)
	if err := p.WaitReady(t.Context(), Answers("http://"+address)); err != nil {
		t.Fatal(err)
	}
	return p, address
}

func TestUsageIsTheChilds(t *testing.T) {
	p, address := startServing(t, "server")
	peak := p.WatchMemory()
	testenv.Eventually(t, "the child's work shows as CPU time", func() bool {
		used, err := p.CPUTime()
		if err = errors.Join(err, Answers("http://"+address+"/work")(t.Context())); err != nil {
			t.Fatal(err)
		}
		return used >= 50*time.Millisecond
	})
	if got := peak(); got < 64<<20 {
		t.Errorf("peak memory is %d bytes, though the child holds 64 MiB", got)
	}
	if err := p.Stop(time.Minute); err != nil {
		t.Errorf("an orderly stop gave %v", err)
	}
}

func TestStopKillsAChildThatStays(t *testing.T) {
	p, _ := startServing(t, "stubborn")
	if err := p.Stop(10 * time.Millisecond); err == nil || !strings.Contains(err.Error(), "was killed") {
		t.Errorf("got %v", err)
	}
}

func TestAnEarlyExitIsQuoted(t *testing.T) {
	p, err := Start(child("crash", ""))
	if err != nil {
		t.Fatal(err)
	}
	err = p.WaitReady(t.Context(), func(context.Context) error { return errors.New("not yet") })
	if err == nil || !strings.Contains(err.Error(), "the config is wrong") {
		t.Errorf("got %v", err)
	}
}

func TestAChildDiesWithItsKilledParent(t *testing.T) {
	parent, address := startServing(t, "parent")
	parent.Kill()
	testenv.Eventually(t, "the orphan stops listening", func() bool {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			_ = conn.Close()
		}
		return err != nil
	})
}
