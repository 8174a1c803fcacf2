package bridge

import (
	"cmp"
	"strings"
	"sync/atomic"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/amqp/codec"
)

// An amqpPump moves messages at least once: it settles at the source only what the sink has confirmed.
//
// The actor sees to the beginning and the end. Between them an [amqpLine] has its session, and works
// in the connection's turns as a protocol does, so that no byte waits in a mailbox. The pump ends only once
// both the connection and the session have, so the next one finds every message back in its place.
type amqpPump struct {
	*attempt
	self    *supervision.Ref
	session supervision.Recipient
	// line takes the session's events, once there is one.
	line atomic.Pointer[supervision.Recipient]
	// flows is set once the line may have messages under way.
	flows atomic.Bool

	hungUp, closed bool
}

// lineEnded is the last that the pump hears of its line.
type lineEnded struct{ err error }

// terminusOf names a far topic or queue as a JMS client does. Artemis would take a prefix for part of the name,
// and make a new bare name a topic, which confirms and drops what nobody has subscribed to.
func terminusOf(destination string) codec.Terminus {
	if name, isTopic := strings.CutPrefix(destination, actors.TopicPrefix); isTopic {
		return codec.Terminus{Address: name, Capabilities: []string{"topic"}}
	}
	if name := strings.TrimPrefix(destination, queuePrefix); !strings.HasPrefix(name, "/") && !strings.Contains(name, "::") {
		return codec.Terminus{Address: name, Capabilities: []string{"queue"}}
	}
	return codec.Terminus{Address: destination}
}

func newAMQPPump(a *attempt) supervision.Actor { return &amqpPump{attempt: a} }

func (p *amqpPump) Receive(ctx *supervision.Context, message any) {
	switch m := message.(type) {
	case supervision.Started:
		if p.leaving && (!p.bridge.Pull || !bridgeinfo.HasSubscription(p.bridge)) {
			p.end(ctx, nil) // Nothing is ever in doubt.
			return
		}
		p.self = ctx.Self()
		p.session = p.openSession(1, supervision.RecipientFunc(p.route))
		p.dial(func(stream supervision.Stream) supervision.Handler { return newAMQPLine(p, stream) })
	case windUp:
		if p.flows.Load() {
			p.tell(m)
		} else {
			p.hangUp()
		}
	case lineEnded:
		p.hungUp, p.err = true, cmp.Or(p.err, m.err)
	case actors.SessionClosed:
		if p.closed = true; m.Err != nil {
			p.err = cmp.Or(p.err, error(m.Err))
			p.hangUp()
		}
	}
	if p.closed && p.hungUp {
		p.end(ctx, nil)
	}
}

func (*amqpPump) Flush(*supervision.Context) {}

// OpenSession implements [protocol.Core], by handing the pump's session over to its line.
func (p *amqpPump) OpenSession(_ *actors.Login, _ uint64, events supervision.Recipient) supervision.Recipient {
	p.line.Store(&events)
	return p.session
}

func (p *amqpPump) route(event any) {
	p.tell(event)
	if _, closed := event.(actors.SessionClosed); closed {
		p.self.Post(event)
	}
}

func (p *amqpPump) tell(event any) {
	if line := p.line.Load(); line != nil {
		(*line).Post(event)
	}
}
