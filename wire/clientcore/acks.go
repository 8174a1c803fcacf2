package clientcore

import (
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// LazyAckDelay is the longest that an automatic ack waits for its batch to fill.
const LazyAckDelay = 100 * time.Millisecond

// acks is a subscription's account of what it has settled.
type acks struct {
	// unsettled is what the application has seen and not acknowledged.
	unsettled frame.TagSet
	// unwritten goes out with the next report if due is set. Runs are merged.
	unwritten []frame.Settle
	due       bool
	// batched counts the automatic acks since the last were due.
	batched        int
	anyUnconfirmed bool
	// doubtfulTag is the highest tag whose ack may have failed.
	doubtfulTag uint64
	// undone is the loss that has left acks in doubt of which no call could tell.
	undone error
}

// Ack acknowledges one delivery. It ends call when that is on disk, or at once
// if acks are unconfirmed. A second ack changes nothing: it fails with fault.NotHeld,
// or in an automatic mode waits for the first.
// It discards what has yet to come of the delivery's [Download].
func (s *Subscription) Ack(tag uint64, call *Call) {
	if call.start(); s.config.AutoAckBatch == 0 {
		if err := s.checkHeld(tag); err != nil {
			call.finish(err)
			return
		}
	}
	s.acknowledge(tag, tag, call)
}

// AckThrough is Ack for every delivery up to tag that is not settled yet, if there is any.
func (s *Subscription) AckThrough(tag uint64, call *Call) {
	call.start()
	s.acknowledge(1, tag, call)
}

// Handled makes the automatic ack, if the mode has one, of a delivery from
// [Subscription.Take]. call never fails: if the ack does, the message comes again.
func (s *Subscription) Handled(tag uint64, call *Call) {
	call.start()
	s.autoAck(tag, call)
}

func (s *Subscription) acknowledge(first, last uint64, call *Call) {
	if s.config.Browse {
		call.finish(errBrowser)
		return
	}
	if s.wasLost(last) {
		call.finish(s.lostErr)
		return
	}
	if s.err != nil && s.acks.unsettled.Lowest(first, last) != 0 {
		call.finish(s.err)
		return
	}
	after := s.ledger.answered
	if !s.accept(first, last) && last <= s.acks.doubtfulTag {
		after = 0
	}
	s.flushAcks()
	s.ledger.await(call, after, s.ledger.issued) // Unconfirmed acks issue nothing.
}

func (s *Subscription) autoAck(tag uint64, call *Call) {
	call.lenient = true
	if s.config.AutoAckBatch == 0 || s.err != nil || !s.accept(tag, tag) {
		call.finish(nil)
		return
	}
	if s.acks.batched++; s.acks.batched >= s.config.AutoAckBatch {
		s.flushAcks()
		s.ledger.await(call, s.ledger.answered, s.ledger.issued)
		return
	}
	if c := s.conn; c.lazyFlush.timer == nil {
		c.set(&c.lazyFlush, LazyAckDelay)
	}
	call.finish(nil)
}

func (c *Conn) flushLazyAcks() {
	c.lazyFlush.clear()
	for l := range c.links.All() {
		if s, ok := l.role.(*Subscription); ok {
			s.flushAcks()
		}
	}
}

func (s *Subscription) flushAcks() {
	s.acks.batched = 0
	if len(s.acks.unwritten) > 0 {
		s.acks.due = true
		s.reportAcks()
	}
}

// accept reports whether any tag from first to last was still unsettled.
func (s *Subscription) accept(first, last uint64) bool {
	a := &s.acks
	if first = a.unsettled.Lowest(first, last); first == 0 {
		return false
	}
	last = min(last, s.seenTag)
	a.unsettled.Remove(first, last)
	s.drainThrough(last)
	if n := len(a.unwritten); n > 0 {
		if run := &a.unwritten[n-1]; run.Outcome == frame.Accepted && run.Tx == 0 && first <= run.Last+1 && run.First <= last+1 {
			run.First, run.Last = min(run.First, first), max(run.Last, last)
			return true
		}
	}
	run := frame.Settle{Link: s.id, First: first, Last: last, Outcome: frame.Accepted}
	if s.config.UnconfirmedAcks {
		a.anyUnconfirmed = true
	} else {
		s.ledger.issued++
		run.Request = s.ledger.issued
	}
	a.unwritten = append(a.unwritten, run)
	return true
}

func (s *Subscription) release(tag uint64) {
	s.drainThrough(tag)
	s.acks.unwritten = append(s.acks.unwritten, frame.Settle{Link: s.id, First: tag, Last: tag, Outcome: frame.Released})
	s.flushAcks()
}

func (s *Subscription) writeAcks() {
	c, a := s.conn, &s.acks
	for _, run := range a.unwritten {
		run.First, run.Last = run.First-s.lostTag, run.Last-s.lostTag
		c.control = c.writer.Settle(c.control, run)
	}
	a.unwritten, a.due, a.batched = a.unwritten[:0], false, 0
}

// loseAcks fails those that have had no answer. Nothing that was delivered can be settled from now on.
func (s *Subscription) loseAcks(cause error) {
	l, undone := &s.ledger, s.acks.undone
	if s.acks.anyUnconfirmed || s.config.AutoAckBatch > 0 && l.answered < l.issued {
		undone = cause
	}
	s.acks = acks{undone: undone}
	if l.answered < l.issued {
		l.fail(l.answered+1, l.issued, cause)
		l.answer(l.issued)
	}
}

func (c *Conn) settled() *fault.Error {
	f, err := c.reader.Settled()
	s, err := roleFor[*Subscription](c, f.Link, err)
	switch {
	case s == nil:
		return err
	case f.Request > s.ledger.issued:
		return fault.New(fault.Protocol, "request %d has not been made", f.Request)
	case f.Request <= s.ledger.answered:
		return nil
	case f.Err != nil:
		s.ledger.fail(s.ledger.answered+1, f.Request, f.Err)
		s.acks.doubtfulTag = s.seenTag
	}
	s.ledger.answer(f.Request)
	return nil
}
