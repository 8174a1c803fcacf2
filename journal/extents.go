package journal

import (
	"cmp"
	"slices"
)

func (e Extent) count() int64 { return int64(e.Last-e.First) + 1 }

// within is the part of e from first to last, with its share of the size.
func (e Extent) within(first, last ID) (Extent, bool) {
	part := Extent{First: max(e.First, first), Last: min(e.Last, last)}
	if part.First > part.Last {
		return part, false
	}
	part.SizeBytes = int64(float64(min(max(e.SizeBytes, 0), 1<<40)) * float64(part.count()) / (float64(e.Last-e.First) + 1))
	return part, true
}

func (s *segment) share(e Extent) (Extent, bool) { return e.within(s.start.id, s.end.id-1) }

// mergeExtents sorts extents and joins those that touch, in place.
func mergeExtents(extents []Extent) []Extent {
	slices.SortFunc(extents, func(a, b Extent) int { return cmp.Compare(a.First, b.First) })
	merged := extents[:0]
	for _, e := range extents {
		n := len(merged) - 1
		if n < 0 || e.First > merged[n].Last+1 {
			merged = append(merged, e)
		} else if more, ok := e.within(merged[n].Last+1, e.Last); ok {
			merged[n].Last = more.Last
			merged[n].SizeBytes += more.SizeBytes
		}
	}
	return merged
}

// weigh merges needed, and estimates what a copy of those records would take.
//
// An extent may span far more than its holder says, so the marks have a say. In
// a compact file they cannot tell a record from a gap, so the holders have one too.
func (s *segment) weigh() int64 {
	s.needed = mergeExtents(s.needed)
	var count, claimed, touched int64
	for _, e := range s.needed {
		count, claimed = count+e.count(), claimed+e.SizeBytes
	}
	var spread float64
	rest := s.needed
	for c, more := s.cursor(s.end), true; more && len(rest) > 0; more = c.advance() {
		var ids int64
		for ; len(rest) > 0 && rest[0].First < c.nextID; rest = rest[1:] {
			if part, ok := rest[0].within(c.id, c.nextID-1); ok {
				ids += part.count()
			}
			if rest[0].Last >= c.nextID {
				break
			}
		}
		if ids > 0 {
			touched += c.end - c.offset
			spread += float64(c.end-c.offset) * float64(ids) / float64(c.nextID-c.id)
		}
	}
	if count >= s.records {
		claimed = touched
	}
	unpadded := int64(spread * float64(s.recordBytes) / float64(s.usedBytes()))
	return min(max(unpadded, min(claimed, touched)), s.recordBytes)
}
