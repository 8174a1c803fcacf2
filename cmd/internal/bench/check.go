package bench

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"time"
)

// A body says who sent it and when, and the rest follows from that:
//
//	0          4          12          20         24
//	| producer | sequence | sent time | checksum | bytes of the pattern ...
//
// Comparing with the pattern is exact, and cheaper than a checksum of it all.

// MinSizeBytes is the size of the smallest body that can be checked.
const MinSizeBytes = 24

const patternOffsets = 4093

type stamp struct {
	producer uint32
	sequence uint64        // from 0
	sent     time.Duration // since the run began; 0 if the message is not timed
}

// checksum changes whenever a single field does: multiplying by an odd number loses nothing.
func (s stamp) checksum() uint32 {
	return s.producer*0x9E3779B1 + uint32(s.sequence)*0x85EBCA6B + uint32(s.sequence>>32)*0xC2B2AE35 +
		uint32(s.sent)*0x27D4EB2F + uint32(s.sent>>32)*0x165667B1 + 1
}

// A pattern is the random bytes that the bodies of a run are cut from.
type pattern struct {
	sizeBytes int
	random    []byte
}

func newPattern(sizeBytes int) *pattern {
	random := make([]byte, sizeBytes+patternOffsets)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random) // It never fails.
	return &pattern{sizeBytes: sizeBytes, random: random}
}

func (p *pattern) payload(checksum uint32) []byte {
	return p.random[checksum%patternOffsets:][:p.sizeBytes-MinSizeBytes]
}

func (p *pattern) fill(body []byte, s stamp) {
	checksum := s.checksum()
	binary.LittleEndian.PutUint32(body, s.producer)
	binary.LittleEndian.PutUint64(body[4:], s.sequence)
	binary.LittleEndian.PutUint64(body[12:], uint64(s.sent))
	binary.LittleEndian.PutUint32(body[20:], checksum)
	copy(body[MinSizeBytes:], p.payload(checksum))
}

func (p *pattern) read(body []byte) (s stamp, intact bool) {
	if len(body) != p.sizeBytes {
		return s, false
	}
	s = stamp{
		producer: binary.LittleEndian.Uint32(body),
		sequence: binary.LittleEndian.Uint64(body[4:]),
		sent:     time.Duration(binary.LittleEndian.Uint64(body[12:])),
	}
	checksum := s.checksum()
	return s, binary.LittleEndian.Uint32(body[20:]) == checksum && bytes.Equal(body[MinSizeBytes:], p.payload(checksum))
}

// A checker makes sure that one consumer gets every message once, intact and
// in its producer's order.
type checker struct {
	pattern *pattern
	next    []uint64 // by producer
}

func newChecker(p *pattern, producers int) *checker {
	return &checker{pattern: p, next: make([]uint64, producers)}
}

func (c *checker) check(body []byte) (stamp, error) {
	s, intact := c.pattern.read(body)
	if !intact || int(s.producer) >= len(c.next) {
		return s, fmt.Errorf("a message is damaged: its %d bytes are not any that were sent", len(body))
	}
	switch next := c.next[s.producer]; {
	case s.sequence < next:
		return s, fmt.Errorf("message %d of producer %d is repeated", s.sequence, s.producer)
	case s.sequence > next:
		return s, fmt.Errorf("message %d of producer %d is lost or out of order: %d came in its place", next, s.producer, s.sequence)
	}
	c.next[s.producer]++
	return s, nil
}

// finish compares what came with how many each producer sent.
func (c *checker) finish(sent []uint64) error {
	for producer, count := range sent {
		if got := c.next[producer]; got != count {
			return fmt.Errorf("messages are lost or made up: producer %d had %d confirmed, and %d came", producer, count, got)
		}
	}
	return nil
}
