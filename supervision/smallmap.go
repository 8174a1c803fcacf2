package supervision

import (
	"cmp"
	"maps"
	"slices"
)

// A SmallMap holds one entry in place, and only the others in a map, which takes
// hundreds of bytes even for one. It is for what each of many connections or actors
// has, and nearly always just one of. The zero value is ready.
type SmallMap[K comparable, V any] struct {
	key   K
	value *V // nil if the place is free
	rest  map[K]*V
}

// Len is the number of entries.
func (m *SmallMap[K, V]) Len() int {
	if m.value == nil {
		return len(m.rest)
	}
	return len(m.rest) + 1
}

// Get returns nil if there is no entry.
func (m *SmallMap[K, V]) Get(key K) *V {
	if m.value != nil && m.key == key {
		return m.value
	}
	return m.rest[key]
}

// Set adds or replaces an entry. The value must not be nil.
func (m *SmallMap[K, V]) Set(key K, value *V) {
	switch {
	case m.value == nil && m.rest[key] == nil, m.value != nil && m.key == key:
		m.key, m.value = key, value
	case m.rest == nil:
		m.rest = map[K]*V{key: value}
	default:
		m.rest[key] = value
	}
}

// Delete removes an entry, if there is one. An empty map is given up, since it never shrinks.
func (m *SmallMap[K, V]) Delete(key K) {
	if m.value != nil && m.key == key {
		*m = SmallMap[K, V]{rest: m.rest}
	} else if delete(m.rest, key); len(m.rest) == 0 {
		m.rest = nil
	}
}

// SortedKeys lists the keys of m.
func SortedKeys[K cmp.Ordered, V any](m *SmallMap[K, V]) []K {
	keys := slices.AppendSeq(make([]K, 0, m.Len()), maps.Keys(m.rest)) // Any order: they are sorted below.
	if m.value != nil {
		keys = append(keys, m.key)
	}
	slices.Sort(keys)
	return keys
}

// values is in no order.
func (m *SmallMap[K, V]) values() []*V {
	values := slices.AppendSeq(make([]*V, 0, m.Len()), maps.Values(m.rest)) // Any order: the caller sorts.
	if m.value != nil {
		values = append(values, m.value)
	}
	return values
}
