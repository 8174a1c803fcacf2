package journal

import (
	"fmt"
	"iter"
)

// A scanner follows the chain of batches. Recovery, check and salvage share it,
// so they cannot disagree about what is damage.
//
// It expects batch H where the last one ended, or at the start of the next
// segment. H is confirmed if it lies before the manifest's seal, or if a later
// header says that it was durable.
//
//	H's header  H's items  confirmed  verdict
//	good        good       either     data; go on
//	good        bad        no         torn tail; the log ends
//	not found   -          no         the log ends; a torn tail, if later headers follow
//	good        bad        yes        damage to the items that fail their checks
//	not found   -          yes        damage, up to the next good header or else the seal
type scanner struct {
	*files
	manifest manifest
	// stopAtSeal is for where the end is known.
	stopAtSeal bool

	onBatch  func(h *header, body []byte) // an intact batch, before its items
	onItem   func(it item) error
	onDamage func(d *DamageError) error // returns nil to carry on past it

	at     position
	epoch  uint64 // of the last batch
	report Report
}

func (s *scanner) run() error {
	s.at = s.manifest.start
	for s.err == nil && (!s.stopAtSeal || s.at.sequence < s.manifest.seal.sequence) {
		h, found := s.expected()
		if found {
			if body := s.read(h.segment, h.offset+headerBytes, h.itemBytes); h.intact(body) {
				s.take(&h, body)
				continue
			}
		}
		next, anyLater, confirmed := s.lookAhead()
		switch {
		case !confirmed:
			s.report.TornTail = anyLater
			s.at.id = max(s.at.id, s.manifest.seal.id) // Salvage skips the IDs of what it lost.
			return s.err
		case found:
			s.siftBatch(&h)
		case anyLater:
			s.siftGap(next)
		default:
			s.siftGap(s.manifest.seal)
		}
	}
	return s.err
}

func (s *scanner) expected() (header, bool) {
	for _, p := range [...]position{s.at, s.at.rolled()} {
		if h, ok := s.headerAt(p.segment, p.offset); ok && h.sequence == p.sequence {
			return h, true
		}
	}
	return header{}, false
}

// headerAt returns a header that can belong to the log from s.at on.
func (s *scanner) headerAt(segment uint64, offset int64) (header, bool) {
	h, ok := decodeHeader(s.read(segment, offset, headerBytes), segment, offset)
	if !ok || h.salt != s.manifest.salt {
		return h, false
	}
	if h.version > formatVersion {
		s.fail(newerFormatError(s.disk.Path(segmentName(segment)), h.version))
		return h, false
	}
	// Each Open seals what it recovers, so only its own epoch may write past the seal.
	stale := h.epoch < s.epoch || h.sequence >= s.manifest.seal.sequence && h.epoch < s.manifest.epoch
	return h, !stale && h.sequence >= s.at.sequence && h.id >= s.at.id
}

// blocks yields the segment and offset of every block from p on.
func (s *scanner) blocks(p position) iter.Seq2[uint64, int64] {
	return func(yield func(uint64, int64) bool) {
		for _, segment := range s.from(p.segment) {
			var offset int64
			if segment == p.segment {
				offset = p.offset
			}
			for ; offset < s.sizeBytes[segment]; offset += BlockBytes {
				if s.err != nil || !yield(segment, offset) {
					return
				}
			}
		}
	}
}

// lookAhead finds the first good header from s.at on, if any, and whether the
// batch that is expected was ever confirmed.
func (s *scanner) lookAhead() (next position, found, confirmed bool) {
	confirmed = s.at.sequence < s.manifest.seal.sequence
	for segment, offset := range s.blocks(s.at) {
		h, ok := s.headerAt(segment, offset)
		if !ok {
			continue
		}
		if !found {
			next, found = h.position, true
		}
		if confirmed || h.durable >= s.at.sequence {
			return next, true, true
		}
	}
	return next, found, confirmed
}

func (s *scanner) take(h *header, body []byte) {
	if s.onBatch != nil {
		s.onBatch(h, body)
	}
	for it := range items(body) {
		s.deliver(it)
	}
	s.pass(h)
}

func (s *scanner) pass(h *header) {
	s.report.Batches++
	s.report.Bytes += h.sizeBytes()
	s.at, s.epoch = h.end(), h.epoch
}

func (s *scanner) deliver(it item) {
	if it.kind() == kindRecord {
		s.report.Records++
	} else {
		s.report.Entries++
	}
	if s.err == nil && s.onItem != nil {
		s.fail(s.onItem(it))
	}
}

func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *scanner) damage(segment uint64, from, to int64, reason string) {
	if sizeBytes, exists := s.sizeBytes[segment]; exists && (to > sizeBytes || from >= sizeBytes) {
		reason = fmt.Sprintf("the file is cut short, at %d bytes", sizeBytes)
	}
	d := DamageError{s.disk.Path(segmentName(segment)), from, max(0, to-from), reason}
	s.report.Damage = append(s.report.Damage, d)
	if s.err == nil && s.onDamage != nil {
		s.fail(s.onDamage(&d))
	}
}

// intactItems searches a damaged stretch, byte by byte, for items with IDs up
// to limit. It yields them with their offsets.
func (s *scanner) intactItems(segment uint64, from, to int64, limit ID) iter.Seq2[int64, item] {
	return func(yield func(int64, item) bool) {
		floor := s.at.id
		for at := from; at+itemHeaderBytes <= min(to, s.sizeBytes[segment]) && s.err == nil; at++ {
			it := item(s.read(segment, at, itemHeaderBytes))
			if !it.plausible() || it.id() < floor || it.id() > limit || it.kind() == kindRecord && it.id() == limit || at+it.sizeBytes() > to {
				continue
			}
			if it = s.read(segment, at, it.sizeBytes()); it.intact(placeMask(s.manifest.salt, segment, at)) {
				floor = it.id()
				size := it.sizeBytes()
				if !yield(at, it) {
					return
				}
				at += size - 1
			}
		}
	}
}

// siftBatch reports the bad items of a confirmed batch and delivers the others.
func (s *scanner) siftBatch(h *header) {
	const reason = "a record fails its checksum"
	records, damages := s.report.Records, len(s.report.Damage)
	from := h.offset + headerBytes
	to := from + h.itemBytes
	for offset, it := range s.intactItems(h.segment, from, to, h.nextID) {
		if offset > from {
			s.damage(h.segment, from, offset, reason)
		}
		s.deliver(it)
		from = offset + it.sizeBytes()
	}
	if from < to {
		s.damage(h.segment, from, to, reason)
	} else if len(s.report.Damage) == damages {
		s.damage(h.segment, h.offset, to, "a batch fails its checksum")
	}
	s.countLost(h.id, h.nextID, records)
	s.pass(h)
}

// siftGap reports that no header was found from s.at to next, and delivers the
// items that survive there.
func (s *scanner) siftGap(next position) {
	const reason = "a batch header is bad or missing"
	records, damages := s.report.Records, len(s.report.Damage)
	for segment, from := s.at.segment, s.at.offset; segment <= next.segment && s.err == nil; segment, from = segment+1, 0 {
		to, exists := s.sizeBytes[segment]
		if !exists {
			segment = s.missing(segment, next.segment)
			continue
		}
		// The end of a segment may simply be unused. It is not, if the segment
		// after it begins with a later batch than the one expected.
		certain := from == 0 || segment+1 == next.segment && next.firstSequence > s.at.sequence
		if segment == next.segment {
			to, certain = next.offset, from < next.offset
		}
		if certain {
			s.damage(segment, from, to, reason)
		}
		for _, it := range s.intactItems(segment, from, to, next.id) {
			if !certain {
				s.damage(segment, from, to, reason)
				certain = true
			}
			s.deliver(it)
		}
	}
	if len(s.report.Damage) == damages {
		s.damage(s.at.segment, s.at.offset, s.at.offset, reason)
	}
	s.countLost(s.at.id, next.id, records)
	s.at = next
}

// missing reports a run of absent segments, up to limit, and returns its last.
func (s *scanner) missing(first, limit uint64) uint64 {
	last := limit
	if later := s.from(first); len(later) > 0 {
		last = min(last, later[0]-1)
	}
	reason := "the file is missing"
	if last > first {
		reason += ", as are those up to " + segmentName(last)
	}
	s.damage(first, 0, 0, reason)
	return last
}

func (s *scanner) countLost(first, next ID, recordsBefore int64) {
	s.report.LostRecords += max(0, int64(next-first)-(s.report.Records-recordsBefore))
}
