package actors

import (
	"fmt"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/paging"
	"github.com/troupemq/troupe/supervision"
)

// A producerLink is how a session and an address name one producer. It never changes.
type producerLink struct {
	id                      LinkID
	session                 *supervision.Ref
	login                   *Login
	events                  supervision.Recipient
	windowBytes             int64
	maxRate                 float64
	origin                  uint64 // its session's
	identity, firstSequence uint64
	overdraws, relay        bool
	transfer                Transfer
}

// producerNews is a producer's commands for one turn: [Publish], [Abort], [Want], [stage], [review] and [CloseLink].
type producerNews struct {
	link *producerLink
	// open, on the first only, says where the messages go.
	open     *resolved
	commands []Command
}

// linkEnded tells a session that a producer or consumer is done.
type linkEnded struct {
	id  LinkID
	err *fault.Error
}

// A producer is an address's view of a link. Its messages move from waiting to
// unconfirmed, and so out.
type producer struct {
	*producerLink
	watch    *supervision.Watch
	oneQueue *queueInfo // set if it sends to one queue of a topic
	mover    *mover     // set if its [Transfer.IsToQueue]
	pacer    *pacer
	limits   Limits

	key uint64 // in the address's inOrder

	sender   *sender // nil without an identity
	sequence uint64  // of its next message outside a transaction
	// conflictEnds is when its first waiting message stops waiting for another's transaction, or 0.
	conflictEnds time.Duration
	work         map[txNumber]*work
	lastWork     *batch // whose queues are among that

	upload    *upload // nil between long messages
	continued bool    // the last thing that it published was a piece

	waiting             supervision.FIFO[waiting]
	unconfirmed         supervision.FIFO[run]
	admitted, confirmed uint64
	window
	overdraft
	jam      jam
	unsynced supervision.FIFO[unsyncedStage]

	// Whether it is in each of the address's lists.
	contending, deferred, recallable, touched bool

	closing, closed bool
	forGood         bool // its client has closed it
	err             *fault.Error
}

// waiting is a message or a piece that has yet to be admitted, and what was paid for it.
type waiting struct {
	*Message
	costBytes int64
	tx        txNumber
}

// A run is a stretch of admitted messages that one sync confirms.
type run struct {
	through   uint64
	costBytes int64
	append    uint64 // the address's append that it waits for, or 0
}

func (a *address) onNews(ctx *supervision.Context, news *producerNews) {
	if news.open != nil {
		a.open(ctx, news.link, news.open)
	}
	p := a.producers[news.link]
	if p == nil {
		return // It has closed, or belonged to an earlier incarnation.
	}
	for _, command := range news.commands {
		closing, closes := command.(CloseLink)
		switch r, reviews := command.(review); {
		case reviews && r.err != nil:
			a.close(p, r.err)
		case reviews:
			a.onReview(ctx, p, r.limits)
		case p.closing || p.parting != nil:
		case closes && p.overdraws && p.hasBacklog() && closing.ending != interrupted:
			p.forGood = closing.ending == Accepted
			a.awaitParting(ctx, p)
		case closes || !p.overdraws:
			a.obey(p, command)
		default:
			p.postponed.Push(command)
			a.cover(p)
		}
	}
	a.touch(p)
}

func (a *address) obey(p *producer, command Command) {
	switch c := command.(type) {
	case Publish:
		a.onPublish(p, c.Messages, txNumber(c.Tx))
	case stage:
		if p.waiting.Len() == 0 {
			a.stage(p, c.tx)
		} else {
			p.waiting.Push(waiting{stageMark, 0, c.tx})
		}
	case Abort:
		p.waiting.Push(waiting{abort, 0, 0})
		p.continued = false
		a.contend(p)
	case Want:
		a.onWant(p, c)
	case CloseLink:
		p.forGood = c.ending == Accepted
		a.close(p, nil)
	default:
		a.close(p, fault.New(fault.Protocol, "a producer cannot %T", c))
	}
}

func (a *address) open(ctx *supervision.Context, link *producerLink, to *resolved) {
	p := &producer{producerLink: link, oneQueue: to.queue}
	a.onReview(ctx, p, to.limits)
	p.watch = ctx.Watch(link.session, p)
	if link.identity != 0 {
		p.sender, p.sequence = a.history.openSender(link.identity), max(link.firstSequence, 1)
	}
	if a.producers == nil {
		a.producers = map[*producerLink]*producer{}
	}
	a.opened++
	p.key, a.producers[link] = a.opened, p
	a.inOrder.Add(p.key, p)
	if a.held != nil {
		a.out.post(p.events, Held{p.id, a.held})
	}
	if p.oneQueue != nil {
		a.narrow++
	}
	if p.transfer.IsToQueue() {
		a.openMover(ctx, p)
	}
}

func (a *address) onPublish(p *producer, messages []*Message, tx txNumber) {
	p.needBytes = 0 // It was for the first of these. Another need brings another Want.
	for _, m := range messages {
		if m.CostBytes() > p.unusedBytes() {
			a.close(p, fault.New(fault.Protocol, "a message costs %d bytes of credit, and %d are left", m.CostBytes(), p.unusedBytes()))
			break
		}
		p.usedBytes += m.CostBytes()
		a.cut(p, m, tx)
	}
	// A refusal need not wait for its producer's turn.
	for refused := true; refused && p.waiting.Len() > 0; {
		refused = a.refuseOversized(p)
	}
	a.contend(p)
}

func (a *address) contend(p *producer) {
	if !p.contending {
		p.contending = true
		a.enqueue(&a.contenders, p)
	}
}

func (a *address) touch(p *producer) {
	if !p.touched && !p.closed {
		p.touched = true
		a.touched = append(a.touched, p)
	}
}

// close ends p once what it has had admitted, in this turn too, is confirmed.
func (a *address) close(p *producer, err *fault.Error) {
	if !p.closing {
		p.closing, p.err = true, err
		a.touch(p)
	}
}

// review confirms what is synced, and then renews p's credit or closes it.
func (a *address) review(ctx *supervision.Context, p *producer) {
	progress := a.confirmSynced(p)
	if p.parting != nil && !p.hasBacklog() {
		a.close(p, nil)
	}
	if !p.closing {
		a.renew(p, progress)
	}
	if progress || p.announce {
		a.confirm(p)
	}
	if a.postSyncedStages(p); p.closing {
		a.finish(p)
	} else {
		a.pursueRecall(ctx, p)
		a.watchJam(ctx, p)
	}
	p.touched = false
}

// confirmSynced reports whether there was anything to.
func (a *address) confirmSynced(p *producer) (progress bool) {
	for ; p.unconfirmed.Len() > 0 && p.unconfirmed.At(0).append <= a.synced; progress = true {
		r := p.unconfirmed.Pop()
		p.confirmed = r.through
		p.doneBytes += r.costBytes
	}
	return progress
}

func (a *address) confirm(p *producer) {
	p.announce = false
	a.out.post(p.events, Confirmed{p.id, p.confirmed, p.grantedBytes - p.forfeitedBytes})
}

func (a *address) finish(p *producer) {
	for p.waiting.Len() > 0 {
		costBytes := p.waiting.Pop().costBytes
		a.spent.CreditBytes += costBytes
		p.doneBytes += costBytes
	}
	if p.unconfirmed.Len() > 0 {
		return
	}
	if p.doneBytes != p.usedBytes {
		panic(fmt.Sprintf("actors: a producer used %d bytes of credit, but %d are accounted for", p.usedBytes, p.doneBytes))
	}
	a.spent.CreditBytes += p.unusedBytes()
	if p.request != nil {
		a.out.post(a.budget, paging.Cancel{Request: p.request})
	}
	p.closed = true
	if p.endRecall(); p.parting != nil {
		p.parting.Stop()
	}
	p.postponed = supervision.FIFO[Command]{}
	if p.watch.Cancel(); p.mover != nil {
		p.mover.watch.Cancel()
	}
	if a.dropUpload(p); p.sender != nil {
		a.history.closeSender(p.sender, p.forGood && p.err == nil)
	}
	delete(a.producers, p.producerLink)
	a.inOrder.Remove(p.key)
	if p.oneQueue != nil {
		a.narrow--
	}
	a.out.post(p.session, linkEnded{p.id, p.err})
}
