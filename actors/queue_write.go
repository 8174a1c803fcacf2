package actors

import (
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// writer is the part of a queue that keeps the journal up to date, and holds
// back what consumers may not hear before it is.
type writer struct {
	lease lease
	// frontier is at or before the first message that the lease has yet to cover.
	frontier uint64

	// This turn's.
	acked, claimed []uint64
	entries        []journal.Entry
	confirmations  []confirmation
	served         []*attachment
	fenced         bool // no delivery may pass this turn's write

	// Counts of writes. Invariant: synced, fence <= written.
	written, synced, fence uint64
	dawdling               bool   // the last write is lazy
	oldest                 uint64 // no journalled message has a place before it

	handovers supervision.FIFO[*handover]
	answers   []confirmation // those that are on disk
}

// A write is the token of one of a queue's appends.
type write struct {
	by            *queue
	renewal       renewal
	confirmations []confirmation
}

// claim sees to it that a crash will mark e redelivered, and reports whether it
// may be dealt now. The lease covers a message whose turn has come. One that
// passes others is named in a record, which its delivery waits for.
func (q *queue) claim(place uint64, e *entry) bool {
	switch {
	case e.claimed || !q.inJournal(e):
	case e.msg.inTurn() && (place == q.frontier || place == q.findFrontier()):
		if !q.lease.take(e.id) {
			return false
		}
		q.frontier = place + 1
	default:
		q.claimed, q.fenced = append(q.claimed, e.id), true
	}
	e.claimed = true
	return true
}

func (q *queue) findFrontier() uint64 {
	for place, e := q.store.entries.Seek(q.frontier); e != nil; place, e = q.store.entries.Seek(place + 1) {
		if q.frontier = place; !e.claimed && q.inJournal(e) && e.msg.inTurn() {
			break
		}
	}
	return q.frontier
}

// write posts the turn's acks, claims and lease as one append. It is lazy unless
// a consumer is waiting for it.
func (q *queue) write(ctx *supervision.Context) {
	if q.info.journalled && q.rebuild == nil {
		if l, changed := q.lease.revise(q.takers.Len() > 0); changed {
			q.entries = append(q.entries, leaseEntry(q.info.id, l))
		}
	}
	if q.fenced {
		q.fenced, q.fence = false, q.written+1
	}
	empty := len(q.acked) == 0 && len(q.claimed) == 0 && len(q.entries) == 0
	if empty && q.synced == q.written {
		q.answers, q.confirmations = append(q.answers, q.confirmations...), nil
		return
	}
	leaseShort := q.lease.written > q.lease.synced && q.store.places+1-q.frontier > q.lease.left()
	awaited := leaseShort || len(q.served) > 0 && q.fence > q.synced
	urgent := len(q.confirmations) > 0 || awaited && (!empty || q.dawdling)
	if empty && !urgent {
		return
	}

	request := &journal.Append{
		Entries: q.entries, Lazy: !urgent, Notify: []supervision.Recipient{ctx.Self()},
		Records: encodeIDs(encodeIDs(nil, claimRecord, q.info.id, q.claimed), ackRecord, q.info.id, q.acked),
		Token:   &write{by: q, renewal: q.lease.renewal(), confirmations: q.confirmations},
	}
	if len(q.acked) > 0 {
		request.Release = journal.Release{Holder: q.info.id, Below: q.store.floor(&q.oldest)}
	}
	q.out.post(q.journal, request)
	q.written++
	q.dawdling = !urgent
	q.acked, q.claimed, q.entries, q.confirmations = q.acked[:0], q.claimed[:0], nil, nil
}

func (q *queue) onSynced(w *write) {
	if w.by != q {
		return
	}
	q.synced++
	q.lease.confirm(w.renewal)
	q.answers = append(q.answers, w.confirmations...)
}

// release passes on to the consumers what the journal no longer holds back. It
// comes last in a turn, so that room is known to be free before an ack is confirmed.
func (q *queue) release() {
	for _, a := range q.served {
		a.handover.fence = q.fence
		q.handovers.Push(a.handover)
		a.handover = nil
	}
	q.served = emptied(q.served)
	for q.handovers.Len() > 0 && (*q.handovers.At(0)).fence <= q.synced {
		h := q.handovers.Pop()
		q.out.post(h.tie.consumer, h)
	}
	for _, c := range q.answers {
		q.out.post(c.tie.consumer, c)
	}
	q.answers = emptied(q.answers)
}
