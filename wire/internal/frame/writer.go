package frame

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/troupemq/troupe/actors/fault"
)

// A sink is a slice that the library appends to. It never fails.
type sink struct{ data []byte }

func (s *sink) Write(p []byte) (int, error) {
	s.data = append(s.data, p...)
	return len(p), nil
}

func (s *sink) WriteByte(c byte) error {
	s.data = append(s.data, c)
	return nil
}

// A Writer encodes frames and heads. Each method appends to dst and returns the
// result, and keeps neither. The zero value is ready, and must not be copied after use.
type Writer struct {
	sink  sink
	lib   *msgpack.Encoder
	start int // of the frame being written
}

func must(err error) {
	if err != nil {
		panic("frame: encoding into memory failed: " + err.Error())
	}
}

func (w *Writer) attach(dst []byte) {
	if w.lib == nil {
		w.lib = msgpack.NewEncoder(&w.sink)
	}
	w.sink.data, w.start = dst, len(dst)
}

func (w *Writer) detach() []byte {
	data := w.sink.data
	w.sink.data = nil
	return data
}

func (w *Writer) begin(dst []byte, kind Type, fields int) *Writer {
	w.attach(dst)
	w.sink.data = append(w.sink.data, msgpcode.Uint32, 0, 0, 0, 0)
	return w.array(1 + fields).number(uint64(kind))
}

// array starts one of up to 65,535 items.
func (w *Writer) array(items int) *Writer {
	if items <= int(msgpcode.FixedArrayMask) {
		w.sink.data = append(w.sink.data, msgpcode.FixedArrayLow|byte(items))
	} else {
		w.sink.data = append(w.sink.data, msgpcode.Array16, byte(items>>8), byte(items))
	}
	return w
}

func (w *Writer) mapping(entries int) {
	if entries <= int(msgpcode.FixedMapMask) {
		w.sink.data = append(w.sink.data, msgpcode.FixedMapLow|byte(entries))
	} else {
		must(w.lib.EncodeMapLen(entries))
	}
}

func (w *Writer) end() []byte {
	data := w.detach()
	binary.BigEndian.PutUint32(data[w.start+1:], uint32(len(data)-w.start-prefixBytes))
	return data
}

// number and flag write the bytes that the library would. A message has a
// dozen of them, and the library's calls for each took a fifth of the CPU.
func (w *Writer) number(n uint64) *Writer {
	switch {
	case n <= uint64(msgpcode.PosFixedNumHigh):
		w.sink.data = append(w.sink.data, byte(n))
	case n <= math.MaxUint8:
		w.sink.data = append(w.sink.data, msgpcode.Uint8, byte(n))
	case n <= math.MaxUint16:
		w.sink.data = append(w.sink.data, msgpcode.Uint16, byte(n>>8), byte(n))
	case n <= math.MaxUint32:
		w.sink.data = binary.BigEndian.AppendUint32(append(w.sink.data, msgpcode.Uint32), uint32(n))
	default:
		w.sink.data = binary.BigEndian.AppendUint64(append(w.sink.data, msgpcode.Uint64), n)
	}
	return w
}

func (w *Writer) flag(b bool) *Writer {
	code := msgpcode.False
	if b {
		code = msgpcode.True
	}
	w.sink.data = append(w.sink.data, code)
	return w
}

func (w *Writer) size(n int64) *Writer {
	if n >= 0 {
		return w.number(uint64(n))
	}
	must(w.lib.EncodeInt(n))
	return w
}

func (w *Writer) string(s string) *Writer {
	switch {
	case len(s) <= int(msgpcode.FixedStrMask):
		w.sink.data = append(append(w.sink.data, msgpcode.FixedStrLow|byte(len(s))), s...)
	case len(s) <= math.MaxUint8:
		w.sink.data = append(append(w.sink.data, msgpcode.Str8, byte(len(s))), s...)
	default:
		must(w.lib.EncodeString(s))
	}
	return w
}

func (w *Writer) rate(perSecond float64) *Writer {
	if perSecond == 0 {
		return w.number(0)
	}
	must(w.lib.EncodeFloat64(perSecond))
	return w
}

// binary writes the two slices as one value.
func (w *Writer) binary(front, back []byte) {
	switch n := len(front) + len(back); {
	case n <= math.MaxUint8:
		w.sink.data = append(w.sink.data, msgpcode.Bin8, byte(n))
	case n <= math.MaxUint16:
		w.sink.data = append(w.sink.data, msgpcode.Bin16, byte(n>>8), byte(n))
	default:
		must(w.lib.EncodeBytesLen(n))
	}
	w.sink.data = append(append(w.sink.data, front...), back...)
}

// fault writes two fields. The detail may quote a peer's bytes, so it is cut
// to fit a frame and made valid.
func (w *Writer) fault(err *fault.Error) *Writer {
	if err == nil {
		return w.number(0).string("")
	}
	detail := err.Detail[:min(len(err.Detail), maxDetailBytes)]
	return w.number(uint64(err.Code)).string(strings.ToValidUTF8(detail, "\uFFFD"))
}
