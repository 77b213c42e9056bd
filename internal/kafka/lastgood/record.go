package lastgood

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"schemagate/registry"
)

const (
	format = 1
	// maxValueBytes is more than the largest schema that the registry client accepts, with
	// its references.
	maxValueBytes = 64 << 20
)

// The options are valid, so neither fails.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true), zstd.WithWindowSize(1<<20))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxValueBytes))
		return d
	})
)

// record is a fact as the topic and memory hold it.
type record struct {
	Format int       `json:"format"`
	Asked  time.Time `json:"asked"`
	Digest []byte    `json:"sha256"`
	Packed []byte    `json:"zstd"`
}

func digestOf(value []byte) []byte {
	digest := sha256.Sum256(value)
	return digest[:]
}

func encode(fact registry.Fact) []byte {
	encoded, _ := json.Marshal(record{ // Encoding bytes and a current time cannot fail.
		Format: format, Asked: fact.Asked.UTC(), Digest: digestOf(fact.Value), Packed: encoder().EncodeAll(fact.Value, nil),
	})
	return encoded
}

// decode returns nil for a deletion, and for what this release cannot read.
func decode(encoded []byte) *record {
	var r record
	if json.Unmarshal(encoded, &r) != nil || r.Format != format {
		return nil
	}
	return &r
}

// value is nil if the record is damaged.
func (r *record) value() []byte {
	value, err := decoder().DecodeAll(r.Packed, nil)
	if err != nil || !bytes.Equal(digestOf(value), r.Digest) {
		return nil
	}
	return value
}

// newerThan reports whether the registry was asked for this record after the given time. A
// time in the future does not count, or a replica with a wrong clock could write a record
// that is never replaced.
func (r *record) newerThan(asked time.Time) bool {
	const skewAllowed = 5 * time.Second
	return r.Asked.After(asked) && time.Until(r.Asked) < skewAllowed
}
