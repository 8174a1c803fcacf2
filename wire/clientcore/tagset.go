package clientcore

import (
	"slices"
	"sort"
)

// A tagSet is ascending runs of tags with gaps between them.
// Acknowledging in order keeps it to one run.
type tagSet []tagRun

type tagRun struct{ first, last uint64 }

// add takes a tag above all others.
func (s *tagSet) add(tag uint64) {
	if n := len(*s); n > 0 && (*s)[n-1].last+1 == tag {
		(*s)[n-1].last = tag
	} else {
		*s = append(*s, tagRun{tag, tag})
	}
}

// from is the index of the first run that reaches tag.
func (s *tagSet) from(tag uint64) int {
	return sort.Search(len(*s), func(i int) bool { return (*s)[i].last >= tag })
}

// lowest returns the lowest member from first to last, or 0.
func (s *tagSet) lowest(first, last uint64) uint64 {
	if i := s.from(first); i < len(*s) && max((*s)[i].first, first) <= last {
		return max((*s)[i].first, first)
	}
	return 0
}

func (s *tagSet) remove(first, last uint64) {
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
	*s = slices.Replace(runs, start, end, kept...)
}
