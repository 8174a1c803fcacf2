package frame

import (
	"encoding/binary"

	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/troupemq/troupe/actors/fault"
)

// A Splitter cuts a stream into frames. It copies only a frame that spans
// inputs, and holds no memory between frames. The zero value is ready.
type Splitter struct{ partial []byte }

// Next returns the next whole frame without its length, and the rest of input.
// Call it until the frame is nil. A frame is valid until the next call.
func (s *Splitter) Next(input []byte) (frame, rest []byte, err *fault.Error) {
	if len(s.partial) > 0 {
		return s.resume(input)
	}
	if len(input) == 0 {
		s.partial = nil
		return nil, nil, nil
	}
	size, err := wholeSize(input)
	if err != nil {
		return nil, nil, err
	}
	if len(input) < size {
		s.partial = append(s.partial, input...)
		return nil, nil, nil
	}
	return input[prefixBytes:size], input[size:], nil
}

func (s *Splitter) resume(input []byte) (frame, rest []byte, err *fault.Error) {
	for {
		size, err := wholeSize(s.partial)
		if err != nil {
			return nil, nil, err
		}
		if len(s.partial) == size {
			frame, s.partial = s.partial[prefixBytes:], s.partial[:0]
			return frame, input, nil
		}
		if len(input) == 0 {
			return nil, nil, nil
		}
		n := min(len(input), size-len(s.partial))
		s.partial, input = append(s.partial, input[:n]...), input[n:]
	}
}

// MidFrame reports whether part of a frame has come.
func (s *Splitter) MidFrame() bool { return len(s.partial) > 0 }

// wholeSize is how many bytes the frame that starts data has, or at least needs to tell.
func wholeSize(data []byte) (int, *fault.Error) {
	if data[0] != msgpcode.Uint32 {
		return 0, fault.New(fault.Protocol, "a frame starts with %#02x, not with 0xce and its length", data[0])
	}
	if len(data) < prefixBytes {
		return prefixBytes, nil
	}
	length := binary.BigEndian.Uint32(data[1:])
	if length > MaxBytes {
		return 0, fault.New(fault.TooLarge, "a frame of %d bytes, limit %d; send a large message in chunks", length, MaxBytes)
	}
	return prefixBytes + int(length), nil
}
