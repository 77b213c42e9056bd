package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"
	"strings"

	"schemagate/loadtest/internal/discard"
	"schemagate/loadtest/internal/process"
	"schemagate/loadtest/internal/reference"
)

const roleVariable = "SCHEMAGATE_LOADTEST_ROLE"

// role is what this program is to be when it is started as its own child.
type role struct {
	// Listen is for HTTP, on which every role answers /readyz.
	Listen string
	// One of these is set.
	KafkaListen string
	Reference   reference.Config
}

// ServeIfChild returns at once unless this process was started to be the broker
// or a reference server. Call it first in main, and in TestMain.
func ServeIfChild() {
	if encoded := os.Getenv(roleVariable); encoded != "" {
		fmt.Fprintln(os.Stderr, serveRole(encoded))
		os.Exit(1)
	}
}

// referenceGCPercent keeps the comparison fair: by default Go collects such a small
// heap very often, and an engineer would tune that. GOGC in the environment overrides it.
const referenceGCPercent = 800

func serveRole(encoded string) (err error) {
	var r role
	if err := json.Unmarshal([]byte(encoded), &r); err != nil {
		return err
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(referenceGCPercent)
	}
	var handler http.Handler
	if r.KafkaListen != "" {
		handler, err = discard.Start(r.KafkaListen, func(topic string) bool { return strings.Contains(topic, loadedTopicMark) })
	} else {
		handler, err = reference.New(r.Reference)
	}
	if err != nil {
		return err
	}
	return http.ListenAndServe(r.Listen, handler)
}

// startRole starts this program again as a child, on a free port.
func startRole(ctx context.Context, name string, r role) (*process.Server, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if r.Listen, err = process.FreeAddress(); err != nil {
		return nil, err
	}
	encoded, _ := json.Marshal(r) // strings and booleans always marshal
	return process.StartServer(ctx, process.Command{Name: name, Path: self, Env: []string{roleVariable + "=" + string(encoded)}}, r.Listen)
}
