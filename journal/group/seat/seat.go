// Package seat keeps a process's place in a replicated group, through any number of elections. Start with [Take].
package seat

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/journal/group"
)

// leastRound keeps a node that ends as soon as it is opened from taking a whole core.
const leastRound = 50 * time.Millisecond

// A Host runs the steps of a [Seat], and the broker that it is for.
type Host struct {
	// Later calls step outside any turn, and never within the call of Later. Steps
	// may block, and run one at a time, none of them before Take has returned.
	Later func(step func())
	// Serve is called in a step whenever the node comes to lead. It is to assemble a broker on disk,
	// and to let clients in. Unless it fails, it returns what begins a clean stop, which is called at most
	// once, and it calls stopped once the actors have stopped and the clients have gone, with the actors' cause.
	Serve func(disk journal.Disk, stopped func(cause error)) (stop func(), err error)
	// Ended is called in the last step, when neither a node nor a broker is left. The cause is nil after a clean stop.
	Ended func(cause error)
}

// A Seat is a process's place in a group. It opens the node, runs a broker while that leads, and opens
// the node again whenever it ends. It is safe for concurrent use.
type Seat struct {
	host   Host
	config group.Config
	// latest is the round that is open, or else the last.
	latest atomic.Pointer[round]

	// Only steps touch the rest.
	stopping, ended bool
	failure         error
}

// A round is the life of one [group.Node], which has at most one broker.
type round struct {
	node   *group.Node
	opened time.Duration
	// over is set at once when the node ends, and leaving when a hand-over is accepted.
	over, leaving atomic.Bool

	// Only steps touch the rest.
	hasBroker  bool
	stopBroker func() // nil once it has been called
	successor  string
	// dismissed says that the node has been told to end, or will by itself.
	dismissed, nodeEnded bool
}

// Take opens the node that config describes, whose Elected and Ended it sets itself. It starts no goroutine.
func Take(config group.Config, host Host) (*Seat, error) {
	s := &Seat{config: config, host: host}
	if err := s.open(); err != nil {
		return nil, err
	}
	return s, nil
}

// Node is the one that is open, or else the last, which has ended. Use it to add and remove members.
func (s *Seat) Node() *group.Node { return s.latest.Load().node }

// Serving reports whether the node leads, and is not handing over.
func (s *Seat) Serving() bool {
	now := s.latest.Load()
	return !now.over.Load() && !now.leaving.Load() && now.node.Serving()
}

// Status is the node's. Between two nodes, it has no leader.
func (s *Seat) Status() group.Status {
	now := s.latest.Load()
	status := now.node.Status()
	if !now.over.Load() {
		return status
	}
	if status.Leader = ""; status.State == group.Leading || status.State == group.Following {
		status.State = group.Electing
	}
	members := make([]group.Member, len(status.Members))
	for i, m := range status.Members {
		if members[i] = m; m.Name == status.Name {
			members[i].State = status.State
		}
	}
	status.Members = members
	return status
}

// HandOver picks the successor as [group.Node.Successor] does. After grace it stops the broker and passes the lead on.
func (s *Seat) HandOver(name string, grace time.Duration) (successor string, err error) {
	now := s.latest.Load()
	if successor, err = now.node.Successor(name); err != nil {
		return "", err
	}
	if now.leaving.Swap(true) {
		return "", errors.Join(group.ErrBadChange, errors.New("a hand-over is under way"))
	}
	s.config.Env.Clock.AfterFunc(grace, func() {
		s.host.Later(func() {
			now.successor = successor
			s.windDown(now)
		})
	})
	return successor, nil
}

// Stop stops the broker and then the node. It does not wait: see [Host.Ended].
func (s *Seat) Stop() {
	s.host.Later(func() {
		s.stopping = true
		if now := s.latest.Load(); now.nodeEnded && !now.hasBroker {
			s.end()
		} else {
			s.windDown(now)
		}
	})
}

func (s *Seat) open() (err error) {
	next, config := &round{opened: s.config.Env.Clock.Elapsed()}, s.config
	config.Elected = func(disk journal.Disk) { s.host.Later(func() { s.onElected(next, disk) }) }
	config.Ended = func(cause error) {
		next.over.Store(true)
		s.host.Later(func() { s.onNodeEnded(next, cause) })
	}
	if next.node, err = group.Open(config); err == nil {
		s.latest.Store(next)
	}
	return err
}

func (s *Seat) onElected(now *round, disk journal.Disk) {
	if now.over.Load() || now.dismissed {
		return
	}
	stop, err := s.host.Serve(disk, func(cause error) { s.host.Later(func() { s.onBrokerStopped(now, cause) }) })
	if now.hasBroker, now.stopBroker = true, stop; err != nil {
		s.onBrokerStopped(now, err)
	}
}

func (s *Seat) onBrokerStopped(now *round, cause error) {
	now.hasBroker, now.stopBroker = false, nil
	switch {
	case now.nodeEnded:
		s.finish(now)
	case now.over.Load() || now.dismissed: // Whatever the broker has met follows from that.
	case errors.Is(cause, journal.ErrFenced): // The node is about to end.
		s.config.Env.Logger.Debug("the broker has lost its journal", "cause", cause.Error())
	case errors.Is(cause, journal.ErrDamaged):
		now.dismissed = true
		now.node.Damaged(cause)
	default:
		if cause != nil {
			s.stopping, s.failure = true, cause
		}
		s.windDown(now)
	}
}

func (s *Seat) onNodeEnded(now *round, cause error) {
	now.nodeEnded, now.dismissed = true, true
	switch {
	case errors.Is(cause, group.ErrReopen):
		s.config.Env.Logger.Info("opening the replica again", "cause", cause.Error())
	case cause != nil && s.failure == nil:
		s.stopping, s.failure = true, cause
	}
	if now.hasBroker {
		s.windDown(now)
	} else {
		s.finish(now)
	}
}

// windDown takes the next step toward the round's end. The broker goes first, since it needs the node for its last writes.
func (s *Seat) windDown(now *round) {
	switch stop := now.stopBroker; {
	case stop != nil:
		now.stopBroker = nil
		stop()
	case now.hasBroker || now.dismissed || now.over.Load():
	case now.successor != "":
		now.dismissed = true
		now.node.HandOver(now.successor)
	default:
		now.dismissed = true
		now.node.Stop()
	}
}

// finish follows the end of both the node and the broker.
func (s *Seat) finish(last *round) {
	if wait := last.opened + leastRound - s.config.Env.Clock.Elapsed(); wait > 0 && !s.stopping {
		s.config.Env.Clock.AfterFunc(wait, func() { s.host.Later(s.reopen) })
	} else {
		s.reopen()
	}
}

func (s *Seat) reopen() {
	if !s.stopping {
		s.failure = s.open()
		s.stopping = s.failure != nil
	}
	if s.stopping {
		s.end()
	}
}

func (s *Seat) end() {
	if !s.ended {
		s.ended = true
		s.host.Ended(s.failure)
	}
}
