package journal

import (
	"errors"
	"fmt"
)

// The reserve is a few allocated files that let consumers work on a full disk.
// They become segments or compact files by a rename, since another process may
// take any byte that is freed. Four are enough to go round: one is written, one
// leaves the window, one takes what is still needed of that, and one is next.
const (
	reserveSlots = 4
	noSlot       = -1
	// minReserveBytes holds the few dozen batches that recycling a file takes.
	minReserveBytes = 128 << 10
)

func reserveName(slot int) string { return fmt.Sprintf("journal.reserve-%d", slot) }

// reserveBytes is the size of a slot's file while the table is small.
func (s Space) reserveBytes(o Options) int64 {
	if s.unlimited() {
		return 0
	}
	return floorToBlock(min(largestBatchBytes, max(o.SegmentBytes/4, minReserveBytes), max(s.TotalBytes/64, minSegmentBytes)))
}

// slotBytes grows with the table, which has to be carried for the window to move.
func (a *journalActor) slotBytes() int64 {
	s := &a.space
	base := s.volume.reserveBytes(a.options)
	if base == 0 {
		return 0
	}
	return max(base, min(base*(1+a.tableBytes/base), s.segmentBytes))
}

// lackingSlot returns a slot that is to be filled, or noSlot.
func (a *journalActor) lackingSlot() int {
	wantedBytes := a.slotBytes()
	for slot, sizeBytes := range a.space.reserve {
		if sizeBytes < wantedBytes {
			return slot
		}
	}
	return noSlot
}

// slotWith returns a slot that holds sizeBytes, and how many do.
func (a *journalActor) slotWith(sizeBytes int64) (slot, count int) {
	slot = noSlot
	for i, hasBytes := range a.space.reserve {
		if hasBytes >= sizeBytes {
			slot, count = i, count+1
		}
	}
	return slot, count
}

func (a *journalActor) filledSlots() int {
	_, count := a.slotWith(BlockBytes)
	return count
}

// spareSlot returns the smallest slot that holds a copy of source, or noSlot. It
// takes none for a source too small to become one, and takes the last only
// while the log has room to record the copy.
func (a *journalActor) spareSlot(source *segment) int {
	reserve, slot := &a.space.reserve, noSlot
	cramped := a.current().sizeBytes-a.written.offset < a.slotBytes()/2
	if a.filledSlots() < 2 && cramped || source.sizeBytes < a.slotBytes() {
		return noSlot
	}
	for i, hasBytes := range reserve {
		if source.copyBytes() <= hasBytes && (slot == noSlot || hasBytes < reserve[slot]) {
			slot = i
		}
	}
	return slot
}

// regaining reports whether the reserve is running out while a file is on its
// way back. Appends wait for that, or they would take the room that it needs.
func (a *journalActor) regaining() bool {
	return a.space.full && a.compaction.running != nil && a.filledSlots() < reserveSlots-1
}

func (a *journalActor) refill(slot int) {
	s, sizeBytes := &a.space, a.slotBytes()
	a.allocate(Op{Kind: OpAllocate, File: reserveName(slot), SizeBytes: sizeBytes}, s.reserve[slot], sizeBytes, func() {
		s.reserve[slot] = sizeBytes
	})
}

// takeReserve makes a slot's file that of empty, in place of any that it has.
func (a *journalActor) takeReserve(slot int, empty *segment, then func(taken bool)) {
	s, hadBytes := &a.space, empty.sizeBytes
	s.busy, empty.sizeBytes = true, 0 // Nothing may be written to it meanwhile.
	a.start(Op{Kind: OpRename, File: reserveName(slot), To: empty.name}, func(err error) {
		s.busy = false
		if errors.Is(err, ErrFull) {
			empty.sizeBytes, s.jammed = hadBytes, true
			then(false)
			return
		}
		a.must(err)
		empty.sizeBytes, s.reserve[slot] = s.reserve[slot], 0
		then(true)
	})
}

// borrow finds room in the reserve for the batch that waits.
func (a *journalActor) borrow() {
	s := &a.space
	slot, _ := a.slotWith(s.wantedBytes)
	if slot == noSlot || s.jammed {
		if a.admission.stopping && len(s.retired) == 0 && a.commit.inFlight.Len() == 0 {
			a.refuse()
		}
		return
	}
	if a.nextEmpty() == nil {
		s.spares = append(s.spares, a.nextSpare(0))
	}
	a.takeReserve(slot, a.nextEmpty(), func(bool) {})
}
