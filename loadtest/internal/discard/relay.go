package discard

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// relay is one client's connection. Like Kafka, it handles a request at a time.
// Its frames begin with their four bytes of length.
type relay struct {
	broker         *Broker
	kfake          net.Conn
	request, reply []byte
}

func (b *Broker) serve(client net.Conn) {
	defer client.Close()
	back, err := b.network.DialContext(context.Background(), "tcp", b.Addr())
	if err != nil {
		return
	}
	defer back.Close()
	r := relay{broker: b, kfake: back}
	requests := bufio.NewReaderSize(client, 64<<10)
	for {
		if r.request, err = readFrame(requests, r.request); err != nil {
			return
		}
		if err = r.answer(); err != nil {
			return
		}
		if _, err = client.Write(r.reply); err != nil {
			return
		}
	}
}

func (r *relay) answer() error {
	header := kbin.Reader{Src: r.request[4:]}
	if header.Int16() != kmsg.Produce.Int16() {
		return r.ask(r.request)
	}
	request := kmsg.ProduceRequest{Version: header.Int16()}
	correlation := header.Int32()
	header.NullableString() // the client's id
	if request.IsFlexible() {
		kmsg.SkipTags(&header)
	}
	if err := request.ReadFrom(header.Src); err != nil {
		return err
	}
	response, err := r.produce(&request)
	if err != nil {
		return err
	}
	r.reply = append(r.reply[:0], make([]byte, replyHeaderBytes(response))...)
	r.reply = response.AppendTo(r.reply)
	binary.BigEndian.PutUint32(r.reply, uint32(len(r.reply)-4))
	binary.BigEndian.PutUint32(r.reply[4:], uint32(correlation))
	return nil
}

// produce divides a request, since one may carry both topics to discard and topics to keep.
func (r *relay) produce(request *kmsg.ProduceRequest) (*kmsg.ProduceResponse, error) {
	var taken []kmsg.ProduceResponseTopic
	request.Topics = slices.DeleteFunc(request.Topics, func(topic kmsg.ProduceRequestTopic) bool {
		discarded := r.broker.discards(topic.Topic)
		if discarded {
			taken = append(taken, r.broker.take(topic, request.Acks))
		}
		return discarded
	})
	response := &kmsg.ProduceResponse{Version: request.Version}
	if len(request.Topics) > 0 {
		if err := r.ask(new(kmsg.RequestFormatter).AppendRequest(nil, request, 0)); err != nil {
			return nil, err
		}
		if err := response.ReadFrom(r.reply[replyHeaderBytes(response):]); err != nil {
			return nil, err
		}
	}
	response.Topics = append(response.Topics, taken...)
	return response, nil
}

// replyHeaderBytes counts the length, the correlation id and, in flexible versions, an empty list of tags.
func replyHeaderBytes(response kmsg.Response) int {
	if response.IsFlexible() {
		return 9
	}
	return 8
}

// ask leaves kfake's answer in r.reply.
func (r *relay) ask(frame []byte) (err error) {
	if _, err = r.kfake.Write(frame); err == nil {
		r.reply, err = readFrame(r.kfake, r.reply)
	}
	return err
}

func readFrame(from io.Reader, buffer []byte) ([]byte, error) {
	const kafkasLimit = 100 << 20
	buffer = append(buffer[:0], 0, 0, 0, 0)
	if _, err := io.ReadFull(from, buffer); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(buffer)
	if size > kafkasLimit {
		return nil, errors.New("the frame is too large")
	}
	buffer = slices.Grow(buffer, int(size))[:4+size]
	_, err := io.ReadFull(from, buffer[4:])
	return buffer, err
}
