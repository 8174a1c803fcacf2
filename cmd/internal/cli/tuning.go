package cli

import (
	"os"
	"runtime"
)

// spareThreads let the event loops and the journal wake while the actors'
// workers keep every core busy.
const spareThreads = 2

// tuneRuntime sets up Go's runtime for a process that is only a broker.
// Go's own variables win.
func tuneRuntime() {
	if os.Getenv("GOMAXPROCS") == "" {
		// The default counts the cores that the cgroup's quota allows.
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + spareThreads)
	}
}
