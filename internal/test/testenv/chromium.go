package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"testing"
)

// Chromium returns a browser's path, and the flags, without their dashes, that
// keep it headless and off the network. It leaves driving it to the caller, so
// that other tests need not link a driver.
func Chromium(t testing.TB) (path string, flags []string) {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("SCHEMAGATE_TEST_CHROMIUM"), "chromium"))
	if err != nil {
		Missing(t, "put chromium on PATH, or set SCHEMAGATE_TEST_CHROMIUM: %v", err)
	}
	flags = []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-dev-shm-usage",
		"disable-background-networking", "disable-component-update", "disable-sync",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "no-sandbox") // it will not start as root with one
	}
	return path, flags
}
