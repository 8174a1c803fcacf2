package world

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/journal/faultdisk"
)

// unvouchedWrites is more than the journal ever has beyond its last batch that
// a later one, or the seal, says was confirmed.
const unvouchedWrites = 12

// sealMargin tells the idle journal's seal from a manifest that was decided on before the last batch ended.
const sealMargin = 40 * time.Millisecond

// volumeBytes stays the same when a disk fills, since that is another process's doing.
const volumeBytes = 1 << 50

// A Disk is a machine's drive, on the world's time.
type Disk struct {
	world   *World
	drive   *faultdisk.Drive
	struck  func(kind string)
	sharing *sharing // nil for the disk of one machine
	armed   string   // the kind of error that was last asked for

	// Rot in the very last batches before a crash looks just like a torn write,
	// and no journal can tell the two apart. So rot spares those until they are sealed.
	recent    []place
	inFlight  int           // writes of batches
	lastBatch time.Duration // when the last of those ended
	seals     int           // writes of the manifest begun well after that

	unsynced writes

	// reserved says that the disk is full, and that the journal had its reserve when it filled.
	reserved bool

	rot    []place
	rotted bool

	// Writes counts those that have begun.
	Writes int64
}

type place struct {
	file              string
	offset, sizeBytes int64
	bit               int
}

func (p place) overlaps(other place) bool {
	return p.file == other.file && p.offset < other.offset+other.sizeBytes && other.offset < p.offset+p.sizeBytes
}

// NewDisk returns an empty drive. It calls struck when a fault takes effect.
func (m *Machine) NewDisk(struck func(kind string)) *Disk {
	return &Disk{world: m.world, drive: faultdisk.New(m.world.Rand), struck: struck}
}

// Open gives the drive to a process, which with dieAt above 0 crashes in that operation.
// Call [Disk.Recovered] when its recovery is over.
func (d *Disk) Open(process *Process, dieAt int) journal.Disk {
	if d.sharing != nil {
		d.sharing.died = false
		d.drive.DieAt(dieAt)
		return nil
	}
	d.inFlight = 0
	disk := d.drive.Open(func(complete func()) { process.Later(d.world.Vary(d.world.DiskDelay), complete) })
	d.drive.DieAt(dieAt)
	return watchedDisk{disk, d}
}

// Recovered reports whether the process died in its recovery.
func (d *Disk) Recovered() (died bool) {
	if d.drive.DieAt(0); d.sharing != nil {
		return d.sharing.died
	}
	if d.drive.Alive() {
		d.unsynced = nil
	}
	return !d.drive.Alive()
}

// Crash ends the process's use of the drive. What it had not synced stays so.
func (d *Disk) Crash() {
	if d.drive.Crash(); d.sharing != nil {
		d.sharing.bury()
	}
}

// LosePower drops, tears and reorders what is not synced, and tells which of those it did.
func (d *Disk) LosePower() (harms []string) {
	if d.Crash(); d.sharing != nil && d.sharing.InUse() { // Its server stays up with the other machine.
		return nil
	}
	d.drive.PowerLoss()
	harms, d.unsynced = d.unsynced.harms(d.drive), nil
	return harms
}

// Sealed notes a clean stop, after which the journal vouches for every batch.
func (d *Disk) Sealed() { d.recent = nil }

// FailNextWrite makes the next write fail: as it is written, or as it is synced.
func (d *Disk) FailNextWrite(atSync bool) {
	if atSync {
		d.armed = "sync-error"
		d.drive.FailSync(1)
	} else {
		d.armed = "write-error"
		d.drive.FailWrite(1)
	}
}

// Fill leaves freeBytes of room.
func (d *Disk) Fill(freeBytes int64) {
	d.drive.SetCapacity(max(1, d.drive.UsedBytes()+freeBytes))
	slots := 0
	for _, f := range d.drive.Files() {
		if isReserve(f.Name) && f.SizeBytes > 0 {
			slots++
		}
	}
	d.reserved = slots == reserveFiles
}

// FullWithReserve reports whether the disk has been filled, at a time when the journal was ready for that.
func (d *Disk) FullWithReserve() bool { return d.reserved }

// reserveFiles is how many the journal keeps for a full disk.
const reserveFiles = 4

func isReserve(file string) bool  { return strings.Contains(file, "reserve") }
func isManifest(file string) bool { return strings.Contains(file, "manifest") }

// isReplicaFile is true of what a group's member keeps beside its journal.
func isReplicaFile(file string) bool { return strings.HasPrefix(file, "replica.") }

// LogUse measures all files but the manifest, the reserve and a member's state.
func (d *Disk) LogUse() (files int, sizeBytes int64) {
	for _, f := range d.drive.Files() {
		if !isReserve(f.Name) && !isManifest(f.Name) && !isReplicaFile(f.Name) {
			files, sizeBytes = files+1, sizeBytes+f.SizeBytes
		}
	}
	return files, sizeBytes
}

// Free undoes [Disk.Fill].
func (d *Disk) Free() {
	d.drive.SetCapacity(0)
	d.reserved = false
}

// Heal calls off the errors that have yet to strike.
func (d *Disk) Heal() {
	d.drive.FailWrite(0)
	d.drive.FailSync(0)
}

// Rot flips one bit: of text, where that is stored, or with no text anywhere.
// In the second case the drive may notice, and fail the next read.
// It reports whether it found a place.
func (d *Disk) Rot(text []byte) bool {
	for range 20 {
		p, ok := d.pickPlace(text)
		spared := d.seals < 2 && slices.ContainsFunc(d.recent, p.overlaps)
		if ok && !spared && !slices.ContainsFunc(d.rot, p.overlaps) {
			d.drive.FlipBit(p.file, p.offset, p.bit)
			d.rot, d.rotted = append(d.rot, p), true
			if d.struck("bit-rot"); len(text) == 0 && d.world.Rand.IntN(5) == 0 {
				d.drive.FailRead(1)
			}
			return true
		}
	}
	return false
}

func (d *Disk) pickPlace(text []byte) (p place, ok bool) {
	random, files := d.world.Rand, d.drive.Files()
	for _, i := range random.Perm(len(files)) {
		content := d.drive.Content(files[i].Name)
		offset := bytes.Index(content, text)
		if len(text) == 0 && len(content) > 0 {
			// Most of a file is padding. Go on from a random byte to one that holds something.
			offset = random.IntN(len(content))
			if offset = len(content) - len(bytes.TrimLeft(content[offset:], "\x00")); offset < len(content) {
				offset = min(offset+random.IntN(256), len(content)-1)
			}
		}
		if 0 <= offset && offset < len(content) {
			return place{files[i].Name, int64(offset), 1, random.IntN(8)}, true
		}
	}
	return place{}, false
}

// Repair flips the rotted bits back, as restoring them from a copy would.
func (d *Disk) Repair() {
	for _, p := range d.rot {
		// An operation that was in flight when the bit rotted may have taken its file away.
		if slices.ContainsFunc(d.drive.Files(), func(f journal.FileInfo) bool { return f.Name == p.file && p.offset < f.SizeBytes }) {
			d.drive.FlipBit(p.file, p.offset, p.bit)
		}
	}
	d.rot = nil
	d.CallOffReadError()
}

// CallOffReadError undoes the part of [Disk.Rot] that the drive would notice.
func (d *Disk) CallOffReadError() { d.drive.FailRead(0) }

// Explains reports whether a fault of this disk accounts for a broker's failure.
func (d *Disk) Explains(err error) bool {
	return errors.Is(err, faultdisk.ErrInjected) || d.rotted && errors.Is(err, journal.ErrDamaged)
}

// watchedDisk adds a process's operations to the world's hash and the Disk's books.
type watchedDisk struct {
	journal.Disk
	books *Disk
}

func (w watchedDisk) Do(op journal.Op) error {
	end := w.books.begin(op)
	err := w.Disk.Do(op)
	end(err)
	return err
}

func (w watchedDisk) Start(op journal.Op, done func(error)) {
	end := w.books.begin(op)
	w.Disk.Start(op, func(err error) {
		end(err)
		done(err)
	})
}

func (d *Disk) begin(op journal.Op) (end func(error)) {
	written := place{file: op.File, offset: op.Offset, sizeBytes: int64(len(op.Data))}
	isWrite := op.Kind == journal.OpWrite
	isBatch := isWrite && !isManifest(op.File) && !isReplicaFile(op.File) && !strings.HasSuffix(op.File, ".arc")
	seals := isWrite && isManifest(op.File) && d.inFlight == 0
	if isWrite {
		d.world.Witness(op.Data)
		d.Writes++
	}
	var batch *write
	if isBatch {
		batch = &write{written, op.Data}
		d.unsynced = append(d.unsynced, batch)
		d.recent = append(d.recent[max(0, len(d.recent)-unvouchedWrites):], written)
		d.inFlight, d.seals = d.inFlight+1, 0
	}
	d.rot = slices.DeleteFunc(d.rot, func(p place) bool {
		return isWrite && p.overlaps(written) || p.file == op.File && (op.Kind == journal.OpRename || op.Kind == journal.OpRemove)
	})
	began := d.world.now
	return func(err error) {
		switch {
		case errors.Is(err, faultdisk.ErrInjected) && op.Kind == journal.OpRead:
			d.struck("read-error")
		case errors.Is(err, faultdisk.ErrInjected):
			d.struck(d.armed)
		case err != nil:
		case op.Kind == journal.OpSpace:
			op.Space.TotalBytes = volumeBytes
		case isBatch:
			d.inFlight--
			d.unsynced.finish(batch)
			d.lastBatch = d.world.now
		case seals && d.inFlight == 0 && began >= d.lastBatch+sealMargin:
			d.seals++
		}
	}
}
