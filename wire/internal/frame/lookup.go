package frame

import (
	"math"

	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/troupemq/troupe/actors/filter"
)

// correlationName is how a filter names the correlation id, and so no property.
const correlationName = "JMSCorrelationID"

// Property finds one property in a head that has been checked. On any other
// bytes its result is meaningless, but it is still safe.
//
// A filter calls it for every message of a backlog. So it does without the
// library, whose decoder cannot stay on the stack.
func Property(head []byte, name string) filter.Value {
	s := scanner(head)
	wanted := uint64(keyProperties)
	if name == correlationName {
		wanted = keyCorrelationID
	}
	for range s.next().items / 2 {
		if s.next().bits() != wanted {
			s.skip()
			continue
		}
		if wanted == keyCorrelationID {
			return s.next().value()
		}
		last := token{code: msgpcode.Nil} // If a name repeats, the last counts.
		for range s.next().items / 2 {
			if key, item := s.next(), s.next(); string(key.data) == name {
				last = item
			}
		}
		return last.value()
	}
	return filter.Value{}
}

// A scanner is the bytes that are left. At a mistake it runs out.
type scanner []byte

// A token is a whole scalar, or the start of an array or map of so many values.
type token struct {
	code  byte
	data  []byte
	items int
}

func (s *scanner) take(n uint64) []byte {
	n = min(n, uint64(len(*s)))
	data := (*s)[:n]
	*s = (*s)[n:]
	return data
}

func bigEndian(data []byte) (n uint64) {
	for _, b := range data {
		n = n<<8 | uint64(b)
	}
	return n
}

// next relies on the codes of each family being in order of width.
func (s *scanner) next() token {
	if len(*s) == 0 {
		return token{code: msgpcode.Nil}
	}
	c := s.take(1)[0]
	var sizeBytes, items uint64
	switch {
	case msgpcode.IsFixedString(c):
		sizeBytes = uint64(c & msgpcode.FixedStrMask)
	case msgpcode.IsFixedMap(c):
		items = 2 * uint64(c&msgpcode.FixedMapMask)
	case msgpcode.IsFixedArray(c):
		items = uint64(c & msgpcode.FixedArrayMask)
	case c >= msgpcode.Uint8 && c <= msgpcode.Int64:
		sizeBytes = 1 << ((c - msgpcode.Uint8) % 4)
	case isFloat(c):
		sizeBytes = 4 << (c - msgpcode.Float)
	case msgpcode.IsString(c):
		sizeBytes = bigEndian(s.take(1 << (c - msgpcode.Str8)))
	case msgpcode.IsBin(c):
		sizeBytes = bigEndian(s.take(1 << (c - msgpcode.Bin8)))
	case msgpcode.IsFixedExt(c):
		sizeBytes = 1 + 1<<(c-msgpcode.FixExt1)
	case msgpcode.IsExt(c):
		sizeBytes = 1 + bigEndian(s.take(1<<(c-msgpcode.Ext8)))
	case isArray(c):
		items = bigEndian(s.take(2 << (c - msgpcode.Array16)))
	case isMap(c):
		items = 2 * bigEndian(s.take(2<<(c-msgpcode.Map16)))
	}
	return token{c, s.take(sizeBytes), int(min(items, uint64(len(*s))))}
}

func (s *scanner) skip() {
	for left := int64(1); left > 0 && len(*s) > 0; left-- {
		left += int64(s.next().items)
	}
}

// bits is a number as it is written, without extending its sign.
func (t token) bits() uint64 {
	if msgpcode.IsFixedNum(t.code) {
		return uint64(t.code)
	}
	return bigEndian(t.data)
}

func (t token) value() filter.Value {
	switch c := t.code; {
	case c == msgpcode.Nil:
		return filter.Value{}
	case msgpcode.IsString(c):
		return filter.String(string(t.data))
	case isUnsigned(c):
		return filter.Uint(t.bits())
	case isSigned(c):
		unused := 64 - 8*max(len(t.data), 1)
		return filter.Int(int64(t.bits()<<unused) >> unused)
	case isBool(c):
		return filter.Bool(c == msgpcode.True)
	case c == msgpcode.Float:
		return filter.Float(float64(math.Float32frombits(uint32(t.bits()))))
	case c == msgpcode.Double:
		return filter.Float(math.Float64frombits(t.bits()))
	}
	return filter.Opaque()
}
