package codec

import (
	"math"

	"github.com/troupemq/troupe/actors/fault"
)

// A Composite is a described list whose fields have names.
type Composite interface {
	descriptor() Descriptor
	// fields visits them in order, to read or to write.
	fields(f *fields)
}

// Decode fills in c, which is zero, from a value that has been checked.
func Decode(v Value, c Composite) *fault.Error {
	f := reading(v, c.descriptor())
	c.fields(&f)
	return f.err
}

// AppendComposite encodes c.
func AppendComposite(out []byte, c Composite) []byte {
	f := writing(out, c.descriptor())
	c.fields(&f)
	return f.finish()
}

// An Optional is a uint that may be null.
type Optional struct {
	Value uint32
	Set   bool
}

// Some returns an Optional that is set.
func Some(n uint32) Optional { return Optional{n, true} }

// maxSymbols bounds a field that lists capabilities or the like.
const maxSymbols = 256

// fields walks a composite's list in either direction. A field that is null reads
// as its default, and one that has its default is written as null, or not at all.
type fields struct {
	of    Descriptor
	data  []byte // what is left to read, or all that is written
	count int

	writes, mandatory bool
	// Where the list starts, and its count and end up to the last field that is not null.
	start, kept, end int
	err              *fault.Error
}

func reading(v Value, want Descriptor) fields {
	items, err := itemsOf(v, want)
	return fields{of: want, data: items, err: err}
}

func itemsOf(v Value, want Descriptor) ([]byte, *fault.Error) {
	d, list := v.Described()
	if d != want || list.Kind() != List {
		return nil, fault.New(fault.Protocol, "a value stands where a list with the descriptor 0x%x belongs", uint64(want))
	}
	_, items := list.items()
	return items, nil
}

func writing(out []byte, d Descriptor) fields {
	out = appendDescriptor(out, d)
	return fields{of: d, data: openCompound(out), writes: true, start: len(out), end: len(out) + narrowPrefixBytes}
}

func (f *fields) finish() []byte { return closeCompound(f.data[:f.end], f.start, codeList8, f.kept) }

// must makes the next field mandatory.
func (f *fields) must() *fields {
	f.mandatory = true
	return f
}

func (f *fields) fail(problem string) {
	if f.err == nil {
		f.err = fault.New(fault.Protocol, "field %d of the list with the descriptor 0x%x %s", f.count, uint64(f.of), problem)
	}
}

// next returns the next field, or nil if it is null.
func (f *fields) next() (v Value) {
	f.count++
	if n := scalarBytes(f.data); n > 0 {
		v, f.data = f.data[:n], f.data[n:]
	} else if len(f.data) > 0 {
		v, f.data = Next(f.data)
	}
	if v.Kind() == Null {
		if v = nil; f.mandatory {
			f.fail("is missing")
		}
	}
	f.mandatory = false
	return v
}

func (f *fields) nextOf(kind Kind) Value {
	v := f.next()
	if v != nil && v.Kind() != kind {
		f.fail("has the wrong type")
		return nil
	}
	return v
}

// omits writes null if it may, and otherwise leaves the field to put.
func (f *fields) omits(isDefault bool) bool {
	omitted := isDefault && !f.mandatory
	if f.count, f.mandatory = f.count+1, false; omitted {
		f.data = append(f.data, codeNull)
	}
	return omitted
}

func (f *fields) put(out []byte) { f.data, f.kept, f.end = out, f.count, len(out) }

func (f *fields) unsigned(fallback, limit uint64) (n uint64, set bool) {
	v := f.next()
	switch {
	case v == nil:
		return fallback, false
	case v.Kind() != Unsigned:
		f.fail("has the wrong type")
		return fallback, false
	}
	if n = bitsOf(v[1:]); n > limit {
		f.fail("is out of range")
	}
	return n, true
}

func (f *fields) ubyte(p *uint8, fallback uint8) {
	if !f.writes {
		n, _ := f.unsigned(uint64(fallback), math.MaxUint8)
		*p = uint8(n)
	} else if !f.omits(*p == fallback) {
		f.put(append(f.data, codeUbyte, *p))
	}
}

func (f *fields) ushort(p *Optional) {
	if !f.writes {
		n, set := f.unsigned(0, math.MaxUint16)
		*p = Optional{uint32(n), set}
	} else if !f.omits(!p.Set) {
		f.put(append(f.data, codeUshort, byte(p.Value>>8), byte(p.Value)))
	}
}

func (f *fields) uint(p *uint32) {
	if !f.writes {
		n, _ := f.unsigned(0, math.MaxUint32)
		*p = uint32(n)
	} else if !f.omits(*p == 0) {
		f.put(appendUint(f.data, *p))
	}
}

func (f *fields) optional(p *Optional) {
	if !f.writes {
		n, set := f.unsigned(0, math.MaxUint32)
		*p = Optional{uint32(n), set}
	} else if !f.omits(!p.Set) {
		f.put(appendUint(f.data, p.Value))
	}
}

func (f *fields) ulong(p *uint64) {
	if !f.writes {
		*p, _ = f.unsigned(0, math.MaxUint64)
	} else if !f.omits(*p == 0) {
		f.put(appendUlong(f.data, *p))
	}
}

func (f *fields) timestamp(p *int64) {
	if !f.writes {
		*p = f.nextOf(Timestamp).Int()
	} else if !f.omits(*p == 0) {
		f.put(appendTimestamp(f.data, *p))
	}
}

func (f *fields) bool(p *bool) {
	switch {
	case !f.writes:
		*p = f.nextOf(Boolean).Bool()
	case f.omits(!*p):
	case *p:
		f.put(append(f.data, codeTrue))
	default:
		f.put(append(f.data, codeFalse))
	}
}

// binary tells null, which is nil, from empty.
func (f *fields) binary(p *[]byte) {
	if !f.writes {
		*p = f.nextOf(Binary).Content()
	} else if !f.omits(*p == nil) {
		f.put(appendSized(f.data, codeBinary8, *p))
	}
}

func (f *fields) string(p *string) { f.text(p, codeString8) }
func (f *fields) symbol(p *string) { f.text(p, codeSymbol8) }

// text reads a string or a symbol, since clients mix them up.
func (f *fields) text(p *string, code byte) {
	if !f.writes {
		*p = f.textOf(f.next())
	} else if !f.omits(*p == "") {
		f.put(appendSized(f.data, code, *p))
	}
}

func (f *fields) textOf(v Value) string {
	text, ok := v.Text()
	if !ok && v != nil {
		f.fail("has the wrong type")
	}
	return string(text)
}

// symbols reads an array of them, a list, or one alone.
func (f *fields) symbols(p *[]string) {
	if f.writes {
		if !f.omits(len(*p) == 0) {
			f.put(appendSymbols(f.data, *p))
		}
		return
	}
	v := f.next()
	if kind := v.Kind(); kind != Array && kind != List && kind != Null {
		*p = append(*p, f.textOf(v))
	}
	for item := range v.Items() {
		if len(*p) == maxSymbols {
			f.fail("lists too many symbols")
			return
		}
		*p = append(*p, f.textOf(item))
	}
}

func (f *fields) value(p *Value) {
	if !f.writes {
		*p = f.next()
	} else if !f.omits(p.Kind() == Null) {
		f.put(append(f.data, *p...))
	}
}

func (f *fields) mapping(p *Value) {
	if f.writes {
		f.value(p)
	} else {
		*p = f.nextOf(Map)
	}
}

func (f *fields) adopt(err *fault.Error) {
	if f.err == nil {
		f.err = err
	}
}

// nested is for a field that is another composite, or nil.
func nested[T any, P interface {
	*T
	Composite
}](f *fields, p *P) {
	if f.writes {
		if !f.omits(*p == nil) {
			f.put(AppendComposite(f.data, *p))
		}
	} else if v := f.next(); v != nil {
		*p = new(T)
		f.adopt(Decode(v, *p))
	}
}
