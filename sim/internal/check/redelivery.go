package check

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Redelivery is a setting's say on deliveries that fail. Zero sets nothing.
type Redelivery struct {
	MaxDeliveries      int64
	DeadLetterQueue    string
	Delay, MaxDelay    time.Duration
	Multiplier, Jitter float64
}

const (
	defaultMaxDeliveries = 10
	// suspectLosses is how many lost consumers must have held a message before it is delivered alone.
	suspectLosses = 2
)

// A Reason is why a message is a dead letter. The checkers leave the others to the rules that cause them.
type Reason uint8

// The reasons.
const (
	// Spent is for a message whose last allowed delivery failed, or killed its consumer.
	Spent Reason = iota + 1
	Rejected
)

// Death is what a dead letter says of itself. It is zero for any other message.
type Death struct {
	Reason   Reason
	Queue    string
	Failures int // negative if the protocol does not tell
}

// redeliveryOf is sure only if at most one setting has a say. Otherwise any failure may be a message's last.
func (l *Ledger) redeliveryOf(address string) (r Redelivery, sure bool) {
	says := 0
	for _, limit := range l.Limits {
		if limit.Redelivery != (Redelivery{}) && fits(limit.Match, address) {
			r = limit.Redelivery
			says++
		}
	}
	if says > 1 {
		return Redelivery{MaxDeliveries: 1}, false
	}
	if r.MaxDeliveries = cmp.Or(r.MaxDeliveries, defaultMaxDeliveries); r.MaxDeliveries < 0 {
		r.MaxDeliveries = math.MaxInt64
	}
	r.DeadLetterQueue = cmp.Or(r.DeadLetterQueue, DeadLetters)
	return r, true
}

// leastDelay is the shortest wait after a failure that makes the count failures.
func (r Redelivery) leastDelay(failures int) time.Duration {
	delay := float64(max(r.Delay, 0)) * math.Pow(max(r.Multiplier, 1), float64(failures-1))
	return time.Duration(min(delay, float64(r.longestDelay())) * (1 - max(r.Jitter, 0)))
}

// longestDelay leaves out the jitter.
func (r Redelivery) longestDelay() time.Duration {
	switch {
	case r.Delay <= 0:
		return 0
	case r.MaxDelay < 0:
		return 31 * 24 * time.Hour // No script lasts longer.
	}
	return cmp.Or(r.MaxDelay, 10*r.Delay)
}

// mayDie reports whether c can have become a dead letter. Its count may have grown with
// each delivery that was seen, each link that did not close, and once by a restart.
func (l *Ledger) mayDie(c *messageCopy) bool {
	if c.isFollowed() {
		return l.mayDieAnywhere(c)
	}
	most := len(c.sightings) + c.queue.opened - c.queue.closed + 1
	return c.rejected || int64(most) >= c.message.producer.redelivery.MaxDeliveries
}

// mayHaveLeft reports whether c may be out of its consumers' reach, or on its way there.
func (l *Ledger) mayHaveLeft(c *messageCopy) bool {
	return l.mayDie(c) || slices.ContainsFunc(c.sightings, func(s *Sighting) bool { return s.tx != nil && s.tx.fate == inDoubt })
}

// displace notes that c may leave, or come back at any time, without a client knowing.
func (l *Ledger) displace(c *messageCopy) {
	l.unhold(c)
	c.displaced = true
}

// Failing notes that the delivery is about to be failed, or rejected.
func (s *Sighting) Failing(rejects bool) {
	l := s.consumer.ledger
	s.settled, s.rejects, s.failing = true, rejects, l.Now()
	s.copy.rejected = s.copy.rejected || rejects
	l.displace(s.copy)
}

// Failed notes that the broker has confirmed that.
func (s *Sighting) Failed() {
	s.failed = true
	for _, later := range s.copy.sightings {
		if later.after(s) {
			s.consumer.ledger.checkRedelivery(s, later)
		}
	}
}

// checkRedelivery judges a delivery that surely followed another.
func (l *Ledger) checkRedelivery(earlier, s *Sighting) {
	m, q := s.copy.message, s.copy.queue
	if s.copy.isFollowed() {
		return
	}
	if s.failures < earlier.failures || earlier.failed && s.failures == earlier.failures {
		l.violate(Miscounted, m, "came from %q with a count of %d, after a delivery with %d (failed=%v)", q.name, s.failures, earlier.failures, earlier.failed)
	}
	if earlier.shuns && earlier.failed && s.consumer == earlier.consumer && l.panics == 0 {
		l.violate(RuleBroken, m, "came again from %q to a link that had asked never to get it again", q.name)
	}
	r := m.producer.redelivery
	if !earlier.failed || !m.producer.sure || !m.reaches(q) || q.name == r.DeadLetterQueue {
		return
	}
	if earlier.rejects || int64(earlier.failures+1) >= r.MaxDeliveries {
		l.violate(DeadLetter, m, "came again from %q after it was rejected, or had failed its last delivery", q.name)
	} else if least := r.leastDelay(earlier.failures + 1); !l.jumped && s.seen+clockGrain < earlier.failing+least {
		l.violate(Miscounted, m, "came again from %q %v after it failed, with a delay of at least %v", q.name, s.seen-earlier.failing, least)
	}
}

// checkDeath judges a dead letter, when it is first seen, by what became of the message in its own queue.
func (l *Ledger) checkDeath(m *Message, d Death) {
	q := l.named[d.Queue]
	if q == nil || !m.reaches(q) {
		return
	}
	i := slices.IndexFunc(m.copies, func(c *messageCopy) bool { return c.queue == q })
	if i < 0 {
		i = len(m.copies)
		m.copyIn(q)
	}
	c := m.copies[i]
	switch {
	case l.mayRepeat(m):
		return
	case c.died != never:
		l.violate(DeadLetter, m, "has left %q as a dead letter twice", q.name)
	case d.Reason == Rejected && !c.rejected:
		l.violate(DeadLetter, m, "is dead as rejected, and nobody rejected it")
	case d.Reason == Spent && (!l.mayDie(c) || d.Failures >= 0 && int64(d.Failures) < m.producer.redelivery.MaxDeliveries):
		l.violate(DeadLetter, m, "is dead with a count of %d, before its last delivery", d.Failures)
	}
	c.died = l.Now()
	for _, s := range c.sightings {
		switch {
		case s.tx != nil:
			s.tx.cameBack(s)
		case s.acked:
			l.violate(DeadLetter, m, "is dead, although %q confirmed its ack", q.name)
		case d.Reason == Spent && s.failures+1 == d.Failures && l.sharedLoss(s):
			l.violate(DeadLetter, m, "is dead for the loss of a consumer of %q that held other messages too", q.name)
		}
	}
}

// sharedLoss reports whether s surely ended with the loss of a consumer that held more.
// After a panic or a restart, the broker and the consumer may differ on what that held.
func (l *Ledger) sharedLoss(s *Sighting) bool {
	c := s.consumer
	if s.settled || c.closing || c.run != l.run || l.panics > 0 {
		return false
	}
	return s.buffered > 0 || slices.ContainsFunc(c.seen, func(other *Sighting) bool { return other != s && !other.settled })
}
