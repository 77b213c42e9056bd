package e2e

import (
	"flag"
	"os"
	"runtime"
	"strconv"
	"testing"
)

// These tests mostly wait, so a small machine runs more of them at once than it
// has cores, unless -parallel says otherwise.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", strconv.Itoa(max(4, runtime.GOMAXPROCS(0)))); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}
