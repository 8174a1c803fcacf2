package troupe

import (
	"bytes"
	"cmp"
	"math"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/eventstream"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/client"
	"github.com/troupemq/troupe/wire/clientcore"
	"github.com/troupemq/troupe/wire/native"
)

// hostWindow is the credit that a producer's owner starts with.
const hostWindow = 1000

// actorsHalted is published when the broker's actors have stopped. After a
// failure, no session says goodbye.
type actorsHalted struct{}

// A hostLink is an ordinary Proto.Actor actor that speaks for its owner to a
// session with one link, as a protocol does for a client.
type hostLink struct {
	broker          *Broker
	owner           *actor.PID
	role            hostRole
	session         supervision.Recipient
	halt            *eventstream.Subscription
	closing, closed bool
}

// A hostRole is the part of a hostLink that is a producer or a consumer.
type hostRole interface {
	open() actors.Command
	receive(ctx actor.Context, l *hostLink)
	unanswered() int
	// abandon answers all that is unanswered.
	abandon(ctx actor.Context, l *hostLink, err error)
}

func (b *Broker) spawnLink(owner *actor.PID, role hostRole) *actor.PID {
	return b.ActorSystem().Root.Spawn(actor.PropsFromProducer(func() actor.Actor {
		return &hostLink{broker: b, owner: owner, role: role}
	}))
}

func (l *hostLink) Receive(ctx actor.Context) {
	switch m := ctx.Message().(type) {
	case *actor.Started:
		system, self := ctx.ActorSystem(), ctx.Self()
		events := supervision.RecipientFunc(func(event any) { system.Root.Send(self, event) })
		l.halt = system.EventStream.SubscribeWithPredicate(eventstream.Handler(events), func(event any) bool {
			_, ok := event.(actorsHalted)
			return ok
		})
		l.session = l.broker.assembly.Actors.OpenSession(0, events)
		l.post(l.role.open())
		ctx.Watch(l.owner)
	case *actor.Terminated:
		ctx.Send(ctx.Self(), Close{}) // Behind the owner's last messages.
	case Close:
		l.closing = true
	case *actor.Stopping:
		l.end(ctx, client.ErrClosed)
		l.post(actors.CloseSession{})
		ctx.ActorSystem().EventStream.Unsubscribe(l.halt)
		ctx.Unwatch(l.owner)
	case actors.LinkClosed:
		l.fail(ctx, m.Err)
	case actors.SessionClosed:
		l.fail(ctx, m.Err)
	case actorsHalted:
		l.fail(ctx, nil)
	default:
		if !l.closed {
			l.role.receive(ctx, l)
		}
	}
	if l.closing && l.role.unanswered() == 0 {
		l.end(ctx, nil)
	}
}

func (l *hostLink) post(commands ...actors.Command) { l.session.Post(actors.Commands(commands)) }

func (l *hostLink) fail(ctx actor.Context, cause *fault.Error) {
	l.end(ctx, cmp.Or(cause, &fault.Error{Code: fault.ShuttingDown}))
}

func (l *hostLink) end(ctx actor.Context, err error) {
	if !l.closed {
		l.closed = true
		l.role.abandon(ctx, l, err)
		ctx.Request(l.owner, LinkClosed{err})
		ctx.Stop(ctx.Self())
	}
}

type hostProducer struct {
	destination     string
	maxMessageBytes int64

	unsent      supervision.FIFO[*actors.Message]
	unconfirmed supervision.FIFO[Confirm] // the unsent too
	confirmed   uint64

	grantedBytes, usedBytes int64
	wanting                 bool
}

func (p *hostProducer) open() actors.Command { return actors.OpenProducer{Destination: p.destination} }

func (p *hostProducer) receive(ctx actor.Context, l *hostLink) {
	switch m := ctx.Message().(type) {
	case actors.LinkOpened:
		ctx.Request(l.owner, Credit{hostWindow})
	case Publish:
		if p.unconfirmed.Len() >= hostWindow {
			ctx.Request(l.owner, Confirm{m.Token, fault.New(fault.LimitExceeded, "a Publish needs credit; wait for a Credit")})
		} else if err := p.enqueue(m); err != nil {
			ctx.Request(l.owner, Confirm{m.Token, err})
			ctx.Request(l.owner, Credit{1})
		}
	case actors.Refused:
		p.unconfirmed.At(int(m.Number - p.confirmed - 1)).Err = m.Err
	case actors.Confirmed:
		p.grantedBytes = m.GrantedBytes
		if n := int(m.Through - p.confirmed); n > 0 {
			for p.confirmed < m.Through {
				p.confirmed++
				ctx.Request(l.owner, p.unconfirmed.Pop())
			}
			ctx.Request(l.owner, Credit{n})
		}
	case actors.Recall:
		p.want(l)
	}
	p.send(l)
}

func (p *hostProducer) enqueue(publish Publish) error {
	m := &publish.Message
	message, err := native.Encode(clientcore.Message{
		Body: m.Body, Properties: m.Properties, Transient: m.Transient, Priority: clientcore.PriorityOf(m.Priority.Level()), TTL: m.TTL, Delay: m.Delay,
	})
	if err != nil {
		return err
	}
	if size := message.SizeBytes(); size > p.maxMessageBytes {
		return fault.New(fault.TooLarge, "a message of %d bytes for %q, limit %d; split it or raise MaxMessageSize and MemoryLimit", size, p.destination, p.maxMessageBytes)
	}
	p.unsent.Push(message)
	p.unconfirmed.Push(Confirm{Token: publish.Token})
	return nil
}

func (p *hostProducer) send(l *hostLink) {
	var messages []*actors.Message
	for p.unsent.Len() > 0 && p.usedBytes+p.nextCost() <= p.grantedBytes {
		p.usedBytes += p.nextCost()
		m := p.unsent.Pop()
		m.Body = bytes.Clone(m.Body) // Only now does the budget cover a copy.
		messages, p.wanting = append(messages, m), false
	}
	if len(messages) > 0 {
		l.post(actors.Publish{Messages: messages})
	}
	if p.unsent.Len() > 0 && !p.wanting {
		p.want(l)
	}
}

func (p *hostProducer) want(l *hostLink) {
	p.usedBytes, p.wanting = p.grantedBytes, p.unsent.Len() > 0
	l.post(actors.Want{UsedBytes: p.usedBytes, NeedBytes: p.nextCost()})
}

func (p *hostProducer) nextCost() int64 {
	if p.unsent.Len() == 0 {
		return 0
	}
	return (*p.unsent.At(0)).CostBytes()
}

func (p *hostProducer) unanswered() int { return p.unconfirmed.Len() }

func (p *hostProducer) abandon(ctx actor.Context, l *hostLink, err error) {
	for p.unconfirmed.Len() > 0 {
		ctx.Request(l.owner, Confirm{p.unconfirmed.Pop().Token, err})
	}
}

type hostConsumer struct {
	source           string
	limit, delivered uint64
	acks             supervision.FIFO[uint64] // the tags of the unanswered
	answered         uint64
}

func (c *hostConsumer) open() actors.Command { return actors.OpenConsumer{Source: c.source} }

func (c *hostConsumer) receive(ctx actor.Context, l *hostLink) {
	switch m := ctx.Message().(type) {
	case actors.LinkOpened:
		ctx.Request(l.owner, Subscribed{})
	case Credit:
		c.limit += uint64(min(max(m.Messages, 0), math.MaxInt32))
		c.report(l)
	case actors.Deliveries:
		for _, item := range m.Items {
			c.delivered++
			got, _ := native.Decode(item.Message) // It was checked on its way in.
			ctx.Request(l.owner, Delivery{
				Message: client.Message{
					Body: bytes.Clone(got.Body), Properties: got.Properties, Transient: got.Transient,
					Priority: client.PriorityOf(got.Priority.Level()), TTL: got.TTL, Delay: got.Delay,
				},
				Tag: c.delivered, Destination: item.Message.Destination(),
				Timestamp: time.UnixMilli(item.Message.TimeMillis), Redelivered: item.Failures > 0,
			})
		}
		c.report(l)
	case Ack:
		if m.Tag == 0 || m.Tag > c.delivered {
			ctx.Request(l.owner, Acked{m.Tag, fault.New(fault.InvalidValue, "no delivery has the tag %d", m.Tag)})
			return
		}
		c.acks.Push(m.Tag)
		l.post(actors.Settle{First: m.Tag, Last: m.Tag, Request: c.answered + uint64(c.acks.Len())})
	case actors.Settled:
		for ; c.answered < m.Request; c.answered++ {
			acked := Acked{Tag: c.acks.Pop()}
			if m.Err != nil {
				acked.Err = m.Err
			}
			ctx.Request(l.owner, acked)
		}
	}
}

// report counts as passed all that the owner has been handed, since those are its own copies.
func (c *hostConsumer) report(l *hostLink) {
	l.post(actors.Credit{LimitMessages: c.limit, LimitBytes: math.MaxInt64, PassedTag: c.delivered})
}

func (c *hostConsumer) unanswered() int { return c.acks.Len() }

func (c *hostConsumer) abandon(ctx actor.Context, l *hostLink, err error) {
	for c.acks.Len() > 0 {
		ctx.Request(l.owner, Acked{c.acks.Pop(), err})
	}
}
