package actors

import (
	"cmp"
	"encoding/binary"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// A client is who a session is. It does not change once the directory has it.
type client struct {
	Identify
	session *supervision.Ref
	trusted bool
}

// An instanceKey keeps clients from ending the sessions of links and bridges, whose instances anybody can work out.
type instanceKey struct {
	instance uint64
	trusted  bool
}

func (c *client) instanceKey() instanceKey { return instanceKey{c.Instance, c.trusted} }

// identified answers a *client, and unidentify takes one back.
type (
	identified struct{ err *fault.Error }
	unidentify struct{ session *supervision.Ref }
)

// identity is the part of a session that knows who it is.
type identity struct {
	client *client
	// While the directory has yet to answer, commands wait.
	identifying bool
	postponed   Commands
	// origin marks what it sends, for [OpenConsumer.NoLocal].
	origin uint64
}

func (s *session) identify(ctx *supervision.Context, c Identify) {
	switch {
	case s.client != nil || s.links.Len() > 0:
		s.answer(c.Request, fault.New(fault.WrongState, "a session is identified once, before it opens any link"))
	case len(c.ClientID) > MaxKeyBytes:
		s.answer(c.Request, fault.New(fault.InvalidValue, "a client id has at most %d bytes", MaxKeyBytes))
	default:
		s.client, s.identifying = &client{c, ctx.Self(), s.login.Trusted}, true
		s.out.post(s.directory, s.client)
	}
}

func (s *session) onIdentified(ctx *supervision.Context, err *fault.Error) {
	s.answer(s.client.Request, err)
	postponed := s.postponed
	s.identifying, s.postponed = false, nil
	switch {
	case err != nil && len(postponed) > 0: // They were meant for that identity.
		s.client, postponed = nil, Commands{CloseSession{err}}
	case err != nil:
		s.client = nil
	case s.client.ClientID != "":
		s.origin = originOf(s.client.ClientID)
	default:
		s.origin = s.client.Instance
	}
	s.obeyAll(ctx, postponed)
}

func originOf(clientID string) uint64 {
	key := KeyOf([]byte(clientID))
	return binary.LittleEndian.Uint64(key[:]) | 1
}

// scope is the client id within which a subscription has its name.
func (s *session) scope(global bool) string {
	if s.client == nil || global {
		return ""
	}
	return s.client.ClientID
}

func (s *session) ownOrigin() uint64 {
	s.origin = cmp.Or(s.origin, s.ids.take(1))
	return s.origin
}

// askAfter gives the directory an order about a durable subscription.
func (s *session) askAfter(ctx *supervision.Context, c Unsubscribe, o order) {
	self := ctx.Self()
	o.queue, o.client = subscriptionName(s.scope(c.Global), c.Name, true), s.login
	o.replyTo = supervision.RecipientFunc(func(reply any) {
		answer := Answer{Request: c.Request}
		if found, ok := reply.(*Subscription); ok {
			answer.Subscription = found
		} else {
			answer.Err = reply.(Done).Err
		}
		self.Post(txAnswer{Answer: answer})
	})
	s.out.post(s.directory, o)
}
