package frame

import (
	"iter"
	"slices"
)

// A Table holds a connection's sessions or links, whose ids only grow. So it
// tells one that has closed from one that never was without remembering
// either, and lists them in a fixed order. The zero value is ready.
type Table[T any] struct {
	ids    []uint64 // ascending
	values []*T
	last   uint64
}

// Last is the highest id that has been used.
func (t *Table[T]) Last() uint64 { return t.last }

// Used reports whether id is open, or may once have been.
func (t *Table[T]) Used(id uint64) bool { return id != 0 && id <= t.last }

// Len is the number of values.
func (t *Table[T]) Len() int { return len(t.ids) }

// Add uses up id, which must be above Last, and stores value unless it is nil.
func (t *Table[T]) Add(id uint64, value *T) {
	if id <= t.last {
		panic("frame: an id in a Table did not grow")
	}
	t.last = id
	if value != nil {
		t.ids, t.values = append(t.ids, id), append(t.values, value)
	}
}

// Get returns nil if id is not open.
func (t *Table[T]) Get(id uint64) *T {
	if i, found := slices.BinarySearch(t.ids, id); found {
		return t.values[i]
	}
	return nil
}

// Remove forgets id's value, if there is one.
func (t *Table[T]) Remove(id uint64) {
	if i, found := slices.BinarySearch(t.ids, id); found {
		t.ids, t.values = slices.Delete(t.ids, i, i+1), slices.Delete(t.values, i, i+1)
	}
}

// All yields the values in the order of their ids. The loop may change the table.
func (t *Table[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for i := 0; i < len(t.ids); {
			id := t.ids[i]
			if !yield(t.values[i]) {
				return
			}
			var kept bool
			if i, kept = slices.BinarySearch(t.ids, id); kept {
				i++
			}
		}
	}
}
