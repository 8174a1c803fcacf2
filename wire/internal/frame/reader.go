package frame

import (
	"math"

	"github.com/troupemq/troupe/actors/fault"
)

// A Reader decodes one frame or head at a time. The zero value is ready, and
// must not be copied after use.
//
// Call Begin, then the method named for the type that it returns. On an error,
// that method's frame is meaningless. Slices in a frame point into the input.
type Reader struct {
	decoder
	fields int // not yet read
}

// Begin starts on a frame from a [Splitter].
func (r *Reader) Begin(frame []byte) (Type, *fault.Error) {
	r.reset(frame)
	r.fields = r.arrayLen()
	kind := Type(r.field().uint(math.MaxUint8))
	return kind, r.err
}

func (r *Reader) field() *decoder {
	if r.fields == 0 {
		r.fail(fault.Protocol, "too few fields")
	} else {
		r.fields--
	}
	return &r.decoder
}

// End passes over the fields that this version does not know.
func (r *Reader) End() *fault.Error {
	r.skipItems(r.fields, 1)
	return r.finish()
}

func (r *Reader) number() uint64 { return r.field().uint(math.MaxUint64) }
func (r *Reader) size() int64    { return int64(r.field().uint(math.MaxInt64)) }
func (r *Reader) flag() bool     { return r.field().bool() }
func (r *Reader) string() string { return string(r.field().text()) }

func (r *Reader) int32() int32 {
	n := r.field().int()
	if n < math.MinInt32 || n > math.MaxInt32 {
		r.fail(fault.InvalidValue, "the number %d does not fit in 32 bits with a sign", n)
	}
	return int32(n)
}

// optional reads a field that is zero if the frame ends before it.
func optional[T any](r *Reader, read func() T) (value T) {
	if r.fields > 0 {
		value = read()
	}
	return value
}

func (r *Reader) rate() float64 {
	rate := r.field().float()
	if !ValidRate(rate) {
		r.fail(fault.InvalidValue, "a rate of %v; give messages a second, or 0 for no limit", rate)
	}
	return rate
}

// ValidRate reports whether rate is a finite number that is not negative.
func ValidRate(rate float64) bool { return rate >= 0 && rate <= math.MaxFloat64 }

func (r *Reader) fault() *fault.Error {
	code, detail := fault.Code(r.field().uint(math.MaxUint16)), r.string()
	if code == 0 {
		return nil
	}
	return &fault.Error{Code: code, Detail: detail}
}
