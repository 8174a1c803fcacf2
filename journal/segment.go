package journal

import "sort"

// A segment is a file of batches: in the window, in the archive, or a spare. It
// has no header of its own: its batches name it, so a rename is all that
// recycling takes.
type segment struct {
	name string
	// It holds no ID outside [start.id, end.id). Of a spare, only the number is known.
	start, end position
	sizeBytes  int64

	marks                marks
	records, recordBytes int64

	pins    int // holders whose replay floor lies here
	readers int
	upkeep
}

func newSegment(start position, fileBytes int64) *segment {
	return &segment{name: segmentName(start.segment), start: start, end: start, sizeBytes: floorToBlock(fileBytes)}
}

func (s *segment) usedBytes() int64 { return s.end.offset }
func (s *segment) compact() bool    { return s.start.segment&compactBit != 0 }

// add takes note of the file's next batch.
func (s *segment) add(h *header, body []byte, markBytes int64) {
	markBytes = max(markBytes, s.sizeBytes/maxMarks)
	at := h.offset + headerBytes
	itemsEnd := at + h.itemBytes
	for it := range items(body) {
		size := it.sizeBytes()
		if at+size-s.marks.last.offset > markBytes || len(s.marks.packed) == 0 {
			s.marks.add(mark{it.id(), at, itemsEnd})
		}
		if it.kind() == kindRecord {
			s.records++
			s.recordBytes += size
		}
		at += size
	}
	s.end = h.end()
}

// reaching is the index of the first of files, which are in order, that ends after id.
func reaching(files []*segment, id ID) int {
	return sort.Search(len(files), func(i int) bool { return files[i].end.id > id })
}

// overlapping returns those of files that may hold an ID from first to last.
func overlapping(files []*segment, first, last ID) []*segment {
	files = files[reaching(files, first):]
	return files[:sort.Search(len(files), func(i int) bool { return files[i].start.id > last })]
}

// fileOf returns the only file that may hold id, or nil.
func fileOf(archive, window []*segment, id ID) *segment {
	files := window
	if id < window[0].start.id {
		files = archive
	}
	if i := reaching(files, id); i < len(files) && files[i].start.id <= id {
		return files[i]
	}
	return nil
}
