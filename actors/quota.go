package actors

import (
	"slices"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// A hard limit is enforced by the address, which counts what it sends to each
// queue and hears from the queue what has left. The count starts from a probe,
// and starts again from a new one whenever either actor has failed.

// A probe asks a queue how much it holds from one address. It travels through
// the journal as a barrier, and so arrives behind every batch already sent.
type probe struct {
	address *addressInfo
	queue   *queueInfo
}

// usage changes an address's count for a queue. The first answers the probe.
type usage struct {
	probe  *probe
	change amount
}

// A gauge is an address's count for one queue.
type gauge struct {
	watch *supervision.Watch
	probe *probe
	known bool // the probe has been answered
	held  amount
	// fullIn is the round of admission in which a message last failed to fit.
	// No other may pass it in that round, or small ones would starve large ones.
	fullIn uint64
}

// addGauge leaves dropping the oldest to the queue, which needs nobody to wait.
func (a *address) addGauge(ctx *supervision.Context, q *queueInfo) {
	if a.policy.isGauged() {
		a.startGauge(ctx, q)
	}
}

func (a *address) startGauge(ctx *supervision.Context, q *queueInfo) {
	if a.gauges == nil {
		a.gauges = map[*queueInfo]*gauge{}
	}
	g := &gauge{watch: ctx.Watch(q.ref, q)}
	a.gauges[q] = g
	a.probe(q, g)
}

func (a *address) probe(q *queueInfo, g *gauge) {
	*g = gauge{watch: g.watch, probe: &probe{a.info, q}}
	a.out.post(a.journal, &journal.Append{Growth: true, Notify: []supervision.Recipient{q.ref}, Token: g.probe})
}

func (a *address) onUsage(u usage) {
	if g := a.gauges[u.probe.queue]; g != nil && g.probe == u.probe {
		g.known = true
		g.held.messages += u.change.messages
		g.held.sizeBytes += u.change.sizeBytes
	}
}

// reserve counts m against the queues of r that are to get it, and returns the
// route to those. That is nil if m has to wait, or with an error is refused.
func (a *address) reserve(r *route, m *Message) (*route, *fault.Error) {
	policy := &a.policy
	full := func(q *queueInfo) bool {
		g := a.gauges[q]
		return g != nil && !g.held.plus(m.SizeBytes()).within(policy.limit)
	}
	for _, q := range r.queues {
		switch g := a.gauges[q]; {
		case g == nil:
		case !g.known, policy.whenFull == Block && (g.fullIn == a.round || full(q)):
			g.fullIn = a.round
			return nil, nil
		case policy.whenFull == Fail && full(q):
			return nil, errFull(q, g.held)
		}
	}
	if policy.whenFull == DropNewest && slices.ContainsFunc(r.queues, full) {
		r = a.routeTo(slices.DeleteFunc(append(a.picked[:0], r.queues...), full))
	}
	a.countAgainstGauges(r.queues, m)
	return r, nil
}

// askGauge returns what a want of room in q does to m, or "" if there is room.
func (a *address) askGauge(q *queueInfo, m *Message) (WhenFull, *fault.Error) {
	g := a.gauges[q]
	switch {
	case g == nil:
		return "", nil
	case !g.known, a.policy.whenFull == Block && g.fullIn == a.round:
	case g.held.plus(m.SizeBytes()).within(a.policy.limit):
		return "", nil
	case a.policy.whenFull == Fail:
		return Fail, errFull(q, g.held)
	case a.policy.whenFull == DropNewest:
		return DropNewest, nil
	}
	g.fullIn = a.round
	return Block, nil
}

func (a *address) countAgainstGauges(queues []*queueInfo, m *Message) {
	for _, q := range queues {
		if g := a.gauges[q]; g != nil {
			g.held = g.held.plus(m.SizeBytes())
		}
	}
}

func errFull(q *queueInfo, held amount) *fault.Error {
	return fault.New(fault.Full, "%q holds %d messages and %d bytes, and its max_messages or max_size allows no more; try again when some are consumed",
		q.ref.Name(), held.messages, held.sizeBytes)
}

// quotas is a queue's side: the addresses that have probed it.
type quotas struct {
	byAddress map[string]*quota
	changed   []*quota
}

type quota struct {
	probe    *probe
	answered bool
	changed  bool
	freed    amount
}

func (qs *quotas) probed(p *probe) {
	if qs.byAddress == nil {
		qs.byAddress = map[string]*quota{}
	}
	q := &quota{probe: p, changed: true}
	qs.byAddress[p.address.name] = q
	qs.changed = append(qs.changed, q)
}

// forget tells a queue that an address which has probed it is deleted.
type forget struct{ address *addressInfo }

func (qs *quotas) forget(a *addressInfo) {
	if q := qs.byAddress[a.name]; q != nil && q.probe.address == a {
		delete(qs.byAddress, a.name)
	}
}

func (qs *quotas) free(from *source, freed amount) {
	if q := qs.byAddress[from.address]; q != nil {
		q.freed = q.freed.with(freed)
		if !q.changed {
			q.changed = true
			qs.changed = append(qs.changed, q)
		}
	}
}

func (qs *quotas) report(s *store, out *outbox) {
	for _, q := range qs.changed {
		change := amount{}.less(q.freed)
		if !q.answered {
			change = s.heldFrom(q.probe.address.name)
		}
		out.post(q.probe.address.ref, usage{q.probe, change})
		*q = quota{probe: q.probe, answered: true}
	}
	qs.changed = emptied(qs.changed)
}

func (s *store) heldFrom(address string) amount {
	if from := s.sources[address]; from != nil {
		return from.held
	}
	return amount{}
}
