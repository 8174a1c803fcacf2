package journal_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/journal/faultdisk"
)

// A model drives a rig at random and knows what the journal has promised.
type model struct {
	*rig
	random *rand.Rand
	serial uint64

	// history is every entry and record that was posted and not lost, in order.
	// The first synced of them are promised.
	history []event
	synced  int
	records []journal.Stored // those of history; records[i].ID is i+1

	waiting []posted                         // for a Synced or ReplayBegun, in order
	holds   map[journal.Holder]*journal.Hold // as of the last Synced
	sent    map[journal.Holder]*journal.Hold // as of the last Append posted
	replays map[journal.Holder]*replayed
	epoch   uint64
}

type event struct {
	entry    journal.Entry
	isRecord bool
}

type posted struct {
	append  *journal.Append
	replay  *replayed
	first   journal.ID
	history int // its length, this request included
}

type replayed struct {
	holder        journal.Holder
	key           string
	next, barrier journal.ID
	cancelled     bool
}

func newModel(t tb, seed uint64) *model {
	random := seeded(seed)
	o := journal.Options{SegmentBytes: 16 << 10 << random.IntN(3), MaxBatchBytes: block << random.IntN(3)}
	m := &model{rig: newRig(t, seed, o), random: random, holds: map[journal.Holder]*journal.Hold{}}
	m.reboot()
	return m
}

func (m *model) chance(oneIn int) bool { return m.random.IntN(oneIn) == 0 }
func (m *model) nextID() journal.ID    { return journal.ID(len(m.records) + 1) }

func (m *model) someBytes() []byte {
	m.serial++
	limit := 300
	switch n := m.random.IntN(100); {
	case n == 0:
		limit = 80 << 10
	case n < 25:
		limit = 6000
	}
	return payload(m.serial, m.random.IntN(limit))
}

func applyHolds(holds map[journal.Holder]*journal.Hold, a *journal.Append, first journal.ID) {
	for _, holder := range a.Holders {
		if len(a.Records) > 0 {
			if holds[holder] == nil {
				holds[holder] = &journal.Hold{Holder: holder, First: first}
			}
			holds[holder].Last = first + journal.ID(len(a.Records)) - 1
		}
	}
	if h := holds[a.Release.Holder]; h != nil {
		if h.First = max(h.First, a.Release.Below); h.First > h.Last {
			delete(holds, h.Holder)
		}
	}
}

func (m *model) holder() journal.Holder { return journal.Holder(1 + m.random.IntN(3)) }
func (m *model) key() string            { return fmt.Sprint("key", m.random.IntN(6)) }

func (m *model) appendSomething() {
	var records [][]byte
	for range m.random.IntN(5) {
		records = append(records, m.someBytes())
	}
	a := held(m.holder(), records...)
	a.Lazy = m.chance(3)
	for m.chance(8) {
		e := journal.Entry{Key: m.key()}
		if !m.chance(4) {
			e.Value = m.someBytes()
		}
		a.Entries = append(a.Entries, e)
	}
	if h := m.sent[m.holder()]; h != nil && m.chance(2) {
		a.Release = journal.Release{Holder: h.Holder, Below: h.Last + 1 - journal.ID(m.random.IntN(2)*m.random.IntN(int(h.Last-h.First)+1))}
	}
	m.submit(a)
}

func (m *model) submit(a *journal.Append) {
	first := m.nextID()
	for _, e := range a.Entries {
		m.history = append(m.history, event{entry: e})
	}
	for _, r := range a.Records {
		m.history = append(m.history, event{isRecord: true})
		m.records = append(m.records, journal.Stored{ID: m.nextID(), Data: slices.Concat(r[:]...)})
	}
	applyHolds(m.sent, a, first)
	a.Token = a
	m.waiting = append(m.waiting, posted{append: a, first: first, history: len(m.history)})
	m.post(a)
}

func (m *model) startReplay() {
	r := &replayed{holder: m.holder(), key: m.key()}
	if old := m.replays[r.holder]; old != nil {
		old.cancelled = true
		m.waiting = slices.DeleteFunc(m.waiting, func(p posted) bool { return p.replay == old })
	}
	m.replays[r.holder] = r
	m.waiting = append(m.waiting, posted{replay: r, first: m.nextID(), history: len(m.history)})
	m.post(&journal.Replay{Holder: r.holder, To: m.rig, Token: r, Key: r.key})
}

func (m *model) tableAfter(events int) map[string]string {
	table := map[string]string{}
	for _, e := range m.history[:events] {
		if table[e.entry.Key] = string(e.entry.Value); len(e.entry.Value) == 0 {
			delete(table, e.entry.Key)
		}
	}
	return table
}

func (m *model) nextWaiting() posted {
	p := m.waiting[0]
	m.waiting, m.synced = m.waiting[1:], p.history
	return p
}

// listen checks all that the journal has said.
func (m *model) listen() {
	for ; len(m.inbox) > 0; m.inbox = m.inbox[1:] {
		switch message := m.inbox[0].(type) {
		case journal.Synced:
			p := m.nextWaiting()
			if message.Token != p.append || message.First != p.first {
				m.t.Fatalf("Synced for record %d, want the one for %d", message.First, p.first)
			}
			applyHolds(m.holds, p.append, p.first)
		case journal.ReplayBegun:
			p := m.nextWaiting()
			r := message.Token.(*replayed)
			if r != p.replay || message.Barrier != p.first || string(message.Value) != m.tableAfter(p.history)[r.key] {
				m.t.Fatalf("replay begun at %d with %.20q, want at %d", message.Barrier, message.Value, p.first)
			}
			r.next, r.barrier = p.first, p.first
			if h := m.holds[r.holder]; h != nil {
				r.next = h.First
			}
		case journal.Replayed:
			r := message.Token.(*replayed)
			end := r.next + journal.ID(len(message.Records))
			if r.cancelled || end > r.barrier || message.Done && end != r.barrier {
				m.t.Fatalf("replay %+v reached %d, done %v", r, end, message.Done)
			}
			sameRecords(m.t, message.Records, m.records[r.next-1:end-1])
			if r.next = end; message.Done {
				delete(m.replays, r.holder)
			}
		}
	}
}

func (m *model) step() {
	switch n := m.random.IntN(100); {
	case n < 32:
		m.appendSomething()
	case n < 85 && len(m.io) > 0:
		m.complete(m.random.IntN(len(m.io)))
	case n < 92:
		m.advance(time.Duration(m.random.IntN(4)<<m.random.IntN(6)) * time.Millisecond)
	case n < 94:
		m.startReplay()
	default:
		m.post(journal.ReplayNext{Holder: m.holder()})
	}
	m.listen()
}

// work ends early if the journal or its process does.
func (m *model) work(steps int) {
	for ; steps > 0 && !m.stopped && m.drive.Alive(); steps-- {
		m.step()
	}
	if m.stopped && !errors.Is(m.cause, faultdisk.ErrInjected) && !errors.Is(m.cause, journal.ErrFull) {
		m.t.Fatalf("the journal stopped: %v", m.cause)
	}
}

func (m *model) armFault() {
	switch n := 1 + m.random.IntN(40); m.random.IntN(10) {
	case 0:
		m.drive.FailWrite(n)
	case 1:
		m.drive.FailSync(n)
	case 2:
		m.drive.SetCapacity(m.drive.UsedBytes() + int64(n)*block)
	case 3, 4, 5:
		m.drive.DieAt(n)
	}
}

func (m *model) crash() {
	if m.drive.Crash(); m.chance(2) {
		m.drive.PowerLoss()
	}
	m.drive.DieAt(0)
	m.drive.FailWrite(0)
	m.drive.FailSync(0)
	m.drive.SetCapacity(0)
}

// reboot crashes, recovers through any number of further crashes, and checks the outcome.
func (m *model) reboot() {
	for m.crash(); m.chance(2); m.crash() {
		[]func(int){m.drive.DieAt, m.drive.DieAt, m.drive.FailSync, m.drive.FailWrite}[m.random.IntN(4)](1 + m.random.IntN(18))
		if err := m.open(); err == nil {
			m.checkRecovery()
		} else if !errors.Is(err, faultdisk.ErrDead) && !errors.Is(err, faultdisk.ErrInjected) {
			m.t.Fatalf("recovery: %v", err)
		}
	}
	if report, err := journal.CheckDisk(m.fork().drive.Open(nil)); len(report.Damage) > 0 || err != nil && !errors.Is(err, journal.ErrNotJournal) {
		m.t.Fatalf("check after a crash: %v, %v", report.Damage, err)
	}
	must(m.t, m.open())
	m.checkRecovery()
	var holds []journal.Hold
	m.sent, m.replays = map[journal.Holder]*journal.Hold{}, map[journal.Holder]*replayed{}
	for _, holder := range slices.Sorted(maps.Keys(m.holds)) {
		h := *m.holds[holder]
		holds, m.sent[holder] = append(holds, h), &h
	}
	m.run(holds)
}

// checkRecovery demands a prefix of history that includes all that was promised.
// From here on that prefix is promised, and the rest must never come back.
func (m *model) checkRecovery() {
	if m.log.Epoch() <= m.epoch {
		m.t.Fatalf("epoch %d after %d", m.log.Epoch(), m.epoch)
	}
	m.epoch = m.log.Epoch()
	count := int(m.log.NextID()) - 1
	if count > len(m.records) || count < len(m.recovered) {
		m.t.Fatalf("next ID %d, with %d records recovered of %d", count+1, len(m.recovered), len(m.records))
	}
	sameRecords(m.t, m.recovered, m.records[count-len(m.recovered):count])
	table := map[string]string{}
	for _, e := range m.log.Table() {
		table[e.Key] = string(e.Value)
	}
	kept := -1
	for events, records := 0, 0; events <= len(m.history) && kept < 0; events++ {
		if events >= m.synced && records == count && maps.Equal(table, m.tableAfter(events)) {
			kept = events
		} else if events < len(m.history) && m.history[events].isRecord {
			records++
		}
	}
	if kept < 0 {
		m.t.Fatalf("%d records and %d entries are no prefix of history that includes what was synced", count, len(table))
	}
	for _, h := range m.holds {
		if oldest := journal.ID(count - len(m.recovered) + 1); oldest > h.First {
			m.t.Fatalf("recovery starts at %d, but %+v", oldest, h)
		}
	}
	m.history, m.synced, m.records, m.waiting = m.history[:kept], kept, m.records[:count], nil
}

// finish lets every replay and append run to its end.
func (m *model) finish() {
	for range 1000 {
		m.rest()
		if m.listen(); len(m.replays) == 0 {
			break
		}
		for holder := range journal.Holder(4) {
			m.post(journal.ReplayNext{Holder: holder})
		}
	}
	if len(m.waiting) > 0 || len(m.replays) > 0 || m.stopped {
		m.t.Fatalf("at rest with %d requests and %d replays unanswered; cause %v", len(m.waiting), len(m.replays), m.cause)
	}
}

func TestPromisesSurviveCrashesAndFaults(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newModel(t, rapid.Uint64().Draw(t, "seed"))
		for range 6 {
			m.armFault()
			m.work(m.random.IntN(150))
			m.reboot()
		}
		m.work(100)
		m.finish()

		// With nothing held, the directory shrinks to a few segments and the table.
		for holder := range journal.Holder(4) {
			m.submit(&journal.Append{Release: journal.Release{Holder: holder, Below: m.nextID()}})
		}
		m.finish()
		limit, largest := int64(2*block), m.options.SegmentBytes
		for _, f := range m.drive.Files() {
			largest = max(largest, f.SizeBytes)
		}
		for _, value := range m.tableAfter(len(m.history)) {
			limit += 4 * int64(len(value))
		}
		if used := m.drive.UsedBytes(); used > limit+4*largest {
			t.Fatalf("%d bytes in use with nothing held: %v", used, m.drive.Files())
		}
		m.close()
		m.reboot()
	})
}

func TestRotIsHarmlessOrReportedAndCostsOneRecordAtMost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newModel(t, rapid.Uint64().Draw(t, "seed"))
		m.work(80)
		m.reboot()
		m.work(120)
		if m.finish(); m.chance(2) {
			m.close()
		}
		m.drive.PowerLoss()
		sound := m.fork()
		must(t, sound.open())
		for range 4 {
			r := m.fork()
			r.drive = m.drive.Clone(m.random)
			file, offset, _ := r.drive.FlipRandomBit()
			t.Logf("flipped a bit in %s at %d", file, offset)
			checkRot(r, sound, file, offset)
		}
	})
}

func checkRot(r, sound *rig, file string, offset int64) {
	t, before, report := r.t, r.contents(), r.check()
	saved := r.salvage()
	sameEntry := func(a, b journal.Entry) bool { return a.Key == b.Key && bytes.Equal(a.Value, b.Value) }
	err := r.open()
	if err == nil {
		sameRecords(t, r.recovered, sound.recovered)
		if len(report.Damage) > 0 || !slices.EqualFunc(r.log.Table(), sound.log.Table(), sameEntry) {
			t.Fatalf("opened, with damage %v or another table", report.Damage)
		}
	} else {
		d, ok := errors.AsType[*journal.DamageError](err)
		if !ok || d.File != r.disk.Path(file) || offset < d.Offset || offset >= d.Offset+d.LengthBytes {
			t.Fatalf("got %v (%+v)", err, d)
		}
		if !slices.Equal(report.Damage, []journal.DamageError{*d}) || !maps.Equal(r.contents(), before) {
			t.Fatalf("check found %+v, recovery %+v; or a file changed", report.Damage, *d)
		}
		sameRecords(t, r.recovered, sound.recovered[:len(r.recovered)])
	}
	want := slices.DeleteFunc(slices.Clone(sound.recovered), func(s journal.Stored) bool {
		return !slices.ContainsFunc(saved.recovered, func(kept journal.Stored) bool { return kept.ID == s.ID })
	})
	sameRecords(t, saved.recovered, want)
	lost := int64(len(sound.recovered) - len(want))
	if lost > 1 || lost != report.LostRecords || saved.log.NextID() < sound.log.NextID() {
		t.Fatalf("salvage lost %d records and reported %d; next ID %d, want %d", lost, report.LostRecords, saved.log.NextID(), sound.log.NextID())
	}
	if (err == nil || lost == 1) && !slices.EqualFunc(saved.log.Table(), sound.log.Table(), sameEntry) {
		t.Fatalf("salvage changed the table")
	}
}
