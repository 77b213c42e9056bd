package kafka

import (
	"fmt"
	"hash/crc32"

	kafkago "github.com/segmentio/kafka-go"
)

// Partitioner names the way in which a key picks a partition. The empty name
// means Murmur2.
type Partitioner string

const (
	// Murmur2 is the Java client's way. It hashes an empty key like any other.
	Murmur2 Partitioner = "murmur2"
	// CRC32 is librdkafka's consistent_random. It treats an empty key as no key.
	CRC32 Partitioner = "crc32"
)

func (p Partitioner) check() error {
	if p != "" && p != Murmur2 && p != CRC32 {
		return fmt.Errorf("unknown partitioner %q: use %s or %s", string(p), Murmur2, CRC32)
	}
	return nil
}

// Pick returns a key's partition among ids, or AnyPartition for no key.
func (p Partitioner) Pick(key []byte, ids []int) int {
	switch {
	case key == nil, p == CRC32 && len(key) == 0:
		return AnyPartition
	case p == CRC32:
		return int(crc32.ChecksumIEEE(key) % uint32(len(ids)))
	default:
		return kafkago.Murmur2Balancer{Consistent: true}.Balance(kafkago.Message{Key: key}, ids...)
	}
}
