package config

import (
	"time"

	"schemagate/validate"
)

// Limits bound the work that one request can cause, and that all can together.
type Limits struct {
	RecordBytes  int `yaml:"record_bytes"`
	BodyBytes    int `yaml:"body_bytes"`
	Records      int `yaml:"records"`
	Nesting      int `yaml:"nesting"`
	NumberLength int `yaml:"number_length"`
	Exponent     int `yaml:"exponent"`
	Violations   int `yaml:"violations"`
	Steps        int `yaml:"steps"`

	// InFlightBytes is the memory that the requests in progress share.
	InFlightBytes int `yaml:"in_flight_bytes"`
	Connections   int `yaml:"connections"`
}

// PerRecord returns the limits that the validate package applies.
func (l Limits) PerRecord() validate.Limits {
	return validate.Limits{
		RecordBytes:  l.RecordBytes,
		Nesting:      l.Nesting,
		NumberLength: l.NumberLength,
		Exponent:     l.Exponent,
		Violations:   l.Violations,
		Steps:        l.Steps,
	}
}

// EncodedRequestBytes bounds one request's records once encoded. Defaults and
// shared headers can make them far larger than the body that was sent.
func (l Limits) EncodedRequestBytes() int { return 2 * l.BodyBytes }

// Timeouts bound how long a slow client can hold a connection. Read and Write
// both count from the start of a request.
type Timeouts struct {
	ReadHeader time.Duration `yaml:"read_header"`
	Read       time.Duration `yaml:"read"`
	Write      time.Duration `yaml:"write"`
	Idle       time.Duration `yaml:"idle"`
}

func defaultTimeouts() Timeouts {
	return Timeouts{ReadHeader: 10 * time.Second, Read: time.Minute, Write: 3 * time.Minute, Idle: 2 * time.Minute}
}

func defaultLimits() Limits {
	perRecord := validate.DefaultLimits()
	return Limits{
		RecordBytes:  perRecord.RecordBytes,
		BodyBytes:    16 << 20,
		Records:      10_000,
		Nesting:      perRecord.Nesting,
		NumberLength: perRecord.NumberLength,
		Exponent:     perRecord.Exponent,
		Violations:   perRecord.Violations,
		Steps:        perRecord.Steps,

		InFlightBytes: 128 << 20,
		Connections:   2048,
	}
}

func (f *file) checkLimits(c *Config) {
	l := c.Limits
	for _, limit := range []struct {
		key         string
		value, most int
	}{
		{"record_bytes", l.RecordBytes, 256 << 20},
		{"body_bytes", l.BodyBytes, 512 << 20},
		{"records", l.Records, 1_000_000},
		{"nesting", l.Nesting, 5000},
		{"number_length", l.NumberLength, 10_000},
		{"exponent", l.Exponent, 10_000},
		{"violations", l.Violations, 200},
		{"steps", l.Steps, 1_000_000_000},
	} {
		if limit.value < 1 || limit.value > limit.most {
			f.report("limits."+limit.key, "must be from 1 to %d", limit.most)
		}
	}
	atLeast(f, "limits.in_flight_bytes", l.InFlightBytes, 1<<20)
	atLeast(f, "limits.connections", l.Connections, 8)
	f.checkTimeouts(c.Timeouts, c.Kafka.DeliveryTimeout)
}

func (f *file) checkTimeouts(t Timeouts, delivery time.Duration) {
	const least = 100 * time.Millisecond // net/http takes zero as no timeout
	atLeast(f, "timeouts.read_header", t.ReadHeader, least)
	atLeast(f, "timeouts.read", t.Read, max(least, t.ReadHeader))
	atLeast(f, "timeouts.idle", t.Idle, least)
	if t.Write <= t.Read+delivery {
		f.report("timeouts.write", "must be over %v, which is timeouts.read and kafka.delivery_timeout together, "+
			"or records could be written and their reply cut off", t.Read+delivery)
	}
}
