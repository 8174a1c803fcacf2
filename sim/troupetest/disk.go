package troupetest

import (
	"fmt"

	"github.com/troupemq/troupe/journal"
)

// manifestFile is the journal's one file that is only ever overwritten.
const manifestFile = "journal.manifest"

// A fillableDisk, while full, has no room even in segments that are allocated
// already, as on a file system that copies on write. So a test need not know
// how much of a segment is left. Recovery, which does not use Start, still works.
type fillableDisk struct {
	journal.Disk
	full *bool
}

func (d fillableDisk) Start(op journal.Op, done func(error)) {
	needsRoom := op.Kind == journal.OpAllocate || op.Kind == journal.OpWrite && op.File != manifestFile
	if *d.full && needsRoom {
		done(fmt.Errorf("%w: no space left on device", journal.ErrFull))
		return
	}
	d.Disk.Start(op, done)
}
