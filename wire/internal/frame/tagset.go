package frame

import (
	"slices"
	"sort"
)

// A TagSet is ascending runs of tags with gaps between them.
// Acknowledging in order keeps it to one run.
type TagSet []tagRun

type tagRun struct{ first, last uint64 }

// Add takes a tag above all others.
func (s *TagSet) Add(tag uint64) {
	if n := len(*s); n > 0 && (*s)[n-1].last+1 == tag {
		(*s)[n-1].last = tag
	} else {
		*s = append(*s, tagRun{tag, tag})
	}
}

// from is the index of the first run that reaches tag.
func (s *TagSet) from(tag uint64) int {
	return sort.Search(len(*s), func(i int) bool { return (*s)[i].last >= tag })
}

// Lowest returns the lowest member from first to last, or 0.
func (s *TagSet) Lowest(first, last uint64) uint64 {
	if i := s.from(first); i < len(*s) && max((*s)[i].first, first) <= last {
		return max((*s)[i].first, first)
	}
	return 0
}

// Remove takes out the members from first to last.
func (s *TagSet) Remove(first, last uint64) {
	runs, start := *s, s.from(first)
	end := start
	for end < len(runs) && runs[end].first <= last {
		end++
	}
	if start == end {
		return
	}
	kept := make([]tagRun, 0, 2)
	if runs[start].first < first {
		kept = append(kept, tagRun{runs[start].first, first - 1})
	}
	if runs[end-1].last > last {
		kept = append(kept, tagRun{last + 1, runs[end-1].last})
	}
	if start == 0 && len(kept) == 0 && end < len(runs) {
		*s = runs[end:] // Settling the oldest of many runs must not move the rest.
		return
	}
	*s = slices.Replace(runs, start, end, kept...)
}

// Covers reports whether every tag from first to last is a member.
func (s *TagSet) Covers(first, last uint64) bool {
	i := s.from(first)
	return i < len(*s) && (*s)[i].first <= first && last <= (*s)[i].last
}
