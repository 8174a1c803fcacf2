package journal_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/troupemq/troupe/journal"
)

// threeSegments holds 22 records, a batch and a block each: 8, 8 and 6. A spare follows.
func threeSegments(t tb) *rig {
	r := startedRig(t)
	for range 22 {
		r.store(1, 1000)
	}
	return r
}

func TestRecoveryCases(t *testing.T) {
	flip := func(file string, offset int64) func(*rig) { return func(r *rig) { r.drive.FlipBit(file, offset, 1) } }
	remove := func(file string) func(*rig) { return func(r *rig) { r.drive.Delete(file) } }
	cut := func(file string, size int64) func(*rig) { return func(r *rig) { r.drive.Truncate(file, size) } }
	both := func(a, b func(*rig)) func(*rig) { return func(r *rig) { a(r); b(r) } }
	killed, idle, closed := func(*rig) {}, (*rig).rest, (*rig).close
	const data = 128 // a record's offset in its batch

	for _, c := range []struct {
		name       string
		stop, harm func(*rig)
		file       string // of the damage; none if Open succeeds
		offset     int64
		kept       int // by Open, or else by salvage
	}{
		{"last record, closed", closed, flip(segmentFile(3), 5*block+data), segmentFile(3), 5*block + 112, 21},
		{"last record, idle", idle, flip(segmentFile(3), 5*block+data), segmentFile(3), 5*block + 112, 21},
		{"last header, closed", closed, flip(segmentFile(3), 5*block+20), segmentFile(3), 5 * block, 22},
		{"last record, with no witness", killed, flip(segmentFile(3), 5*block+data), "", 0, 21},
		{"record with a later batch as witness", killed, flip(segmentFile(3), 4*block+data), segmentFile(3), 4*block + 112, 21},
		{"header with a later batch as witness", killed, flip(segmentFile(3), 4*block), segmentFile(3), 4 * block, 22},
		{"first header of the log", closed, flip(segmentFile(1), 9), segmentFile(1), 0, 22},
		{"first header of a segment", closed, flip(segmentFile(2), 30), segmentFile(2), 0, 22},
		{"last header of a segment", closed, flip(segmentFile(2), 7*block), segmentFile(2), 7 * block, 22},
		{"blocks zeroed", closed, func(r *rig) { r.drive.Overwrite(segmentFile(2), block, make([]byte, 3*block)) }, segmentFile(2), block, 19},
		{"first segment deleted", closed, remove(segmentFile(1)), segmentFile(1), 0, 14},
		{"middle segment deleted", closed, remove(segmentFile(2)), segmentFile(2), 0, 14},
		{"two segments deleted", closed, both(remove(segmentFile(1)), remove(segmentFile(2))), segmentFile(1), 0, 6},
		{"last segment deleted", closed, remove(segmentFile(3)), segmentFile(3), 0, 16},
		{"last segment deleted after a kill", killed, remove(segmentFile(3)), segmentFile(3), 0, 16},
		{"first segment emptied", closed, cut(segmentFile(1), 0), segmentFile(1), 0, 14},
		{"middle segment cut", closed, cut(segmentFile(2), 4*block), segmentFile(2), 4 * block, 18},
		{"last segment cut in a record", closed, cut(segmentFile(3), 5*block+500), segmentFile(3), 5*block + 112, 21},
		{"last segment cut in padding", closed, cut(segmentFile(3), 5*block+2000), "", 0, 22},
		{"padding", closed, flip(segmentFile(2), 2000), "", 0, 22},
		{"unused end", closed, flip(segmentFile(3), 6*block), "", 0, 22},
		{"spare", closed, flip(segmentFile(4), 0), "", 0, 22},
		{"spare deleted", closed, remove(segmentFile(4)), "", 0, 22},
		{"first manifest copy's version", closed, flip(manifestFile, 8), "", 0, 22},
		{"second manifest copy", closed, flip(manifestFile, block+90), "", 0, 22},
		{"manifest cut to one copy", closed, cut(manifestFile, 600), "", 0, 22},
		{"both manifest copies", closed, both(flip(manifestFile, 20), flip(manifestFile, block+90)), manifestFile, 0, 22},
		{"manifest deleted", closed, remove(manifestFile), manifestFile, 0, 22},
		{"manifest and first header", closed, both(remove(manifestFile), flip(segmentFile(1), 0)), manifestFile, 0, 22},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := threeSegments(t)
			c.stop(r)
			r.drive.Crash()
			c.harm(r)
			before, report := r.contents(), r.check()
			err := r.open()
			if c.file == "" {
				must(t, err)
			} else {
				d, ok := errors.AsType[*journal.DamageError](err)
				if !ok || d.File != r.disk.Path(c.file) || d.Offset != c.offset || len(report.Damage) == 0 || report.Damage[0] != *d {
					t.Fatalf("got %v; check found %+v", err, report.Damage)
				}
				if !errors.Is(err, journal.ErrDamaged) || !strings.Contains(err.Error(), "troupe data salvage") {
					t.Errorf("unhelpful: %v", err)
				}
				damaged := r
				if r = damaged.salvage(); !maps.Equal(damaged.contents(), before) {
					t.Error("a file was changed")
				}
				r.appended = damaged.appended
				if r.log.NextID() < 23 {
					t.Errorf("next ID after salvage: %d", r.log.NextID())
				}
			}
			if len(r.recovered) != c.kept || report.Records != int64(c.kept) {
				t.Fatalf("kept %d records, check counted %d, want %d", len(r.recovered), report.Records, c.kept)
			}
			for _, s := range r.recovered {
				sameRecords(t, []stored{s}, r.appended[s.ID-1:s.ID])
			}

			// Whatever was kept is a journal that works.
			r.appended = r.recovered
			r.restart()
			r.store(10, 3000)
			r.restart()
			sameRecords(t, r.recovered, r.appended)
		})
	}
}

func TestOpenRepairsEitherCopyOfTheManifest(t *testing.T) {
	r := threeSegments(t)
	for _, offset := range []int64{20, block + 20, 20} {
		r.drive.FlipBit(manifestFile, offset, 0)
		must(t, r.open())
	}
	sameRecords(t, r.recovered, r.appended)
}

// badBlock is a Disk that cannot read the second block of the first segment.
type badBlock struct{ journal.Disk }

func (d badBlock) Do(op journal.Op) error {
	if op.Kind == journal.OpRead && op.File == segmentFile(1) && op.Offset <= block && op.Offset+int64(len(op.Data)) > block {
		return syscall.EIO
	}
	return d.Disk.Do(op)
}

func TestCheckReadsAroundABadBlock(t *testing.T) {
	r := threeSegments(t)
	r.close()
	report, err := journal.CheckDisk(badBlock{r.drive.Open(nil)})
	if err != nil || report.Records != 21 || len(report.Damage) != 1 || report.Damage[0].Offset != block {
		t.Errorf("%+v, %v", report, err)
	}
}

func TestCheckListsEveryDamagedRange(t *testing.T) {
	r := threeSegments(t)
	r.store(5, 500)
	r.close()
	for _, id := range []journal.ID{2, 12, 24, 26} {
		file, offset := r.locate(id)
		r.drive.FlipBit(file, offset+7, 3)
	}
	if report := r.check(); len(report.Damage) != 4 || report.LostRecords != 4 || report.Records != 23 || report.TornTail {
		t.Errorf("%+v", report)
	}
}

func TestSalvagedGapsReadAsAbsent(t *testing.T) {
	r := threeSegments(t)
	r.close()
	r.drive.Delete(segmentFile(2))
	saved := r.salvage()
	saved.restart()
	saved.store(1, 10)
	got := saved.read(8, 9, 16, 17, 23, saved.appended[0].ID)
	want := [][]byte{r.appended[7].Data, nil, nil, r.appended[16].Data, nil, saved.appended[0].Data}
	if !slices.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("got %.10q", got)
	}
}

// tornTail loses the second batch of three. The third, of record 3, lands.
func tornTail(t *testing.T) *rig {
	r := newRig(t, 1, journal.Options{SegmentBytes: 64 << 10, MaxBatchBytes: block})
	r.restart()
	r.store(1, 3000)
	for i := range uint64(3) {
		r.post(held(forever, payload(100+i, 3000)))
	}
	r.complete(1)
	r.drive.Crash()
	r.drive.Overwrite(segmentFile(1), block, make([]byte, block))
	return r
}

func TestATornTailIsDroppedAndErased(t *testing.T) {
	r := tornTail(t)
	if report := r.check(); !report.TornTail || len(report.Damage) > 0 {
		t.Errorf("%+v", report)
	}
	r.restart()
	sameRecords(t, r.recovered, r.appended)
	if bytes.Contains(r.drive.Content(segmentFile(1)), []byte("<101>")) {
		t.Error("the tail is still there")
	}
}

func TestABatchOfAnEarlierEpochNeverJoinsTheLog(t *testing.T) {
	r := tornTail(t)
	stale := r.drive.Content(segmentFile(1))[2*block : 3*block]
	r.restart()
	r.store(1, 3000)
	r.drive.Crash()
	r.drive.Overwrite(segmentFile(1), 2*block, stale) // Its place, sequence and ID all fit.
	r.restart()
	sameRecords(t, r.recovered, r.appended)
}

func TestBatchesInsideARecordAreNotData(t *testing.T) {
	other := threeSegments(t)
	r := newRig(t, 5, tiny)
	r.restart()
	r.store(1, 100)
	// The foreign batches land on the very blocks that they were written for.
	r.post(held(forever, other.drive.Content(segmentFile(1))[block+128:6*block]))
	r.settle()
	r.drive.Crash()
	r.drive.Overwrite(segmentFile(1), block, make([]byte, 512))
	if !bytes.Equal(r.drive.Content(segmentFile(1))[2*block:6*block], other.drive.Content(segmentFile(1))[2*block:6*block]) {
		t.Fatal("the forgery is misplaced")
	}
	r.restart()
	sameRecords(t, r.recovered, r.appended)
}

// resum repairs the checksum of a manifest copy or batch header.
func resum(data []byte) []byte {
	binary.LittleEndian.PutUint32(data[4:], crc32.Checksum(data[8:], crc32.MakeTable(crc32.Castagnoli)))
	return data
}

func TestANewerFormatIsRefusedWithNoFileChanged(t *testing.T) {
	for file, headerBytes := range map[string]int{manifestFile: 512, segmentFile(2): 112} {
		r := threeSegments(t)
		r.drive.Crash()
		head := r.drive.Content(file)[:headerBytes]
		head[8] = 2
		r.drive.Overwrite(file, 0, resum(head))
		before := r.contents()
		_, checkErr := journal.CheckDisk(r.drive.Open(nil))
		for _, err := range []error{checkErr, r.open()} {
			if !errors.Is(err, journal.ErrNewerFormat) || !strings.Contains(err.Error(), file) {
				t.Errorf("%s: got %v", file, err)
			}
		}
		if !maps.Equal(r.contents(), before) {
			t.Errorf("%s: a file was changed", file)
		}
	}
}

func TestAReadErrorIsNeitherDamageNorATornTail(t *testing.T) {
	whole := threeSegments(t)
	for n := 1; n <= 6; n++ {
		r := whole.fork()
		r.drive.FailRead(n)
		if err := r.open(); errors.Is(err, journal.ErrDamaged) || err == nil && n < 5 {
			t.Errorf("read %d: got %v", n, err)
		}
		r.drive.FailRead(0)
		r.restart()
		sameRecords(t, r.recovered, whole.appended)
	}
}

// FuzzRecovery overwrites or cuts one file of a closed journal. With forge it
// also repairs the checksum of the header there, and then only demands that
// recovery neither panics nor hangs.
func FuzzRecovery(f *testing.F) {
	sound := threeSegments(f)
	sound.post(&journal.Append{Entries: []journal.Entry{{Key: "key", Value: []byte("value")}}})
	sound.settle()
	sound.store(4, 200)
	sound.close()
	f.Add(uint8(0), uint16(12), []byte{0xff, 0xff, 0x1f}, true)
	f.Add(uint8(1), uint16(116), []byte{0xff, 0xff, 0xff, 1}, false)
	f.Add(uint8(2), uint16(3*block), []byte{}, false)
	f.Add(uint8(4), uint16(80), bytes.Repeat([]byte{0x7f}, 8), true)
	f.Fuzz(func(t *testing.T, fileIndex uint8, at uint16, data []byte, forge bool) {
		r := sound.fork()
		r.t = t
		files := r.drive.Files()
		file := files[int(fileIndex)%len(files)]
		offset := int64(at) % file.SizeBytes
		r.drive.Overwrite(file.Name, offset, data[:min(int64(len(data)), file.SizeBytes-offset)])
		if start, length := offset/block*block, 112; forge {
			if file.Name == manifestFile {
				length = 512
			}
			r.drive.Overwrite(file.Name, start, resum(r.drive.Content(file.Name)[start:][:length]))
		} else if len(data) == 0 {
			r.drive.Truncate(file.Name, offset)
		}

		report, checkErr := journal.CheckDisk(r.drive.Open(nil))
		if checkErr != nil {
			if !errors.Is(checkErr, journal.ErrNewerFormat) {
				t.Fatal(checkErr)
			}
			return
		}
		saved := r.salvage()
		err := r.open()
		if (err != nil) != (len(report.Damage) > 0) || err != nil && !errors.Is(err, journal.ErrDamaged) {
			t.Fatalf("recovery says %v, check %v", err, report.Damage)
		}
		if forge {
			return
		}
		if err == nil {
			sameRecords(t, r.recovered, sound.appended)
		}
		for _, s := range slices.Concat(r.recovered, saved.recovered) {
			sameRecords(t, []stored{s}, sound.appended[s.ID-1:s.ID])
		}
	})
}
