package proxy

import (
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Trouble is what befalls a client's requests to Kafka. Its zero value is none.
type Trouble struct {
	// Delay is the longest that a request waits, and then its answer.
	Delay time.Duration
	// DropAcks cuts some connections between a write and its acknowledgement.
	DropAcks bool
	// MuteAcks keeps back every write's answer, and leaves the connection open.
	MuteAcks bool
	// HoldUntil keeps writes from the broker until it is closed. They are then
	// delivered, even if their sender has hung up. Close it before Kafka.Close.
	HoldUntil <-chan struct{}
}

// Kafka is one client's way to a cluster: a proxy for each broker. It puts the
// proxies' addresses in the brokers' answers, so the cluster needs no settings
// of its own and other clients reach it directly. The client must send one
// request at a time on a connection, and expect an answer to each.
type Kafka struct {
	proxies []*Proxy
	trouble atomic.Pointer[Trouble]

	// Counts is for the client's own requests, and Native for those that it relays for a NativeClient.
	Counts
	Native Counts
}

// NativeClient starts the client id of a producer whose requests a gateway relays.
const NativeClient = "native-"

// Counts is what has befallen some requests.
type Counts struct {
	// Writing is how many writes are with a broker now.
	Writing atomic.Int64
	// Delayed counts the requests that Delay slowed.
	Delayed atomic.Int64
	// LostAcks counts the batches that a broker acknowledged and the client never heard of.
	LostAcks atomic.Int64
	// Held counts the writes that were held, and Late those that a broker then answered.
	Held, Late atomic.Int64
}

// NewKafka starts proxies for all of a cluster's brokers, spelled as they advertise themselves.
func NewKafka(brokers []string) (*Kafka, error) {
	k := &Kafka{}
	k.Set(Trouble{})
	for _, broker := range brokers {
		p, err := listen(broker, k.relay)
		if err != nil {
			k.Close()
			return nil, err
		}
		k.proxies = append(k.proxies, p)
	}
	for _, p := range k.proxies {
		p.start()
	}
	return k, nil
}

// Addresses is the client's bootstrap list.
func (k *Kafka) Addresses() (addresses []string) {
	for _, p := range k.proxies {
		addresses = append(addresses, p.Address())
	}
	return addresses
}

// Set applies to the requests that arrive from now on.
func (k *Kafka) Set(trouble Trouble) { k.trouble.Store(&trouble) }

// Refuse says whether to hang up on new connections.
func (k *Kafka) Refuse(refuse bool) {
	for _, p := range k.proxies {
		p.Refuse(refuse)
	}
}

// Refused counts the connections that Refuse has turned away.
func (k *Kafka) Refused() int64 { return k.sum((*Proxy).Refused) }

// Cut closes every open connection, and returns how many there were.
func (k *Kafka) Cut() int64 { return k.sum((*Proxy).Cut) }

// Close returns once every connection has ended.
func (k *Kafka) Close() {
	for _, p := range k.proxies {
		p.Close()
	}
}

func (k *Kafka) sum(count func(*Proxy) int64) (total int64) {
	for _, p := range k.proxies {
		total += count(p)
	}
	return total
}

func (k *Kafka) relay(client, broker net.Conn) {
	// The broker is read all the time, so that the client learns at once when it
	// hangs up on an idle connection.
	answers := make(chan frame, 1)
	go func() {
		defer client.Close()
		defer close(answers)
		for {
			answer, err := readFrame(broker)
			if err != nil {
				return
			}
			answers <- answer
		}
	}()
	for k.exchange(client, broker, answers) {
	}
}

// exchange handles one request, and reports whether the connection lives on.
func (k *Kafka) exchange(client, broker net.Conn, answers <-chan frame) bool {
	request, err := readFrame(client)
	if err != nil {
		return false
	}
	trouble, isWrite := k.trouble.Load(), request.key() == kmsg.Produce
	counts := &k.Counts
	if id, _ := request.clientID(); strings.HasPrefix(id, NativeClient) {
		counts = &k.Native
	}
	held := isWrite && trouble.HoldUntil != nil
	if held {
		counts.Held.Add(1)
		<-trouble.HoldUntil
	}
	if trouble.Delay > 0 {
		counts.Delayed.Add(1)
		time.Sleep(rand.N(trouble.Delay))
	}
	answer := counts.ask(broker, request, answers)
	switch {
	case answer == nil:
		return false
	case held:
		counts.Late.Add(1)
	case trouble.Delay > 0:
		time.Sleep(rand.N(trouble.Delay))
	case isWrite && (trouble.MuteAcks || trouble.DropAcks && unlucky()):
		counts.LostAcks.Add(acknowledgedBatches(request, answer))
		return trouble.MuteAcks
	}
	if answer, err = k.readdress(request, answer); err == nil {
		_, err = client.Write(answer)
	}
	return err == nil
}

// ask returns nil if the connection ends first.
func (c *Counts) ask(broker net.Conn, request frame, answers <-chan frame) frame {
	if request.key() == kmsg.Produce {
		c.Writing.Add(1)
		defer c.Writing.Add(-1)
	}
	if _, err := broker.Write(request); err != nil {
		return nil
	}
	return <-answers
}
