//go:build !unix

package kafka

import "net"

// hungUp cannot tell on this platform. The first batch sent to a broker that
// has gone is then reported as Unknown, where NotWritten would be true.
func hungUp(net.Conn) bool { return false }
