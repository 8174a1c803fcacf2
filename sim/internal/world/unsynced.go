package world

import (
	"bytes"
	"slices"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/journal/faultdisk"
)

// What a power loss can do to the writes that it interrupts.
const (
	Dropped   = "write-dropped"
	Torn      = "write-torn"
	Reordered = "writes-reordered"
)

const sectorBytes = 512

// A write is one of a batch. Its data is nil once it is synced.
type write struct {
	place
	data []byte
}

// writes are in the order of their starts, from the oldest that is not synced.
type writes []*write

func (ws *writes) finish(w *write) {
	for w.data = nil; len(*ws) > 0 && (*ws)[0].data == nil; {
		*ws = (*ws)[1:]
	}
}

// harms compares the writes with what the drive has kept.
func (ws writes) harms(drive *faultdisk.Drive) (harms []string) {
	gap := false
	for _, w := range ws {
		kept, lost := w.fate(drive)
		switch {
		case lost && kept:
			harms = append(harms, Torn)
		case lost:
			harms = append(harms, Dropped)
		case gap:
			harms = append(harms, Reordered)
		}
		gap = gap || lost
	}
	slices.Sort(harms)
	return slices.Compact(harms)
}

// fate reports whether any sector that held something was kept, and whether any was lost.
func (w *write) fate(drive *faultdisk.Drive) (kept, lost bool) {
	if w.data == nil {
		return true, false
	}
	if !slices.ContainsFunc(drive.Files(), func(f journal.FileInfo) bool { return f.Name == w.file && f.SizeBytes >= w.offset+w.sizeBytes }) {
		return false, true
	}
	content := drive.Content(w.file)[w.offset:]
	for sector := range slices.Chunk(w.data, sectorBytes) {
		if len(bytes.TrimLeft(sector, "\x00")) > 0 {
			same := bytes.HasPrefix(content, sector)
			kept, lost = kept || same, lost || !same
		}
		content = content[len(sector):]
	}
	return kept, lost
}
