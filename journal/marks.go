package journal

import (
	"encoding/binary"
	"math"
)

const (
	// maxMarks, roughly, keeps a file's catalogue entry within the size of a record.
	maxMarks = 1 << 15
	// spanBytes bounds a read, unless one stretch is larger.
	spanBytes = 1 << 20
	// spanGapBytes is as much as is read for nothing to save a second read.
	spanGapBytes = 64 << 10

	noID ID = math.MaxUint64
)

// A mark is an item from which a file can be read without its batch's header.
type mark struct {
	id       ID
	offset   int64
	itemsEnd int64 // of its batch
}

// marks is a file's sparse index. The first is at its first item. Each is three
// varints: what its id, offset and itemsEnd add to those of the one before.
type marks struct {
	packed []byte
	last   mark
}

func (m *marks) add(next mark) {
	m.packed = binary.AppendUvarint(m.packed, uint64(next.id-m.last.id))
	m.packed = binary.AppendUvarint(m.packed, uint64(next.offset-m.last.offset))
	m.packed = binary.AppendUvarint(m.packed, uint64(next.itemsEnd-m.last.itemsEnd))
	m.last = next
}

// takeVarints fills fields from the front of data, and returns the rest.
func takeVarints(data []byte, fields []uint64) (rest []byte, ok bool) {
	for i := range fields {
		value, n := binary.Uvarint(data)
		if n <= 0 || value > math.MaxInt64 {
			return nil, false
		}
		fields[i], data = value, data[n:]
	}
	return data, true
}

func (m mark) following(packed []byte) (next mark, rest []byte, ok bool) {
	var steps [3]uint64
	rest, ok = takeVarints(packed, steps[:])
	return mark{m.id + ID(steps[0]), m.offset + int64(steps[1]), m.itemsEnd + int64(steps[2])}, rest, ok
}

// decodeMarks reports whether packed are marks of a file that ends at end. They alias it.
func decodeMarks(packed []byte, end position) (marks, bool) {
	m := marks{packed: packed}
	for rest := packed; len(rest) > 0; {
		next, after, ok := m.last.following(rest)
		if !ok || next.id < m.last.id || next.id > end.id ||
			next.offset <= m.last.offset || next.itemsEnd <= next.offset || next.itemsEnd > end.offset {
			return m, false
		}
		m.last, rest = next, after
	}
	return m, len(packed) > 0
}

// A stretch runs from a mark up to a later one, or to the end of the file.
type stretch struct {
	mark
	nextID ID
	end    int64
}

// A cursor moves forward through the stretches between a file's marks.
type cursor struct {
	stretch
	next  mark
	rest  []byte
	limit position
}

// cursor starts at the first stretch of a file that is not empty, and ignores
// what lies beyond limit.
func (s *segment) cursor(limit position) cursor {
	c := cursor{limit: limit}
	c.next, c.rest, _ = mark{}.following(s.marks.packed)
	c.advance()
	return c
}

func (c *cursor) advance() bool {
	if c.end == c.limit.offset {
		return false
	}
	c.mark = c.next
	var ok bool
	if c.next, c.rest, ok = c.following(c.rest); ok && c.next.offset < c.limit.offset {
		c.nextID, c.end = c.next.id, c.next.offset
	} else {
		c.nextID, c.end = c.limit.id, c.limit.offset
	}
	return true
}

func (c *cursor) seek(id ID) {
	for more := true; more && c.nextID <= id; {
		more = c.advance()
	}
}

// span returns what to read for id, and for as many of the next as come cheap
// with it. wanted gives the first ID of interest from a given one on, or noID.
func (c *cursor) span(id ID, wanted func(from ID) ID) stretch {
	c.seek(id)
	s := c.stretch
	for id = wanted(s.nextID); id < c.limit.id; id = wanted(s.nextID) {
		if c.seek(id); c.offset-s.end > spanGapBytes || c.end-s.offset > spanBytes {
			break
		}
		s.nextID, s.end = c.nextID, c.end
	}
	return s
}
