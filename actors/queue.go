package actors

import (
	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/paging"
	"github.com/troupemq/troupe/supervision"
)

// queueInfo is what never changes about a queue.
type queueInfo struct {
	name string // empty for a subscription that ends with its consumer
	// address is the name, or the pattern, that it is bound to.
	address    string
	filter     *filter.Filter // picks what the address sends it
	id         journal.Holder // 0 unless it is durable
	journalled bool           // its durable messages are kept in the journal
	ref        *supervision.Ref
}

func (q *queueInfo) isSubscription() bool { return q.name != q.address }

// retire has an address or a queue drop what it holds and stop.
type retire struct{}

// resume gives a queue another turn.
type resume struct{}

// workPerTurn bounds each of a queue's chores, so that a backlog does not hog its worker.
const workPerTurn = 2048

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
		New:         func() supervision.Actor { return &queue{queueHome: h, subject: subject{formats: h.formats}} },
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

// A queue shares its messages among its consumers. The store has the messages;
// all else is an index over it, which each incarnation builds anew, and each
// part has its file.
type queue struct {
	*queueHome
	filing
	schedule
	views
	roster
	groups
	departures
	writer
	quotas  quotas
	rebuild *rebuild // nil once the store can be trusted

	subject subject
	// unfinished says that a chore has used up its share of this turn.
	unfinished bool
	out        outbox
}

func (q *queue) Receive(ctx *supervision.Context, message any) {
	switch m := message.(type) {
	case *batch:
		q.add(m, 0)
	case journal.Synced:
		switch token := m.Token.(type) {
		case *batch:
			q.add(token, m.First)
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
		q.onResolved(ctx, m)
	case alarm:
		q.onAlarm(m)
	case idleCheck:
		// Until its writes are synced, a message may be on its way to a queue that this one keeps alive.
		if q.rebuild == nil && q.synced == q.written && q.store.entries.Len() == 0 && ctx.Elapsed()-q.emptySince >= m.address.policy.deleteAfter {
			q.out.post(q.directory, idle(m))
		}
	case forget:
		q.quotas.forget(m.address)
	case retire:
		q.retired = true
	case resume:
	}
}

func (q *queue) Flush(ctx *supervision.Context) {
	switch {
	case q.rebuild != nil: // Even a retired one ends its replay, which pins the journal.
		q.write(ctx)
	case q.retired:
		q.store.clear()
		q.setAlarm(ctx, 0)
		ctx.Stop()
	default:
		q.work(ctx)
	}
	q.release()
	if q.store.freedBytes != 0 {
		q.out.post(q.budget, paging.Free{Bytes: q.store.freedBytes})
		q.store.freedBytes = 0
	}
	q.out.flush()
}

func (q *queue) work(ctx *supervision.Context) {
	q.unfinished, q.nowMillis = false, ctx.Now().UnixMilli()
	q.file(ctx)
	q.expireAll()
	// Until both are done, the first message in line may be the wrong one.
	behind := q.unfinished
	if q.keepTime(ctx); !behind {
		q.scan(ctx)
		q.dispatch(ctx)
	}
	ctx.WorkOn(nil)

	// No rule runs from here on. A message that the journal lacks would be lost with the outbox.
	q.depart(ctx)
	// The acks go first. Were a producer's next message to reach the disk
	// before the ack that made room for it, a crash could break a hard limit.
	q.write(ctx)
	q.quotas.report(&q.store, &q.out)
	q.noteEmptiness(ctx)
	if q.unfinished {
		q.out.post(ctx.Self(), resume{})
	}
}

// handle runs a rule on one message, so that a failure is counted against it.
func (q *queue) handle(ctx *supervision.Context, place uint64, m *Message, rule func()) {
	q.inHand = place
	ctx.WorkOn(m)
	rule()
	q.inHand = 0
}

// inJournal reports whether the journal keeps e for this queue.
func (q *queue) inJournal(e *entry) bool { return q.info.journalled && e.id < unjournalledBit }

// remove takes a message out for good.
func (q *queue) remove(place uint64) {
	e := q.store.remove(place)
	if q.inJournal(&e) {
		q.acked = append(q.acked, e.id)
		// Recovery would count it among the lease's messages, in place of one that was delivered.
		q.fenced = q.fenced || !e.claimed && e.msg.inTurn()
	}
	q.quotas.free(e.msg)
	q.unfile(place, &e)
}
