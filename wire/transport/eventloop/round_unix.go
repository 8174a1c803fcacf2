//go:build unix

package eventloop

import "github.com/troupemq/troupe/supervision"

// batchBytes is a read that is a batch by itself, and so ends the round while it is in the processor's cache.
const batchBytes = 16 << 10

// A round reads every socket that is ready, and only then runs the actors. Many
// clients' messages thus share their turns, and the journal's next write.
//
// gnet does not say where its list of ready sockets ends. The bell does: it joins that list at the back.
type round struct {
	poller poller
	// gathering is between the scheduler's Enter and Leave. Outside a callback it implies that the bell is rung.
	gathering bool
	reads     int
	spinner   spinner
	yielder   supervision.Yielder
}

// deliver leaves the turns that it brings about to runTurns.
func (l *loop) deliver(c *conn, received []byte) {
	if !l.gathering {
		l.gathering = true
		l.scheduler.Enter()
	}
	l.reads++
	c.input(received)
}

func (l *loop) runTurns() {
	if l.gathering {
		l.gathering = false
		l.scheduler.Leave()
	}
}

// prolongRound reports whether there is more to read first. If so, the bell will end the round.
func (l *loop) prolongRound() bool {
	l.mu.Lock()
	rung := l.rung
	l.mu.Unlock()
	if !rung && !l.poller.hasEvents() {
		return false
	}
	l.ring()
	return true
}

func (l *loop) ring() {
	l.mu.Lock()
	l.unlockAndRingIf(true)
}

// rest returns when gnet has something to do. Left to find nothing, gnet
// would yield before it sleeps, and Go wakes another thread for every yield.
func (l *loop) rest() {
	reads := l.reads
	l.reads = 0
	if l.yielder.Yield(); l.errands.Load() == 0 && !l.spinner.spin(l.poller, reads) {
		l.poller.awaitEvents()
	}
}

// beginErrand comes before a task is given to gnet, and keeps the loop from resting until
// errands is counted down. gnet may have taken the task's event, which then no longer shows.
func (l *loop) beginErrand() {
	l.errands.Add(1)
	l.ring()
}
