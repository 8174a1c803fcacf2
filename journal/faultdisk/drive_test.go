package faultdisk_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/journal/faultdisk"
)

const block = journal.BlockBytes

func newDrive(t *testing.T, seed uint64) (*faultdisk.Drive, journal.Disk) {
	drive := faultdisk.New(rand.New(rand.NewPCG(seed, 0)))
	disk := drive.Open(func(func()) {}) // Nothing that is started completes.
	must(t, disk.Do(journal.Op{Kind: journal.OpAllocate, File: "a", SizeBytes: 2 * block}))
	must(t, disk.Do(fill(0, 1)))
	return drive, disk
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fill(index int64, value byte) journal.Op {
	return journal.Op{Kind: journal.OpWrite, File: "a", Offset: index * block, Data: bytes.Repeat([]byte{value}, block)}
}

func TestPowerLossDropsTearsOrKeepsOnlyWhatIsUnsynced(t *testing.T) {
	run := func(seed uint64) (string, []byte) {
		drive, disk := newDrive(t, seed)
		disk.Start(fill(1, 2), func(error) { t.Error("completed after a crash") })
		disk.Start(journal.Op{Kind: journal.OpRename, File: "a", To: "b"}, nil)
		drive.PowerLoss()
		files := drive.Files()
		if len(files) != 1 {
			t.Fatalf("files: %v", files)
		}
		return files[0].Name, drive.Content(files[0].Name)
	}
	outcomes := map[string]bool{}
	for seed := range uint64(300) {
		name, data := run(seed)
		if again, same := run(seed); again != name || !bytes.Equal(data, same) {
			t.Fatalf("seed %d gave two outcomes", seed)
		}
		if bytes.Count(data[:block], []byte{1}) != block {
			t.Fatalf("seed %d lost a synced write", seed)
		}
		landed := bytes.Count(data, []byte{2})
		if landed%512 != 0 {
			t.Fatalf("seed %d tore a sector", seed)
		}
		outcomes[fmt.Sprint(name, landed > 0, landed == block)] = true
	}
	if len(outcomes) != 6 {
		t.Errorf("want lost, torn and whole under both names, got %v", outcomes)
	}
}

func TestCrashLeavesWritesUnsyncedUntilSync(t *testing.T) {
	var lostLater int
	for seed := range uint64(100) {
		drive, disk := newDrive(t, seed)
		drive.DieAt(1)
		if err := disk.Do(fill(1, 2)); !errors.Is(err, faultdisk.ErrDead) || drive.Alive() {
			t.Fatalf("got %v", err)
		}
		seen, careless := drive.Content("a"), drive.Clone(rand.New(rand.NewPCG(seed, 1)))
		careless.PowerLoss()
		if !bytes.Equal(careless.Content("a"), seen) {
			lostLater++
		}
		must(t, drive.Open(nil).Do(journal.Op{Kind: journal.OpSync, File: "a"}))
		drive.PowerLoss()
		if !bytes.Equal(drive.Content("a"), seen) {
			t.Fatalf("seed %d lost what was synced", seed)
		}
	}
	if lostLater == 0 {
		t.Error("a crash always left its writes durable")
	}
}

func TestInjectedErrorsFireOnce(t *testing.T) {
	drive, disk := newDrive(t, 1)
	read := journal.Op{Kind: journal.OpRead, File: "a", Data: make([]byte, block)}
	for _, c := range []struct {
		arm func(int)
		op  journal.Op
	}{{drive.FailRead, read}, {drive.FailWrite, fill(1, 2)}, {drive.FailSync, fill(1, 2)}} {
		c.arm(2)
		got := []error{disk.Do(c.op), disk.Do(c.op), disk.Do(c.op)}
		if !slices.Equal(got, []error{nil, faultdisk.ErrInjected, nil}) {
			t.Errorf("%v: got %v", c.op.Kind, got)
		}
	}
	drive.SetCapacity(3 * block)
	if err := disk.Do(journal.Op{Kind: journal.OpAllocate, File: "b", SizeBytes: 2 * block}); !errors.Is(err, journal.ErrFull) {
		t.Errorf("beyond capacity: %v", err)
	}
	must(t, disk.Do(journal.Op{Kind: journal.OpAllocate, File: "b", SizeBytes: block}))
}

func TestRandomFlipHitsDataAndLasts(t *testing.T) {
	drive, _ := newDrive(t, 1)
	name, offset, ok := drive.FlipRandomBit()
	drive.PowerLoss()
	if data := drive.Content("a"); !ok || name != "a" || data[offset] == 1 || bytes.Count(data[:block], []byte{1}) != block-1 {
		t.Errorf("flip at %s %d: %v", name, offset, ok)
	}
}
