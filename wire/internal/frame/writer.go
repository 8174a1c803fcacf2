package frame

import (
	"encoding/binary"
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
	must(w.lib.EncodeArrayLen(1 + fields))
	return w.number(uint64(kind))
}

func (w *Writer) end() []byte {
	data := w.detach()
	binary.BigEndian.PutUint32(data[w.start+1:], uint32(len(data)-w.start-prefixBytes))
	return data
}

func (w *Writer) number(n uint64) *Writer {
	must(w.lib.EncodeUint(n))
	return w
}

func (w *Writer) size(n int64) *Writer {
	must(w.lib.EncodeInt(n))
	return w
}

func (w *Writer) flag(b bool) *Writer {
	must(w.lib.EncodeBool(b))
	return w
}

func (w *Writer) string(s string) *Writer {
	must(w.lib.EncodeString(s))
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
	must(w.lib.EncodeBytesLen(len(front) + len(back)))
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
