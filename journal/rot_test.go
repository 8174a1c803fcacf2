package journal_test

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision/seeded"
)

func TestRotIsHarmlessOrReportedAndCostsOneRecordAtMost(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		m := newModel(t, rapid.Uint64().Draw(t, "seed"))
		m.work(300)
		m.reboot()
		m.work(400)
		if m.finish(); m.chance(2) {
			m.close()
		}
		m.drive.PowerLoss()
		sound := m.fork()
		must(t, sound.open())
		var all []stored
		for _, s := range m.records {
			data, err := sound.log.Read(s.ID)
			if must(t, err); data != nil {
				all = append(all, s)
			}
		}
		for range 4 {
			r := m.fork()
			r.drive = m.drive.Clone(m.random)
			file, offset, _ := r.drive.FlipRandomBit()
			t.Logf("flipped a bit in %s at %d", file, offset)
			checkRot(r, sound, all, file, offset)
		}
	})
}

// checkRot takes all the records that sound has, in window and archive.
func checkRot(r, sound *rig, all []stored, file string, offset int64) {
	t, before, report := r.t, r.contents(), r.check()
	saved := r.salvage()
	covers := func(d journal.DamageError) bool {
		return d.File == r.disk.Path(file) && d.Offset <= offset && offset < d.Offset+d.LengthBytes
	}
	sameEntry := func(a, b journal.Entry) bool { return a.Key == b.Key && bytes.Equal(a.Value, b.Value) }
	openErr := r.open()
	if len(report.Damage) > 0 && !slices.ContainsFunc(report.Damage, covers) {
		t.Fatalf("check found %+v", report.Damage)
	}
	if d, ok := errors.AsType[*journal.DamageError](openErr); ok {
		if !covers(*d) || !slices.Contains(report.Damage, *d) || !maps.Equal(r.contents(), before) {
			t.Fatalf("check found %+v, recovery %+v; or a file changed", report.Damage, *d)
		}
	} else {
		must(t, openErr)
		sameRecords(t, r.recovered, sound.recovered)
		if len(report.Damage) > 1 || !slices.EqualFunc(r.log.Table(), sound.log.Table(), sameEntry) {
			t.Fatalf("opened, with damage %v or another table", report.Damage)
		}
		for _, s := range all {
			data, err := r.log.Read(s.ID)
			if d, ok := errors.AsType[*journal.DamageError](err); !ok {
				sameRecords(t, []stored{{s.ID, data}}, []stored{s})
			} else if d.File != r.disk.Path(file) || len(report.Damage) == 0 {
				t.Fatalf("a read found %v, check %v", d, report.Damage)
			}
		}
	}

	kept := map[journal.ID][]byte{}
	for _, s := range saved.recovered {
		kept[s.ID] = s.Data
	}
	var lost int64
	for _, s := range all {
		if kept[s.ID] == nil {
			lost++
		} else {
			sameRecords(t, []stored{{s.ID, kept[s.ID]}}, []stored{s})
		}
	}
	if lost > 1 || lost > report.LostRecords || openErr == nil && lost != report.LostRecords || saved.log.NextID() < sound.log.NextID() {
		t.Fatalf("salvage lost %d records and reported %d; next ID %d, want %d", lost, report.LostRecords, saved.log.NextID(), sound.log.NextID())
	}
	table := saved.log.Table()
	if len(report.Damage) > 0 {
		if table = slices.DeleteFunc(table, func(e journal.Entry) bool {
			return sameEntry(e, journal.Entry{Key: journal.SalvagedKey, Value: []byte{1}})
		}); len(table) == len(saved.log.Table()) {
			t.Fatalf("the copy does not say that it was salvaged")
		}
	}
	if (openErr == nil || lost == 1) && !slices.EqualFunc(table, sound.log.Table(), sameEntry) {
		t.Fatalf("salvage changed the table")
	}
}
