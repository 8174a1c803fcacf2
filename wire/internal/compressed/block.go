// Package compressed is a layer between a stream and its handler that compresses
// both directions with Zstandard. Each starts with [Preamble], and goes on in blocks:
//
//	plain length    2 bytes, big-endian, above 0
//	packed length   2 bytes, big-endian, above 0 and at most the plain length
//	bytes           as they are if the lengths are equal, and otherwise Zstandard
//
// A block stands alone, so an idle connection keeps no window, and nothing that a
// peer sends unpacks to more than 64 KiB at once.
package compressed

import (
	"encoding/binary"
	"fmt"
	"math"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Preamble starts the bytes in each direction.
const Preamble = "\x89TROUPZ\n"

const (
	headerBytes   = 4
	maxBlockBytes = math.MaxUint16
	// minPackedBytes spares the work for a block that would gain next to nothing.
	minPackedBytes = 128
	windowBytes    = 1 << 16
)

// An unpacker's buffer holds the latest block.
type unpacker struct {
	decoder *zstd.Decoder
	buffer  [maxBlockBytes]byte
}

// With a concurrency of 1 and no stream, neither starts a goroutine.
var (
	encoders = sync.Pool{New: func() any {
		return must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(windowBytes)))
	}}
	unpackers = sync.Pool{New: func() any {
		return &unpacker{decoder: must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(2*windowBytes)))}
	}}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func appendBlock(out, plain []byte) []byte {
	start := len(out) + headerBytes
	out = append(binary.BigEndian.AppendUint16(out, uint16(len(plain))), 0, 0)
	if len(plain) >= minPackedBytes {
		encoder := encoders.Get().(*zstd.Encoder)
		out = encoder.EncodeAll(plain, out)
		encoders.Put(encoder)
	}
	if packedBytes := len(out) - start; packedBytes == 0 || packedBytes >= len(plain) {
		out = append(out[:start], plain...)
	}
	binary.BigEndian.PutUint16(out[start-2:], uint16(len(out)-start))
	return out
}

// next unpacks the first block of data. If that has not all come, plain is nil.
func (u *unpacker) next(data []byte) (plain, rest []byte, err error) {
	if len(data) < headerBytes {
		return nil, data, nil
	}
	plainBytes, packedBytes := int(binary.BigEndian.Uint16(data)), int(binary.BigEndian.Uint16(data[2:]))
	end := headerBytes + packedBytes
	switch {
	case packedBytes == 0 || packedBytes > plainBytes:
		return nil, nil, fmt.Errorf("a compressed block of %d bytes that is said to hold %d", packedBytes, plainBytes)
	case len(data) < end:
		return nil, data, nil
	case packedBytes == plainBytes:
		return data[headerBytes:end], data[end:], nil
	}
	if plain, err = u.decoder.DecodeAll(data[headerBytes:end], u.buffer[:0:plainBytes]); err != nil {
		return nil, nil, fmt.Errorf("a compressed block that does not unpack: %w", err)
	}
	if len(plain) != plainBytes {
		return nil, nil, fmt.Errorf("a compressed block that holds %d bytes, and is said to hold %d", len(plain), plainBytes)
	}
	return plain, data[end:], nil
}
