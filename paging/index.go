package paging

import (
	"fmt"
	"iter"
	"sort"

	"github.com/troupemq/troupe/supervision"
)

// An Index maps keys that are added in increasing order and removed in any.
// It is as fast as a ring while they leave in order, and its memory follows the
// number present however they leave. The zero value is ready.
//
// A pointer that it returns is valid until the next Add or Remove.
type Index[T any] struct {
	// Invariant: keys increase, the front slot is present, and there are at
	// most indexSlack more absent slots than present ones.
	slots   supervision.FIFO[slot[T]]
	present int
}

type slot[T any] struct {
	key     uint64
	value   T
	present bool
}

const indexSlack = 32

// Len is the number of keys present.
func (x *Index[T]) Len() int { return x.present }

// Add appends a key that is larger than every key before it.
func (x *Index[T]) Add(key uint64, value T) {
	if n := x.slots.Len(); n > 0 && x.slots.At(n-1).key >= key {
		panic(fmt.Sprintf("paging: key %d added after %d", key, x.slots.At(n-1).key))
	}
	x.slots.Push(slot[T]{key, value, true})
	x.present++
}

// Get returns key's value, or nil.
func (x *Index[T]) Get(key uint64) *T {
	if s := x.slotOf(key); s != nil {
		return &s.value
	}
	return nil
}

// Seek returns the smallest key that is at least from, or a nil value.
func (x *Index[T]) Seek(from uint64) (key uint64, value *T) {
	if x.slots.Len() > 0 {
		if s := x.slots.At(0); s.key >= from {
			return s.key, &s.value
		}
	}
	for i := x.search(from); i < x.slots.Len(); i++ {
		if s := x.slots.At(i); s.present {
			return s.key, &s.value
		}
	}
	return 0, nil
}

// Remove takes key out and returns its value, if it was present.
func (x *Index[T]) Remove(key uint64) (value T, ok bool) {
	s := x.slotOf(key)
	if s == nil {
		return value, false
	}
	value, *s = s.value, slot[T]{key: key}
	x.present--
	for x.slots.Len() > 0 && !x.slots.At(0).present {
		x.slots.Pop()
	}
	if x.slots.Len() > 2*x.present+indexSlack {
		for range x.slots.Len() {
			if s := x.slots.Pop(); s.present {
				x.slots.Push(s)
			}
		}
	}
	return value, true
}

// All yields the keys and values in order. The index must not change meanwhile.
func (x *Index[T]) All() iter.Seq2[uint64, *T] {
	return func(yield func(uint64, *T) bool) {
		for i := range x.slots.Len() {
			if s := x.slots.At(i); s.present && !yield(s.key, &s.value) {
				return
			}
		}
	}
}

func (x *Index[T]) slotOf(key uint64) *slot[T] {
	if n := x.slots.Len(); n > 0 { // Most keys that are asked for lie at an end.
		if s := x.slots.At(0); s.key == key {
			return s
		}
		if s := x.slots.At(n - 1); s.key == key && s.present {
			return s
		}
	}
	if i := x.search(key); i < x.slots.Len() {
		if s := x.slots.At(i); s.key == key && s.present {
			return s
		}
	}
	return nil
}

// search returns the position of the first slot whose key is at least key.
func (x *Index[T]) search(key uint64) int {
	n := x.slots.Len()
	if n == 0 || key <= x.slots.At(0).key {
		return 0
	}
	last := x.slots.At(n - 1).key
	if key > last {
		return n
	}
	// Recent keys are usually consecutive.
	if back := last - key; back < uint64(n) && x.slots.At(n-1-int(back)).key == key {
		return n - 1 - int(back)
	}
	return sort.Search(n, func(i int) bool { return x.slots.At(i).key >= key })
}
