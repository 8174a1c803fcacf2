package journal

import (
	"log/slog"

	"github.com/troupemq/troupe/supervision"
)

var AlignedBuffer = alignedBuffer

// OpenDirRefusingAIO is OpenDir on a system where AIO fails with cause.
func OpenDirRefusingAIO(dir, mode string, scheduler supervision.Scheduler, log *slog.Logger, cause error) (Disk, error) {
	return openDir(dir, mode, scheduler, log, func(string) (ring, error) { return nil, cause })
}
