package kafkaproxy

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"schemagate/internal/config"
)

// broker is one client's own connection to a broker. It has one request at a time.
type broker struct {
	net.Conn
	reader *bufio.Reader
	// next has the request whose answer is due. isDue is set from its sending until answered has been read.
	next     chan expected
	answered chan error
	isDue    bool
	// ended is closed once nothing more is read.
	ended chan struct{}
}

// expected says what to do with an answer. take runs on the broker's goroutine, and must consume size bytes.
type expected struct {
	correlation int32
	take        func(size int) error
}

func (c *connection) dial(settings *config.Config) error {
	ctx, cancel := context.WithTimeout(c.stopping, settings.Timeouts.ReadHeader)
	defer cancel()
	serverName := ""
	if c.secure != nil {
		serverName = c.secure.ServerName
	}
	addresses, err := c.brokers.behind(ctx, c.slot, serverName)
	for _, address := range addresses {
		var socket net.Conn
		if socket, err = c.options.Kafka.DialAnonymous(ctx, address); err != nil {
			continue
		}
		b := &broker{Conn: socket, reader: bufio.NewReader(socket), next: make(chan expected, 1), answered: make(chan error, 1), ended: make(chan struct{})}
		context.AfterFunc(c.ctx, func() { _ = socket.Close() })
		c.broker = b
		go func() {
			// The client must learn at once that its broker has gone. Otherwise it would send a request into the void.
			defer c.stop()
			defer c.survivePanic()
			b.readAnswers()
		}()
		return nil
	}
	return fmt.Errorf("its broker cannot be reached: %v", err) //nolint:errorlint // It must not pass for the client's hang-up.
}

func (b *broker) readAnswers() {
	defer close(b.ended)
	for {
		start, err := b.reader.Peek(answerHeadBytes)
		if err != nil {
			return
		}
		size, correlation := int32(binary.BigEndian.Uint32(start)), int32(binary.BigEndian.Uint32(start[sizeBytes:]))
		select {
		case due := <-b.next:
			if err = errors.New("the broker's answer does not belong to the request"); due.correlation == correlation && size >= answerHeadBytes-sizeBytes {
				err = due.take(sizeBytes + int(size))
			}
			if b.answered <- err; err != nil {
				return
			}
		default:
			return
		}
	}
}

// expect comes before a request is written.
func (b *broker) expect(correlation int32, take func(size int) error) {
	b.next <- expected{correlation, take}
	b.isDue = true
}

// await blocks until the answer that is due has been taken, or until the channel is ready.
func (b *broker) await(giveUp <-chan time.Time, stop <-chan struct{}) (err error) {
	select {
	case err = <-b.answered:
	case <-b.ended:
		if err = errStopped; len(b.answered) > 0 {
			err = <-b.answered
		}
	case <-giveUp:
		return errors.New("the broker did not answer in time")
	case <-stop:
		return errStopped
	}
	b.isDue = false
	return err
}

// awaitRelayed waits for the answer to a relayed request, if there is one. Joining a group can
// take minutes, so once the connection is stopping, it waits only a moment more. b may be nil.
func (b *broker) awaitRelayed(stopping context.Context) error {
	if b == nil || !b.isDue {
		return nil
	}
	if err := b.await(nil, stopping.Done()); !b.isDue {
		return err
	}
	if err := b.await(time.After(lingerTime), nil); err != nil && !b.isDue {
		return err
	}
	return errStopped // If the answer has not come, the client asks again elsewhere.
}

// ask is send and then receive. The limit is for each.
func (b *broker) ask(correlation int32, frame []byte, answer kmsg.Response, limit time.Duration) error {
	if err := b.send(correlation, frame, answer, limit); err != nil {
		return err
	}
	return b.receive(limit)
}

// send writes a request of the proxy's making. Unless answer is nil, call receive after it.
func (b *broker) send(correlation int32, frame []byte, answer kmsg.Response, limit time.Duration) error {
	if answer != nil {
		b.expect(correlation, func(size int) error {
			frame, err := b.readFrame(size)
			if err != nil {
				return err
			}
			return decodeAnswer(frame, answer)
		})
	}
	_ = b.SetWriteDeadline(time.Now().Add(limit))
	_, err := b.Write(frame)
	return err
}

// receive blocks until the answer that send was given is filled in.
func (b *broker) receive(limit time.Duration) error {
	timeout := time.NewTimer(limit)
	defer timeout.Stop()
	return b.await(timeout.C, nil)
}

func (b *broker) readFrame(size int) ([]byte, error) {
	if size > maxRequestBytes {
		return nil, fmt.Errorf("the broker's answer has %d bytes, which is more than the proxy holds", size)
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(b.reader, frame)
	return frame, err
}
