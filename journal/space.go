package journal

import (
	"errors"
	"time"
)

const (
	// Writing a spare's zeros out doubles the bytes written, which pays only
	// while batches average less than this.
	prewriteBelowBytes = 64 << 10
	// steadySegments is as many as the log has while nothing piles up in it.
	steadySegments = 2
	// allocateRetry is the pause after a full disk refused a spare that was not needed yet.
	allocateRetry = time.Second
)

// A segment is a file of the log. It has no header of its own: its batches name
// it, so a rename is all that recycling takes.
type segment struct {
	name      string
	start     position // of a spare, only the segment number is known
	sizeBytes int64
	usedBytes int64
	pins      int
}

func newSegment(start position, fileBytes int64) *segment {
	return &segment{name: segmentName(start.segment), start: start, sizeBytes: floorToBlock(fileBytes)}
}

// spaceState keeps a file ready for the log to move into, and disposes of those
// that it has left. One operation runs at a time.
type spaceState struct {
	spares  []*segment // numbered on from the current segment
	retired []*segment // oldest first; untouchable until the manifest says so too
	busy    bool

	nextBytes   int64 // the size of the next new segment
	wantedBytes int64 // the size of a batch that waits for room

	short     bool          // the last allocation met a full disk
	retryAt   time.Duration // if short
	exhausted error         // it was for no more than wantedBytes
}

func (a *journalActor) sizeAfter(sizeBytes int64) int64 {
	return min(max(segmentGrowth*sizeBytes, batchesPerSegment*BlockBytes), a.options.SegmentBytes)
}

// makeRoom reports whether a batch can be written at a.written, which it may
// move to the next segment. No segment is ever left empty.
func (a *journalActor) makeRoom(sizeBytes int64) bool {
	s := &a.space
	switch {
	case a.written.offset+sizeBytes <= a.current().sizeBytes:
	case a.written.offset > 0 && len(s.spares) > 0 && sizeBytes <= s.spares[0].sizeBytes:
		a.written = a.written.rolled()
		s.spares[0].start = a.written
		a.segments, s.spares = append(a.segments, s.spares[0]), s.spares[1:]
	default:
		s.wantedBytes = sizeBytes
		return false
	}
	s.exhausted = nil
	return true
}

func (a *journalActor) tendFiles() {
	s, current := &a.space, a.current()
	disposable := len(s.retired) > 0 && s.retired[0].start.segment < a.seal.manifest.start.segment
	wanted := s.wantedBytes > 0
	switch {
	case s.busy, a.closing && !wanted:
	case disposable:
		a.dispose()
	case wanted && s.exhausted != nil:
		if len(s.retired) == 0 && a.commit.inFlight.Len() == 0 { // Nothing can free any more.
			a.ctx.Fail(s.exhausted)
		}
	case wanted && current.usedBytes == 0:
		a.extend(current)
	case wanted && len(s.spares) > 0:
		a.extend(s.spares[0])
	case wanted:
		a.createSpare()
	case len(s.spares) > 0 || len(s.retired) > 0 || current.usedBytes < current.sizeBytes/2:
		// Waiting until half is used gives recycling the first chance.
	case !s.short || a.ctx.Elapsed() >= s.retryAt:
		a.createSpare()
	}
}

func (a *journalActor) nextSpare(sizeBytes int64) *segment {
	return newSegment(position{segment: a.written.segment + uint64(len(a.space.spares)) + 1}, sizeBytes)
}

func (a *journalActor) dispose() {
	s := &a.space
	old := s.retired[0]
	s.retired, s.busy = s.retired[1:], true
	op, spare := Op{Kind: OpRemove, File: old.name}, a.nextSpare(old.sizeBytes)
	usual := old.sizeBytes >= s.nextBytes && old.sizeBytes <= a.options.SegmentBytes
	if s.short && len(s.spares) == 0 || !s.short && usual && len(s.spares) < maxSpares {
		op.Kind, op.To = OpRename, spare.name
	}
	a.start(op, func(err error) {
		a.must(err)
		s.busy, s.exhausted = false, nil
		if op.Kind == OpRename {
			s.spares = append(s.spares, spare)
		}
		s.short = false
	})
}

func (a *journalActor) createSpare() {
	s := &a.space
	spare := a.nextSpare(max(s.nextBytes, s.wantedBytes))
	smallBatches := a.written.offset < prewriteBelowBytes*int64(a.written.sequence-a.written.firstSequence)
	a.allocate(Op{Kind: OpAllocate, File: spare.name, SizeBytes: spare.sizeBytes, Prewrite: smallBatches && s.wantedBytes == 0}, func() {
		s.spares, s.nextBytes = append(s.spares, spare), min(spare.sizeBytes, a.options.SegmentBytes)
		// Small batches that are consumed as they come do better in a few small
		// segments: those are soon recycled, and zeroing slows the writes beside it.
		if !smallBatches || len(a.segments) > steadySegments {
			s.nextBytes = a.sizeAfter(spare.sizeBytes)
		}
	})
}

// extend grows an empty segment that is too small for the batch that waits.
func (a *journalActor) extend(empty *segment) {
	sizeBytes := max(a.space.nextBytes, a.space.wantedBytes)
	a.allocate(Op{Kind: OpAllocate, File: empty.name, SizeBytes: sizeBytes}, func() { empty.sizeBytes = sizeBytes })
}

// allocate calls then if op succeeds. On a full disk the next try asks for half as much.
func (a *journalActor) allocate(op Op, then func()) {
	s := &a.space
	s.busy = true
	a.start(op, func(err error) {
		s.busy = false
		if !errors.Is(err, ErrFull) {
			a.must(err)
			s.short = false
			then()
			return
		}
		if !s.short {
			a.options.Logger.Warn("no room for another journal segment", "cause", err.Error())
		}
		s.short, s.retryAt = true, a.ctx.Elapsed()+allocateRetry
		s.nextBytes = max(floorToBlock(op.SizeBytes/2), BlockBytes)
		if op.SizeBytes <= s.wantedBytes {
			s.exhausted = err
		}
	})
}
