package journal_test

import (
	"bytes"
	"encoding/binary"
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
	"github.com/troupemq/troupe/supervision/seeded"
)

// A model drives a rig at random and knows what the journal has promised.
type model struct {
	*rig
	random *rand.Rand
	serial uint64

	// What was Synced or recovered. records[i].ID is i+1.
	records []stored
	table   map[string]string
	epoch   uint64

	waiting []*posted // for a Synced, in the order posted
	reads   int       // unanswered
	limited bool      // the disk may be full
	holders [3]*modelHolder
	number  journal.Holder // of the last one
}

type posted struct {
	*journal.Append
	holder *modelHolder
	drops  []journal.ID // what holder has stopped needing
	heir   *modelHolder // of Refers
}

// A modelRead knows which records were needed when it was posted.
type modelRead struct {
	*journal.Read
	holder *modelHolder
	needed map[journal.ID]bool
}

func newModel(t tb, seed uint64) *model {
	random := seededRandom(seed)
	o := journal.Options{
		SegmentBytes: 16 << 10 << random.IntN(3), MaxBatchBytes: block << random.IntN(3), MarkBytes: 64 << (4 * random.IntN(3)),
		MinFreeBytes: []int64{-1, 0, 40 << 10}[random.IntN(3)],
	}
	m := &model{rig: newRig(t, seed, o), random: random, table: map[string]string{}}
	m.slowPolls = true
	for i := range m.holders {
		m.holders[i] = m.newHolder()
	}
	m.reboot()
	return m
}

func (m *model) chance(oneIn int) bool { return m.random.IntN(oneIn) == 0 }
func (m *model) nextID() journal.ID    { return journal.ID(len(m.records) + 1) }
func (m *model) holder() *modelHolder  { return m.holders[m.random.IntN(len(m.holders))] }
func (m *model) key() string           { return fmt.Sprint("key", m.random.IntN(6)) }

// someBytes never gives the same twice.
func (m *model) someBytes() []byte {
	m.serial++
	limit := 300
	switch n := m.random.IntN(200); {
	case n == 0:
		limit = 80 << 10
	case n < 50:
		limit = 6000
	}
	return payload(m.serial, 8+m.random.IntN(limit))
}

func (m *model) appendSomething() {
	var records [][]byte
	for range m.random.IntN(5) {
		records = append(records, m.someBytes())
	}
	h := m.holder()
	p := &posted{Append: held(h.number, records...), holder: h}
	if p.Lazy, p.Growth = m.chance(3), m.chance(2); m.chance(4) {
		p.Holders, p.Keepers = nil, p.Holders
	}
	for !p.Growth && m.chance(6) {
		e := journal.Entry{Key: m.key()}
		if !m.chance(4) {
			e.Value = m.someBytes()
		}
		p.Entries = append(p.Entries, e)
	}
	if !p.Growth && h.floor != 0 && m.chance(3) {
		p.Release = journal.Release{Holder: h.number, Below: h.floor + journal.ID(m.random.IntN(int(m.nextID()-h.floor)+1))}
	}
	m.submit(p)
}

func (m *model) submit(p *posted) {
	p.Token = p
	m.waiting = append(m.waiting, p)
	m.post(p.Append)
}

func (m *model) read(h *modelHolder) {
	r := modelRead{&journal.Read{To: m.rig}, h, maps.Clone(h.needs)}
	oneIn := 1 + m.random.IntN(8)
	for id := range m.nextID() {
		if h.needs[id] && m.chance(oneIn) || m.chance(30) {
			r.IDs = append(r.IDs, id)
		}
	}
	r.Token = r
	m.reads++
	m.post(r.Read)
}

func apply(table map[string]string, e journal.Entry) {
	if table[e.Key] = string(e.Value); len(e.Value) == 0 {
		delete(table, e.Key)
	}
}

func (m *model) synced(p *posted, first journal.ID) {
	i := slices.Index(m.waiting, p)
	for _, passed := range m.waiting[:i] {
		if p.Growth || !passed.Growth || !m.limited {
			m.t.Fatalf("an Append was confirmed out of turn")
		}
	}
	if m.waiting = slices.Delete(m.waiting, i, i+1); first != m.nextID() {
		m.t.Fatalf("Synced for record %d, want %d", first, m.nextID())
	}
	for _, e := range p.Entries {
		apply(m.table, e)
	}
	for _, r := range p.Records {
		m.records = append(m.records, stored{m.nextID(), slices.Concat(r[:]...)})
	}
	if p.Mark.Key != "" {
		apply(m.table, journal.Entry{Key: p.Mark.Key, Value: binary.LittleEndian.AppendUint64(slices.Clip(p.Mark.Value), uint64(first))})
	}
	p.holder.synced(p, first)
}

// listen checks all that the journal has said.
func (m *model) listen() {
	for ; len(m.inbox) > 0; m.inbox = m.inbox[1:] {
		switch message := m.inbox[0].(type) {
		case journal.Synced:
			m.synced(message.Token.(*posted), message.First)
		case journal.Fetched:
			m.reads--
			r := message.Token.(modelRead)
			for i, id := range r.IDs {
				if data := message.Records[i]; data != nil || r.needed[id] && r.holder.needs[id] {
					sameRecords(m.t, []stored{{id, data}}, m.records[id-1:id])
				}
			}
		case addressed:
			message.to.receive(message.message)
		}
	}
}

func (m *model) step() {
	switch n := m.random.IntN(100); {
	case n < 14:
		m.appendSomething()
	case n < 18:
		m.holder().letGo(1 + m.random.IntN(12))
	case n < 20:
		m.holder().bequeath(m.holder())
	case n < 22:
		m.read(m.holder())
	case n < 34:
		m.holder().respond()
	case n < 35 && m.chance(6):
		m.replace(m.random.IntN(len(m.holders)))
	case n < 36:
		m.advance(time.Duration(m.random.IntN(3000)) * time.Millisecond)
	case n < 90 && len(m.io) > 0:
		m.complete(m.random.IntN(len(m.io)))
	default:
		m.advance(time.Duration(m.random.IntN(4)<<m.random.IntN(6)) * time.Millisecond)
	}
	m.listen()
}

// work ends early if the journal or its process does.
func (m *model) work(steps int) {
	for ; steps > 0 && !m.stopped && m.drive.Alive(); steps-- {
		m.step()
	}
	if m.stopped && !errors.Is(m.cause, faultdisk.ErrInjected) {
		m.t.Fatalf("the journal stopped: %v", m.cause)
	}
}

func (m *model) armFault() {
	switch n := 1 + m.random.IntN(200); m.random.IntN(10) {
	case 0:
		m.drive.FailWrite(n)
	case 1:
		m.drive.FailSync(n)
	case 2, 3:
		m.limited = true
		m.drive.SetCapacity(m.drive.UsedBytes() + int64(n/8)*block)
	case 4, 5, 6, 7:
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
}

// reboot crashes, recovers through any number of further crashes, and checks the outcome.
func (m *model) reboot() {
	for m.crash(); m.chance(2); m.crash() {
		[]func(int){m.drive.DieAt, m.drive.DieAt, m.drive.FailSync, m.drive.FailWrite}[m.random.IntN(4)](1 + m.random.IntN(26))
		err := m.open()
		if m.drive.DieAt(0); err == nil {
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
	if m.limited = m.limited && m.chance(2); !m.limited {
		m.drive.SetCapacity(0)
	}
	var holds []journal.Hold
	for _, h := range m.holders {
		holds = append(holds, h.restart())
	}
	m.reads = 0
	m.run(holds)
	for _, h := range m.holders {
		m.post(journal.Enrol{Holder: h.number, To: h})
	}
}

// checkRecovery demands all that was promised, and then a prefix of what was
// waiting. From here on that is promised too, and the rest must never come back.
func (m *model) checkRecovery() {
	if m.log.Epoch() <= m.epoch {
		m.t.Fatalf("epoch %d after %d", m.log.Epoch(), m.epoch)
	}
	m.epoch = m.log.Epoch()
	count, table := int(m.log.NextID())-1, map[string]string{}
	oldest := journal.ID(count - len(m.recovered) + 1)
	if count < len(m.records) || oldest > m.nextID() {
		m.t.Fatalf("recovered %d to %d, but %d were confirmed", oldest, count, len(m.records))
	}
	for _, e := range m.log.Table() {
		table[e.Key] = string(e.Value)
	}
	m.acceptPrefix(m.recovered[m.nextID()-oldest:], table)
	sameRecords(m.t, m.recovered, m.records[oldest-1:])
	for _, h := range m.holders {
		if h.floor != 0 && oldest > h.floor {
			m.t.Fatalf("recovery starts at %d, but holder %d needs %d replayed", oldest, h.number, h.floor)
		}
		for _, id := range slices.Sorted(maps.Keys(h.durable)) {
			data, err := m.log.Read(id)
			must(m.t, err)
			sameRecords(m.t, []stored{{id, data}}, m.records[id-1:id])
		}
	}
}

// acceptPrefix explains records and table by a prefix of the waiting Growth
// and a prefix of the rest, which may have passed it.
func (m *model) acceptPrefix(records []stored, table map[string]string) {
	var growth, others []journal.Entry // A record has no key.
	for _, p := range m.waiting {
		others = append(others, p.Entries...)
		for _, r := range p.Records {
			if e := (journal.Entry{Value: slices.Concat(r[:]...)}); p.Growth {
				growth = append(growth, e)
			} else {
				others = append(others, e)
			}
		}
		if got := []byte(table[p.Mark.Key]); p.Mark.Key != "" && bytes.HasPrefix(got, p.Mark.Value) {
			others = append(others, journal.Entry{Key: p.Mark.Key, Value: got})
		} else if p.Mark.Key != "" {
			others = append(others, p.Mark)
		}
	}
	for m.waiting = nil; len(records) > 0 || !maps.Equal(table, m.table); {
		switch {
		case len(records) > 0 && len(growth) > 0 && bytes.Equal(records[0].Data, growth[0].Value):
			m.records, records, growth = append(m.records, records[0]), records[1:], growth[1:]
		case len(others) > 0 && others[0].Key != "":
			apply(m.table, others[0])
			others = others[1:]
		case len(records) > 0 && len(others) > 0 && bytes.Equal(records[0].Data, others[0].Value):
			m.records, records, others = append(m.records, records[0]), records[1:], others[1:]
		default:
			m.t.Fatalf("what was recovered is no prefix of what was posted: %d records are left over", len(records))
		}
	}
}

// finish makes room, and lets everything run to its end.
func (m *model) finish() {
	m.drive.SetCapacity(0)
	for busy, rounds := true, 0; busy; rounds++ {
		if m.rest(); rounds > 500 {
			m.t.Fatalf("the journal and its holders never come to rest")
		}
		busy = len(m.inbox) > 0
		m.listen()
		for _, h := range m.holders {
			busy = h.respond() || busy
		}
	}
	if len(m.waiting) > 0 || m.reads > 0 || m.stopped {
		m.t.Fatalf("at rest with %d Appends and %d Reads unanswered; cause %v", len(m.waiting), m.reads, m.cause)
	}
}

func TestPromisesSurviveCrashesAndFaults(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		m := newModel(t, rapid.Uint64().Draw(t, "seed"))
		for range 6 {
			m.work(m.random.IntN(200))
			m.armFault()
			m.work(m.random.IntN(600))
			m.reboot()
		}
		m.armFault()
		m.crashlessWork(300)
		m.finish()
		for _, h := range m.holders {
			m.read(h)
		}
		m.finish()

		// With nothing needed, the directory shrinks to a few segments and the table.
		for _, h := range m.holders {
			h.forgetAll()
		}
		m.finish()
		limit, largest := int64(2*block), m.options.SegmentBytes
		var used int64
		for _, f := range m.drive.Files() {
			if f.Name[len(f.Name)-4:] == ".arc" {
				t.Fatalf("an archive with nothing needed: %v", m.drive.Files())
			} else if f.Name[len(f.Name)-4:] == ".seg" {
				used, largest = used+f.SizeBytes, max(largest, f.SizeBytes)
			}
		}
		for _, value := range m.table {
			limit += 8 * int64(len(value))
		}
		if used > limit+6*largest {
			t.Fatalf("%d bytes in use with nothing needed: %v", used, m.drive.Files())
		}
		m.close()
		m.reboot()
	})
}

// crashlessWork keeps of the faults only a full disk.
func (m *model) crashlessWork(steps int) {
	m.drive.DieAt(0)
	m.drive.FailWrite(0)
	m.drive.FailSync(0)
	m.work(steps)
}
