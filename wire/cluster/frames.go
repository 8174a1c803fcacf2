package cluster

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// A stream between members opens with the preamble from the end that has dialled, whose last byte is the version of
// all that follows. Then come frames, each four bytes of length, big-endian, and that many more. The first four are
// the greetings of a [gate]. On a link the native protocol follows. On the board's line, a frame starts with its kind:
//
//	hello     id name address incarnation run...    first, from each end; the last run is this incarnation's
//	refusal   text                                  last, in answer to a hello
//	delta     through (key size+1 value)...         a size+1 of 0 withdraws the key; through is 0 if the change goes on in the next
//	receipt   deltas actedThrough
//	farewell  forGood                               last
//
// Numbers are varints, and a text is its size and its bytes.
const (
	preambleStem = "TRMB"
	preamble     = preambleStem + "\x01"

	maxGreetingBytes = 1 << 10
	maxFrameBytes    = deltaBytes + maxKeyBytes + maxValueBytes + postingBytes
	maxTextBytes     = 1 << 10
)

const (
	kindHello byte = iota + 1
	kindRefusal
	kindDelta
	kindReceipt
	kindFarewell
)

type (
	hello struct {
		Node
		Runs []uint64
	}
	refusal string
	delta   struct {
		// through is the sender's version, which the receiver has all of with this delta.
		through uint64
		changes []change
	}
	// A change has a nil value for a key that is withdrawn.
	change struct {
		key   string
		value []byte
	}
	receipt  struct{ deltas, actedThrough uint64 }
	farewell struct{ forGood bool }
)

var errMalformed = errors.New("it has sent what no member of this version would")

func appendFrame(out, body []byte) []byte {
	return append(binary.BigEndian.AppendUint32(out, uint32(len(body))), body...)
}

// cutFrame returns a nil body if data has no whole frame yet.
func cutFrame(data []byte, maxBytes int) (body, rest []byte, err error) {
	if len(data) < 4 {
		return nil, data, nil
	}
	size := binary.BigEndian.Uint32(data)
	if size == 0 || size > uint32(maxBytes) {
		return nil, nil, errMalformed
	}
	if len(data)-4 < int(size) {
		return nil, data, nil
	}
	return data[4 : 4+size], data[4+size:], nil
}

func appendFrameText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

func appendHello(out []byte, h hello) []byte {
	b := binary.AppendUvarint(appendFrameText(appendFrameText(appendFrameText([]byte{kindHello}, h.ID), h.Name), h.Address), h.Incarnation)
	for _, run := range h.Runs {
		b = binary.AppendUvarint(b, run)
	}
	return appendFrame(out, b)
}

func appendRefusal(out []byte, why string) []byte {
	return appendFrame(out, appendFrameText([]byte{kindRefusal}, why[:min(len(why), maxTextBytes)]))
}

func appendDelta(out []byte, d delta) []byte {
	b := binary.AppendUvarint([]byte{kindDelta}, d.through)
	for _, c := range d.changes {
		if b = appendFrameText(b, c.key); c.value == nil {
			b = append(b, 0)
		} else {
			b = append(binary.AppendUvarint(b, uint64(len(c.value))+1), c.value...)
		}
	}
	return appendFrame(out, b)
}

func appendReceipt(out []byte, r receipt) []byte {
	return appendFrame(out, binary.AppendUvarint(binary.AppendUvarint([]byte{kindReceipt}, r.deltas), r.actedThrough))
}

func appendFarewell(out []byte, forGood bool) []byte {
	if forGood {
		return appendFrame(out, []byte{kindFarewell, 1})
	}
	return appendFrame(out, []byte{kindFarewell, 0})
}

// decodeFrame keeps nothing of body, which is not empty.
func decodeFrame(body []byte) (frame any, err error) {
	r := frameReader{rest: body[1:]}
	switch body[0] {
	case kindHello:
		h := hello{Node: Node{ID: r.text(maxTextBytes), Name: r.text(MaxNameBytes), Address: r.text(maxTextBytes), Incarnation: r.number()}}
		for len(r.rest) > 0 && len(h.Runs) < keptRuns {
			h.Run = r.number()
			h.Runs = append(h.Runs, h.Run)
		}
		frame, r.bad = h, r.bad || len(h.Runs) == 0 || h.Incarnation == 0
	case kindRefusal:
		frame = refusal(r.text(maxTextBytes))
	case kindDelta:
		d := delta{through: r.number()}
		for len(r.rest) > 0 {
			c := change{key: r.text(maxKeyBytes)}
			if size := r.number(); size > 0 {
				c.value = bytes.Clone(r.take(size-1, maxValueBytes))
			}
			d.changes = append(d.changes, c)
		}
		frame = d
	case kindReceipt:
		frame = receipt{r.number(), r.number()}
	case kindFarewell:
		frame = farewell{r.number() != 0}
	}
	if frame == nil || r.bad || len(r.rest) > 0 {
		return nil, errMalformed
	}
	return frame, nil
}

// A frameReader has nothing left once it is bad.
type frameReader struct {
	rest []byte
	bad  bool
}

func (r *frameReader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.rest, r.bad = nil, true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *frameReader) take(size uint64, maxBytes int) (taken []byte) {
	if size > uint64(min(maxBytes, len(r.rest))) {
		r.rest, r.bad = nil, true
		return nil
	}
	taken, r.rest = r.rest[:size], r.rest[size:]
	return taken
}

func (r *frameReader) text(maxBytes int) string { return string(r.take(r.number(), maxBytes)) }
