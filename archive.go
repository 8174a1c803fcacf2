package troupe

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/mgmt/archive"
	"github.com/troupemq/troupe/mgmt/ops"
	"github.com/troupemq/troupe/wire/formats"
)

// Backup writes a copy of the data directory to w as a tar stream, while the
// broker goes on. The copy is of one moment, and has all that was confirmed before
// the call. One runs at a time. It fails if w takes nothing for a minute, or if
// keeping files for it would leave the disk short. See [Restore].
func (b *Broker) Backup(ctx context.Context, w io.Writer) error {
	t, err := b.managed()
	if err != nil {
		return err
	}
	return t.backUp(ctx, host, w)
}

// Restore makes a data directory from what [Broker.Backup] has written. The
// directory must be absent or empty, and stays so unless the backup is whole.
func Restore(dataDir string, backup io.Reader) error {
	_, err := archive.Restore(dataDir, func() (io.Reader, error) { return backup, nil })
	return err
}

func (t *tenure) backUp(ctx context.Context, who ops.Caller, w io.Writer) (err error) {
	if t.config.Journal == "memory" {
		err = fault.New(fault.WrongState, "the broker's journal is in memory, so it has no data to back up")
	} else {
		err = archive.Backup(ctx, t.manager, w)
	}
	t.manager.Audit(who, "backup", "", err)
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return ops.ErrorOf(refusal)
	}
	return err
}

// ExportCounts say how much an export has.
type ExportCounts = archive.Counts

// Export writes all that a stopped broker's data directory holds, as lines of JSON
// that include the hashes of passwords. It changes nothing there. log may be nil.
// dataDir may also be a postgres:// URL, whose broker need not be stopped.
func Export(ctx context.Context, dataDir string, w io.Writer, log *slog.Logger) (ExportCounts, error) {
	return archive.Export(ctx, dataDir, w, formats.ContentOf, cmp.Or(log, slog.New(slog.DiscardHandler)))
}

// ImportOptions are for [Import].
type ImportOptions struct {
	// Edited takes an export that no longer matches its counts and checksum.
	Edited bool
}

// Import makes a data directory from what [Export] has written. The directory
// must be absent or empty, and stays so unless all of the export is valid.
// dataDir may also be a postgres:// URL.
func Import(ctx context.Context, dataDir string, export io.Reader, o ImportOptions) (ExportCounts, error) {
	return archive.Import(ctx, dataDir, export, archive.ImportOptions{Checks: formats.Checks, Edited: o.Edited})
}
