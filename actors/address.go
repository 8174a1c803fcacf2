package actors

import (
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/paging"
	"github.com/troupemq/troupe/supervision"
)

// addressInfo is what never changes about an address.
type addressInfo struct {
	name          string
	topic         bool
	takesRequests bool
	isGate        bool // see [directory.openGate]
	ref           *supervision.Ref
}

// bind and unbind change the queues that an address sends to.
type (
	bind struct {
		queue  *queueInfo
		filter *filter.Filter
		again  bool // only the filter changes
	}
	unbind struct{ queue *queueInfo }
)

// addressHome is the part of an address that outlives its incarnations.
type addressHome struct {
	*services
	info     *addressInfo
	bound    []*queueInfo
	shadows  []*queueInfo                  // are not among bound
	filterOf map[*queueInfo]*filter.Filter // those of them that have one
	account  *paging.Account               // the latest incarnation's
	retired  bool
	held     *fault.Error // why its producers are held back, if they are

	// wiring is nil unless a rule names the address.
	wiring *wiring
	inbox  *inbox // nil for most
	// reservations are this turn's. If that fails, the next incarnation gives them back.
	reservations []reservation

	// history has the holder, which keeps the pieces of long messages too.
	history *history
	// notes may be of messages that its queues have, whether or not the turn fails.
	notes notes
	// referring are the long messages that are on their way to the journal.
	referring []*batch
	// owedBytes is the memory of written pieces, which the budget has yet to hear is free.
	owedBytes int64
	// unanswered counts the requests that it has passed on.
	unanswered int
}

func (h *addressHome) spec() supervision.Spec {
	return supervision.Spec{
		Kind: "address", Name: h.info.name, OnFailure: supervision.Respawn,
		Undelivered: supervision.RecipientFunc(h.discard),
		New: func() supervision.Actor {
			// Not through the outbox: the account must not be lost to a second failure.
			if h.account != nil {
				h.budget.Post(paging.CloseAccount{Account: h.account})
			}
			h.account = paging.NewAccount(h.info.ref)
			return &address{addressHome: h, routing: routing{subject: subject{formats: h.formats}}}
		},
	}
}

// discard frees a piece that was on its way when the address stopped.
func (h *addressHome) discard(message any) {
	answerForEnded(message)
	if r, ok := message.(*receipt); ok {
		h.journal.Post(r.barrier())
	}
	if synced, ok := message.(journal.Synced); ok {
		if token, ok := synced.Token.(*part); ok {
			h.budget.Post(paging.Free{Bytes: token.storedBytes})
		}
	}
}

// An address gives its producers credit, admits their messages in fair turns,
// and sends them on: to the journal if they are durable, else to its queues.
type address struct {
	*addressHome
	policy    policy
	producers map[*producerLink]*producer
	inOrder   paging.Index[*producer]
	opened    uint64
	touched   []*producer // those to review in this turn's Flush
	admission
	routing
	share
	addressTracing
	gauges    map[*queueInfo]*gauge
	poolWaits []*poolWait

	// spent is this turn's news for the budget.
	spent       paging.Spend
	newRequests int
	out         outbox
}

func (a *address) Receive(ctx *supervision.Context, message any) {
	switch m := message.(type) {
	case *producerNews:
		a.onNews(ctx, m)
	case journal.Synced:
		switch token := m.Token.(type) {
		case *batch:
			a.onSynced(token)
			a.traceArrived(token, m.First)
			a.showBatch(token, m.First)
		case *part:
			a.onPartSynced(token, m.First)
		case *written:
			a.history.decide(token.decision)
		case *historySave:
			a.journal.Post(&journal.Append{Freed: a.history.onSaved(token, m.First), Lazy: true})
		}
		a.history.seenBelow = max(a.history.seenBelow, m.First+journal.ID(recordsOf(m.Token)))
	case decision:
		a.history.decide(m)
	case journal.Nudge:
		a.history.nudged, a.history.seenBelow = true, max(a.history.seenBelow, m.Below)
	case journal.Declined:
		a.onDeclined(m)
	case journal.Survey:
		a.onSurvey(m)
	case shortage:
		a.onShortage(m)
	case paging.Grant:
		a.onGrant(m)
	case paging.Recall:
		a.recall()
	case usage:
		a.onUsage(m)
	case *receipt:
		a.journal.Post(m.barrier())
	case paced:
		m.pacer.waking = false
	case recallOverdue:
		a.onRecallOverdue(m)
	case checkJam:
		a.checkJam(m)
	case surrender:
		a.onSurrender(m.producer)
	case partingOverdue:
		a.onPartingOverdue(ctx, m)
	case bind:
		a.onBind(ctx, m)
	case unbind:
		a.onUnbind(m.queue)
	case *wiring:
		a.onWiring(m)
	case relayed:
		a.onRelayed(m)
	case roomNews:
		a.forgetPool(m.queue)
	case newPolicy:
		a.onNewPolicy(ctx)
	case requestDone:
		a.unanswered--
	case describeLink:
		m.replyTo.Post(a.producers[m.producer].describe())
	case creditQuestion:
		m.replyTo.Post(a.creditLeft())
	case examineAddress:
		m.replyTo.Post(a.examine())
	case idleCheck:
		a.onIdleCheck(m)
	case retire:
		a.retired = true
	case supervision.Down:
		switch tag := m.Tag.(type) {
		case *producer:
			a.close(tag, nil)
		case *queueInfo:
			a.probe(tag, a.gauges[tag])
		case queueLost:
			a.onQueueLost(tag.producer)
		case roomNews:
			a.forgetPool(tag.queue)
		}
	case supervision.Started:
		a.cancelReservations(0)
		a.startHistory()
		a.adoptPolicy()
		for _, q := range a.bound {
			a.connect(ctx, q)
		}
	}
}

// recordsOf counts the message records of an append.
func recordsOf(token any) int {
	if b, ok := token.(*batch); ok && b.kept != inMemory {
		return len(b.messages)
	}
	return 0
}

func (a *address) Flush(ctx *supervision.Context) {
	a.admit(ctx)
	a.reviewTouched(ctx)
	a.serveDeferred()
	a.reviewTouched(ctx) // Those whose credit that has recalled.

	ctx.WorkOn(nil)

	// Nothing can fail from here on, so holds and the budget stay in step.
	for _, b := range a.sent {
		for _, m := range b.messages {
			a.spent.StoredBytes += hold(m, len(b.route.queues))
			if b.kept == inMemory && !a.volatile {
				a.pin(m, len(b.route.queues))
			}
		}
		if a.noteSent(b); b.messages[0].parts != "" {
			a.referring = append(a.referring, b)
		}
		if b.append == 0 {
			a.traceArrived(b, 0)
		}
	}
	a.reservations = emptied(a.reservations)
	a.endTracing(ctx)
	a.history.endTurn(false)
	a.unanswered, a.newRequests = a.unanswered+a.newRequests, 0
	if request := a.history.checkpoint(a.info); request != nil && !a.retired {
		a.out.post(a.journal, request)
	}
	for _, token := range a.sentParts {
		a.spent.StoredBytes += token.storedBytes
	}
	a.spent.StoredBytes -= a.owedBytes
	a.sent, a.sentParts, a.owedBytes, a.pinningBytes = emptied(a.sent), emptied(a.sentParts), 0, 0
	if a.spent != (paging.Spend{}) {
		a.spent.Account = a.account
		a.creditBytes -= a.spent.CreditBytes
		a.budget.Post(a.spent)
		a.spent = paging.Spend{}
	}
	if a.retired {
		a.out.post(a.budget, paging.CloseAccount{Account: a.account})
		a.out.post(a.journal, &journal.Append{Dismiss: a.history.holder, Lazy: true})
		for _, q := range a.bound {
			a.out.post(q.ref, forget{a.info})
		}
		ctx.Stop()
	}
	a.out.flush()
}

func (a *address) reviewTouched(ctx *supervision.Context) {
	for _, p := range a.touched {
		a.review(ctx, p)
	}
	a.touched = emptied(a.touched)
}

func (a *address) onIdleCheck(check idleCheck) {
	switch {
	case len(a.producers) > 0:
	case a.info.topic || len(a.bound) == 0 || a.bound[0].peer != nil:
		a.out.post(a.directory, idle(check))
	default:
		a.out.post(a.bound[0].ref, check)
	}
}
