package actors

import (
	"math"
	"slices"
)

// A rank orders a queue's messages for delivery: by lane, and then by place.
type rank uint64

const (
	placeBits = 60
	// endRank is beyond every message's.
	endRank rank = math.MaxUint64
)

func rankAt(lane int, place uint64) rank { return rank(uint64(lane)<<placeBits | place) }
func rankOf(e *entry) rank               { return rankAt(e.lane(), e.place) }

func (r rank) lane() int     { return int(r >> placeBits) }
func (r rank) place() uint64 { return uint64(r) & (1<<placeBits - 1) }

// A rankSet is a few thousand ranks at most, in order. It is as quick as a ring
// at both ends. Its reader skips those that have gone stale.
type rankSet struct {
	ranks []rank
	taken int // from the front
}

func (s *rankSet) all() []rank { return s.ranks[s.taken:] }
func (s *rankSet) len() int    { return len(s.ranks) - s.taken }
func (s *rankSet) first() rank { return s.ranks[s.taken] }
func (s *rankSet) pop()        { s.taken++ }

func (s *rankSet) add(r rank) {
	if len(s.ranks) == cap(s.ranks) && s.taken >= s.len() {
		s.ranks, s.taken = s.ranks[:copy(s.ranks, s.all())], 0
	}
	if s.len() == 0 || s.ranks[len(s.ranks)-1] < r {
		s.ranks = append(s.ranks, r)
		return
	}
	switch i, found := slices.BinarySearch(s.all(), r); {
	case found:
	case s.taken > 0 && i < s.len()/2:
		s.taken--
		copy(s.all(), s.all()[1:i+1])
		s.all()[i] = r
	default:
		s.ranks = slices.Insert(s.ranks, s.taken+i, r)
	}
}

// cut drops the ranks from r on.
func (s *rankSet) cut(r rank) {
	i, _ := slices.BinarySearch(s.all(), r)
	s.ranks = s.ranks[:s.taken+i]
}

// mostlyStale reports whether it pays to prune count references to at most live things.
func mostlyStale(count, live int) bool { return count > 2*live+64 }

type keyed struct {
	millis int64
	place  uint64
}

func (k keyed) before(other keyed) bool {
	return k.millis < other.millis || k.millis == other.millis && k.place < other.place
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
