package journal_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision/seeded"
)

// A backer is the reader of a Backup, who asks only when the test says.
type backer struct {
	rig     *rig
	backup  *journal.Backup
	waiting bool
	left    []journal.FileInfo
	content []byte
	copy    journal.Disk
	done    bool
	err     error
}

func (r *rig) backUp() *backer {
	b := &backer{rig: r, waiting: true, copy: journal.NewMemoryDisk()}
	b.backup = &journal.Backup{To: b}
	r.post(b.backup)
	return b
}

func (b *backer) Post(message any) {
	if !b.waiting {
		b.rig.t.Fatalf("an answer that was not asked for: %T", message)
	}
	b.waiting = false
	if pinned, ok := message.(journal.Pinned); ok {
		b.left, b.err = pinned.Files, pinned.Err
		return
	}
	chunk := message.(journal.Chunk)
	if b.content, b.err = append(b.content, chunk.Data...), chunk.Err; b.err == nil && int64(len(b.content)) == b.left[0].SizeBytes {
		must(b.rig.t, b.copy.Do(journal.Op{Kind: journal.OpAllocate, File: b.left[0].Name, SizeBytes: b.left[0].SizeBytes}))
		must(b.rig.t, b.copy.Do(journal.Op{Kind: journal.OpWrite, File: b.left[0].Name, Data: b.content}))
		b.left, b.content, b.done = b.left[1:], nil, len(b.left) == 1
	}
}

func (b *backer) ended() bool { return b.done || b.err != nil }

func (b *backer) ask() {
	if !b.waiting && !b.ended() {
		b.waiting = true
		b.rig.post(journal.NextChunk{Of: b.backup})
	}
}

func (b *backer) finish() error {
	for !b.ended() {
		b.ask()
		b.rig.wait(10 * time.Millisecond)
	}
	return b.err
}

// open demands a copy with no trace of a crash.
func (b *backer) open() *journal.Log {
	t := b.rig.t
	t.Helper()
	if report, err := journal.CheckDisk(b.copy); err != nil || report.TornTail || len(report.Damage) > 0 {
		t.Fatalf("the copy is not clean: %+v, %v", report, err)
	}
	log, _, err := recoverAll(b.copy, b.rig.options)
	must(t, err)
	return log
}

func TestABackupIsOfOneMomentWhateverTheJournalDoesMeanwhile(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		m := newModel(t, rapid.Uint64().Draw(t, "seed"))
		m.work(m.random.IntN(700))
		confirmed, needed := m.nextID(), map[journal.ID]bool{}
		b := m.backUp()
		for b.waiting {
			m.work(1)
		}
		// What is needed now, and was confirmed before, was needed at the moment.
		for _, h := range m.holders {
			maps.Copy(needed, h.needs)
		}
		for pause := 1 + m.random.IntN(60); !b.ended(); b.ask() {
			m.work(pause)
		}
		must(t, b.err)
		log := b.open()
		if log.NextID() < confirmed {
			t.Fatalf("the copy ends at record %d, but all before %d were confirmed", log.NextID(), confirmed)
		}
		for _, id := range slices.Sorted(maps.Keys(needed)) {
			if id < confirmed {
				data, err := log.Read(id)
				must(t, err)
				sameRecords(t, []stored{{id, data}}, m.records[id-1:id])
			}
		}
	})
}

// stalledBackup has pinned files that nobody else needs any more.
func stalledBackup(t *testing.T, capacityBytes int64) (*rig, *keeper, *backer) {
	r := newRig(t, 1, tiny)
	r.drive.SetCapacity(capacityBytes)
	r.restart()
	k := r.keeper(1)
	for range 100 {
		k.put(4, 1000)
	}
	b := r.backUp()
	r.wait(10 * time.Millisecond)
	k.free(k.ids()...)
	r.wait(3 * time.Second)
	return r, k, b
}

func TestABackupGivesItsFilesBackHoweverItEnds(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(*rig, *backer)
		want string
	}{
		"done":     {func(*rig, *backer) {}, ""},
		"given up": {func(r *rig, b *backer) { r.post(journal.EndBackup{Of: b.backup}) }, "given up"},
		"stalled":  {func(r *rig, _ *backer) { r.advance(journal.BackupPatience) }, "no progress for 1m"},
		"bad read": {func(r *rig, _ *backer) { r.drive.FailRead(1) }, "cannot read"},
	} {
		t.Run(name, func(t *testing.T) {
			r, _, b := stalledBackup(t, 0)
			if second := r.backUp(); !errors.Is(second.err, journal.ErrBackupBusy) {
				t.Errorf("a second backup: %v", second.err)
			}
			before := r.drive.UsedBytes()
			c.end(r, b)
			if err := b.finish(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("it ended with %v, want %q", err, c.want)
			}
			if r.rest(); r.drive.UsedBytes() > before/2 {
				t.Errorf("%d bytes in use after it, and %d during it", r.drive.UsedBytes(), before)
			}
			next := r.backUp()
			must(t, next.finish())
			next.open()
			r.close()
		})
	}
}

func TestABackupGivesWayBeforeTheDiskRunsLow(t *testing.T) {
	r, k, b := stalledBackup(t, 2<<20)
	r.post(journal.Watch{To: r})
	for range 150 {
		k.put(4, 1000)
	}
	if err := b.finish(); !errors.Is(err, journal.ErrBackupEnded) || !strings.Contains(err.Error(), "free some space") {
		t.Errorf("it ended with %v", err)
	}
	if k.synced != 250 || len(r.inbox) > 0 {
		t.Errorf("%d of 250 appends were confirmed, and the journal said %v", k.synced, r.inbox)
	}
}

func TestClosingEndsABackup(t *testing.T) {
	r, _, b := stalledBackup(t, 0)
	b.ask()
	if r.close(); b.err == nil || !strings.Contains(b.err.Error(), "stopping") {
		t.Errorf("it ended with %v", b.err)
	}
}
