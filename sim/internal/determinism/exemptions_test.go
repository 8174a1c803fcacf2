package determinism

import (
	"slices"
	"strings"
)

// An exemption lets one file, or with a final slash one folder, use some kinds.
type exemption struct {
	path, reason string
	kinds        []Kind
}

func (e exemption) allows(file string, kind Kind) bool {
	return (file == e.path || strings.HasSuffix(e.path, "/") && strings.HasPrefix(file, e.path)) && slices.Contains(e.kinds, kind)
}

var exemptions = []exemption{
	// The runtime's own locking. On one goroutine nothing ever waits for these.
	{"supervision/mailbox.go", "guards a mailbox", []Kind{Lock}},
	{"supervision/supervisor.go", "guards a mailbox, and a spawn", []Kind{Lock}},
	{"supervision/watch.go", "guards an actor's watches", []Kind{Lock}},
	{"supervision/inspect.go", "guards a mailbox for an onlooker", []Kind{Lock}},
	{"supervision/port.go", "guards a connection's mailbox", []Kind{Lock}},
	{"wire/server/registry.go", "guards the list of connections", []Kind{Lock}},
	{"wire/cluster/porter.go", "guards the list of a member's connections", []Kind{Lock}},
	{"mgmt/trace/history.go", "lends buffers, which are empty whichever it is", []Kind{Pool}},
	{"wire/internal/compressed/", "lends buffers and coders, which are reset whichever it is", []Kind{Pool}},
	{"mgmt/login/doorman.go", "guards the lines of logins", []Kind{Lock}},

	// As in one of Go's maps.
	{"actors/key_set.go", "seeds a hash table whose order nothing sees", []Kind{Randomness}},

	// The real world, which the simulator replaces.
	{"supervision/pool.go", "the real scheduler", []Kind{WallTime, Goroutine, Channel, Lock}},
	{"mgmt/login/crew.go", "checks a real broker's passwords", []Kind{Goroutine, Channel, Randomness}},
	{"supervision/system.go", "the real clock and randomness, and a yield to the real scheduler", []Kind{WallTime, Sleep, Randomness}},
	{"journal/aio_linux.go", "the real disk", []Kind{Goroutine, Channel, Lock, IO}},
	{"journal/dir.go", "the real disk", []Kind{IO}},
	{"journal/dir_await.go", "the real disk", []Kind{WallTime, Sleep, Channel}},
	{"journal/dir_create.go", "the real disk", []Kind{IO}},
	{"journal/dir_disk.go", "the real disk", []Kind{Goroutine, Lock, IO}},
	{"journal/dir_folders.go", "the real disk", []Kind{Sleep, Goroutine, IO}},
	{"journal/dir_watch.go", "the real disk", []Kind{WallTime, Goroutine, Channel, Lock}},
	{"journal/dir_claim.go", "makes a channel that only a real host waits on", []Kind{Channel}},
	{"journal/dir_fence.go", "closes that channel", []Kind{Channel}},
	{"journal/owned.go", "declares that channel", []Kind{Channel}},
	{"journal/dir_handles.go", "the real disk", []Kind{Lock, IO}},
	{"journal/sys_linux.go", "the real disk", []Kind{IO}},
	{"journal/sys_unix.go", "the real disk", []Kind{IO}},
	{"journal/postgres/", "the real database", []Kind{WallTime, Goroutine, Channel, Lock, Randomness, IO}},
	{"journal/memory.go", "the disk of a real broker that keeps nothing", []Kind{Lock}},
	{"wire/transport/", "the real network", []Kind{WallTime, Goroutine, Channel, Lock, MapOrder, Pool, IO}},
	{"wire/cluster/gossip/", "the real membership", []Kind{WallTime, Goroutine, Channel, Lock, MapOrder, IO}},
	{"wire/discovery/", "the real network", []Kind{WallTime, Goroutine, Channel, Randomness, IO}},
	{"wire/client/tls.go", "dials a real broker", []Kind{IO}},
	{"wire/client/", "the blocking shell around clientcore", []Kind{Goroutine, Channel, Lock, Pool}},
	{"broker.go", "starts and stops a real broker", []Kind{WallTime, Goroutine, Channel, Lock}},
	{"tenure.go", "starts and stops a real broker's actors", []Kind{WallTime, Goroutine, Channel}},
	{"store.go", "stands by for a real store", []Kind{WallTime, Channel}},
	{"replica.go", "runs a real group's broker", []Kind{Goroutine, Channel}},
	{"journal/group/seat/steps.go", "gives a real seat its goroutine", []Kind{Channel, Lock}},
	{"supervision/stoppable/clock.go", "guards a real broker's timers", []Kind{Lock}},
	{"role.go", "tells of a real broker's role", []Kind{Lock}},
	{"reload.go", "reconfigures a real broker", []Kind{Channel}},
	{"shutters.go", "shuts a real broker's ports", []Kind{Lock}},
	{"listeners.go", "opens a real broker's ports", []Kind{IO}},
	{"monitoring.go", "watches a real broker", []Kind{Goroutine, Lock, IO}},
	{"http.go", "opens a real broker's HTTP port", []Kind{IO}},
	{"mgmt/login/tokens.go", "the logins of a real broker's console", []Kind{Randomness}},
	{"mgmt/ops/send.go", "gives an operator's test message its id", []Kind{Randomness}},
	{"mgmt/", "operators wait for a real broker; simulated ones post to the actors", []Kind{WallTime, Goroutine, Channel, Lock, MapOrder, IO}},

	// Before a run begins.
	{"sim/run.go", "finds scripts", []Kind{IO}},
	{"sim/scenario.go", "parses the shipped scripts once", []Kind{Lock}},
}
