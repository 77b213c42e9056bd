package kafkaproxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"

	"schemagate/internal/kafka/unzstd"
)

var (
	errNoRoom = unzstd.ErrNoRoom

	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	lz4Readers  = sync.Pool{New: func() any { return lz4.NewReader(nil) }}
)

// decompress writes into buffer, and allocates nothing in proportion to what packed claims.
// franz-go's decompressor cannot be given a limit, and grows its own buffer.
func decompress(codec kgo.CompressionCodecType, buffer, packed []byte) ([]byte, error) {
	switch codec {
	case kgo.CodecGzip:
		reader := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(reader)
		if err := reader.Reset(bytes.NewReader(packed)); err != nil {
			return nil, err
		}
		return readInto(buffer, reader)
	case kgo.CodecLz4:
		reader := lz4Readers.Get().(*lz4.Reader)
		defer lz4Readers.Put(reader)
		defer reader.Reset(nil)
		reader.Reset(bytes.NewReader(packed))
		return readInto(buffer, reader)
	case kgo.CodecSnappy: // Java frames it, and librdkafka does not.
		plain, err := xerial.DecodeCapped(buffer, packed)
		if errors.Is(err, xerial.ErrDstTooSmall) {
			err = errNoRoom
		}
		return plain, err
	case kgo.CodecZstd:
		return unzstd.Into(buffer, packed)
	}
	return nil, fmt.Errorf("there is no codec %d", codec)
}

// readInto is not io.ReadFull, which could not tell a stream that is cut short from one that ends.
func readInto(buffer []byte, reader io.Reader) ([]byte, error) {
	for filled := 0; filled < len(buffer); {
		n, err := reader.Read(buffer[filled:])
		if filled += n; err == io.EOF {
			return buffer[:filled], nil
		} else if err != nil {
			return nil, err
		}
	}
	return nil, errNoRoom
}

var compressors = sync.OnceValue(func() map[kgo.CompressionCodecType]kgo.Compressor {
	all := map[kgo.CompressionCodecType]kgo.Compressor{}
	for codec, settings := range map[kgo.CompressionCodecType]kgo.CompressionCodec{
		kgo.CodecGzip: kgo.GzipCompression(), kgo.CodecSnappy: kgo.SnappyCompression(), kgo.CodecLz4: kgo.Lz4Compression(), kgo.CodecZstd: kgo.ZstdCompression(),
	} {
		all[codec], _ = kgo.DefaultCompressor(settings) // It fails only for an unknown codec.
	}
	return all
})

// compress returns the codec that it has used, which is none if the wanted one fails or does not help.
func compress(wanted kgo.CompressionCodecType, plain []byte) ([]byte, kgo.CompressionCodecType) {
	if compressor := compressors()[wanted]; compressor != nil {
		if packed, used := compressor.Compress(new(bytes.Buffer), plain); used == wanted && len(packed) < len(plain) {
			return packed, used
		}
	}
	return plain, kgo.CodecNone
}
