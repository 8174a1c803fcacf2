package actors

import (
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// mover is the part of a producer that brings another member's messages to one queue. See [Transfer].
type mover struct {
	intake *intake
	// route is for the messages that were sent to routeFor. It is this producer's alone, so no batch mixes it with another.
	route    *route
	routeFor string
	watch    *supervision.Watch
}

// queueLost is the tag of a mover's watch on its queue.
type queueLost struct{ producer *producer }

func (a *address) openMover(ctx *supervision.Context, p *producer) {
	p.mover = &mover{intake: &intake{producerLink: p.producerLink}, watch: ctx.Watch(p.oneQueue.ref, queueLost{p})}
	a.out.post(p.oneQueue.ref, p.mover.intake)
}

func (a *address) onQueueLost(p *producer) {
	a.close(p, fault.New(fault.NotFound, "the queue %q has been deleted or restarted", p.oneQueue.name))
}

// admitMoved is the rest of [address.admitOne] for a producer that has a [Transfer].
func (a *address) admitMoved(ctx *supervision.Context, p *producer, m *Message, tx txNumber) bool {
	if p.closing {
		return false
	}
	if a.inbox != nil {
		return a.admitForwarded(ctx, p, m, tx)
	}
	r, err := a.routeMoved(p, m)
	if err != nil {
		a.refuse(p, err)
		return true
	}
	if !r.isUngauged && !a.reserveMoved(ctx, p.oneQueue, m) {
		return false
	}
	a.batchMoved(p, r, m, tx)
	return true
}

func (a *address) routeMoved(p *producer, m *Message) (*route, *fault.Error) {
	v := p.mover
	if v == nil {
		return nil, fault.New(fault.WrongKind, "%q takes no messages that are forwarded", a.info.name)
	}
	if v.route == nil || v.routeFor != m.Address {
		if problem := nameProblem(m.Address); problem != "" {
			return nil, fault.New(fault.InvalidValue, "a message that is moved was sent to %.80q: %s", m.Address, problem)
		}
		v.route, v.routeFor = newRoute([]*queueInfo{p.oneQueue}, m.Address, a.party()), m.Address
		v.route.intake, v.route.isUngauged = v.intake, m.Address != a.info.name || a.info.isGate
	}
	return v.route, nil
}

// reserveMoved has m wait for room, whatever the queue would do to a message that is sent to it when it is full.
func (a *address) reserveMoved(ctx *supervision.Context, q *queueInfo, m *Message) bool {
	if a.policy.limit == unlimited {
		return true
	}
	if a.gauges[q] == nil {
		a.send() // The probe goes behind all that no gauge has counted.
		a.startGauge(ctx, q)
	}
	g := a.gauges[q]
	if !g.known || !g.held.plus(m.SizeBytes()).within(a.policy.limit) {
		return false
	}
	g.held = g.held.plus(m.SizeBytes())
	return true
}

// batchMoved admits p's first waiting message, which keeps its times. The route must be one for its Address.
func (a *address) batchMoved(p *producer, r *route, m *Message, tx txNumber) {
	if m.Duplicate = (DuplicateKey{}); m.Rules != nil {
		m.Rules.countFrom(m.TimeMillis)
	}
	b := a.addToBatch(p, r, m, tx)
	if tx != 0 {
		a.noteWork(p, b, m)
	}
	a.pass(p, b)
}

// KeepPast gives m what a [Transfer] keeps of from.
func (m *Message) KeepPast(from *Message) {
	m.Address, m.Topic, m.TimeMillis, m.DeadLetter, m.Failures, m.Losses = from.Address, from.Topic, from.TimeMillis, from.DeadLetter, from.Failures, from.Losses
}
