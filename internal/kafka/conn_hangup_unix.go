//go:build unix

package kafka

import (
	"errors"
	"net"
	"syscall"
)

// hungUp reports, without blocking, whether the peer has closed an idle
// connection. A write to one would succeed, and turn records that surely never
// arrived into records of unknown fate.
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
		// A broker never speaks unasked, so anything to read is a goodbye.
		// That holds under TLS too: session tickets precede the first response.
		var one [1]byte
		_, err := syscall.Read(int(fd), one[:])
		quiet = errors.Is(err, syscall.EAGAIN)
	})
	return err != nil || !quiet
}
