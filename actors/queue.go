package actors

import (
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/paging"
	"github.com/troupemq/troupe/supervision"
)

// queueInfo is what never changes about a queue.
type queueInfo struct {
	name string // empty for a subscription that ends with its consumer
	// address is the name, or the pattern, that it is bound to.
	address    string
	id         journal.Holder // 0 unless it is durable
	journalled bool           // its durable messages are kept in the journal
	ref        *supervision.Ref
}

func (q *queueInfo) isSubscription() bool { return q.name != q.address }

// retire has a queue drop its messages and stop.
type retire struct{}

// queueHome is the part of a queue that outlives its incarnations.
type queueHome struct {
	*services
	info  *queueInfo
	store store
	// recovered is the lease that start-up has applied to the store.
	recovered leased
	retired   bool
	// inHand is the place of the message that the logic is working on, or 0.
	inHand uint64
}

func (h *queueHome) spec() supervision.Spec {
	name := h.info.name
	if name == "" {
		name = TopicPrefix + h.info.address
	}
	return supervision.Spec{
		Kind: "queue", Name: name, OnFailure: supervision.Respawn,
		New:         func() supervision.Actor { return &queue{queueHome: h} },
		Undelivered: supervision.RecipientFunc(h.discard),
	}
}

// discard lets go of a batch that was on its way when the queue retired.
func (h *queueHome) discard(message any) {
	if synced, ok := message.(journal.Synced); ok {
		message = synced.Token
	}
	if b, ok := message.(*batch); ok {
		var freedBytes int64
		for _, m := range b.messages {
			freedBytes += letGo(m)
		}
		h.budget.Post(paging.Free{Bytes: freedBytes})
	}
}

// A queue shares its messages among its consumers. Each entry in its store is
// either fresh (at or past next), returned, or held by one attachment.
type queue struct {
	*queueHome
	dispatcher
	writer
	quarantine
	quotas  quotas
	rebuild *rebuild // nil once the store can be trusted
	out     outbox
}

func (q *queue) Receive(ctx *supervision.Context, message any) {
	switch m := message.(type) {
	case *batch:
		q.store.addBatch(m, 0)
	case journal.Synced:
		switch token := m.Token.(type) {
		case *batch:
			q.store.addBatch(token, m.First)
		case *write:
			q.onSynced(token)
		case *probe:
			q.quotas.probed(token)
		}
	case *instructions:
		q.follow(ctx, m)
	case supervision.Down:
		q.detach(m.Tag.(*attachment), lastTag)
	case supervision.Started:
		q.start(ctx)
	case journal.ReplayBegun:
		q.onReplayBegun(ctx, m)
	case journal.Replayed:
		q.onReplayed(ctx, m)
	case *resolved:
		q.deadLetters = m
	case retire:
		q.retired = true
	case resume:
	}
}

func (q *queue) Flush(ctx *supervision.Context) {
	if q.retired {
		q.store.clear()
		ctx.Stop()
	} else {
		if q.rebuild == nil {
			q.dispatch(ctx)
			q.setAside(ctx)
		}
		// The acks go first. Were a producer's next message to reach the disk
		// before the ack that made room for it, a crash could break a hard limit.
		q.write(ctx)
		if q.rebuild == nil {
			q.quotas.report(&q.store, &q.out)
		}
		ctx.WorkOn(nil)
		q.commitMove()
	}
	if q.store.freedBytes != 0 {
		q.out.post(q.budget, paging.Free{Bytes: q.store.freedBytes})
		q.store.freedBytes = 0
	}
	q.out.flush()
}

// inJournal reports whether the journal keeps e for this queue.
func (q *queue) inJournal(e *entry) bool { return q.info.journalled && e.id < unjournalledBit }

// accept removes a message for good.
func (q *queue) accept(place uint64) {
	e := q.store.remove(place)
	if q.inJournal(&e) {
		q.acked = append(q.acked, e.id)
	}
	q.quotas.free(e.msg)
}
