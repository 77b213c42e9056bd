//go:build !unix

package kafka

import "net"

// hungUp cannot tell on this platform. So the first batch that is sent to a broker that has
// gone is reported as Unknown, although it was not written.
func hungUp(net.Conn) bool { return false }
