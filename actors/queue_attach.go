package actors

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/paging"
	"github.com/troupemq/troupe/supervision"
)

const lastTag = math.MaxUint64

// A tie joins a consumer to one incarnation of its queue. When the queue fails,
// the consumer makes a new one, and both ignore what still names the old.
type tie struct {
	consumer *supervision.Ref
	// login and link say whose it is, for operators.
	login  *Login
	link   LinkID
	wishes wishes
	// sessionOver is set before the session gives anything back, so that one loss counts once, and as a loss.
	sessionOver *atomic.Bool
	// The totals that the consumer had reached.
	sentMessages uint64
	sentBytes    int64
}

// wishes are as in [OpenConsumer].
type wishes struct {
	filter                   *filter.Filter
	priority                 int32
	browse, exclusive, relay bool
	// member is [OpenConsumer.For].
	member string
}

// instructions is all that a consumer has for its queue in one turn, to be
// followed in the order of the fields.
type instructions struct {
	tie     *tie
	attach  bool
	settles []Settle
	stages  []ackStage
	credit  *Credit
	detach  bool
	// As in CloseLink.
	seen   uint64
	ending Outcome
	// confirm asks for a [confirmation] once all this is on disk.
	confirm bool
	request uint64
}

// confirmation answers instructions.
type confirmation struct {
	tie      *tie
	request  uint64
	detached bool
}

// An attachment is a queue's view of one consumer.
type attachment struct {
	tie   *tie
	key   uint64
	watch *supervision.Watch
	view  *view
	owned *view    // nil until it owns a group
	link  *outlink // nil for a consumer

	credit       Credit
	sentMessages uint64
	sentBytes    int64
	held         heldSet
	unpassed     unpassed
	// The latest drain that it has asked for, and that has been answered.
	drain, drained uint64
	shunned        *shunList
	// For [queue.awaitsPull]: its sentMessages when it asked for that drain, and since when that has waited.
	sentAtDrain uint64
	drainMillis int64

	// Counts of the deliveries that it has not settled, and that it has accepted in undecided transactions.
	holding, tentative int
	work               map[txNumber]ackWork
	// heldBytes is the size of the former. It is brimming if that has kept the next message from it.
	heldBytes int64
	brimming  bool
	// droppedAckTag is the highest of its acks that came too late for their transaction.
	// The application has seen that far, whatever the link says as it closes.
	droppedAckTag uint64
	// solo is the place of a delivery that has had the consumer to itself, or 0.
	solo              uint64
	isolated, benched bool // the latest was a suspect; it is waiting because of one

	// activeMillis is when it last settled one or began to hold some, and dealtMillis when it was last dealt any.
	activeMillis, dealtMillis int64

	progressAt time.Duration
	overdue    bool

	inRotation, gone bool
	handover         *handover // this turn's
}

func (q *queue) hasRoomFor(a *attachment, e *entry) bool {
	if a.brimming = a.credit.heldBytes > 0 && a.holding > 0 && a.heldBytes+e.sizeBytes > a.credit.heldBytes; a.brimming {
		return false
	}
	return a.sentMessages < a.credit.LimitMessages && q.mayLend(a) &&
		(a.sentBytes+e.sizeBytes <= a.credit.LimitBytes || a.sentBytes <= a.credit.TakenBytes)
}

// roster is the part of a queue that knows its consumers.
type roster struct {
	attachments supervision.SmallMap[*supervision.Ref, attachment]
	// takers are all but the browsers, in order of arrival.
	takers     paging.Index[*attachment]
	exclusives []*attachment

	settlings supervision.FIFO[settling]
	handedOut int64 // deliveries that are not settled
	returning int   // those of them that put messages back
}

// mayReceive is false for all but one while there is an exclusive consumer, and for all but browsers in a pause.
func (q *queue) mayReceive(a *attachment) bool {
	if a.link != nil { // Who may have what is for the plan to say.
		return !a.gone && !a.tie.sessionOver.Load() && !q.paused && q.cluster != nil
	}
	return !a.gone && !a.tie.sessionOver.Load() && (!q.paused && (len(q.exclusives) == 0 || q.exclusives[0] == a) || a.tie.wishes.browse)
}

func (q *queue) follow(ctx *supervision.Context, in *instructions) {
	if in.attach {
		q.attach(ctx, in.tie)
	}
	a := q.attachments.Get(in.tie.consumer)
	if a == nil || a.tie != in.tie {
		return // It was meant for an earlier incarnation; the consumer will hear of that.
	}
	for _, s := range in.settles {
		q.settle(a, s)
	}
	for _, s := range in.stages {
		s.tie = in.tie
		q.settlings.Push(settling{by: a, stage: &s})
	}
	if in.credit != nil {
		a.credit = *in.credit
		if a.forfeitIfDrained(); a.link != nil && a.link.only != a.credit.Only {
			a.link.only = a.credit.Only
			q.unskip(a.view)
		}
		q.pass(&a.unpassed, a.credit.PassedTag)
		q.enrol(a)
		q.noteDrain(a)
	}
	if in.detach {
		q.detach(a, in.seen, cmp.Or(in.ending, Failed))
	}
	if in.confirm {
		q.settlings.Push(settling{confirmation: &confirmation{in.tie, in.request, in.detach}})
	}
}

// enrol gives a consumer that has credit its turns again.
func (q *queue) enrol(a *attachment) {
	if a.credit.LimitMessages <= a.sentMessages {
		return
	}
	q.lease.widen(min(a.credit.LimitMessages-a.sentMessages, MaxWindowMessages) * uint64(q.takers.Len()))
	if !a.inRotation {
		a.inRotation = true
		a.view.rotation.Push(a)
	}
	q.activate(a.view)
	if a.owned != nil {
		q.enrolOwner(a)
	}
}

func (q *queue) attach(ctx *supervision.Context, t *tie) {
	if old := q.attachments.Get(t.consumer); old != nil {
		q.detach(old, lastTag, interrupted)
	}
	q.attached++
	a := &attachment{tie: t, key: q.attached, sentMessages: t.sentMessages, sentBytes: t.sentBytes}
	if a.watch = ctx.Watch(t.consumer, a); t.wishes.member != "" {
		a.link = &outlink{member: t.wishes.member}
	}
	q.noteRoster(a)
	q.attachments.Set(t.consumer, a)
	q.unpassed.Add(a.key, &a.unpassed)
	if t.wishes.browse || q.takers.Len() == 0 {
		q.awaited = q.store.places
	}
	if q.join(a); t.wishes.browse {
		return
	}
	q.takers.Add(a.key, a)
	if t.wishes.exclusive {
		if q.exclusives = append(q.exclusives, a); len(q.exclusives) == 1 {
			q.changeExclusive()
		}
	}
}

func (q *queue) detach(a *attachment, seen uint64, outcome Outcome) {
	a.gone = true
	q.noteRoster(a)
	a.watch.Cancel()
	q.attachments.Delete(a.tie.consumer)
	q.takers.Remove(a.key)
	q.leave(a)
	q.disown(a)
	q.pass(&a.unpassed, lastTag)
	q.unpassed.Remove(a.key)
	q.settle(a, Settle{Last: seen, Outcome: outcome})
	q.settle(a, Settle{Last: lastTag, Outcome: Released})
	if i := slices.Index(q.exclusives, a); i >= 0 {
		if q.exclusives = slices.Delete(q.exclusives, i, i+1); i == 0 {
			q.changeExclusive()
		}
	}
}

// changeExclusive starts afresh on who may have what.
func (q *queue) changeExclusive() {
	q.owners = nil
	q.reroute()
	for _, a := range q.takers.All() {
		q.disown(*a)
		q.enrol(*a)
	}
}
