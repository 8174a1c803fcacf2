package cli

import (
	"log/slog"
	"os"
	"runtime"

	"github.com/troupemq/troupe/cmd/internal/softlimit"
	"github.com/troupemq/troupe/cmd/internal/trim"
	"github.com/troupemq/troupe/wire/transport/gate"
)

// spareThreads let the event loops and the journal wake while the actors'
// workers keep every core busy.
const spareThreads = 2

// tuneRuntime sets up Go's runtime for a process that is only a broker.
// Go's own variables win.
func tuneRuntime(memoryLimitBytes int64, logger *slog.Logger) {
	runtime.KeepAlive(ballast)
	if os.Getenv("GOMAXPROCS") == "" {
		// The default counts the cores that the cgroup's quota allows.
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + spareThreads)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		softlimit.Follow(memoryLimitBytes, int64(len(ballast)))
	}
	if os.Getenv("GOGC") == "" {
		trim.PackWhileGrowing(gate.OpenInProcess)
	}
	go trim.WhenQuiet(int64(len(ballast)), logger)
}

// ballast spaces the collections out. While messages stream through, the live
// heap is a few MiB and would be collected every few milliseconds. These pages
// are never touched, so they cost no memory themselves, and unlike a higher
// GOGC they do not multiply the room that a large backlog needs.
var ballast = make([]byte, 32<<20)
