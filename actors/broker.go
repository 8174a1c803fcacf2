package actors

import (
	"sync/atomic"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/paging"
	"github.com/troupemq/troupe/supervision"
)

// Config is what the actors need to know of a broker's configuration.
type Config struct {
	MemoryLimitBytes int64
	Settings         []Setting
	// Declared is what the caller is about to declare. [Start] fails, before any actor runs, if the stored names contradict it.
	Declared Declaration
	// Formats lets filters read the properties of each protocol's messages.
	Formats map[Format]PropertyReader
	// Volatile keeps messages out of a journal that would not outlast the
	// process anyway, where they would take memory beyond the budget.
	Volatile bool
	// TransactionTimeout is for those that ask for none. 0 is [DefaultTransactionTimeout], and a negative one is none.
	TransactionTimeout time.Duration
	// Notices gets each [Notice], and Requests each [Request]. Either may be nil.
	Notices, Requests supervision.Recipient
	// Redefined, unless nil, gets each new *[Definitions] once it is on disk.
	Redefined supervision.Recipient
	// QueueReports gets each [QueueReport]. It is nil unless the broker is a member of a cluster.
	QueueReports supervision.Recipient
	// Facts makes the broker keep its names in step with a cluster's. It gets [FactList], [FactsAwaited], [Outboxes] and [Conflicts].
	Facts supervision.Recipient
	// Tracer may be nil.
	Tracer Tracer
}

// services is what every actor of one broker may use. Only its atomics ever change.
type services struct {
	runtime                                 *supervision.Runtime
	journal, budget, directory, coordinator *supervision.Ref
	ids                                     *idSource
	notices, management, redefined          supervision.Recipient
	queueReports                            supervision.Recipient
	facts                                   supervision.Recipient
	memberID                                string // is empty without facts
	tracer                                  Tracer
	formats                                 map[Format]PropertyReader
	memoryLimitBytes                        int64
	sizes                                   sizes
	volatile                                bool

	definitions atomic.Pointer[Definitions]
	// liveRules has the rules by name. The directory swaps it.
	liveRules atomic.Pointer[map[string]*liveRule]
	// listeners counts the subscriptions to [NotificationAddress].
	listeners atomic.Int64
	// pinned is the memory of the messages that have no record.
	pinned atomic.Int64
	// queuedDisk is the sum of what the stores have on disk.
	queuedDisk atomic.Int64
	// lent is the memory of the deliveries that protocols have yet to pass on.
	lent         atomic.Int64
	holdups      paging.Holdups
	filterMemory filterBudget
	// diskShort is set while producers are held back.
	diskShort atomic.Bool
	taps      taps
}

func (s *services) settings() settings { return s.Definitions().settings }

// A Broker is a running tree of actors. It is safe for concurrent use.
//
//	broker ─┬─ journal
//	        ├─ budget
//	        ├─ coordinator
//	        ├─ directory ─┬─ address...
//	        │             └─ queue...
//	        └─ session... ── consumer...
type Broker struct {
	*services
	top        *supervision.Ref
	membership []byte
}

// Start recovers a broker from log and runs it. When its last actor has stopped
// it calls done, with the cause if something failed.
func Start(runtime *supervision.Runtime, config Config, log *journal.Log, done func(cause error)) (*Broker, error) {
	s := &services{
		runtime: runtime, ids: newIDSource(log.Epoch()), notices: config.Notices, management: config.Requests, formats: config.Formats,
		memoryLimitBytes: config.MemoryLimitBytes, sizes: newSizes(config), volatile: config.Volatile,
		redefined: config.Redefined, tracer: config.Tracer, filterMemory: filterBudget{limitBytes: filterLimitBytes(config)},
	}
	s.queueReports = config.QueueReports
	state, err := recoverState(s, log, config.Settings)
	if err != nil {
		return nil, err
	}
	if err := state.foresee(s, config.Declared); err != nil {
		return nil, err
	}
	if s.facts = config.Facts; s.facts != nil {
		s.memberID = state.identifyMember()
	}
	s.journal = runtime.NewRef(log.Spec(state.holds))
	s.budget = runtime.NewRef(paging.BudgetSpec(config.MemoryLimitBytes, s.sizes.readShareBytes, state.storedBytes, &s.holdups))
	s.coordinator = runtime.NewRef(s.coordinatorSpec(config.TransactionTimeout, state.identity))
	s.directory = runtime.NewRef((&directory{services: s, recovered: state}).spec())
	b := &Broker{services: s, membership: state.membership, top: runtime.NewRef(supervision.Spec{
		Kind:        "broker",
		New:         func() supervision.Actor { return &top{services: s} },
		Undelivered: supervision.RecipientFunc(turnAway),
	})}
	runtime.Start(b.top, done)
	return b, nil
}

// OpenSession starts a session, to which the caller posts [Commands]. Its
// events go to events, and the last is a [SessionClosed] that carries number.
func (b *Broker) OpenSession(who *Login, number uint64, events supervision.Recipient) supervision.Recipient {
	ref := b.runtime.NewRef((&session{services: b.services, login: who, number: number, events: events}).spec())
	b.top.Post(&newSession{ref: ref, connection: who.Connection, number: number, events: events})
	return ref
}

// Inquire has the memory budget post its [paging.Usage] to replyTo.
func (b *Broker) Inquire(replyTo supervision.Recipient) {
	b.budget.Post(paging.Inquiry{ReplyTo: replyTo})
}

// Stop closes the sessions, syncs the journal and stops every actor. It does not wait.
func (b *Broker) Stop() { b.top.Post(shutDown{}) }

type newSession struct {
	ref                *supervision.Ref
	connection, number uint64
	events             supervision.Recipient
	key                uint64
}

var errShuttingDown = &fault.Error{Code: fault.ShuttingDown}

func turnAway(message any) {
	if s, ok := message.(*newSession); ok {
		s.events.Post(SessionClosed{s.number, errShuttingDown})
	}
}

// top supervises the rest, and stops it from the clients' end inward so that
// each actor's last words find the next one still there.
type top struct {
	*services
	sessions  paging.Index[*newSession]
	opened    uint64
	retries   []*retrier
	employees []*supervision.Ref
	stopping  bool
}

func (t *top) Receive(ctx *supervision.Context, message any) {
	switch m := message.(type) {
	case supervision.Started:
		ctx.Adopt(t.journal)
		ctx.Adopt(t.budget)
		ctx.Adopt(t.coordinator)
		ctx.Adopt(t.directory)
		ctx.Watch(t.directory, nil)
		ctx.Watch(t.journal, nil)
	case *newSession:
		if t.stopping {
			turnAway(m)
			return
		}
		t.opened++
		m.key = t.opened
		t.sessions.Add(m.key, m)
		ctx.Watch(m.ref, m)
		ctx.Adopt(m.ref)
	case *retrier:
		t.adoptRetry(ctx, m)
	case employee:
		t.employ(ctx, m)
	case sessionsOf:
		m.replyTo.Post(t.sessionsOf(m.connections))
	case shutDown:
		if t.stopping {
			return
		}
		t.stopping = true
		t.stopRetries()
		for _, ref := range t.employees {
			ref.Post(Stopping{})
		}
		t.journal.Post(journal.Stopping{})
		for _, s := range t.sessions.All() {
			(*s).ref.Post(Commands{CloseSession{errShuttingDown}})
		}
		t.stopDirectoryIfUnused()
	case supervision.Down:
		if r, isRetry := m.Tag.(*retrier); isRetry {
			t.onRetryDown(r)
		} else {
			t.onDown(ctx, m)
		}
	}
}

func (t *top) onDown(ctx *supervision.Context, down supervision.Down) {
	switch down.Ref {
	case t.directory:
		t.journal.Post(journal.Close{})
	case t.journal:
		ctx.Stop()
	default:
		s := down.Tag.(*newSession)
		t.sessions.Remove(s.key)
		if down.Cause != nil {
			s.events.Post(SessionClosed{s.number, fault.New(fault.Internal,
				"the session failed: unconfirmed messages may or may not have arrived, and unacknowledged ones have gone back")})
		}
		t.stopDirectoryIfUnused()
	}
}

func (t *top) stopDirectoryIfUnused() {
	if t.stopping && t.sessions.Len() == 0 {
		t.directory.Post(shutDown{})
	}
}

func (t *top) Flush(*supervision.Context) {}
