package actors

import (
	"slices"

	"github.com/troupemq/troupe/supervision"
)

// A rank orders a queue's messages for delivery: by priority, and then by place.
type rank uint64

const placeBits = 60

func rankOf(place uint64, m *Message) rank {
	return rank(uint64(MaxPriority-m.Priority())<<placeBits | place)
}

func (r rank) place() uint64 { return uint64(r) & (1<<placeBits - 1) }

// A rankSet gives its ranks back lowest first. It is as quick as a ring while
// they come in order. Nothing is ever taken out of its middle: its reader
// skips what has gone stale, and prunes it when that is most of it.
type rankSet struct {
	inOrder supervision.FIFO[rank]
	others  keyHeap
}

func (s *rankSet) len() int { return s.inOrder.Len() + len(s.others) }

func (s *rankSet) add(r rank) {
	if n := s.inOrder.Len(); n == 0 || *s.inOrder.At(n - 1) < r {
		s.inOrder.Push(r)
	} else {
		s.others.push(keyed{key: uint64(r)})
	}
}

func (s *rankSet) heapIsFirst() bool {
	return len(s.others) > 0 && (s.inOrder.Len() == 0 || rank(s.others[0].key) < *s.inOrder.At(0))
}

func (s *rankSet) first() rank {
	if s.heapIsFirst() {
		return rank(s.others[0].key)
	}
	return *s.inOrder.At(0)
}

func (s *rankSet) pop() rank {
	if s.heapIsFirst() {
		return rank(s.others.pop().key)
	}
	return s.inOrder.Pop()
}

// prune drops repeats, and the ranks that keep refuses.
func (s *rankSet) prune(keep func(rank) bool) {
	var kept supervision.FIFO[rank]
	for s.len() > 0 {
		if r := s.pop(); keep(r) && (kept.Len() == 0 || *kept.At(kept.Len() - 1) != r) {
			kept.Push(r)
		}
	}
	*s = rankSet{inOrder: kept}
}

// mostlyStale reports whether it pays to prune count references to at most live things.
func mostlyStale(count, live int) bool { return count > 2*live+64 }

type keyed struct{ key, place uint64 }

func (k keyed) before(other keyed) bool {
	return k.key < other.key || k.key == other.key && k.place < other.place
}

// A keyHeap has its least item at index 0. Unlike container/heap, it allocates nothing for an item.
type keyHeap []keyed

func (h *keyHeap) push(item keyed) {
	*h = append(*h, item)
	for s, i := *h, len(*h)-1; i > 0 && s[i].before(s[(i-1)/2]); i = (i - 1) / 2 {
		s[i], s[(i-1)/2] = s[(i-1)/2], s[i]
	}
}

func (h *keyHeap) pop() keyed {
	s, n := *h, len(*h)-1
	least := s[0]
	s[0], s = s[n], s[:n]
	for i, child := 0, 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && s[child+1].before(s[child]) {
			child++
		}
		if !s[child].before(s[i]) {
			break
		}
		s[i], s[child] = s[child], s[i]
	}
	if cap(s) > 1024 && n < cap(s)/8 {
		s = slices.Clone(s)
	}
	*h = s
	return least
}
