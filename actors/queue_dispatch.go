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
	last      bool // a browser has now seen everything
	// fence is the write that has to be synced before it may go.
	fence uint64
}

// dispatch deals messages: to the views by priority and in turn, and within a
// view round-robin to the consumers that have room.
func (q *queue) dispatch(ctx *supervision.Context) {
	for work := workPerTurn; len(q.active) > 0 && q.condemned == 0; work-- {
		if work == 0 {
			q.unfinished = true
			return
		}
		v := q.active[0]
		if v.ranks.len() == 0 || v.rotation.Len() == 0 {
			q.rest(v)
			continue
		}
		place := v.ranks.first().place()
		e := q.store.entries.Get(place)
		if !v.offers(e) {
			v.ranks.pop()
			continue
		}
		a := *v.rotation.At(0)
		if v != a.view && q.hasMoreUrgent(a.view, e.msg) {
			place = a.view.ranks.first().place()
			v, e = a.view, q.store.entries.Get(place)
		}
		switch {
		case !q.mayReceive(a) || !a.hasRoomFor(e.msg.SizeBytes()):
			if q.active[0].rotation.Pop(); q.active[0] == a.view {
				a.inRotation = false
			}
		case v.browser != nil:
			v.ranks.pop()
			q.deliver(a, v, e)
		case v.wants == ready && e.msg.group() != "":
			v.ranks.pop()
			q.handle(ctx, place, e.msg, func() { q.passToOwner(v, a, place, e) })
		case !q.claim(place, e):
			return
		default:
			v.ranks.pop()
			q.handle(ctx, place, e.msg, func() { q.deliver(a, v, e) })
			e.state = handed
			a.held.Add(a.sentMessages, place)
			q.rotate(v)
		}
	}
}

// hasMoreUrgent reports whether the shared view v starts with a message that
// should pass m, which waits for one of its members as its group's owner.
func (q *queue) hasMoreUrgent(v *view, m *Message) bool {
	for ; v.scanned && v.ranks.len() > 0; v.ranks.pop() {
		if e := q.store.entries.Get(v.ranks.first().place()); v.offers(e) {
			return e.msg.Urgency > m.Urgency && !slices.ContainsFunc(q.active, func(other *view) bool { return other.priority > v.priority })
		}
	}
	return false
}

// passToOwner makes a, whose turn it is in v, the owner of a group that has none.
func (q *queue) passToOwner(v *view, a *attachment, place uint64, e *entry) {
	owner := q.claimGroup(a, e.msg)
	if owner == a {
		q.rotate(v)
	}
	if owner.view == v {
		q.assign(owner, place, e)
	} else {
		q.leaveTo(owner, place)
	}
}

// rest takes the first of the active views off them.
func (q *queue) rest(v *view) {
	v.active = false
	heap.Pop(&q.active)
	if v.browser != nil && v.ranks.len() == 0 {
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
	a.sentBytes += e.msg.SizeBytes()
	h.items = append(h.items, Delivery{Message: e.msg, ID: e.id, Failures: uint32(e.failures)})
	h.sizeBytes += e.msg.SizeBytes()
}

func (q *queue) handoverFor(a *attachment, expected uint64) *handover {
	if a.handover == nil {
		a.handover = &handover{tie: a.tie, items: make([]Delivery, 0, expected)}
		q.served = append(q.served, a)
	}
	return a.handover
}
