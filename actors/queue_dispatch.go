package actors

import (
	"container/heap"
	"slices"

	"github.com/troupemq/troupe/supervision"
)

// handover is a run of deliveries from a queue to a consumer.
type handover struct {
	tie       *tie
	items     []Delivery
	sizeBytes int64
	last      bool   // a browser has now seen everything
	drained   uint64 // as in [Drained], unless 0
	// fence is the write that has to be synced before it may go.
	fence uint64
}

// dispatch deals messages: to the views by priority and in turn, and within a
// view round-robin to the consumers that have room. It reports false if a read
// has kept it from dealing any.
func (q *queue) dispatch(ctx *supervision.Context) bool {
	q.unbench()
	waiting := q.deal(ctx)
	q.readAheadFor(waiting)
	scanning := slices.ContainsFunc(q.unfiltered, func(v *view) bool { return v.hungry && v.ranks.len() == 0 && v.cursor != endRank })
	return len(q.served) > 0 || waiting == nil && !scanning
}

// deal returns the view whose first message has to be read, if that is what stopped it.
func (q *queue) deal(ctx *supervision.Context) (waiting *view) {
	for work := workPerTurn; len(q.active) > 0 && len(q.condemned) == 0; work-- {
		if work == 0 {
			q.unfinished = true
			return nil
		}
		v := q.active[0]
		if v.rotation.Len() == 0 {
			q.rest(v)
			continue
		}
		e, known := q.head(v)
		switch {
		case !known:
			return v
		case e == nil:
			q.rest(v)
			continue
		case q.ranked > 0 && rankOf(e) >= q.yieldsFrom(v):
			return nil
		}
		a := *v.rotation.At(0)
		if v.owner != nil {
			urgent, known := q.moreUrgent(a.view, e)
			if !known {
				return a.view
			}
			if urgent != nil {
				v, e = a.view, urgent
			}
		}
		switch shared := q.active[0] == a.view; {
		case !q.mayReceive(a) || !q.hasRoomFor(a, e) || q.mustWait(a, e) || shared && a.owned != nil && a.owned.cursor != endRank:
			if q.active[0].rotation.Pop(); shared {
				a.inRotation = false
			}
		case v.browser == nil && v.owner == nil && e.more().group != "" && a.link == nil:
			q.take(v)
			q.passToOwner(v, a, e)
		case !q.store.useBody(e):
			return v
		case v.browser != nil:
			q.take(v)
			q.deliver(a, v, e)
		case !q.claim(e):
			return nil
		case q.mayHandle(ctx, e):
			var g *group
			if a.link == nil {
				g = q.groupOf(e)
			}
			closes := g != nil && q.closesGroup(e) // While a failure still counts against the message.
			q.take(v)
			q.deliver(a, v, e)
			q.inHand = 0
			q.store.set(e, handed)
			q.noteHolding(ctx, a, e)
			a.held.add(a.sentMessages, e.place)
			if closes {
				q.closeGroup(g, e)
			} else if g != nil {
				g.held++
			}
			q.rotate(v)
		}
	}
	return nil
}

// moreUrgent returns the first message of the shared view v, if that should pass
// e, which waits for one of its members as its group's owner.
func (q *queue) moreUrgent(v *view, e *entry) (_ *entry, known bool) {
	if v.ranks.len() == 0 || v.ranks.first().lane() >= e.lane() ||
		slices.ContainsFunc(q.active, func(other *view) bool { return other.priority > v.priority }) {
		return nil, true
	}
	first, known := q.head(v)
	if first != nil && first.lane() < e.lane() {
		return first, true
	}
	return nil, known
}

// rest takes the first of the active views off them.
func (q *queue) rest(v *view) {
	v.active = false
	heap.Pop(&q.active)
	if v.browser != nil && v.isSpent() {
		q.handoverFor(v.browser, 0).last = true
		v.browser = nil
	}
}

// rotate ends the turn of v and its first consumer, if the turn was theirs.
func (q *queue) rotate(v *view) {
	if v != q.active[0] {
		return
	}
	if v.rotation.Len() > 1 {
		v.rotation.Push(v.rotation.Pop())
	}
	q.turns++
	if v.served = q.turns; len(q.active) > 1 {
		heap.Fix(&q.active, 0)
	}
}

func (q *queue) deliver(a *attachment, v *view, e *entry) {
	h := a.handover
	if h == nil {
		share := uint64(v.ranks.len()/max(1, v.rotation.Len()) + 1)
		h = q.handoverFor(a, min(share, a.credit.LimitMessages-a.sentMessages, workPerTurn))
	}
	a.sentMessages++
	a.sentBytes += e.sizeBytes
	h.items = append(h.items, e.delivery())
	if h.sizeBytes += e.sizeBytes; q.cluster != nil {
		q.noteDealt(a, e)
	}
	if e.record != 0 {
		q.lend(a, q.store.takeBody(q.store.pageOf(e.place), e))
	}
}

func (q *queue) handoverFor(a *attachment, expected uint64) *handover {
	if a.handover == nil {
		a.handover = &handover{tie: a.tie, items: make([]Delivery, 0, expected)}
		q.served = append(q.served, a)
	}
	return a.handover
}
