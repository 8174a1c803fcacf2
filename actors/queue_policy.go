package actors

import (
	"maps"
	"slices"
	"time"

	"github.com/troupemq/troupe/supervision"
)

// pausing is the token of the entry that pauses or resumes a queue.
type pausing bool

func (q *queue) pause(paused bool) {
	if q.paused = paused; !paused {
		for _, a := range q.takers.All() {
			q.enrol(*a)
		}
	}
}

// onNewPolicy applies to the messages that the queue holds, as a restart would.
func (q *queue) onNewPolicy(ctx *supervision.Context) {
	s, rekey := &q.store, false
	for _, address := range slices.Sorted(maps.Keys(s.sources)) {
		from := s.sources[address]
		hadValues := from.lastValue
		s.govern(from)
		rekey = rekey || from.lastValue != hadValues
	}
	for _, address := range slices.Sorted(maps.Keys(s.sources)) {
		q.checkRoom(s.sources[address])
	}
	q.reconsiderCluster()
	if q.adoptPolicy(); rekey {
		q.lastValues = lastValues{awaited: q.awaited, missed: true} // A sweep settles those that it holds.
		q.startKeys()
	}
	for _, a := range q.takers.All() {
		if (*a).progressAt == 0 {
			q.noteProgress(ctx, *a)
		}
	}
}

// ownPolicy is the little of its address's that a queue needs with no message in hand. Every idle subscription has one.
type ownPolicy struct {
	ackTimeout     time.Duration
	whenAckOverdue WhenAckOverdue
	expiryAddress  string
}

func (q *queue) adoptPolicy() {
	if q.info.isShadow() {
		return
	}
	p := q.settings().policy(q.info.address)
	q.ownPolicy, q.mayHaveValues = ownPolicy{p.ackTimeout, p.whenAckOverdue, p.expiryAddress}, q.settings().haveLastValues()
}

// govern gives what rules have brought the settings of their target, as if it had been sent there.
func (s *store) govern(from *source) {
	rules, own := &s.Definitions().rules, s.info.address
	target := rules.nearest(from.address, own)
	if from.governor = from.address; target != "" && !matches(own, from.address) {
		from.governor = target
	}
	if s.info.forwarded && target == "" && !isPattern(own) { // Another member's rule may have brought it.
		from.governor = own
	}
	from.policy = s.policyFor(from.governor)
	s.setPooled(from, !s.info.isShadow() && (target != "" || from.address == own && rules.into[own] != "" || s.info.forwarded && from.isGauged()))
}

func (s *store) setPooled(from *source, pooled bool) {
	if from.isPooled == pooled {
		return
	}
	if from.isPooled = pooled; pooled {
		s.pooled = append(s.pooled, from)
	} else {
		s.pooled = slices.DeleteFunc(s.pooled, func(other *source) bool { return other == from })
	}
}

func (s *store) policyFor(address string) policy {
	if s.info.isShadow() {
		return shadowPolicy
	}
	p := s.settings().policy(address)
	if own := s.info.address; address != own && !matches(own, address) { // It was moved here, or its rule has gone, and no limit drops it.
		p = s.settings().policy(own)
		p.limit, p.lastValue = unlimited, false
	}
	if p.deadLetterAddress == s.info.name {
		p.deadLetterAddress = ""
	}
	return p
}
