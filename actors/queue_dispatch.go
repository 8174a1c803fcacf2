package actors

import (
	"container/heap"
	"math"

	"github.com/troupemq/troupe/paging"
	"github.com/troupemq/troupe/supervision"
)

const (
	// deliveriesPerTurn keeps a queue with a backlog from hogging its worker.
	deliveriesPerTurn = 2048
	lastTag           = math.MaxUint64
)

// resume gives a queue another turn.
type resume struct{}

// A tie joins a consumer to one incarnation of its queue. When the queue fails,
// the consumer makes a new one, and both ignore what still names the old.
type tie struct {
	consumer *supervision.Ref
	// The totals that the consumer had reached.
	sentMessages uint64
	sentBytes    int64
}

// instructions is all that a consumer has for its queue in one turn, to be
// followed in the order of the fields.
type instructions struct {
	tie     *tie
	attach  bool
	settles []Settle
	credit  *Credit
	detach  bool
	seen    uint64 // as in CloseLink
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

// handover is a run of deliveries from a queue to a consumer.
type handover struct {
	tie       *tie
	items     []Delivery
	sizeBytes int64
}

// An attachment is a queue's view of one consumer.
type attachment struct {
	tie          *tie
	watch        *supervision.Watch
	credit       Credit
	sentMessages uint64
	sentBytes    int64
	held         paging.Index[uint64] // places, by tag
	inRotation   bool
	handover     *handover // this turn's
}

func (a *attachment) hasRoomFor(sizeBytes int64) bool {
	return a.sentMessages < a.credit.LimitMessages &&
		(a.sentBytes+sizeBytes <= a.credit.LimitBytes || a.sentBytes <= a.credit.TakenBytes)
}

// dispatcher is the part of a queue that knows who gets what.
type dispatcher struct {
	attachments map[*supervision.Ref]*attachment
	// rotation holds those that may have credit, so stalled ones cost nothing.
	rotation supervision.FIFO[*attachment]
	served   []*attachment // this turn
	next     uint64        // the first place that was never handed out
	returned places
}

// places is a heap, so that returned messages go out in their old order.
type places []uint64

func (p places) Len() int           { return len(p) }
func (p places) Less(i, j int) bool { return p[i] < p[j] }
func (p places) Swap(i, j int)      { p[i], p[j] = p[j], p[i] }
func (p *places) Push(place any)    { *p = append(*p, place.(uint64)) }
func (p *places) Pop() any {
	*p = (*p)[:len(*p)-1]
	return nil
}

func (q *queue) follow(ctx *supervision.Context, in *instructions) {
	if in.attach {
		q.attach(ctx, in.tie)
	}
	a := q.attachments[in.tie.consumer]
	if a == nil || a.tie != in.tie {
		return // It was meant for an earlier incarnation; the consumer will hear of that.
	}
	for _, s := range in.settles {
		q.settle(a, s.First, s.Last, s.Outcome)
	}
	if in.credit != nil {
		a.credit = *in.credit
		if a.credit.LimitMessages > a.sentMessages {
			window := min(a.credit.LimitMessages-a.sentMessages, MaxWindowMessages)
			q.lease.widen(window * uint64(len(q.attachments)))
			if !a.inRotation {
				a.inRotation = true
				q.rotation.Push(a)
			}
		}
	}
	if in.detach {
		q.detach(a, in.seen)
	}
	if in.confirm {
		q.confirmations = append(q.confirmations, confirmation{in.tie, in.request, in.detach})
	}
}

func (q *queue) attach(ctx *supervision.Context, t *tie) {
	if old := q.attachments[t.consumer]; old != nil {
		q.detach(old, lastTag)
	}
	if q.attachments == nil {
		q.attachments = map[*supervision.Ref]*attachment{}
	}
	a := &attachment{tie: t, sentMessages: t.sentMessages, sentBytes: t.sentBytes}
	a.watch = ctx.Watch(t.consumer, a)
	q.attachments[t.consumer] = a
}

func (q *queue) detach(a *attachment, seen uint64) {
	q.settle(a, 0, seen, Failed)
	q.settle(a, 0, lastTag, Released)
	a.watch.Cancel()
	delete(q.attachments, a.tie.consumer)
	if a.inRotation {
		for range q.rotation.Len() {
			if other := q.rotation.Pop(); other != a {
				q.rotation.Push(other)
			}
		}
	}
}

func (q *queue) settle(a *attachment, first, last uint64, outcome Outcome) {
	for tag, held := a.held.Seek(first); held != nil && tag <= last; tag, held = a.held.Seek(tag) {
		place, _ := a.held.Remove(tag)
		if outcome == Accepted {
			q.accept(place)
			continue
		}
		e := q.store.entries.Get(place)
		e.handed = false
		if outcome == Failed {
			e.fail()
		}
		heap.Push(&q.returned, place)
	}
}

// head is the next message to deliver, or nil.
func (q *queue) head() (place uint64, e *entry) {
	if len(q.returned) > 0 {
		return q.returned[0], q.store.entries.Get(q.returned[0])
	}
	return q.store.entries.Seek(q.next)
}

// pass moves on from the head, which is at place.
func (q *queue) pass(place uint64) {
	if place >= q.next {
		q.next = place + 1
	} else if heap.Pop(&q.returned); len(q.returned) == 0 {
		q.returned = nil
	}
}

// freshCount is how many messages were never handed out.
func (q *queue) freshCount() uint64 { return q.store.places + 1 - max(q.next, 1) }

// dispatch deals messages round-robin to the consumers that have room.
func (q *queue) dispatch(ctx *supervision.Context) {
	for dealt := 0; q.rotation.Len() > 0 && q.condemned == 0; {
		place, e := q.head()
		if e == nil {
			break
		}
		if dealt == deliveriesPerTurn {
			q.out.post(ctx.Self(), resume{})
			break
		}
		if e.strikes >= maxStrikes {
			q.pass(place)
			q.condemned = place
			break
		}
		a := *q.rotation.At(0)
		if !a.hasRoomFor(e.msg.SizeBytes()) {
			q.rotation.Pop().inRotation = false
			continue
		}
		if q.inJournal(e) && !q.lease.take(e.id) {
			break
		}
		q.inHand = place
		ctx.WorkOn(e.msg)
		q.hand(a, place, e)
		q.inHand = 0
		q.rotation.Push(q.rotation.Pop())
		dealt++
	}
	for _, a := range q.served {
		q.out.post(a.tie.consumer, a.handover)
		a.handover = nil
	}
	q.served = emptied(q.served)
}

func (q *queue) hand(a *attachment, place uint64, e *entry) {
	if a.handover == nil {
		share := (q.freshCount()+uint64(len(q.returned)))/uint64(q.rotation.Len()) + 1
		room := min(share, a.credit.LimitMessages-a.sentMessages, deliveriesPerTurn)
		a.handover = &handover{tie: a.tie, items: make([]Delivery, 0, room)}
		q.served = append(q.served, a)
	}
	q.pass(place)
	e.handed = true
	a.sentMessages++
	a.sentBytes += e.msg.SizeBytes()
	a.held.Add(a.sentMessages, place)
	a.handover.items = append(a.handover.items, Delivery{Message: e.msg, ID: e.id, Failures: uint32(e.failures)})
	a.handover.sizeBytes += e.msg.SizeBytes()
}
