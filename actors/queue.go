package actors

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/paging"
	"github.com/troupemq/troupe/supervision"
)

// queueInfo is what other actors may know of a queue. Of that, only the atomics ever change.
type queueInfo struct {
	name string // empty for a subscription that ends with its consumer
	// address is the name, or the pattern, that it is bound to.
	address    string
	id         journal.Holder // 0 unless it is durable
	journalled bool           // its durable messages outlast a restart
	ofTopic    bool
	holder     journal.Holder // id, or else one that is good for this run
	ref        *supervision.Ref
	naming     naming
	noLocal    uint64 // the origin whose messages it does not get, or 0

	// On a member: forwarded says that an inbox sends to it, and peer is whose outbox it is.
	forwarded bool
	peer      *peer

	// pinnedBytes is about how much it holds that is not on disk.
	pinnedBytes atomic.Int64
	shadow      atomic.Pointer[Shadow] // nil for most
	pool        pool
	clustered   atomic.Bool // see [queueInfo.isClustered]

	// The rest belongs to the directory.
	traits
	presence
	filter            *filter.Filter // picks what the address sends it
	creator, clientID string
	temporary         bool // as in [QueueSpec]
	consumed          bool // it has had a consumer
	key, uses         uint64
	movers            int // the changes that are moving messages to it
}

// isSubscription is also true of the further queues of an address that is no topic.
func (q *queueInfo) isSubscription() bool { return q.name != q.address }

// retire has an address or a queue drop what it holds and stop.
type retire struct {
	// replyTo, if set, gets a queue's [Done].
	replyTo supervision.Recipient
}

// resume gives a queue another turn.
type resume struct{}

// workPerTurn bounds each of a queue's chores, so that a backlog does not hog its worker.
const workPerTurn = 2048

// queueHome is the part of a queue that outlives its incarnations.
type queueHome struct {
	*services
	info  *queueInfo
	store store
	ledger
	desk
	notes    notes
	unpassed paging.Index[*unpassed] // by the key of the attachment
	attached uint64                  // the last such key
	retired  *retire
	paused   bool
	pooling  *pooling    // nil until an address asks for its pool
	cluster  *clustering // nil unless the broker is a member, and shares this queue
	// newlyLentBytes has yet to be added to lent.
	newlyLentBytes int64

	// inHand is the place of the message that the logic is working on, or 0.
	inHand uint64
	// storing is set while the store is changing, and so stays set if that fails.
	storing bool
	broken  error
}

func (s *services) newQueueHome(info *queueInfo) *queueHome {
	info.journalled = info.id != 0 && !s.volatile && !info.isShadow()
	return &queueHome{services: s, info: info, paused: info.paused, store: store{services: s, info: info}}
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

// discard lets go of what was on its way when the queue stopped.
func (h *queueHome) discard(message any) {
	switch m := message.(type) {
	case journal.Synced:
		h.discard(m.Token)
	case journal.Declined:
		h.discard(m.Token)
	case job:
		m.refuse(h.errEnded())
	case retire: // A temporary topic's queue is retired with that, and again with its consumer.
		if m.replyTo != nil && h.retired != nil {
			m.replyTo.Post(Done{})
		}
	case *batch:
		var freedBytes int64
		for _, m := range m.messages {
			freedBytes += h.letGo(m) + entryBytes
		}
		h.budget.Post(paging.Free{Bytes: freedBytes})
	}
}

// A queue shares its messages among its consumers. The store has the messages;
// all else is a bounded index over it, which each incarnation builds anew as it
// goes, and each part has its file.
type queue struct {
	*queueHome
	filing
	emptiness
	lastValues
	schedule
	views
	roster
	groups
	isolation
	overseer
	pulse
	drainer
	departures
	writer
	quotas quotas

	subject subject
	// mayHaveValues says that some setting asks for last values.
	mayHaveValues bool
	// unfinished says that a chore has used up its share of this turn.
	unfinished bool
	// owed says that a round of some chore has kept consumers waiting, so they come before the next.
	owed bool
	// judging says that a verdict is taking more than one turn to apply.
	judging bool
	// watchingDisk says that a [checkDiskAgain] is on its way.
	watchingDisk bool
	out          outbox
}

func (q *queue) Receive(ctx *supervision.Context, message any) {
	switch m := message.(type) {
	case *instructions:
		q.follow(ctx, m)
	case supervision.Down:
		if in, isIntake := m.Tag.(*intake); isIntake {
			q.closeIntake(in)
		} else {
			q.detach(m.Tag.(*attachment), lastTag, lost)
		}
	case *intake:
		q.openIntake(ctx, m)
	case planning:
		q.onPlanning(m)
	case beat:
		q.onBeat()
	case supervision.Started:
		q.start(ctx)
	case *resolved:
		if t, isTarget := m.tag.(*target); isTarget {
			q.onTargetFound(t, m)
		} else {
			q.onResolved(ctx, m)
		}
	case returned:
		m.receipt.onReturn()
	case Answer:
		q.onConcluded(m)
	case checkDiskAgain:
		q.watchingDisk = false
	case alarm:
		q.onAlarm(m)
	case cooled:
		q.cooling = false
	case checkAcks:
		q.checkAcks(ctx)
	case decision:
		q.store.decide(m)
	case departAgain:
		q.waitingForRoom = false
	case idleCheck:
		// Until its writes are synced, a message may be on its way to a queue that this one keeps alive.
		if q.synced == q.written && q.store.messages == 0 && ctx.Elapsed()-q.emptySince >= m.after {
			q.out.post(q.directory, idle(m))
		}
	case creditQuestion:
		m.replyTo.Post(q.creditLeft())
	case newPolicy:
		q.onNewPolicy(ctx)
	case awaitRoom:
		q.onAwaitRoom(m)
	case forget:
		q.quotas.forget(m.address)
	case job:
		q.accept(m)
	case retire:
		q.retired = &m
	case resume:
	default:
		q.storing = true
		q.receiveForStore(ctx, message)
		q.storing = false
	}
}

func (q *queue) receiveForStore(ctx *supervision.Context, message any) {
	switch m := message.(type) {
	case *batch:
		q.add(ctx, m, 0)
	case journal.Synced:
		switch token := m.Token.(type) {
		case *batch:
			q.add(ctx, token, m.First)
		case *write:
			q.onSynced(token)
		case *save:
			q.store.onSaved(token, m.First)
		case *written:
			q.store.decide(token.decision)
		case pausing:
			q.pause(bool(token))
		case *receipt:
			q.accept(token)
		case awaitRoom:
			q.onAwaitRoom(token)
		case *probe:
			q.quotas.probed(token)
		}
		q.store.seenBelow = max(q.store.seenBelow, m.First)
	case journal.Declined:
		switch m.Token.(type) {
		case *write, *save: // Its consumers cannot be told the truth, nor left waiting.
			q.broken = fmt.Errorf("the broker is stopping, and has no room even for acknowledgements: %w", journal.ErrFull)
			ctx.Fail(q.broken)
		}
		q.discard(m.Token)
	case journal.Fetched:
		if q.broken = q.store.onFetched(m); q.broken != nil {
			ctx.Fail(q.broken)
		}
	case journal.Nudge:
		q.store.seenBelow, q.store.checkpointDue = max(q.store.seenBelow, m.Below), true
	case journal.Survey:
		q.store.survey = &survey{Survey: m}
	case paging.Grant:
		q.store.onGrant(m)
	case paging.Shed:
		q.store.shed, q.store.reportedBytes = &m, 0
	}
}

var errStoreFailed = errors.New("its store has failed, so only the journal can be trusted")

func (q *queue) start(ctx *supervision.Context) {
	if q.storing { // Failing again and again takes the broker down.
		ctx.Fail(errors.Join(errStoreFailed, q.broken))
	}
	q.emptySince = ctx.Elapsed()
	if q.store.incarnation > 0 {
		q.traceAll(StepQueueFailed)
	}
	q.store.reincarnate()
	for _, u := range q.unpassed.All() {
		q.pass(*u, lastTag)
	}
	q.unpassed = paging.Index[*unpassed]{}
	if suspect, _ := q.store.get(q.inHand); suspect != nil {
		suspect.strikes++
		q.store.set(suspect, suspect.state)
	}
	q.inHand = 0
	q.adoptPolicy()
	q.departFrom = 1
	q.shareRanks()
	q.startShares()
	q.startKeys()
	q.startFiling()
	q.startJobs()
	q.startCluster(ctx)
}

func (q *queue) Flush(ctx *supervision.Context) {
	if q.mayEnd() {
		q.end(ctx)
		return
	}
	s := &q.store
	s.turn++
	s.wants = emptied(s.wants)
	q.unfinished, q.nowMillis = false, ctx.Now().UnixMilli()
	if q.cluster != nil {
		q.noteDemand()
	}
	q.workAndAttend(ctx)
	ctx.WorkOn(nil)
	q.traceDeliveries()
	q.answerExaminations()

	// No rule runs from here on, so nothing is lost with the outbox.
	q.storing = true
	q.enlistShares()
	q.depart(ctx)
	q.endTracing(q.nowMillis)
	answer, surveying := s.pursueSurvey()
	merging := s.merge()
	s.tidy()
	s.load(&q.out)
	s.trim()
	s.save(&q.out)
	// The acks go first. Were a producer's next message to reach the disk
	// before the ack that made room for it, a crash could break a hard limit.
	q.write(ctx, answer)
	if !s.purging {
		q.quotas.report(s, &q.out)
		q.answerReceipts()
	}
	q.advanceChange(ctx)
	q.noteEmptiness(ctx)
	if q.setAlarm(ctx); q.cluster != nil {
		q.reportToCluster(ctx)
	}
	if q.unfinished || surveying || merging || q.mayEnd() {
		q.out.post(ctx.Self(), resume{})
	}
	q.reportLoans()
	s.report(&q.out)
	q.release()
	q.out.flush()
	q.publishPool()
	q.storing = false
}

// work runs the rules. Until the others are done, the first message in line may be the wrong one.
func (q *queue) work(ctx *supervision.Context) {
	surveying := q.store.hurrySurvey()
	inOrder := q.settleAll(ctx)
	inOrder = q.applyVerdicts(ctx) && inOrder
	if len(q.purges) > 0 && len(q.purged)+len(q.store.decided) == 0 && q.currentChange() == nil { // It has to find what was committed before it.
		q.purge()
	}
	inOrder = q.applyKeys() && inOrder
	inOrder = q.file(ctx) && inOrder
	if inOrder = q.keepTime(ctx) && inOrder; q.info.isShadow() {
		q.trimShadow()
	}
	if inOrder && q.store.filed < q.awaited {
		inOrder, q.owed, q.unfinished = false, false, true
	}
	if q.holdsDeliveries() {
		inOrder, q.owed, q.unfinished = false, false, q.unfinished || q.owed
	}
	if !inOrder || surveying || len(q.purges) > 0 || len(q.condemned) > 0 {
		return
	}
	q.scan(ctx)
	if q.dispatch(ctx) && q.owed {
		q.owed, q.unfinished = false, true
	}
	if q.cluster != nil {
		q.serveCluster(ctx)
	}
	if len(q.draining) > 0 {
		q.answerDrains()
	}
	q.unfinished = q.unfinished || q.wantsScan()
}

// mayEnd has a queue that ends with its consumer or connection send off its dead letters first.
func (q *queue) mayEnd() bool {
	return q.retired != nil && (q.info.id != 0 || q.departFrom == 0) && !q.isConcluding()
}

func (q *queue) end(ctx *supervision.Context) {
	done := Done{Messages: q.store.messages}
	for _, u := range q.unpassed.All() {
		q.pass(*u, lastTag)
	}
	q.refuseJobs()
	q.leaveCluster()
	q.traceAll(StepQueueDeleted)
	q.endTracing(ctx.Now().UnixMilli())
	q.reportLoans()
	q.store.clear()
	q.store.report(&q.out)
	q.out.post(q.budget, paging.CloseAccount{Account: q.store.account})
	request := &journal.Append{Dismiss: q.info.holder, Lazy: true}
	if q.info.id != 0 {
		request.Entries = []journal.Entry{{Key: keyOf(leaseKey, q.info.id)}, {Key: keyOf(rootKey, q.info.id)}}
	}
	if replyTo := q.retired.replyTo; replyTo != nil {
		request.Lazy, request.Notify = false, []supervision.Recipient{answering(replyTo, done)}
	}
	for _, job := range q.purged {
		request.Notify = append(request.Notify, answering(job.replyTo, Done{Messages: job.removed}))
	}
	q.out.post(q.journal, request)
	if q.stopAlarm(); q.ackTimer != nil {
		q.ackTimer.Stop()
	}
	q.out.flush()
	ctx.Stop()
}

// answering tells replyTo of done once an append is synced.
func answering(replyTo supervision.Recipient, done Done) supervision.Recipient {
	return supervision.RecipientFunc(func(outcome any) {
		if _, synced := outcome.(journal.Synced); !synced {
			done = Done{Err: errShuttingDown}
		}
		replyTo.Post(done)
	})
}

// mayHandle begins a rule on one message, so that a failure is counted against
// it. It refuses one that has failed too often. Otherwise the caller clears inHand.
func (q *queue) mayHandle(ctx *supervision.Context, e *entry) bool {
	if e.strikes >= maxStrikes {
		q.condemn(e)
		return false
	}
	q.inHand = e.place
	ctx.WorkOn(e.msg)
	return true
}

// inJournal reports whether the journal keeps e for this queue over a restart.
func (q *queue) inJournal(e *entry) bool { return q.info.journalled && e.durable() }

// remove takes a message out for good.
func (q *queue) remove(e *entry) {
	if q.inJournal(e) {
		q.acked = append(q.acked, e.id)
		// Recovery would count it among the lease's messages, in place of one that was delivered.
		q.fenced = q.fenced || e.awaitsLease()
	}
	q.drop(e)
}

// drop leaves it to the caller to tell the journal.
func (q *queue) drop(e *entry) {
	if e.state != pending {
		q.totals.left++
	}
	q.quotas.free(e.source, amount{1, e.sizeBytes})
	q.forgetKey(e)
	q.store.remove(e)
}
