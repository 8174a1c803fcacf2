package journal

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"

	"github.com/troupemq/troupe/supervision"
)

const (
	defaultSegmentBytes = 32 << 20
	defaultBatchBytes   = 1 << 20
	// firstSegmentBytes keeps a new journal small and quick to start.
	firstSegmentBytes = 1 << 20
	segmentGrowth     = 4
	batchesPerSegment = 4 // at least
	minSegmentBytes   = batchesPerSegment * BlockBytes
	defaultMarkBytes  = 64 << 10
	maxSpares         = 2
)

// Options tunes a journal. They may differ from one [Open] to the next.
//
// Sizes are rounded up to whole blocks. Any record works with any sizes: one
// that exceeds MaxBatchBytes is a batch by itself, and a segment is extended to
// hold a batch that exceeds it.
type Options struct {
	// SegmentBytes is the size that segment files grow to: by default 32 MiB, at least 16 KiB.
	// On a small volume they stay within a sixteenth of it.
	SegmentBytes int64
	// MaxBatchBytes bounds a write: at most 1 MiB, which is the default, and a quarter of a segment.
	MaxBatchBytes int64
	// MarkBytes is how far apart the places are from which a file can be read:
	// by default 64 KiB, at most a quarter of a segment. It is not rounded.
	MarkBytes int64
	// MinFreeBytes is the free space below which there is a [Shortage]. Zero means
	// 256 MiB or 5% of the volume, whichever is less, and a negative value none.
	MinFreeBytes int64
	// Interrupt is polled during [Open] and [Log.Replay], which return its error.
	Interrupt func() error
	// Accept sees the table before [Open] changes anything, and its error is Open's. It may be nil.
	Accept func(table []Entry) error
	// Random gives a new journal its salt. The default is the system's.
	Random supervision.Random
	// Logger defaults to silence.
	Logger *slog.Logger
}

func (o Options) withDefaults() Options {
	o.SegmentBytes = ceilToBlock(max(cmp.Or(o.SegmentBytes, defaultSegmentBytes), minSegmentBytes))
	o.MaxBatchBytes = min(ceilToBlock(max(cmp.Or(o.MaxBatchBytes, defaultBatchBytes), 1)),
		defaultBatchBytes, floorToBlock(o.SegmentBytes/batchesPerSegment))
	o.MarkBytes = min(max(cmp.Or(o.MarkBytes, defaultMarkBytes), 1), o.SegmentBytes/batchesPerSegment)
	if o.Random == nil {
		o.Random = supervision.SystemRandom()
	}
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	return o
}

// Open recovers the journal on disk, or starts one if there is none. It reads
// the window and not the archive, and for a journal that exists it needs no room.
//
// If Open succeeds, all that it found is durable. If it finds a [DamageError]
// or [ErrNewerFormat], it has changed nothing.
func Open(disk Disk, o Options) (*Log, error) {
	l := &Log{disk: disk, options: o.withDefaults(), table: table{}}
	l.led, _ = disk.(Led)
	if err := do(disk, Op{Kind: OpSpace, Space: &l.volume}); err != nil {
		return nil, err
	}
	l.options.MaxBatchBytes = min(l.options.MaxBatchBytes, floorToBlock(l.volume.segmentBytes(l.options)/batchesPerSegment))
	f, goodCopy, err := l.settle()
	if err != nil {
		return nil, err
	}
	f.interrupt, l.reserve = o.Interrupt, f.reserve
	s := l.scanner(f)
	if err := s.run(); err != nil {
		return nil, err
	}
	if o.Accept != nil {
		if err := o.Accept(l.Table()); err != nil {
			return nil, err
		}
	}
	if err := l.findArchive(f); err != nil {
		return nil, err
	}
	if l.led != nil { // The Replica has seen to the rest.
		l.findSpares(f, s.at)
		l.manifest.epoch, l.manifest.seal = l.led.Term(), s.at
		return l, nil
	}
	if s.report.TornTail {
		l.options.Logger.Info("dropping an unconfirmed write that a crash cut short",
			"file", disk.Path(segmentName(s.at.segment)), "offset", s.at.offset)
	}
	if err := l.clearTail(f, s.at); err != nil {
		return nil, err
	}
	l.manifest.epoch = max(l.manifest.epoch, s.epoch) + 1
	l.manifest.seal = s.at
	if err := l.writeManifest(f, goodCopy); err != nil {
		return nil, err
	}
	if err := l.removeLeftovers(f); err != nil {
		return nil, err
	}
	return l, nil
}

// settle lists the files and reads the manifest, which it creates if need be.
func (l *Log) settle() (f *files, goodCopy int, err error) {
	if err := do(l.disk, Op{Kind: OpSync}); err != nil {
		return nil, 0, err
	}
	if f, err = listFiles(l.disk); err != nil {
		return nil, 0, err
	}
	if f.replica && l.led == nil {
		return nil, 0, fmt.Errorf("%w: start it with --node and --replicas; or, to run alone on this copy for good, delete %s",
			ErrReplica, l.disk.Path(StateName))
	}
	if f.empty() {
		if err := createManifest(l.disk, manifest{salt: l.options.Random.Uint64(), start: origin, seal: origin}); err != nil {
			return nil, 0, err
		}
		f.manifestBytes = manifestCopies * BlockBytes
	}
	l.manifest, goodCopy, err = f.settle()
	return f, goodCopy, err
}

// settle reads the manifest. It syncs whatever a killed process may have left
// unsynced, so that all that recovery reads is durable.
func (f *files) settle() (m manifest, goodCopy int, err error) {
	if f.manifestBytes >= 0 {
		if err := do(f.disk, Op{Kind: OpSync, File: ManifestName}); err != nil {
			return m, 0, err
		}
	}
	if m, goodCopy, err = f.readManifest(); err != nil {
		return m, 0, err
	}
	var syncs []Op
	for _, number := range f.from(m.seal.segment) {
		syncs = append(syncs, Op{Kind: OpSync, File: segmentName(number)})
	}
	for slot, sizeBytes := range f.reserve {
		if sizeBytes > 0 {
			syncs = append(syncs, Op{Kind: OpSync, File: reserveName(slot)})
		}
	}
	return m, goodCopy, doAll(f.disk, syncs...)
}

func (l *Log) scanner(f *files) *scanner {
	var sequence uint64
	p := progress{log: l.options.Logger, what: "checking the journal"}
	for _, number := range f.from(l.manifest.start.segment) {
		p.totalBytes += f.sizeBytes[number]
	}
	return &scanner{
		files: f, manifest: l.manifest,
		onDamage: func(d *DamageError) error { return d },
		onBatch: func(h *header, body []byte) {
			if h.offset == 0 {
				l.segments = append(l.segments, newSegment(h.position, f.sizeBytes[h.segment]))
			}
			l.segments[len(l.segments)-1].add(h, body, l.options.MarkBytes)
			sequence = h.sequence
			p.add(h.sizeBytes())
		},
		onItem: func(it item) error {
			if it.kind() == kindEntry {
				l.table.load(it.entry(), sequence)
			}
			return nil
		},
	}
}

func (l *Log) findArchive(f *files) error {
	if l.catalogue = readCatalogue(l.table, f, l.manifest.start); len(l.damage) > 0 {
		return &l.damage[0]
	}
	for _, s := range l.archive {
		if d := f.shortfall(s); d != nil {
			return d
		}
	}
	return nil
}

func (l *Log) findSpares(f *files, end position) {
	for i, number := range f.from(end.segment + 1) {
		if i == maxSpares || number != end.segment+1+uint64(i) {
			return
		}
		l.spares = append(l.spares, newSegment(position{segment: number}, f.sizeBytes[number]))
	}
}

// clearTail readies the files that will be written next. It erases what a crash
// may have left there, since those sequences and IDs are about to be used again.
func (l *Log) clearTail(f *files, end position) error {
	if len(l.segments) == 0 {
		first := newSegment(end, f.sizeBytes[end.segment])
		l.segments = append(l.segments, first)
		sizeBytes := max(first.sizeBytes, min(l.volume.segmentBytes(l.options), firstSegmentBytes))
		if err := do(l.disk, Op{Kind: OpAllocate, File: first.name, SizeBytes: sizeBytes, Prewrite: true}); err == nil {
			first.sizeBytes = sizeBytes
		} else if !errors.Is(err, ErrFull) {
			return err
		}
	}
	l.findSpares(f, end)
	for _, number := range f.from(end.segment + 1)[len(l.spares):] {
		if err := do(l.disk, Op{Kind: OpRemove, File: segmentName(number)}); err != nil {
			return err
		}
	}
	for _, s := range append([]*segment{l.segments[len(l.segments)-1]}, l.spares...) {
		length := min(s.sizeBytes-s.usedBytes(), tailBytes)
		if length <= 0 {
			continue
		}
		tail := f.read(s.start.segment, s.usedBytes(), length)
		if f.err != nil {
			return f.err
		}
		if tail = trimZeroBlocks(tail); len(tail) > 0 {
			clear(tail)
			if err := do(l.disk, Op{Kind: OpWrite, File: s.name, Offset: s.usedBytes(), Data: tail}); err != nil {
				return err
			}
		}
	}
	return nil
}

var zeroBlock [BlockBytes]byte

func trimZeroBlocks(blocks []byte) []byte {
	for len(blocks) > 0 && [BlockBytes]byte(blocks[len(blocks)-BlockBytes:]) == zeroBlock {
		blocks = blocks[:len(blocks)-BlockBytes]
	}
	return blocks
}

// writeManifest overwrites the copy that is known to be good last.
func (l *Log) writeManifest(f *files, goodCopy int) error {
	if f.manifestBytes < manifestCopies*BlockBytes {
		if err := do(l.disk, Op{Kind: OpAllocate, File: ManifestName, SizeBytes: manifestCopies * BlockBytes}); err != nil {
			return err
		}
	}
	l.manifest.generation++
	block := alignedBuffer(BlockBytes)
	l.manifest.encode(block)
	return doAll(l.disk, manifestWrite(1-goodCopy, block), manifestWrite(goodCopy, block))
}

// removeLeftovers deletes the files that a stop caught on their way into the
// catalogue, or out of it.
func (l *Log) removeLeftovers(f *files) error {
	listed := map[uint64]bool{}
	for _, s := range l.archive {
		listed[s.start.segment] = true
	}
	for _, number := range f.outside(l.manifest.start.segment) {
		if listed[number] {
			continue
		}
		if err := do(l.disk, Op{Kind: OpRemove, File: segmentName(number)}); err != nil {
			return err
		}
	}
	return nil
}
