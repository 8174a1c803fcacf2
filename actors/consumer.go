package actors

import (
	"cmp"
	"sync/atomic"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/paging"
	"github.com/troupemq/troupe/supervision"
)

// consumerNews is a consumer's commands for one turn: [Credit], [Settle], [Fetch], [stage] and [CloseLink].
type consumerNews []Command

// consumerPaced wakes a consumer when its rate lets it receive again.
type consumerPaced struct{ pacer *pacer }

// A consumer stands between a link and a queue. It meters the link's credit out
// at the link's rate, and hides the queue's restarts as far as is honest.
type consumer struct {
	*services
	// These four are as in opening, which is dropped once the directory has been asked.
	Link    LinkID
	Source  string
	MaxRate float64
	Browse  bool
	opening *opening
	session *supervision.Ref
	events  supervision.Recipient

	sessionOver *atomic.Bool

	use    *use
	wishes wishes
	queue  *queueInfo
	tie    *tie
	next   instructions // this turn's

	credit, forwarded Credit
	pacer             *pacer
	limits            Limits
	sentMessages      uint64
	sentBytes         int64
	drained           uint64
	settlements
	txAcks
	fetcher
	stall

	closing bool
	// revoked is why it is closing, if its client has not asked for that.
	revoked *fault.Error
	out     outbox
}

// An opening is what a consumer has from its session, and needs only to start.
type opening struct {
	OpenConsumer
	login    *Login
	clientID string
	origin   uint64
}

func (c *consumer) spec() supervision.Spec {
	return supervision.Spec{
		Kind: "consumer", Name: c.Source, OnFailure: supervision.Drop, New: func() supervision.Actor { return c },
		Undelivered: supervision.RecipientFunc(answerForEnded),
	}
}

func (c *consumer) Receive(ctx *supervision.Context, message any) {
	switch m := message.(type) {
	case *handover:
		if m.tie == c.tie {
			c.deliver(m)
		}
	case consumerNews:
		for _, command := range m {
			c.obey(ctx, command)
		}
	case confirmation:
		if m.tie != c.tie {
			return
		}
		c.answer(m.request, false)
		if m.detached {
			c.end(ctx, c.takeDoubt())
		}
	case ackStage:
		if m.tie == c.tie {
			c.onStaged(m)
		}
	case evict:
		if m.tie == c.tie && !c.closing {
			c.end(ctx, m.err)
		}
	case journal.Fetched:
		c.onFetched(ctx, m)
	case paging.Grant:
		c.asking, c.roomBytes = false, m.Bytes
	case checkStall:
		c.checkStall(ctx)
	case consumerPaced:
		m.pacer.waking = false
	case review:
		c.onReview(ctx, m)
	case describeLink:
		m.replyTo.Post(c.describe())
	case supervision.Started:
		c.start(ctx)
	case *resolved:
		if m.err != nil {
			c.end(ctx, m.err)
			return
		}
		c.queue, c.use, c.wishes.filter = m.queue, m.use, m.use.filter
		c.Browse, c.wishes.browse = m.browsing, m.browsing
		c.onReview(ctx, review{limits: m.limits})
		ctx.Watch(c.queue.ref, nil)
		c.attach(ctx)
		c.out.post(c.events, LinkOpened{Link: c.Link, Named: m.named, Browsing: m.browsing})
	case supervision.Down:
		c.onQueueDown(ctx, m)
	}
}

func (c *consumer) start(ctx *supervision.Context) {
	o := c.opening
	c.opening = nil
	own, err := filter.Compile(o.Filter)
	queues, queueErr := filter.Compile(o.QueueFilter)
	if err := cmp.Or(err, queueErr); err != nil {
		c.end(ctx, fault.New(fault.InvalidFilter, "%v", err))
		return
	}
	c.wishes = wishes{priority: o.Priority, exclusive: o.Exclusive, relay: o.Relay}
	if o.For != "" {
		c.wishes = wishes{priority: linkPriority, relay: true, member: o.For}
	}
	c.account = paging.NewAccount(ctx.Self())
	request := resolve{login: o.login, clientID: o.clientID, account: c.account, destination: c.Source, role: consumerRole, adapt: o.Adapt, replyTo: ctx.Self()}
	if request.named, request.session = newNamed(o.OpenConsumer, o.clientID), c.session; o.NoLocal {
		request.noLocal = o.origin
	}
	if o.For != "" {
		request.linked = c.Source
	} else if c.Browse {
		request.role = browserRole
	}
	// Not through the outbox, which a failure would lose along with the reservations.
	request.filter, request.queueFilter = c.filterMemory.reserve(own), c.filterMemory.reserve(queues)
	c.directory.Post(request)
}

func (c *consumer) onReview(ctx *supervision.Context, r review) {
	switch {
	case r.err == nil:
		c.limits, c.pacer = r.limits, newPacer(tighter(c.MaxRate, r.limits.ConsumerMaxRate), ctx.Elapsed())
	case !c.closing:
		c.revoked = r.err
		c.obey(ctx, CloseLink{Link: c.Link, Seen: lastTag, Blameless: true})
	}
}

func (c *consumer) obey(ctx *supervision.Context, command Command) {
	if c.closing {
		return
	}
	switch m := command.(type) {
	case Credit:
		c.credit = m
		c.skipBodies(m.PassedTag + 1)
	case Settle:
		switch {
		case m.Outcome > Rejected:
			c.closing = true
			c.end(ctx, fault.New(fault.Protocol, "there is no outcome %d", m.Outcome))
		case m.Tx != 0 && m.Outcome == Accepted:
			c.settleInTx(m)
		default:
			m.Tx, m.Elsewhere = 0, m.Elsewhere || c.wishes.relay && m.Outcome == Rejected
			c.settle(m)
		}
	case stage:
		c.stage(m.tx)
	case Fetch:
		c.fetched++
		c.skipBodies(m.Tag)
		c.onFetch()
	case CloseLink:
		if c.closing = true; m.Blameless {
			m.ending = interrupted
		}
		c.next.detach, c.next.seen, c.next.ending, c.next.confirm = true, m.Seen, m.ending, true
	default:
		c.closing = true
		c.end(ctx, fault.New(fault.Protocol, "a consumer cannot %T", m))
	}
}

func (c *consumer) attach(ctx *supervision.Context) {
	c.tie = &tie{
		consumer: ctx.Self(), login: c.use.login, link: c.Link,
		sessionOver: c.sessionOver, wishes: c.wishes, sentMessages: c.sentMessages, sentBytes: c.sentBytes,
	}
	c.next.attach, c.forwarded = true, Credit{}
}

func (c *consumer) deliver(h *handover) {
	if c.closing {
		return // The detach returns them, unseen.
	}
	if len(h.items) > 0 {
		c.noteLongBodies(h.items)
		c.out.post(c.events, Deliveries{c.Link, c.sentMessages + 1, h.items})
	}
	if h.last {
		c.out.post(c.events, BrowseEnded{c.Link})
	}
	if h.drained > c.drained { // A queue that has restarted answers the latest again.
		c.drained = h.drained
		c.out.post(c.events, Drained{c.Link, h.drained})
	}
	c.sentMessages += uint64(len(h.items))
	c.sentBytes += h.sizeBytes
	if c.pacer != nil {
		c.pacer.take(len(h.items))
	}
}

func (c *consumer) onQueueDown(ctx *supervision.Context, down supervision.Down) {
	if down.Final {
		c.end(ctx, errEnded(c.queue.address))
		return
	}
	c.queueLost()
	c.failStages()
	switch {
	case c.closing:
		c.end(ctx, c.takeDoubt())
	case c.Browse:
		c.end(ctx, fault.New(fault.Internal, "the queue for %q was restarted; browse it again", c.Source))
	default:
		c.next = instructions{}
		c.attach(ctx)
	}
}

func (c *consumer) end(ctx *supervision.Context, err *fault.Error) {
	if c.tie = nil; c.use != nil { // Before its client can hear, and ask for the subscription again.
		c.out.post(c.directory, c.use)
	}
	c.out.post(c.session, linkEnded{c.Link, cmp.Or(c.revoked, err)})
	ctx.Stop()
}

func (c *consumer) Flush(ctx *supervision.Context) {
	if c.tie != nil {
		c.pursueFetches(ctx)
		c.watchStall(ctx)
		if credit := c.meteredCredit(ctx); credit != c.forwarded && !c.closing {
			c.forwarded, c.next.credit = credit, new(credit)
		}
		if in := &c.next; in.attach || in.confirm || in.credit != nil || len(in.settles) > 0 || len(in.stages) > 0 {
			in.tie, in.request = c.tie, c.lastRequest
			c.out.post(c.queue.ref, new(*in))
			c.next = instructions{}
		}
	}
	c.out.flush()
}

func (c *consumer) meteredCredit(ctx *supervision.Context) Credit {
	credit := c.credit
	credit.heldBytes = c.limits.ConsumerWindowBytes
	credit.LimitMessages = min(credit.LimitMessages, c.sentMessages+MaxWindowMessages)
	if c.pacer == nil {
		return credit
	}
	allowance := c.pacer.allowance(ctx.Elapsed())
	if allowance == 0 && !c.pacer.waking {
		c.pacer.waking = true
		ctx.After(c.pacer.wait(), consumerPaced{c.pacer})
	}
	if limit := c.sentMessages + allowance; limit < credit.LimitMessages {
		credit.LimitMessages, credit.rate = limit, c.pacer.perSecond
	}
	return credit
}
