package actors

import (
	"maps"
	"slices"
	"strconv"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// A session takes a client's commands in order and passes each to its link's
// address or consumer. It is the parent of its consumers.
type session struct {
	*services
	number uint64
	events supervision.Recipient

	links   map[LinkID]*link
	touched []*link

	closing bool
	err     *fault.Error
	out     outbox
}

// A link is a session's view of a producer or a consumer.
type link struct {
	id LinkID
	// to is the consumer, or the producer's address once that is known.
	to    *supervision.Ref
	watch *supervision.Watch

	producer *producerLink // nil for a consumer
	open     *resolved     // until the address has been told
	use      *use          // a producer's
	commands []Command     // not yet passed on
	touched  bool
}

func (s *session) spec() supervision.Spec {
	return supervision.Spec{Kind: "session", Name: strconv.FormatUint(s.number, 10), OnFailure: supervision.Drop, New: func() supervision.Actor { return s }}
}

func (s *session) Receive(ctx *supervision.Context, message any) {
	switch m := message.(type) {
	case Commands:
		for _, command := range m {
			if !s.closing {
				s.obey(ctx, command)
			}
		}
	case *resolved:
		s.onResolved(ctx, m)
	case linkEnded:
		s.end(m.id, m.err)
	case supervision.Down:
		s.onDown(m.Tag.(*link), m)
	}
}

func (s *session) obey(ctx *supervision.Context, command Command) {
	switch c := command.(type) {
	case Publish:
		s.forward(c.Link, command)
	case Abort:
		s.forward(c.Link, command)
	case Fetch:
		s.forward(c.Link, command)
	case Want:
		s.forward(c.Link, command)
	case Credit:
		s.forward(c.Link, command)
	case Settle:
		s.forward(c.Link, command)
	case CloseLink:
		s.forward(c.Link, command)
	case OpenProducer:
		l := s.add(c.Link)
		l.producer = &producerLink{id: c.Link, session: ctx.Self(), events: s.events, windowBytes: c.WindowBytes, maxRate: c.MaxRate}
		s.out.post(s.directory, resolve{destination: c.Destination, replyTo: ctx.Self(), tag: l})
	case OpenConsumer:
		l := s.add(c.Link)
		l.to = ctx.Spawn((&consumer{services: s.services, OpenConsumer: c, session: ctx.Self(), events: s.events}).spec())
		l.watch = ctx.Watch(l.to, l)
	case CloseSession:
		s.closing, s.err = true, c.Err
		for _, id := range slices.Sorted(maps.Keys(s.links)) {
			s.forward(id, CloseLink{Link: id, Seen: lastTag})
		}
	}
}

func (s *session) add(id LinkID) *link {
	if s.links[id] != nil {
		panic("actors: a protocol used a link id twice")
	}
	if s.links == nil {
		s.links = map[LinkID]*link{}
	}
	l := &link{id: id}
	s.links[id] = l
	return l
}

func (s *session) forward(id LinkID, command Command) {
	if l := s.links[id]; l != nil {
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
	l.to, l.open, l.use = r.address.ref, r, r.use
	l.watch = ctx.Watch(l.to, l)
	s.touch(l)
	s.out.post(s.events, LinkOpened{Link: l.id})
}

func (s *session) onDown(l *link, down supervision.Down) {
	if l.producer == nil {
		s.end(l.id, fault.New(fault.Internal, "the consumer of %q failed, and its messages have gone back; subscribe again", down.Ref.Name()))
		return
	}
	if down.Final { // Only a broker that is failing ends an address that has producers.
		s.end(l.id, errShuttingDown)
		return
	}
	// The next incarnation may yet find the link's opening in its mailbox.
	s.out.post(l.to, &producerNews{link: l.producer, commands: []Command{CloseLink{Link: l.id}}})
	s.end(l.id, fault.New(fault.Internal, "the address %q was restarted, so unconfirmed messages may or may not have arrived", down.Ref.Name()))
}

func (s *session) end(id LinkID, err *fault.Error) {
	l := s.links[id]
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
	delete(s.links, id)
	if err == nil {
		err = s.err
	}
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
	if s.closing && len(s.links) == 0 {
		s.out.post(s.events, SessionClosed{s.number, s.err})
		ctx.Stop()
	}
	s.out.flush()
}
