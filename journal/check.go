package journal

import (
	"errors"
	"fmt"
)

// A Report is what [Check] or [Salvage] found.
type Report struct {
	// Segments counts files, spares included.
	Segments int
	// Batches counts writes whose header is intact, and Bytes is their size.
	Batches, Bytes int64
	// Records and Entries count what is intact, whether or not it is still needed.
	Records, Entries int64
	// LostRecords is at most how many records the damage has cost.
	LostRecords int64
	// TornTail means that a crash cut an unconfirmed write short. It is not damage.
	TornTail bool
	// Damage is in the order of the log. [Open] succeeds only if there is none.
	Damage []DamageError
}

// CheckDisk is [Check] for any Disk.
func CheckDisk(disk Disk) (Report, error) {
	s, err := newInspector(disk)
	if err != nil {
		return Report{}, err
	}
	err = s.run()
	return s.report, err
}

// newInspector returns a scanner that carries on past damage, the manifest's included.
func newInspector(disk Disk) (*scanner, error) {
	f, err := listFiles(disk)
	if err != nil {
		return nil, err
	}
	if f.empty() {
		return nil, fmt.Errorf("%w: %s holds no %s", ErrNotJournal, disk.Path(""), manifestName)
	}
	f.skipBadBlocks = true
	s := &scanner{files: f, report: Report{Segments: len(f.numbers)}}
	s.manifest, _, err = f.readManifest()
	if d, ok := errors.AsType[*DamageError](err); ok {
		s.report.Damage = append(s.report.Damage, *d)
		s.manifest, err = s.guessManifest(), nil
	}
	return s, err
}

// guessManifest takes the salt from a batch, by preference from the start of a
// segment, where no message body can lie. Nothing counts as sealed.
func (s *scanner) guessManifest() manifest {
	for _, startsOnly := range [...]bool{true, false} {
		for segment, offset := range s.blocks(position{}) {
			if startsOnly && offset > 0 {
				continue
			}
			h, ok := decodeHeader(s.read(segment, offset, headerBytes), segment, offset)
			if !ok {
				continue
			}
			start := h.position
			if segment > s.numbers[0] || offset > 0 {
				start = origin
				start.segment = s.numbers[0]
			}
			// All before a header that survives is worth sifting.
			return manifest{salt: h.salt, start: start, seal: h.position}
		}
	}
	return manifest{start: origin, seal: origin}
}
