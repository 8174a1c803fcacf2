package eventloop

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	// A round with crowdReads allows spins for crowdTime, each of spinTime at most.
	// A lone producer and its consumer make no crowd, and would gain nothing.
	crowdReads = 3
	crowdTime  = 500 * time.Microsecond
	spinTime   = 100 * time.Microsecond

	// A thread that has yielded its core is not woken, but waits its turn. If that takes
	// longWait, others want the core, and there is no spin for backOffTime.
	longWait    = time.Millisecond
	backOffTime = 50 * time.Millisecond
)

// A spinner keeps a loop awake between the answers to a crowd of clients and their next
// requests. Their writes then have no thread to wake, and more of them share a round.
type spinner struct{ notBefore, notAfter time.Time }

// spin follows a round of so many reads, and reports whether p has events.
func (s *spinner) spin(p poller, reads int) bool {
	began := time.Now()
	if reads >= crowdReads {
		s.notAfter = began.Add(crowdTime)
	}
	if !p.known || began.Before(s.notBefore) || began.After(s.notAfter) {
		return false
	}
	for spent := time.Duration(0); spent < spinTime; {
		if p.hasEvents() {
			return true
		}
		_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
		if spent = time.Since(began); spent >= longWait {
			s.notBefore = began.Add(spent + backOffTime)
		}
	}
	return false
}
