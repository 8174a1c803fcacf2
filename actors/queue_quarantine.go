package actors

import (
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// DeadLetterQueue takes the messages that keep crashing their own.
const DeadLetterQueue = "DLQ"

// maxStrikes is how often a queue may fail on one message before it sets it aside.
const maxStrikes = 3

// quarantine is the part of a queue that gets rid of such messages, without looking into them.
type quarantine struct {
	// condemned is the place of one, or 0. Dispatch waits until it is gone: were
	// the next to crash the queue first, a row of them would escalate.
	condemned   uint64
	asked       bool
	deadLetters *resolved
	moved       uint64 // the place of the one that leaves in this turn, or 0
}

// setAside moves the condemned to the dead letter queue, in one record.
// No limit there holds it back.
func (q *queue) setAside(ctx *supervision.Context) {
	if q.condemned == 0 {
		return
	}
	if !q.asked {
		q.asked = true
		q.out.post(q.directory, resolve{destination: queuePrefix + DeadLetterQueue, consumer: true, replyTo: ctx.Self()})
	}
	if q.deadLetters == nil {
		return
	}
	e := *q.store.entries.Get(q.condemned)
	if to := q.deadLetters.queue; to == nil || to == q.info {
		// It stays stored, and is tried again when the broker next starts.
		ctx.Log().Error("withholding a message that keeps crashing its queue, since no other can take it", "queue", ctx.Self().Name(), "id", e.id)
	} else {
		ctx.Log().Error("setting aside a message that keeps crashing its queue", "queue", ctx.Self().Name(), "id", e.id, "to", to.name)
		q.move(e, to)
		q.moved = q.condemned
	}
	q.condemned = 0
	ctx.Recovered()
	q.out.post(ctx.Self(), resume{})
}

func (q *queue) move(e entry, to *queueInfo) {
	b := &batch{messages: []*Message{e.msg}, journalled: e.msg.Durable && to.journalled, firstID: q.ids.take(1)}
	if !b.journalled {
		q.out.post(to.ref, b)
	} else {
		var from origin
		if q.inJournal(&e) {
			from = origin{q.info.id, e.id}
		}
		holders := []journal.Holder{to.id}
		q.out.post(q.journal, &journal.Append{
			Records: encodeMessages(b.messages, encodeRouting(holders, e.msg.Address), b.firstID, from),
			Holders: holders, Notify: []supervision.Recipient{to.ref}, Token: b,
		})
	}
	q.quotas.free(e.msg)
}

// commitMove passes the hold on. It runs when nothing can fail any more,
// because a message that is not in the journal would be lost with the outbox.
func (q *queue) commitMove() {
	if q.moved == 0 {
		return
	}
	if e, _ := q.store.entries.Remove(q.moved); q.inJournal(&e) {
		release := journal.Release{Holder: q.info.id, Below: q.store.floor(&q.oldest)}
		q.out.post(q.journal, &journal.Append{Release: release, Lazy: true})
	}
	q.moved = 0
}
