package actors_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/journal"
)

// salvageWithout spoils every copy of text on the disk, and starts a broker on what can be saved.
func (r *rig) salvageWithout(text string) {
	r.Helper()
	r.broker.Stop()
	r.settle()
	files, _ := r.disk.List()
	spoilt := 0
	for _, f := range files {
		raw := make([]byte, f.SizeBytes)
		op := journal.Op{Kind: journal.OpRead, File: f.Name, Data: raw}
		if err := r.disk.Do(op); err != nil {
			r.Fatal(err)
		}
		spoilt += bytes.Count(raw, []byte(text))
		op.Kind, op.Data = journal.OpWrite, bytes.ReplaceAll(raw, []byte(text), bytes.Repeat([]byte{0xff}, len(text)))
		if err := r.disk.Do(op); err != nil {
			r.Fatal(err)
		}
	}
	into := journal.NewMemoryDisk()
	if report, err := journal.SalvageDisk(r.disk, into, journal.Options{SegmentBytes: 256 << 10}); err != nil || len(report.Damage) == 0 {
		r.Fatalf("%d places were spoilt; salvage found %+v, %v", spoilt, report, err)
	}
	r.disk.Disk = into
	r.crash()
}

func TestSalvageLosesOnlyWhatWasDamaged(t *testing.T) {
	bodies := numbered("m", 10_000, 300)
	long := strings.Repeat("x", 50_000) + "the weak spot" + strings.Repeat("x", 50_000)
	bodies[20] = long
	for name, c := range map[string]struct {
		spoil string
		lost  int
	}{
		"a message":             {bodies[77], 77},
		"a part":                {"the weak spot", 20},
		"the index":             {"\x05\x01\x06orders", -1},
		"the root":              {"root/1", -1},
		"the queue's own entry": {"queue/1", -1},
	} {
		t.Run(name, func(t *testing.T) {
			r := newSmallRig(t)
			r.producer("orders").send(bodies[:21]...).send(bodies[21:]...).lose()
			r.world.Advance(time.Minute)
			r.salvageWithout(c.spoil)
			// Once before it has settled down, and once after.
			r.crash()
			r.world.Advance(time.Minute)
			r.crash()
			want := slices.Clone(bodies)
			if c.lost >= 0 {
				want = slices.Delete(want, c.lost, c.lost+1)
			}
			consumer := r.consumer("orders", 10_000)
			consumer.expect(want...)
			consumer.ackAll()
			if r.world.Advance(time.Minute); r.diskBytes() > 2<<20 {
				t.Errorf("%d bytes on disk", r.diskBytes())
			}
		})
	}
}
