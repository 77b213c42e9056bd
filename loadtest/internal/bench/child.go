package bench

import (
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
	if spelled := os.Getenv(roleVariable); spelled != "" {
		fmt.Fprintln(os.Stderr, serveRole(spelled))
		os.Exit(1)
	}
}

// referenceGCPercent is as an engineer would set it who saw how often Go
// collects a heap this small. GOGC in the environment overrides it.
const referenceGCPercent = 800

func serveRole(spelled string) (err error) {
	var r role
	if err := json.Unmarshal([]byte(spelled), &r); err != nil {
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

func (r role) command(name string) (process.Command, error) {
	self, err := os.Executable()
	spelled, _ := json.Marshal(r) // strings and booleans
	return process.Command{Name: name, Path: self, Env: []string{roleVariable + "=" + string(spelled)}}, err
}
