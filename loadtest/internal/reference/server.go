// Package reference holds the servers that the gateway is measured against: one
// that forwards records unchecked, and one for each format that checks them with
// the usual libraries. They are as fast as care can make them without replacing
// those libraries, and do nothing else: no authentication, metrics, idempotence,
// dead letters, or offsets in the reply.
package reference

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/segmentio/kafka-go"
)

// Kind names a reference server.
type Kind string

// The stock servers know only the workload's orders. Forward takes any record.
const (
	Forward       Kind = "forward"
	StockAvro     Kind = "stock-avro"
	StockJSON     Kind = "stock-json"
	StockProtobuf Kind = "stock-protobuf"
)

// Config says which server to be.
type Config struct {
	Kind    Kind
	Brokers []string
	// Keyed takes each record's order_id as its key.
	Keyed bool
}

// Server takes POST /v1/topics/{topic}/records, as JSON or NDJSON.
type Server struct {
	http.Handler
	keyed   bool
	encode  encoder // nil to forward
	writer  *kafka.Writer
	scratch sync.Pool
}

// scratch is what one request needs, kept for the next.
type scratch struct {
	body     bytes.Buffer
	encoded  []byte
	messages []kafka.Message
	reply    []byte
}

// New compiles the schema. It does not reach for Kafka.
func New(config Config) (*Server, error) {
	encode, err := newEncoder(config.Kind)
	if err != nil {
		return nil, fmt.Errorf("preparing %s: %w", config.Kind, err)
	}
	s := &Server{keyed: config.Keyed, encode: encode, writer: newWriter(config)}
	s.scratch.New = func() any { return new(scratch) }
	routes := echo.New()
	routes.GET("/readyz", func(c echo.Context) error { return c.NoContent(http.StatusOK) })
	routes.POST("/v1/topics/:topic/records", s.post)
	s.Handler = routes
	return s, nil
}

func newWriter(config Config) *kafka.Writer {
	const batchSize = 1000
	// Staying with a partition makes fewer and fuller batches than the default, which moves on at each record.
	var balancer kafka.Balancer = &kafka.RoundRobin{ChunkSize: batchSize}
	if config.Keyed {
		balancer = kafka.Murmur2Balancer{}
	}
	return &kafka.Writer{
		Addr:         kafka.TCP(config.Brokers...),
		Balancer:     balancer,
		RequiredAcks: kafka.RequireAll,
		BatchSize:    batchSize,
		BatchBytes:   1_000_000,
		BatchTimeout: time.Millisecond,
	}
}

// Close waits for the writes under way.
func (s *Server) Close() error { return s.writer.Close() }

func (s *Server) post(c echo.Context) error {
	work := s.scratch.Get().(*scratch)
	defer s.scratch.Put(work)
	work.body.Reset()
	if _, err := work.body.ReadFrom(c.Request().Body); err != nil {
		return err
	}
	if err := s.prepare(work, c.Param("topic")); err != nil {
		return c.String(http.StatusUnprocessableEntity, err.Error())
	}
	// Not the request's context: if that ended, the writer would go on reading buffers that are back in the pool.
	if err := s.writer.WriteMessages(context.Background(), work.messages...); err != nil {
		return c.String(http.StatusServiceUnavailable, err.Error())
	}
	work.reply = append(work.reply[:0], `{"counts":{"accepted":`...)
	work.reply = append(strconv.AppendInt(work.reply, int64(len(work.messages)), 10), "}}"...)
	return c.JSONBlob(http.StatusOK, work.reply)
}

func (s *Server) prepare(work *scratch, topic string) (err error) {
	work.messages, work.encoded = work.messages[:0], work.encoded[:0]
	for record := range bytes.SplitSeq(work.body.Bytes(), []byte("\n")) {
		message := kafka.Message{Topic: topic, Value: record}
		if s.keyed {
			_, rest, _ := bytes.Cut(record, []byte(`"order_id":"`))
			message.Key, _, _ = bytes.Cut(rest, []byte(`"`))
		}
		if s.encode != nil {
			start := len(work.encoded)
			work.encoded = append(work.encoded, 0, 0, 0, 0, 1) // Confluent's frame, for schema 1
			if work.encoded, err = s.encode(work.encoded, record); err != nil {
				return err
			}
			message.Value = work.encoded[start:]
		}
		work.messages = append(work.messages, message)
	}
	return nil
}
