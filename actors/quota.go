package actors

import (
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

func (a *address) probe(q *queueInfo, g *gauge) {
	*g = gauge{watch: g.watch, probe: &probe{a.info, q}}
	a.out.post(a.journal, &journal.Append{Notify: []supervision.Recipient{q.ref}, Token: g.probe})
}

func (a *address) onUsage(u usage) {
	if g := a.gauges[u.probe.queue]; g != nil && g.probe == u.probe {
		g.known = true
		g.held.messages += u.change.messages
		g.held.sizeBytes += u.change.sizeBytes
	}
}

// reserve counts m against every queue of r, or against none.
func (a *address) reserve(r *route, m *Message) bool {
	for _, q := range r.queues {
		if g := a.gauges[q]; g != nil && (!g.known || g.fullIn == a.round || !g.held.plus(m).within(a.info.limit)) {
			g.fullIn = a.round
			return false
		}
	}
	for _, q := range r.queues {
		if g := a.gauges[q]; g != nil {
			g.held = g.held.plus(m)
		}
	}
	return true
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

func (qs *quotas) free(m *Message) {
	if q := qs.byAddress[m.Address]; q != nil {
		q.freed = q.freed.plus(m)
		if !q.changed {
			q.changed = true
			qs.changed = append(qs.changed, q)
		}
	}
}

func (qs *quotas) report(s *store, out *outbox) {
	for _, q := range qs.changed {
		change := amount{-q.freed.messages, -q.freed.sizeBytes}
		if !q.answered {
			change = amount{}
			for _, e := range s.entries.All() {
				if e.msg.Address == q.probe.address.name {
					change = change.plus(e.msg)
				}
			}
		}
		out.post(q.probe.address.ref, usage{q.probe, change})
		*q = quota{probe: q.probe, answered: true}
	}
	qs.changed = emptied(qs.changed)
}
