package journal

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"

	"github.com/troupemq/troupe/supervision"
)

const (
	defaultSegmentBytes = 32 << 20
	defaultBatchBytes   = 1 << 20
	// firstSegmentBytes keeps a new journal small and quick to start.
	firstSegmentBytes = 1 << 20
	segmentGrowth     = 4
	batchesPerSegment = 4 // at least
	maxSpares         = 2
)

// Options tunes a journal. They may differ from one [Open] to the next.
//
// Sizes are rounded up to whole blocks. Any record works with any sizes: one
// that exceeds MaxBatchBytes is a batch by itself, and a segment is extended to
// hold a batch that exceeds it.
type Options struct {
	// SegmentBytes is the size that segment files grow to: by default 32 MiB, at least 16 KiB.
	SegmentBytes int64
	// MaxBatchBytes bounds a write: at most 1 MiB, which is the default, and a quarter of a segment.
	MaxBatchBytes int64
	// Random gives a new journal its salt. The default is the system's.
	Random supervision.Random
	// Logger defaults to silence.
	Logger *slog.Logger
}

func (o Options) withDefaults() Options {
	o.SegmentBytes = ceilToBlock(max(cmp.Or(o.SegmentBytes, defaultSegmentBytes), batchesPerSegment*BlockBytes))
	o.MaxBatchBytes = min(ceilToBlock(max(cmp.Or(o.MaxBatchBytes, defaultBatchBytes), 1)),
		defaultBatchBytes, floorToBlock(o.SegmentBytes/batchesPerSegment))
	if o.Random == nil {
		o.Random = supervision.SystemRandom()
	}
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	return o
}

// A Log is a journal as [Open] recovered it. Its methods describe that moment,
// whatever the actor does later.
type Log struct {
	disk     Disk
	options  Options
	manifest manifest // sealed at the end of the log
	table    table
	segments []*segment // from the start of the log to its end; never empty
	spares   []*segment // numbered on from there
	running  bool
}

// Open recovers the journal on disk, or starts one if there is none.
//
// It calls visit, in order, for a suffix of the records ever appended, which
// includes all that are held. data is good only during the call. An error from
// visit ends the recovery and is returned.
//
// If Open succeeds, all that it visited is durable. If it finds a [DamageError]
// or [ErrNewerFormat], it has changed nothing.
func Open(disk Disk, o Options, visit func(id ID, data []byte) error) (*Log, error) {
	l := &Log{disk: disk, options: o.withDefaults(), table: table{}}
	f, goodCopy, err := l.settle()
	if err != nil {
		return nil, err
	}
	s := l.scanner(f, visit)
	if err := s.run(); err != nil {
		return nil, err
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

// settle reads the manifest, creating it if need be. It syncs whatever a killed
// process may have left unsynced, so that all that recovery reads is durable.
func (l *Log) settle() (f *files, goodCopy int, err error) {
	if err := do(l.disk, Op{Kind: OpSync}); err != nil {
		return nil, 0, err
	}
	if f, err = listFiles(l.disk); err != nil {
		return nil, 0, err
	}
	if f.empty() {
		err = createManifest(l.disk, manifest{salt: l.options.Random.Uint64(), start: origin, seal: origin})
		f.manifestBytes = manifestCopies * BlockBytes
	} else if f.manifestBytes >= 0 {
		err = do(l.disk, Op{Kind: OpSync, File: manifestName})
	}
	if err != nil {
		return nil, 0, err
	}
	if l.manifest, goodCopy, err = f.readManifest(); err != nil {
		return nil, 0, err
	}
	for _, number := range f.from(l.manifest.seal.segment) {
		if err := do(l.disk, Op{Kind: OpSync, File: segmentName(number)}); err != nil {
			return nil, 0, err
		}
	}
	return f, goodCopy, nil
}

func (l *Log) scanner(f *files, visit func(ID, []byte) error) *scanner {
	var sequence uint64
	return &scanner{
		files: f, manifest: l.manifest,
		onDamage: func(d *DamageError) error { return d },
		onBatch: func(h *header) {
			if h.offset == 0 {
				l.segments = append(l.segments, newSegment(h.position, f.sizeBytes[h.segment]))
			}
			l.segments[len(l.segments)-1].usedBytes = h.end().offset
			sequence = h.sequence
		},
		onItem: func(it item) error {
			if it.kind() == kindEntry {
				l.table.set(it.entry(), sequence)
			} else if visit != nil {
				if err := visit(it.id(), it.payload()); err != nil {
					return fmt.Errorf("journal: recovering record %d: %w", it.id(), err)
				}
			}
			return nil
		},
	}
}

// clearTail readies the files that will be written next. It erases what a crash
// may have left there, since those sequences and IDs are about to be used again.
func (l *Log) clearTail(f *files, end position) error {
	if len(l.segments) == 0 {
		first := newSegment(end, max(f.sizeBytes[end.segment], min(l.options.SegmentBytes, firstSegmentBytes)))
		l.segments = append(l.segments, first)
		if err := do(l.disk, Op{Kind: OpAllocate, File: first.name, SizeBytes: first.sizeBytes, Prewrite: true}); err != nil {
			return err
		}
	}
	writable := []*segment{l.segments[len(l.segments)-1]}
	for _, number := range f.from(end.segment + 1) {
		if len(l.spares) < maxSpares && number == end.segment+uint64(len(writable)) {
			writable = append(writable, newSegment(position{segment: number}, f.sizeBytes[number]))
			l.spares = writable[1:]
		} else if err := do(l.disk, Op{Kind: OpRemove, File: segmentName(number)}); err != nil {
			return err
		}
	}
	for _, s := range writable {
		length := min(s.sizeBytes-s.usedBytes, tailBytes)
		if length <= 0 {
			continue
		}
		tail := f.read(s.start.segment, s.usedBytes, length)
		if f.err != nil {
			return f.err
		}
		if tail = trimZeroBlocks(tail); len(tail) > 0 {
			clear(tail)
			if err := do(l.disk, Op{Kind: OpWrite, File: s.name, Offset: s.usedBytes, Data: tail}); err != nil {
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
		if err := do(l.disk, Op{Kind: OpAllocate, File: manifestName, SizeBytes: manifestCopies * BlockBytes}); err != nil {
			return err
		}
	}
	l.manifest.generation++
	block := alignedBuffer(BlockBytes)
	l.manifest.encode(block)
	return doAll(l.disk, manifestWrite(1-goodCopy, block), manifestWrite(goodCopy, block))
}

// removeLeftovers deletes segments that were reclaimed just before a stop.
func (l *Log) removeLeftovers(f *files) error {
	count, _ := slices.BinarySearch(f.numbers, l.manifest.start.segment)
	for _, number := range f.numbers[:count] {
		if err := do(l.disk, Op{Kind: OpRemove, File: segmentName(number)}); err != nil {
			return err
		}
	}
	return nil
}

// Table returns the table, sorted by key. The values must not be changed.
func (l *Log) Table() []Entry {
	entries := make([]Entry, 0, len(l.table))
	for _, key := range l.table.keysBefore(l.manifest.seal.sequence) {
		entries = append(entries, Entry{key, l.table[key].value})
	}
	return entries
}

// Epoch is 1 for a new journal and grows with every Open.
func (l *Log) Epoch() uint64 { return l.manifest.epoch }

// NextID is the ID that the first record appended will get.
func (l *Log) NextID() ID { return l.manifest.seal.id }
