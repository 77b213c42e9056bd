package kafka

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/segmentio/kafka-go/protocol"
)

// fate is what a faulty network does with a produce request.
type fate int

const (
	deliver     fate = iota
	loseRequest      // cut the connection before the broker sees it
	loseAck          // cut the connection after the broker has answered
	muteAck          // deliver it, and keep the connection open and silent
	divert           // put it aside for the test to deliver, and stay silent
)

// network is a proxy between a client and its brokers, whichever they are.
type network struct {
	t testing.TB
	// decide is asked about each produce request, and may block.
	decide   atomic.Pointer[func() fate]
	diverted chan divertedRequest
	requests atomic.Int64 // produce requests seen
	relays   sync.WaitGroup
	// clientID, if it is set before the first dial, replaces the one in each request. It must be as long.
	clientID string
	// throttleNext is put into the next produce response, as its throttle_time_ms.
	throttleNext atomic.Int32
}

type divertedRequest struct {
	address string
	frame   []byte
}

// newNetwork must come before the client that uses it, to be cleaned up after.
func newNetwork(t testing.TB) *network {
	n := &network{t: t, diverted: make(chan divertedRequest, 100)}
	n.always(deliver)
	t.Cleanup(n.relays.Wait)
	return n
}

func (n *network) set(decide func() fate) { n.decide.Store(&decide) }
func (n *network) always(f fate)          { n.set(func() fate { return f }) }

// hold stops produce requests until release is called. arrived gets a value
// for each that is stopped.
func (n *network) hold() (arrived <-chan struct{}, release func()) {
	arrivals, gate := make(chan struct{}, 1000), make(chan struct{})
	n.set(func() fate {
		arrivals <- struct{}{}
		select {
		case <-gate:
		case <-n.t.Context().Done():
		}
		return deliver
	})
	return arrivals, func() {
		n.always(deliver)
		close(gate)
	}
}

func (n *network) dial(ctx context.Context, kind, address string) (net.Conn, error) {
	broker, err := new(net.Dialer).DialContext(ctx, kind, address)
	if err != nil {
		return nil, err
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	near := must(net.Dial("tcp", listener.Addr().String()))
	far := must(listener.Accept())
	n.relays.Go(func() {
		defer far.Close()
		defer broker.Close()
		for n.relay(far, broker, address) {
		}
	})
	return near, nil
}

// relay handles one request, and reports whether the connection lives on.
func (n *network) relay(client, broker net.Conn, address string) bool {
	request, err := readFrame(client)
	if err != nil {
		return false
	}
	const atClientID = 14
	copy(request[atClientID:], n.clientID)
	f, produces := deliver, protocol.ApiKey(binary.BigEndian.Uint16(request[4:])) == protocol.Produce
	if produces {
		n.requests.Add(1)
		f = (*n.decide.Load())()
	}
	switch f {
	case loseRequest:
		return false
	case divert:
		n.diverted <- divertedRequest{address, request}
		return true
	}
	response, err := forward(broker, request)
	if err != nil || f == loseAck {
		return false
	}
	if produces && n.throttleNext.Load() > 0 {
		binary.BigEndian.PutUint32(response[len(response)-4:], uint32(n.throttleNext.Swap(0)))
	}
	if f != muteAck {
		_, err = client.Write(response)
	}
	return err == nil
}

// deliverLate hands a diverted request to its broker, and waits for the answer.
func (r divertedRequest) deliverLate(t testing.TB) {
	broker, err := net.Dial("tcp", r.address)
	check(t, err)
	defer broker.Close()
	_, err = forward(broker, r.frame)
	check(t, err)
}

func forward(broker net.Conn, request []byte) ([]byte, error) {
	if _, err := broker.Write(request); err != nil {
		return nil, err
	}
	return readFrame(broker)
}

func readFrame(from io.Reader) ([]byte, error) {
	frame := make([]byte, 4)
	if _, err := io.ReadFull(from, frame); err != nil {
		return nil, err
	}
	frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame))...)
	_, err := io.ReadFull(from, frame[4:])
	return frame, err
}
