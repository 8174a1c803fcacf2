package journal_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// A keeper is a holder that responds at once, as a queue would.
type keeper struct {
	rig    *rig
	holder journal.Holder
	needs  map[journal.ID][]byte
	next   journal.ID // after the last record whose Synced it has had
	serial uint64

	checkpointBytes                  int // of a record that it writes when nudged, and needs replayed
	mute                             bool
	unanswered                       []journal.Survey
	nudges, surveys, synced, refused int
}

func (r *rig) keeper(holder journal.Holder) *keeper {
	k := &keeper{rig: r, holder: holder, needs: map[journal.ID][]byte{}}
	r.post(journal.Enrol{Holder: holder, To: k})
	return k
}

func (k *keeper) send(a *journal.Append) {
	a.Notify, a.Token = []supervision.Recipient{k}, a
	k.rig.ref.Post(a)
}

func (k *keeper) Post(message any) {
	switch m := message.(type) {
	case journal.Synced:
		a := m.Token.(*journal.Append)
		if k.next = m.First + journal.ID(len(a.Records)); a.Growth {
			k.synced++
			for i, r := range a.Records {
				k.needs[m.First+journal.ID(i)] = slices.Concat(r[:]...)
			}
		}
	case journal.Declined:
		k.refused++
	case journal.Nudge:
		k.nudges++
		a := &journal.Append{}
		if k.checkpointBytes > 0 {
			a = held(k.holder, make([]byte, k.checkpointBytes))
		}
		a.Mark, a.Release = journal.Entry{Key: string(rune('a' + k.holder))}, journal.Release{Holder: k.holder, Below: m.Below}
		k.send(a)
	case journal.Survey:
		k.surveys++
		if k.unanswered = append(k.unanswered, m); !k.mute {
			k.answer()
		}
	}
}

func (k *keeper) answer() {
	for _, s := range k.unanswered {
		answer := &journal.Answer{Holder: k.holder, Number: s.Number, From: k.next}
		for id, data := range k.needs {
			answer.From = min(answer.From, id)
			answer.Needed = append(answer.Needed, journal.Extent{First: id, Last: id, SizeBytes: int64(len(data))})
		}
		k.send(&journal.Append{Answer: answer, Lazy: true})
	}
	k.unanswered = nil
}

// put appends records that it needs from their Synced on, and does all the I/O there is.
func (k *keeper) put(count, sizeBytes int) {
	var records [][]byte
	for range count {
		k.serial++
		records = append(records, payload(uint64(k.holder)<<20+k.serial, sizeBytes))
	}
	a := held(k.holder, records...)
	a.Growth = true
	k.send(a)
	k.rig.advance(0)
	k.rig.settle()
}

func (k *keeper) ids() []journal.ID { return slices.Sorted(maps.Keys(k.needs)) }

// free stops needing records, with an acknowledgement and hints.
func (k *keeper) free(ids ...journal.ID) {
	a := held(0, []byte("ack"))
	for _, id := range ids {
		a.Freed = append(a.Freed, journal.Extent{First: id, Last: id, SizeBytes: int64(len(k.needs[id]))})
		delete(k.needs, id)
	}
	k.send(a)
	k.rig.advance(0)
	k.rig.settle()
}

// verify reads all that it needs.
func (k *keeper) verify() {
	k.rig.t.Helper()
	ids := k.ids()
	var got, want []stored
	for i, data := range k.rig.read(ids...) {
		got, want = append(got, stored{ids[i], data}), append(want, stored{ids[i], k.needs[ids[i]]})
	}
	sameRecords(k.rig.t, got, want)
}

// reboot cuts the power, and starts again with keepers that remember what they need.
func (r *rig) reboot(keepers ...*keeper) {
	r.t.Helper()
	r.drive.PowerLoss()
	must(r.t, r.open())
	var holds []journal.Hold
	for _, k := range keepers {
		holds, k.next, k.unanswered = append(holds, journal.Hold{Holder: k.holder, Keep: true}), r.log.NextID(), nil
	}
	r.run(holds)
	for _, k := range keepers {
		r.post(journal.Enrol{Holder: k.holder, To: k})
	}
}

func TestAFewKeptRecordsDoNotKeepTheirSegments(t *testing.T) {
	r := startedRig(t)
	busy, slow := r.keeper(1), r.keeper(2)
	for i := range 600 {
		busy.put(4, 1000)
		busy.free(busy.ids()...)
		if i%10 == 0 {
			slow.put(1, 100)
		}
	}
	r.rest()
	slow.verify()
	if files := r.drive.Files(); len(files) > 18 {
		t.Errorf("%d files: %v", len(files), files)
	}
	r.reboot(busy, slow)
	r.rest()
	slow.verify()
	if len(r.recovered) > 40 {
		t.Errorf("%d records replayed", len(r.recovered))
	}
	slow.free(slow.ids()...)
	r.rest()
	if used := r.drive.UsedBytes(); used > tinyReserveBytes+5*tiny.SegmentBytes {
		t.Errorf("with nothing needed: %v", r.drive.Files())
	}
}
