package actors

import (
	"slices"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// DeadLetterQueue takes the messages that keep crashing their own.
const DeadLetterQueue = "DLQ"

// maxStrikes is how often a queue may fail on one message before it sets it aside.
const maxStrikes = 3

// departures is the part of a queue that moves messages to other queues,
// without looking into them. No limit there holds them back.
type departures struct {
	exits []*exit
	// condemned is the place of a message that keeps crashing the queue, or 0.
	// All waits until it is gone: were the next to crash the queue first, a row
	// of them would escalate.
	condemned uint64
}

// An exit is the way to one other queue.
type exit struct {
	name     string
	resolved bool
	to       *queueInfo // nil if the name cannot be had
	places   supervision.FIFO[uint64]
}

func (q *queue) sendAway(name string, place uint64, e *entry) {
	i := slices.IndexFunc(q.exits, func(x *exit) bool { return x.name == name })
	if i < 0 {
		i, q.exits = len(q.exits), append(q.exits, &exit{name: name})
		q.out.post(q.directory, resolve{destination: name, role: moverRole, replyTo: q.info.ref, tag: q.exits[i]})
	}
	e.state = leaving
	q.exits[i].places.Push(place)
}

func (q *queue) condemn(place uint64, e *entry) {
	q.condemned = place
	q.sendAway(DeadLetterQueue, place, e)
}

func (q *queue) onResolved(ctx *supervision.Context, r *resolved) {
	x := r.tag.(*exit)
	if x.resolved = true; r.err == nil && r.queue != q.info && !r.queue.isSubscription() {
		x.to = r.queue
	} else {
		// They stay stored, and are tried again when the broker next starts.
		ctx.Log().Error("withholding messages that cannot move, since their target is not another plain queue", "queue", ctx.Self().Name(), "to", x.name)
	}
}

func (q *queue) depart(ctx *supervision.Context) {
	for _, x := range q.exits {
		for x.resolved && x.places.Len() > 0 {
			place := x.places.Pop()
			e := *q.store.entries.Get(place)
			if place == q.condemned {
				ctx.Log().Error("setting aside a message that keeps crashing its queue", "queue", ctx.Self().Name(), "id", e.id, "to", x.name)
				ctx.Recovered()
				q.condemned, q.unfinished = 0, true
			}
			if x.to != nil {
				q.move(e, x.to)
				q.remove(place)
			}
		}
	}
}

// move gives to a message like e's, but free of its times and keys. One record
// both adds it there and removes it here.
func (q *queue) move(e entry, to *queueInfo) {
	old := e.msg
	m := &Message{
		Head: old.Head, Body: old.Body, Format: old.Format, Durable: old.Durable, Urgency: old.Urgency,
		Address: old.Address, Topic: old.Topic, TimeMillis: old.TimeMillis,
	}
	q.store.freedBytes -= hold(m, 1)
	b := &batch{messages: []*Message{m}, journalled: m.Durable && to.journalled, firstID: q.ids.take(1)}
	if !b.journalled {
		q.out.post(to.ref, b)
		return
	}
	var from origin
	if q.inJournal(&e) {
		from = origin{q.info.id, e.id}
	}
	holders := []journal.Holder{to.id}
	q.out.post(q.journal, &journal.Append{
		Records: encodeMessages(b.messages, encodeRouting(holders, m.Address), b.firstID, from),
		Holders: holders, Notify: []supervision.Recipient{to.ref}, Token: b,
	})
}
