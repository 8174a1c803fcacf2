package actors

import (
	"strconv"
	"sync/atomic"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// A session takes a client's commands in order and passes each to its link's
// address or consumer. It is the parent of its consumers.
type session struct {
	*services
	login  *Login
	number uint64
	events supervision.Recipient

	links   supervision.SmallMap[LinkID, link]
	touched []*link

	identity
	bindings   map[TxID]*binding
	transacted bool // the coordinator has heard of it

	// One that is closing has the coordinator roll back first, so that what that returns keeps its order.
	closing, leaving bool
	err              *fault.Error
	// over tells its consumers' queues of closing, which a rollback may reach first.
	over atomic.Bool
	out  outbox
}

// A link is a session's view of a producer or a consumer.
type link struct {
	id          LinkID
	destination string
	// to is the consumer, or the producer's address once that is known.
	to    *supervision.Ref
	watch *supervision.Watch

	producer         *producerLink // nil for a consumer
	open             *resolved     // until the address has been told
	use              *use          // a producer's
	commands         []Command     // not yet passed on
	staging          []*binding    // those that await a [staged] from it
	touched, closing bool
	temporary        bool // it only owns a destination
}

func (s *session) spec() supervision.Spec {
	return supervision.Spec{
		Kind: "session", Name: strconv.FormatUint(s.login.Connection, 10) + "/" + strconv.FormatUint(s.number, 10),
		OnFailure: supervision.Drop, New: func() supervision.Actor { return s },
		Undelivered: supervision.RecipientFunc(answerForEnded),
	}
}

func (s *session) Receive(ctx *supervision.Context, message any) {
	switch m := message.(type) {
	case Commands:
		s.obeyAll(ctx, m)
	case *staged:
		s.onStaged(m)
	case txAnswer:
		s.onTxAnswer(m)
	case identified:
		s.onIdentified(ctx, m.err)
	case leave:
		s.closeLinks()
	case *resolved:
		s.onResolved(ctx, m)
	case review:
		s.onReview(m)
	case unwanted:
		// An open transaction may have sent through it, and would commit to a queue that has gone.
		if l := m.tag.(*link); s.links.Get(l.id) == l && len(s.bindings) == 0 {
			s.out.post(s.events, Unwanted{l.id})
		}
	case describeSession:
		m.replyTo.Post(s.describe())
	case linkEnded:
		s.end(m.id, m.err)
	case supervision.Down:
		s.onDown(m.Tag.(*link), m)
	}
}

func (s *session) obeyAll(ctx *supervision.Context, commands Commands) {
	for _, command := range commands {
		switch {
		case s.identifying:
			s.postponed = append(s.postponed, command)
		case !s.closing:
			s.obey(ctx, command)
		}
	}
}

func (s *session) obey(ctx *supervision.Context, command Command) {
	switch c := command.(type) {
	case Publish:
		if c.Tx != 0 {
			c.Tx = s.enter(c.Tx, c.Link)
			command = c
		}
		s.forward(c.Link, command)
	case Settle:
		if c.Tx != 0 {
			c.Tx = s.enter(c.Tx, c.Link)
			command = c
		}
		s.forward(c.Link, command)
	case Abort:
		s.forward(c.Link, command)
	case Fetch:
		s.forward(c.Link, command)
	case Want:
		s.forward(c.Link, command)
	case Credit:
		s.forward(c.Link, command)
	case CloseLink:
		s.closeLink(c)
	case Begin:
		s.begin(ctx, c)
	case Commit:
		s.finish(ctx, XA{Request: c.Request, Op: XACommitOnePhase, Tx: c.Tx}, true)
	case Rollback:
		s.finish(ctx, XA{Request: c.Request, Op: XARollback, Tx: c.Tx}, true)
	case XA:
		s.xa(ctx, c)
	case Identify:
		s.identify(ctx, c)
	case Unsubscribe:
		s.askAfter(ctx, c, order{verb: deleteQueue})
	case FindSubscription:
		s.askAfter(ctx, Unsubscribe(c), order{verb: describeQueue})
	case CloseSession:
		s.close(ctx, c.Err)
	default:
		s.open(ctx, command)
	}
}

func (s *session) open(ctx *supervision.Context, command Command) {
	self := ctx.Self()
	switch c := command.(type) {
	case OpenProducer:
		l := s.add(c.Link)
		l.destination, l.producer = c.Destination, &producerLink{
			id: c.Link, session: self, login: s.login, events: s.events, windowBytes: c.WindowBytes, maxRate: c.MaxRate,
			origin: s.ownOrigin(), identity: c.Identity, firstSequence: c.FirstSequence, overdraws: c.Overdraws, relay: c.Relay || c.Transfer != 0, transfer: c.Transfer,
		}
		request := resolve{login: s.login, destination: c.Destination, pooled: c.Pooled, forwards: c.Transfer == TransferForwarded, replyTo: self, tag: l}
		if c.Transfer != 0 && (!s.login.Trusted || c.Transfer > TransferForwarded || c.Transfer.IsToQueue() == (c.Into == "")) {
			s.end(l.id, errNoMember)
			return
		}
		if c.Transfer.IsToQueue() {
			request.linked = c.Into
		}
		s.out.post(s.directory, request)
	case OpenConsumer:
		l := s.add(c.Link)
		l.destination, l.to = c.Source, ctx.Spawn((&consumer{
			services: s.services, Link: c.Link, Source: c.Source, MaxRate: c.MaxRate, Browse: c.Browse,
			opening: &opening{c, s.login, s.scope(c.Global), s.ownOrigin()}, session: self, sessionOver: &s.over, events: s.events,
		}).spec())
		l.watch = ctx.Watch(l.to, l)
	case OpenTemporary:
		l, role := s.add(c.Link), queueOwnerRole
		if l.temporary = true; c.Topic {
			role = topicOwnerRole
		}
		s.out.post(s.directory, resolve{login: s.login, destination: c.Name, role: role, session: self, replyTo: self, tag: l})
	}
}

func (s *session) closeLink(c CloseLink) {
	l := s.links.Get(c.Link)
	if l == nil || l.closing {
		return
	}
	s.takeWorkOf(l, func(b *binding) { s.stage(b, l) })
	if l.closing = true; !l.temporary {
		s.forward(c.Link, c)
	} else if l.use != nil {
		s.end(l.id, nil)
	}
}

func (s *session) isStopping() bool { return s.err != nil && s.err.Code == fault.ShuttingDown }

func (s *session) close(ctx *supervision.Context, err *fault.Error) {
	s.closing, s.leaving, s.err = true, true, err
	s.over.Store(true)
	switch {
	case !s.transacted:
		s.closeLinks()
	case s.isStopping():
		s.out.post(s.coordinator, leave{ctx.Self(), voided})
	default:
		s.out.post(s.coordinator, leave{ctx.Self(), abandoned})
	}
}

func (s *session) closeLinks() {
	ending := lost
	if s.leaving, s.bindings = false, nil; s.isStopping() {
		ending = interrupted
	}
	for _, id := range supervision.SortedKeys(&s.links) {
		s.closeLink(CloseLink{Link: id, Seen: lastTag, ending: ending})
	}
}

func (s *session) add(id LinkID) *link {
	if s.links.Get(id) != nil {
		panic("actors: a protocol used a link id twice")
	}
	l := &link{id: id}
	s.links.Set(id, l)
	return l
}

func (s *session) forward(id LinkID, command Command) {
	if l := s.links.Get(id); l != nil && !l.temporary {
		l.commands = append(l.commands, command)
		s.touch(l)
	}
}

func (s *session) touch(l *link) {
	if !l.touched {
		l.touched = true
		s.touched = append(s.touched, l)
	}
}

func (s *session) onResolved(ctx *supervision.Context, r *resolved) {
	l := r.tag.(*link)
	if r.err != nil {
		s.end(l.id, r.err)
		return
	}
	if l.temporary {
		s.out.post(s.events, LinkOpened{Link: l.id, Name: r.address.name})
		if l.use = r.use; l.closing {
			s.end(l.id, nil)
		}
		return
	}
	l.to, l.open, l.use = r.address.ref, r, r.use
	l.watch = ctx.Watch(l.to, l)
	s.touch(l)
	s.out.post(s.events, LinkOpened{Link: l.id})
}

func (s *session) onReview(r review) {
	switch l := r.tag.(*link); {
	case !l.temporary:
		s.forward(l.id, r)
	case r.err != nil:
		s.end(l.id, r.err)
	}
}

func (s *session) onDown(l *link, down supervision.Down) {
	if l.producer == nil {
		s.end(l.id, fault.New(fault.Internal, "the consumer of %q failed, and its messages have gone back; subscribe again", down.Ref.Name()))
		return
	}
	if down.Final {
		s.end(l.id, errEnded(down.Ref.Name()))
		return
	}
	// The next incarnation may yet find the link's opening in its mailbox. It must not wait for
	// an overdraft, which could then be admitted behind what the client sends on its next link.
	s.out.post(l.to, &producerNews{link: l.producer, commands: []Command{CloseLink{Link: l.id, ending: interrupted}}})
	s.end(l.id, fault.New(fault.Internal, "the address %q was restarted, so unconfirmed messages may or may not have arrived", down.Ref.Name()))
}

func (s *session) end(id LinkID, err *fault.Error) {
	l := s.links.Get(id)
	if l == nil {
		return
	}
	if l.watch != nil {
		l.watch.Cancel()
	}
	if l.use != nil {
		s.out.post(s.directory, l.use)
	}
	l.to = nil
	s.links.Delete(id)
	if err == nil {
		err = s.err
	}
	s.doomWorkOf(l, err)
	s.out.post(s.events, LinkClosed{id, err})
}

func (s *session) Flush(ctx *supervision.Context) {
	for _, l := range s.touched {
		l.touched = false
		switch {
		case l.to == nil:
			continue
		case l.producer != nil:
			s.out.post(l.to, &producerNews{link: l.producer, open: l.open, commands: l.commands})
		default:
			s.out.post(l.to, consumerNews(l.commands))
		}
		l.open, l.commands = nil, nil
	}
	s.touched = emptied(s.touched)
	if s.closing && !s.leaving && s.links.Len() == 0 {
		if s.client != nil {
			s.out.post(s.directory, unidentify{ctx.Self()})
		}
		s.out.post(s.events, SessionClosed{s.number, s.err})
		ctx.Stop()
	}
	s.out.flush()
}
