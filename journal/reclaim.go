package journal

import "slices"

// reclaimState moves the start of the log forward, in steps of which each is
// durable before the next begins:
//
//  1. table entries in the oldest segments are carried to the end of the log;
//  2. the manifest names the new start;
//  3. the files are recycled or removed (see tendFiles).
type reclaimState struct {
	// tableNeeds is the sequence before which all must be durable for the table to be.
	tableNeeds uint64

	target *segment // the next start of the log; nil between rounds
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
		a.space.retired = append(a.space.retired, a.segments[:count]...)
		a.segments, r.target = slices.Delete(a.segments, 0, count), nil
	}
}

func (a *journalActor) beginReclaim() bool {
	r := &a.reclaim
	if !r.stirred || a.closing {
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
		freedBytes += target.sizeBytes
		target = a.segments[i]
	}
	if target == a.segments[0] || target == r.declined {
		return false
	}
	keys := a.table.keysBefore(target.start.sequence)
	if 2*a.table.encodedBytes(keys) > freedBytes {
		r.declined = target
		return false
	}
	// Even with nothing to carry, what replaced an old entry has to be durable first.
	r.target, r.carry, r.needs, r.stirred = target, keys, r.tableNeeds, len(keys) == 0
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
