package native

import (
	"cmp"
	"math"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/protocol"
)

// A link has a producer, a consumer, or for a temporary destination neither.
type link struct {
	id       actors.LinkID
	session  *session
	producer *producer
	consumer *consumer
	// closing is set once it or its session has been told to close.
	closing bool
	// cause is why the server has closed it, if the peer did not ask.
	cause *fault.Error
	held  protocol.Slot
}

// shut drops what the link has under way in either direction.
func (l *link) shut() {
	l.closing = true
	if l.producer != nil {
		l.producer.assembly = frame.Assembly{}
	} else if l.consumer != nil {
		l.consumer.dropDeliveries()
	}
}

func (c *conn) readFrames(data []byte) *fault.Error {
	for c.phase == awaitingHello || c.phase == serving {
		whole, rest, err := c.splitter.Next(data)
		if whole == nil {
			return err
		}
		data, c.silentTicks = rest, 0
		kind, err := c.reader.Begin(whole)
		if err != nil {
			return err
		}
		if err := c.dispatch(kind, len(rest)/(len(whole)+1)); err != nil {
			return fault.New(err.Code, "%v frame: %s", kind, err.Detail)
		}
		if err := c.checkReplies(); err != nil {
			return err
		}
	}
	if c.phase == loggingIn {
		c.hold(data)
	}
	return nil
}

// dispatch is told how many more frames of this size the input has room for.
func (c *conn) dispatch(kind frame.Type, alike int) *fault.Error {
	if (kind == frame.TypeHello) != (c.phase == awaitingHello) {
		return fault.New(fault.Protocol, "hello must be the first frame, and come only once")
	}
	switch kind {
	case frame.TypeSend:
		return c.send(alike)
	case frame.TypeChunk:
		return c.chunk()
	case frame.TypeWant:
		return c.want()
	case frame.TypeSettle:
		return c.settle()
	case frame.TypeCredit:
		return c.credit()
	case frame.TypePiece:
		return c.piece()
	case frame.TypeAbort:
		return c.abort()
	case frame.TypeMore:
		return c.more()
	case frame.TypeBegin:
		return c.begin()
	case frame.TypeCommit, frame.TypeRollback:
		return c.decide(kind)
	case frame.TypeXA:
		return c.xa()
	case frame.TypeIdentify:
		return c.identify()
	case frame.TypeUnsubscribe:
		return c.unsubscribe()
	case frame.TypeOpenTemporary:
		return c.openTemporary()
	case frame.TypeHello:
		return c.hello()
	case frame.TypeHeartbeat:
		return c.reader.End()
	case frame.TypeClose:
		return c.goodbye()
	case frame.TypeOpenSession:
		return c.openSession()
	case frame.TypeCloseSession:
		return c.closeSession()
	case frame.TypeOpenProducer:
		return c.openProducer()
	case frame.TypeOpenConsumer:
		return c.openConsumer()
	case frame.TypeCloseLink:
		return c.closeLink()
	default:
		return fault.New(fault.Protocol, "not a frame that a client sends in version %d", frame.Version)
	}
}

func (c *conn) goodbye() *fault.Error {
	f, err := c.reader.Close()
	if err != nil {
		return err
	}
	if f.Err != nil {
		c.config.Logger.Warn("client closed its connection with an error", "remote", c.stream.Remote(), "error", f.Err)
	}
	c.end(nil)
	return nil
}

func idMustGrow(what string, id, last uint64) *fault.Error {
	return fault.New(fault.Protocol, "%s %d follows %d; ids start at 1 and only grow", what, id, last)
}

func neverOpened(what string, id uint64) *fault.Error {
	return fault.New(fault.Protocol, "%s %d was never opened", what, id)
}

func tooMany(what string, limit int) *fault.Error {
	return fault.New(fault.LimitExceeded, "a connection may have %d %s; close some or open another connection", limit, what)
}

func (c *conn) openSession() *fault.Error {
	f, err := c.reader.OpenSession()
	switch {
	case err != nil:
		return err
	case f.Session <= c.sessions.Last():
		return idMustGrow("session", f.Session, c.sessions.Last())
	case c.sessions.Len() >= protocol.MaxSessions:
		c.sessions.Add(f.Session, nil)
		c.replies = c.writer.SessionClosed(c.replies, frame.SessionClosed{Session: f.Session, Err: tooMany("sessions", protocol.MaxSessions)})
	default:
		c.sessions.Add(f.Session, &session{number: f.Session, core: c.config.Core.OpenSession(c.login, f.Session, c.port)})
	}
	return nil
}

func (c *conn) closeSession() *fault.Error {
	f, err := c.reader.CloseSession()
	if err != nil {
		return err
	}
	if !c.sessions.Used(f.Session) {
		return neverOpened("session", f.Session)
	}
	if s := c.sessions.Get(f.Session); s != nil && !s.closing {
		c.endSession(s, nil)
	}
	return nil
}

func (c *conn) endSession(s *session, err *fault.Error) {
	c.stage(s).close(err)
	for l := range c.links.All() {
		if l.session == s {
			l.shut()
		}
	}
}

// newLink returns nil if the link cannot open. Unless it also returns an
// error, it has told the peer so.
func (c *conn) newLink(sessionID, id uint64) (*link, *fault.Error) {
	var refusal *fault.Error
	switch s := c.sessions.Get(sessionID); {
	case id <= c.links.Last():
		return nil, idMustGrow("link", id, c.links.Last())
	case !c.sessions.Used(sessionID):
		return nil, neverOpened("session", sessionID)
	case s == nil || s.closing:
		refusal = fault.New(fault.NotFound, "session %d has closed", sessionID)
	case c.links.Len() >= protocol.MaxLinks:
		refusal = tooMany("links", protocol.MaxLinks)
	default:
		l := &link{id: actors.LinkID(id), session: s}
		c.links.Add(id, l)
		return l, nil
	}
	c.links.Add(id, nil)
	c.replies = c.writer.LinkClosed(c.replies, frame.LinkClosed{Link: id, Err: refusal})
	return nil, nil
}

func (c *conn) openProducer() *fault.Error {
	f, err := c.reader.OpenProducer()
	if err != nil {
		return err
	}
	if f.Identity != 0 && (f.FirstSequence == 0 || f.FirstSequence > math.MaxInt64) {
		return fault.New(fault.InvalidValue, "a first sequence of %d; it starts at 1, and is below 2^63", f.FirstSequence)
	}
	l, err := c.newLink(f.Session, f.Link)
	if l == nil {
		return err
	}
	l.producer = &producer{windowMessages: uint64(min(cmp.Or(f.WindowMessages, defaultWindowMessages), actors.MaxWindowMessages)), transfers: f.Transfer != 0}
	c.stage(l.session).add(actors.OpenProducer{
		Link: l.id, Destination: f.Destination, WindowBytes: min(f.WindowBytes, actors.MaxWindowBytes), MaxRate: f.MaxRate,
		Identity: f.Identity, FirstSequence: f.FirstSequence, Relay: f.Relay, Transfer: actors.Transfer(f.Transfer), Into: f.Into,
	})
	return nil
}

func (c *conn) openConsumer() *fault.Error {
	f, err := c.reader.OpenConsumer()
	if err != nil {
		return err
	}
	l, err := c.newLink(f.Session, f.Link)
	if l == nil {
		return err
	}
	l.consumer = &consumer{bodyWindowBytes: f.BodyWindowBytes, relay: f.Relay}
	c.stage(l.session).add(actors.OpenConsumer{
		Link: l.id, Source: f.Source, MaxRate: f.MaxRate,
		Filter: f.Filter, QueueFilter: f.QueueFilter, Browse: f.Browse, Exclusive: f.Exclusive, Priority: f.Priority,
		Subscription: f.Subscription, Durable: f.Durable, Shared: f.Shared, NoLocal: f.NoLocal, Relay: f.Relay,
	})
	return nil
}

func (c *conn) openTemporary() *fault.Error {
	f, err := c.reader.OpenTemporary()
	if err != nil {
		return err
	}
	l, err := c.newLink(f.Session, f.Link)
	if l != nil {
		c.stage(l.session).add(actors.OpenTemporary{Link: l.id, Topic: f.Topic, Name: f.Name})
	}
	return err
}

type role uint8

const (
	anyRole role = iota
	producerRole
	consumerRole
)

// linkFor takes the result of reading a frame, and finds the link it is for.
// With no link and no error, the frame has crossed the link's closing and is to be ignored.
func (c *conn) linkFor(id uint64, want role, err *fault.Error) (*link, *fault.Error) {
	switch l := c.links.Get(id); {
	case err != nil:
		return nil, err
	case !c.links.Used(id):
		return nil, neverOpened("link", id)
	case l == nil || l.closing:
		return nil, nil
	case want == producerRole && l.producer == nil:
		return nil, fault.New(fault.Protocol, "link %d is not a producer", id)
	case want == consumerRole && l.consumer == nil:
		return nil, fault.New(fault.Protocol, "link %d is not a consumer", id)
	default:
		return l, nil
	}
}

func (c *conn) closeLink() *fault.Error {
	f, err := c.reader.CloseLink()
	l, err := c.linkFor(f.Link, anyRole, err)
	if l == nil {
		return err
	}
	var delivered uint64
	if l.consumer != nil {
		delivered = l.consumer.begunTag()
	}
	if f.Seen > delivered {
		return notDelivered(f.Seen, delivered)
	}
	c.endLink(l, f.Seen, nil)
	return nil
}

// endLink has the core close a link. The peer will be told the cause, if there is one.
func (c *conn) endLink(l *link, seen uint64, cause *fault.Error) {
	l.shut()
	l.cause = cause
	c.stage(l.session).AddHeld(&l.held)
	l.session.add(actors.CloseLink{Link: l.id, Seen: seen})
}
