//go:build unix

package kafka

import (
	"errors"
	"net"
	"syscall"
)

// hungUp reports, without blocking, whether the broker has closed an idle connection. A
// write to such a connection succeeds, so records that never arrived would have to be
// reported as Unknown.
func hungUp(c net.Conn) bool {
	socket, ok := c.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return true
	}
	quiet := false
	err = raw.Control(func(fd uintptr) {
		// A broker sends nothing without a request, so anything to read means that it has
		// closed. This also holds with TLS, whose session tickets come before the first
		// response.
		var one [1]byte
		_, err := syscall.Read(int(fd), one[:])
		quiet = errors.Is(err, syscall.EAGAIN)
	})
	return err != nil || !quiet
}
