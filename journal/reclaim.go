package journal

import "slices"

// reclaimState moves the start of the window forward, in steps of which each is
// durable before the next begins:
//
//  1. table entries in the oldest segments are carried to the end of the log,
//     and those segments are entered in the catalogue;
//  2. the manifest names the new start. Meanwhile they are surveyed.
type reclaimState struct {
	// tableNeeds is the sequence before which all must be durable for the table to be.
	tableNeeds uint64

	target *segment // the next start of the window; nil between rounds
	carry  []string // keys that are still to be encoded
	needs  uint64   // tableNeeds, as of when the last of them was

	// Two guards keep a large table from chasing its own tail round the disk.
	stirred  bool     // something other than a round has happened since the last one
	declined *segment // a target that was not worth the writing
}

// advanceReclaim reports whether it has found entries to carry.
func (a *journalActor) advanceReclaim() bool {
	r := &a.reclaim
	for {
		if r.target == nil && !a.beginReclaim() {
			return false
		}
		if len(r.carry) > 0 || r.needs > a.durable.sequence {
			return len(r.carry) > 0
		}
		count := slices.Index(a.segments, r.target)
		for _, s := range a.segments[:count] {
			if s.records == 0 {
				a.space.retired = append(a.space.retired, s)
				continue
			}
			a.archive = append(a.archive, s)
			s.claimedBytes = s.recordBytes
			a.schedule(s, 0) // Ahead of all others, since a stream needs its files back.
		}
		a.segments, r.target = slices.Delete(a.segments, 0, count), nil
	}
}

func (a *journalActor) beginReclaim() bool {
	r := &a.reclaim
	if !r.stirred || a.closing || a.admission.refusing {
		return false
	}
	// An Append's holders count only once all of it is durable, and part may be already.
	var unconfirmed *segment
	if len(a.segments) > 1 && a.commit.requests.Len() > 0 {
		unconfirmed = a.segmentOf(a.commit.requests.At(0).first)
	}
	var freedBytes int64
	target := a.segments[0]
	for i := 1; target.pins == 0 && target != unconfirmed && target.start.segment < a.durable.segment; i++ {
		freedBytes += target.usedBytes()
		target = a.segments[i]
	}
	if target == a.segments[0] || target == r.declined {
		return false
	}
	if a.payoff()*a.table.bytesBefore(target.start.sequence) > freedBytes {
		r.declined = target
		return false
	}
	keys := a.table.keysBefore(target.start.sequence)
	// Even with nothing to carry, what replaced an old entry has to be durable first.
	r.target, r.carry, r.needs, r.stirred = target, keys, r.tableNeeds, len(keys) == 0
	for _, s := range a.segments[:slices.Index(a.segments, target)] {
		if s.records > 0 {
			e := s.catalogueEntry()
			a.tableBytes += a.table.set(e, 0) // As if it were old, so that it is carried.
			r.carry = append(r.carry, e.Key)
		}
	}
	return true
}

// encodeCarried returns false when the batch is full. It looks each value up as
// it goes, so an old one never lands after a newer.
func (a *journalActor) encodeCarried() bool {
	r := &a.reclaim
	for ; len(r.carry) > 0; r.carry = r.carry[1:] {
		v, ok := a.table[r.carry[0]]
		if ok && v.sequence < r.target.start.sequence && !a.encodeEntry(Entry{r.carry[0], v.value}) {
			return false
		}
		r.needs = r.tableNeeds
	}
	r.carry = nil
	return true
}
