package actors

import (
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// writer is the part of a queue that keeps the journal up to date.
type writer struct {
	lease lease
	// This turn's.
	acked         []uint64
	entries       []journal.Entry
	confirmations []confirmation

	unsynced int    // writes
	dawdling bool   // the last of them is lazy
	oldest   uint64 // no journalled message has a place before it
}

// A write is the token of one of a queue's appends.
type write struct {
	by            *queue
	renewal       renewal
	confirmations []confirmation
}

// write posts the turn's acks and lease as one append. It is lazy unless a
// consumer is waiting for it.
func (q *queue) write(ctx *supervision.Context) {
	if q.info.journalled && q.rebuild == nil {
		if l, changed := q.lease.revise(len(q.attachments) > 0); changed {
			q.entries = append(q.entries, leaseEntry(q.info.id, l))
		}
	}
	empty := len(q.acked) == 0 && len(q.entries) == 0
	if empty && q.unsynced == 0 {
		q.confirm(q.confirmations)
		q.confirmations = nil
		return
	}
	leaseShort := q.lease.written > q.lease.synced && q.freshCount() > q.lease.left()
	urgent := len(q.confirmations) > 0 || leaseShort && (!empty || q.dawdling)
	if empty && !urgent {
		return
	}

	request := &journal.Append{
		Entries: q.entries, Lazy: !urgent, Notify: []supervision.Recipient{ctx.Self()},
		Token: &write{by: q, renewal: q.lease.renewal(), confirmations: q.confirmations},
	}
	if len(q.acked) > 0 {
		request.Records = encodeAcks(q.info.id, q.acked)
		request.Release = journal.Release{Holder: q.info.id, Below: q.store.floor(&q.oldest)}
	}
	q.out.post(q.journal, request)
	q.unsynced++
	q.dawdling = !urgent
	q.acked, q.entries, q.confirmations = q.acked[:0], nil, nil
}

func (q *queue) onSynced(w *write) {
	if w.by != q {
		return
	}
	q.unsynced--
	q.lease.confirm(w.renewal)
	q.confirm(w.confirmations)
}

func (q *queue) confirm(confirmations []confirmation) {
	for _, c := range confirmations {
		q.out.post(c.tie.consumer, c)
	}
}
