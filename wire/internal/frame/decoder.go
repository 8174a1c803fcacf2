package frame

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/troupemq/troupe/actors/fault"
)

// A source is a slice that the library reads without a buffer of its own.
type source struct {
	data []byte
	at   int
}

func (s *source) ReadByte() (byte, error) {
	if s.at >= len(s.data) {
		return 0, io.ErrUnexpectedEOF
	}
	s.at++
	return s.data[s.at-1], nil
}

func (s *source) UnreadByte() error {
	s.at--
	return nil
}

func (s *source) Read(p []byte) (int, error) {
	if len(p) > s.left() {
		return 0, io.ErrUnexpectedEOF
	}
	s.at += copy(p, s.data[s.at:])
	return len(p), nil
}

func (s *source) left() int { return len(s.data) - s.at }

// A decoder reads untrusted values. It keeps its first error, after which every
// read returns zero. The library is lenient about types, so each read checks
// the code first.
type decoder struct {
	source
	lib   msgpack.Decoder
	bound bool
	err   *fault.Error
}

// reserved is the one code that MessagePack never uses.
const reserved = 0xc1

func (d *decoder) reset(data []byte) {
	if !d.bound {
		d.lib.Reset(&d.source)
		d.bound = true
	}
	d.data, d.at, d.err = data, 0, nil
}

func (d *decoder) fail(code fault.Code, format string, args ...any) {
	if d.err == nil {
		d.err = fault.New(code, format, args...)
	}
	d.at = len(d.data)
}

func (d *decoder) cutShort() { d.fail(fault.Protocol, "a value is cut short") }

func (d *decoder) check(err error) {
	if err != nil {
		d.cutShort()
	}
}

func (d *decoder) mismatch(want string) {
	d.fail(fault.Protocol, "expected %s at byte %d, found MessagePack code %#02x", want, d.at, d.peek())
}

func (d *decoder) peek() byte {
	if d.at >= len(d.data) {
		d.cutShort()
		return reserved
	}
	return d.data[d.at]
}

// take returns the next n bytes in place. n is negative if it overflowed an int.
func (d *decoder) take(n int, err error) []byte {
	if err != nil || n < 0 || n > d.left() {
		d.cutShort()
		return nil
	}
	d.at += n
	return d.data[d.at-n : d.at : d.at]
}

func isUnsigned(c byte) bool {
	return c <= msgpcode.PosFixedNumHigh || c >= msgpcode.Uint8 && c <= msgpcode.Uint64
}
func isSigned(c byte) bool {
	return c >= msgpcode.NegFixedNumLow || c >= msgpcode.Int8 && c <= msgpcode.Int64
}
func isFloat(c byte) bool { return c == msgpcode.Float || c == msgpcode.Double }
func isBool(c byte) bool  { return c == msgpcode.True || c == msgpcode.False }
func isArray(c byte) bool {
	return msgpcode.IsFixedArray(c) || c == msgpcode.Array16 || c == msgpcode.Array32
}
func isMap(c byte) bool { return msgpcode.IsFixedMap(c) || c == msgpcode.Map16 || c == msgpcode.Map32 }

// unsignedAt is the hot path's way past the library. For anything but a whole
// unsigned integer it returns a size of 0, and leaves the verdict to that.
func unsignedAt(b []byte) (n uint64, sizeBytes int) {
	switch {
	case len(b) >= 1 && b[0] <= msgpcode.PosFixedNumHigh:
		return uint64(b[0]), 1
	case len(b) >= 2 && b[0] == msgpcode.Uint8:
		return uint64(b[1]), 2
	case len(b) >= 3 && b[0] == msgpcode.Uint16:
		return uint64(binary.BigEndian.Uint16(b[1:])), 3
	case len(b) >= 5 && b[0] == msgpcode.Uint32:
		return uint64(binary.BigEndian.Uint32(b[1:])), 5
	case len(b) >= 9 && b[0] == msgpcode.Uint64:
		return binary.BigEndian.Uint64(b[1:]), 9
	}
	return 0, 0
}

// uint reads an integer from 0 to limit, of any width.
func (d *decoder) uint(limit uint64) uint64 {
	if n, size := unsignedAt(d.data[d.at:]); size > 0 && n <= limit {
		d.at += size
		return n
	}
	c := d.peek()
	if !isUnsigned(c) && !isSigned(c) {
		d.mismatch("an integer")
		return 0
	}
	n, err := d.lib.DecodeUint64()
	switch {
	case err != nil:
		d.cutShort()
	case n > math.MaxInt64 && isSigned(c):
		d.fail(fault.InvalidValue, "the number %d is negative", int64(n))
	case n > limit:
		d.fail(fault.InvalidValue, "the number %d is over its limit of %d", n, limit)
	default:
		return n
	}
	return 0
}

func (d *decoder) int() int64 {
	if !isSigned(d.peek()) {
		return int64(d.uint(math.MaxInt64))
	}
	n, err := d.lib.DecodeInt64()
	d.check(err)
	return n
}

func (d *decoder) float() float64 {
	if !isFloat(d.peek()) {
		return float64(d.int())
	}
	f, err := d.lib.DecodeFloat64()
	d.check(err)
	return f
}

func (d *decoder) bool() bool {
	c := d.peek()
	if !isBool(c) {
		d.mismatch("a boolean")
		return false
	}
	d.at++
	return c == msgpcode.True
}

func (d *decoder) text() []byte {
	if !msgpcode.IsString(d.peek()) {
		d.mismatch("a string")
		return nil
	}
	return d.take(d.bytesLen())
}

func (d *decoder) binary() []byte {
	if !msgpcode.IsBin(d.peek()) {
		d.mismatch("binary data")
		return nil
	}
	return d.take(d.bytesLen())
}

// bytesLen starts on a string or binary data. Like [unsignedAt], it leaves only the unusual to the library.
func (d *decoder) bytesLen() (int, error) {
	switch b := d.data[d.at:]; {
	case msgpcode.IsFixedString(b[0]):
		d.at++
		return int(b[0] & msgpcode.FixedStrMask), nil
	case len(b) >= 2 && (b[0] == msgpcode.Str8 || b[0] == msgpcode.Bin8):
		d.at += 2
		return int(b[1]), nil
	case len(b) >= 3 && b[0] == msgpcode.Bin16:
		d.at += 3
		return int(binary.BigEndian.Uint16(b[1:])), nil
	}
	return d.lib.DecodeBytesLen()
}

func (d *decoder) arrayLen() int {
	switch c := d.peek(); {
	case msgpcode.IsFixedArray(c):
		d.at++
		return d.count(int(c&msgpcode.FixedArrayMask), nil)
	case !isArray(c):
		d.mismatch("an array")
		return 0
	}
	return d.count(d.lib.DecodeArrayLen())
}

func (d *decoder) mapLen() int {
	switch c := d.peek(); {
	case msgpcode.IsFixedMap(c):
		d.at++
		return d.count(int(c&msgpcode.FixedMapMask), nil)
	case !isMap(c):
		d.mismatch("a map")
		return 0
	}
	return d.count(d.lib.DecodeMapLen())
}

// count checks a number of items, each of which takes a byte at least.
func (d *decoder) count(n int, err error) int {
	if err != nil || n < 0 || n > d.left() {
		d.fail(fault.Protocol, "an array or map declares more items than the %d bytes left can hold", d.left())
		return 0
	}
	return n
}

// skip passes over a value that lies within depth arrays and maps.
func (d *decoder) skip(depth int) {
	switch c := d.peek(); {
	case isUnsigned(c), isSigned(c), c == msgpcode.Nil:
		_, err := d.lib.DecodeUint64()
		d.check(err)
	case isFloat(c):
		d.float()
	case isBool(c):
		d.bool()
	case msgpcode.IsString(c), msgpcode.IsBin(c):
		d.take(d.lib.DecodeBytesLen())
	case msgpcode.IsExt(c):
		_, n, err := d.lib.DecodeExtHeader()
		d.take(n, err)
	case isArray(c):
		d.skipItems(d.arrayLen(), depth+1)
	case isMap(c):
		d.skipItems(2*d.mapLen(), depth+1)
	default:
		d.mismatch("a value")
	}
}

func (d *decoder) skipItems(n, depth int) {
	if depth > MaxDepth {
		d.fail(fault.LimitExceeded, "arrays and maps are nested more than %d deep", MaxDepth)
	}
	for ; n > 0 && d.err == nil; n-- {
		d.skip(depth)
	}
}

// finish checks that nothing is left, and lets go of the input.
func (d *decoder) finish() *fault.Error {
	if d.left() > 0 {
		d.fail(fault.Protocol, "%d stray bytes follow the last value", d.left())
	}
	d.data, d.at = nil, 0
	return d.err
}
