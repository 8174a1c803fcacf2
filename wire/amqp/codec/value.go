package codec

import (
	"encoding/binary"
	"iter"
	"math"
)

// A Value is the encoding of one value. An empty one is null. Its methods are
// safe on any bytes, but mean something only on those that have passed [Check].
type Value []byte

// Next splits the first value off data. It returns nothing if that is cut short.
func Next(data []byte) (v Value, rest []byte) {
	if n := scalarBytes(data); n > 0 {
		return data[:n], data[n:]
	}
	rest = data
	for owed := 1; owed > 0; {
		if len(rest) == 0 {
			return nil, nil
		}
		code := rest[0]
		if code == codeDescribed {
			owed, rest = owed+1, rest[1:]
			continue
		}
		var ok bool
		if _, rest, ok = cut(code, rest[1:]); !ok {
			return nil, nil
		}
		owed--
	}
	return Value(data[:len(data)-len(rest)]), rest
}

// Kind tells which methods can read it.
func (v Value) Kind() Kind {
	if len(v) == 0 {
		return Null
	}
	return kinds[v[0]]
}

// Content is the value without its code and size: for a binary, a string or a symbol, its bytes.
func (v Value) Content() []byte {
	if len(v) == 0 {
		return nil
	}
	content, _, _ := cut(v[0], v[1:])
	return content
}

// Text returns the bytes of a string or a symbol.
func (v Value) Text() (text []byte, ok bool) {
	if kind := v.Kind(); kind != String && kind != Symbolic {
		return nil, false
	}
	return v.Content(), true
}

// Is reports whether it is a string or a symbol with that text.
func (v Value) Is(text string) bool {
	own, ok := v.Text()
	return ok && string(own) == text
}

// Bool is false of all but true.
func (v Value) Bool() bool {
	return len(v) > 0 && v[0] == codeTrue || len(v) > 1 && v[0] == codeBool && v[1] != 0
}

// Uint reads an unsigned integer of any width.
func (v Value) Uint() uint64 { return bitsOf(v.Content()) }

// Int reads a signed integer of any width, or a timestamp.
func (v Value) Int() int64 { return signedOf(v.Content()) }

// Integer reads a timestamp, or any integer that an int64 can hold.
func (v Value) Integer() (n int64, ok bool) {
	switch v.Kind() {
	case Signed, Timestamp:
		return v.Int(), true
	case Unsigned:
		return int64(v.Uint()), v.Uint() <= math.MaxInt64
	}
	return 0, false
}

// Float reads a float or a double.
func (v Value) Float() float64 {
	if len(v) > 0 && v[0] == codeFloat {
		return float64(math.Float32frombits(uint32(v.Uint())))
	}
	return math.Float64frombits(v.Uint())
}

func bitsOf(content []byte) uint64 {
	switch len(content) {
	case 1:
		return uint64(content[0])
	case 2:
		return uint64(binary.BigEndian.Uint16(content))
	case 4:
		return uint64(binary.BigEndian.Uint32(content))
	case 8:
		return binary.BigEndian.Uint64(content)
	}
	return 0
}

func signedOf(content []byte) int64 {
	unused := 64 - 8*min(len(content), 8)
	return int64(bitsOf(content)<<unused) >> unused
}

// Described returns its descriptor and what that describes, or else [Undescribed] and itself.
func (v Value) Described() (Descriptor, Value) {
	if v.Kind() != Described {
		return Undescribed, v
	}
	if len(v) > 2 && v[1] == codeSmallUlong {
		return Descriptor(v[2]), v[3:]
	}
	name, inner := Next(v[1:])
	return descriptorOf(name), inner
}

func descriptorOf(name Value) Descriptor {
	if name.Kind() == Unsigned {
		return Descriptor(name.Uint())
	}
	text, _ := name.Text()
	return descriptorsByName[string(text)]
}

// items is the encodings of a list's items, or of a map's keys and values in turn.
func (v Value) items() (count int64, items []byte) {
	switch kind := v.Kind(); {
	case kind != List && kind != Map:
	case len(v) >= narrowPrefixBytes && v[0] <= codeMap8 && v[0] != codeList0 && len(v) == 2+int(v[1]):
		return int64(v[2]), v[narrowPrefixBytes:]
	default:
		count, items, _ = counted(v[0], v.Content())
	}
	return count, items
}

// Len counts a list's items or a map's entries.
func (v Value) Len() int {
	count, _ := v.items()
	if v.Kind() == Map {
		count /= 2
	}
	return int(min(count, math.MaxInt32))
}

// Items yields those of a list or an array, and nothing for another kind. An
// array's are valid only until the next, and may be far more than it has bytes.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.Kind() == Array {
			v.elements(yield)
		} else if v.Kind() == List {
			for _, rest := v.items(); len(rest) > 0; {
				var item Value
				if item, rest = Next(rest); !yield(item) {
					return
				}
			}
		}
	}
}

// elements leaves out their descriptor, if they have one.
func (v Value) elements(yield func(Value) bool) {
	count, rest, _ := counted(v[0], v.Content())
	code, rest, _, err := checkConstructor(rest, 0)
	for element := []byte{code}; count > 0 && err == nil; count-- {
		_, after, ok := cut(code, rest)
		if element = append(element[:1], rest[:len(rest)-len(after)]...); !ok || !yield(element) {
			return
		}
		rest = after
	}
}

// Entries yields a map's keys and values, and nothing for another kind.
func (v Value) Entries() iter.Seq2[Value, Value] {
	return func(yield func(key, value Value) bool) {
		if v.Kind() != Map {
			return
		}
		for _, rest := v.items(); len(rest) > 0; {
			var key, value Value
			key, rest = Next(rest)
			if value, rest = Next(rest); !yield(key, value) {
				return
			}
		}
	}
}

// Get returns a map's first value under a string or a symbol, or null.
func (v Value) Get(name string) Value {
	for key, value := range v.Entries() {
		if key.Is(name) {
			return value
		}
	}
	return nil
}
