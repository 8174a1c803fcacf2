package actors

import (
	"time"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// filing is the part of a queue that takes in arrivals, and applies the rules
// by which one message displaces another.
type filing struct {
	filed    uint64 // the last place that has been
	arrivals int    // this turn

	sources    map[string]*source
	lastValues map[string]uint64 // places, by key

	occupied   bool
	emptySince time.Duration
}

// A source is an address whose settings the queue has to apply itself.
type source struct {
	policy
	held amount
	// No message of its before this place can be dropped.
	dropFrom uint64
}

func (q *queue) add(b *batch, first journal.ID) {
	q.store.addBatch(b, first)
	q.arrivals += len(b.messages)
}

func (q *queue) file(ctx *supervision.Context) {
	work := workPerTurn + q.arrivals
	q.arrivals = 0
	for q.filed < q.store.places {
		place, e := q.store.entries.Seek(q.filed + 1)
		if e == nil {
			q.filed = q.store.places
			break
		}
		if work--; work < 0 || q.condemned != 0 {
			q.unfinished = q.condemned == 0
			return
		}
		q.filed, q.occupied = place, true
		switch {
		case e.replaced:
			q.remove(place)
		case e.strikes >= maxStrikes:
			q.condemn(place, e)
		default:
			q.handle(ctx, place, e.msg, func() { q.fileOne(place, e) })
		}
	}
}

func (q *queue) fileOne(place uint64, e *entry) {
	m := e.msg
	if m.Rules == nil || !q.enterTimes(place, e) {
		q.makeReady(place, e)
	}
	s := q.sourceOf(m)
	if s == nil {
		return
	}
	e.counted, s.held = true, s.held.plus(m)
	if s.lastValue && m.Rules != nil && m.Rules.LastValueKey != "" {
		q.replaceValue(place, m.Rules)
	}
	for dropping := s.whenFull == DropOldest; dropping && !s.held.within(s.limit); {
		dropping = q.dropOldest(s, m.Address)
	}
}

// sourceOf returns nil where no setting can apply, as to a message that was moved here.
func (q *queue) sourceOf(m *Message) *source {
	if len(q.settings) == 0 || !q.info.isSubscription() && m.Address != q.info.name {
		return nil
	}
	s := q.sources[m.Address]
	if s == nil {
		if q.sources == nil {
			q.sources = map[string]*source{}
		}
		s = &source{policy: q.settings.policy(m.Address)}
		q.sources[m.Address] = s
	}
	return s
}

func (q *queue) replaceValue(place uint64, rules *Rules) {
	if q.lastValues == nil {
		q.lastValues = map[string]uint64{}
	}
	older := q.lastValues[rules.LastValueKey]
	e := q.store.entries.Get(older)
	if e != nil && e.msg.Rules.order > rules.order {
		q.remove(place)
		return
	}
	switch q.lastValues[rules.LastValueKey] = place; {
	case e == nil:
	case e.waits():
		q.remove(older)
	default:
		e.replaced = true
	}
}

// dropOldest spares what consumers hold, so it may come to the newest message.
func (q *queue) dropOldest(s *source, address string) bool {
	for place, e := q.store.entries.Seek(s.dropFrom); e != nil && place <= q.filed; place, e = q.store.entries.Seek(place + 1) {
		if s.dropFrom = place; e.waits() && e.msg.Address == address {
			q.remove(place)
			return true
		}
	}
	return false
}

// putBack returns a message that a held to its place.
func (q *queue) putBack(a *attachment, place uint64, e *entry) {
	if e.replaced {
		q.remove(place)
		return
	}
	if e.counted {
		s := q.sources[e.msg.Address]
		s.dropFrom = min(s.dropFrom, place)
	}
	q.watchExpiry(place, e)
	if q.ownerOf(e.msg) == a {
		q.assign(a, place, e)
	} else {
		q.makeReady(place, e)
	}
}

func (q *queue) unfile(place uint64, e *entry) {
	if !e.counted {
		return
	}
	m := e.msg
	if m.Rules != nil && q.lastValues[m.Rules.LastValueKey] == place {
		delete(q.lastValues, m.Rules.LastValueKey)
	}
	// A wildcard meets any number of topics, so only a few idle ones are remembered.
	const remembered = 16
	s := q.sources[m.Address]
	if s.held = s.held.minus(m); s.held.messages == 0 && len(q.sources) > remembered {
		delete(q.sources, m.Address)
	}
}

func (q *queue) noteEmptiness(ctx *supervision.Context) {
	if q.store.entries.Len() > 0 {
		return
	}
	if q.occupied {
		q.occupied, q.emptySince = false, ctx.Elapsed()
	}
	if len(q.attachments) == 0 { // The room that its last burst needed would be outside the budget.
		q.store.clear()
		q.plain.ranks, q.due, q.expiring, q.acked, q.claimed, q.owners = rankSet{}, nil, nil, nil, nil, nil
	}
}
