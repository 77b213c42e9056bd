//go:build unix

package process

import (
	"os/exec"
	"strconv"
)

// tieToParent starts a shell that kills pid when its standard input closes,
// which the system sees to however this process ends. Call untie as soon as the
// child has ended, before its id can be given to another.
func tieToParent(pid int) (untie func(), err error) {
	watcher := exec.Command("/bin/sh", "-c", `trap '' INT TERM HUP; read line; kill -9 "$0"`, strconv.Itoa(pid))
	if _, err := watcher.StdinPipe(); err != nil { // watcher holds it open until Wait
		return nil, err
	}
	if err := watcher.Start(); err != nil {
		return nil, err
	}
	return func() {
		_ = watcher.Process.Kill()
		_ = watcher.Wait()
	}, nil
}
