package clientcore

import (
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// A DeadLetter says where a dead or expired message came from, why and when.
type DeadLetter = frame.DeadLetter

var (
	errBrowser        = fault.New(fault.InvalidValue, "a browser cannot acknowledge; subscribe without browsing to remove messages")
	errSettledAlready = fault.New(fault.NotHeld, "it has been acknowledged, failed or rejected already")
)

// Fail counts against a delivery, and gives it back to be delivered again or dead-lettered.
// It ends call as [Subscription.Ack] does.
func (s *Subscription) Fail(tag uint64, call *Call) { s.giveBack(tag, frame.Failed, call) }

// Reject is Fail, but has the message dead-lettered at once.
func (s *Subscription) Reject(tag uint64, call *Call) { s.giveBack(tag, frame.Rejected, call) }

func (s *Subscription) giveBack(tag uint64, outcome frame.Outcome, call *Call) {
	call.start()
	if err := s.checkHeld(tag); err != nil {
		call.finish(err)
		return
	}
	f, before := frame.Settle{Outcome: outcome}, s.ledger.issued
	if s.config.UnconfirmedAcks {
		s.acks.anyUnconfirmed = true
	} else {
		s.ledger.issued++
		f.Request = s.ledger.issued
	}
	s.settle(tag, f)
	s.ledger.await(call, before, s.ledger.issued)
}

// checkHeld is why a delivery cannot be settled, or nil.
func (s *Subscription) checkHeld(tag uint64) error {
	switch {
	case s.config.Browse:
		return errBrowser
	case s.wasLost(tag):
		return s.lostErr
	case !s.acks.unsettled.Covers(tag, tag):
		return errSettledAlready
	}
	return s.err
}

// wasLost reports whether a delivery went back with an earlier link.
func (s *Subscription) wasLost(tag uint64) bool { return tag <= s.lostTag && s.lostErr != nil }

// settle has f written for a delivery that is held, in order with the plain acks.
func (s *Subscription) settle(tag uint64, f frame.Settle) {
	a := &s.acks
	a.unsettled.Remove(tag, tag)
	s.drainThrough(tag)
	f.Link, f.First, f.Last = s.id, tag, tag
	if n := len(a.unwritten); n > 0 && f.Tx != 0 && a.unwritten[n-1].Tx == f.Tx && a.unwritten[n-1].Last+1 == f.First {
		a.unwritten[n-1].Last = f.Last
	} else {
		a.unwritten = append(a.unwritten, f)
	}
	s.flushAcks()
}
