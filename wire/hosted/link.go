package hosted

import (
	"cmp"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/eventstream"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/client"
)

// A Broker is what producers and consumers know of theirs.
type Broker struct {
	System *actor.ActorSystem
	// Core returns the one that lets clients in at this moment, or why there is none.
	Core                                      func() (*actors.Broker, *fault.Error)
	MaxMessageBytes, PieceBytes, MaxCostBytes int64
}

// Halted must be published in the System once a Core has stopped. After a
// failure, no session says goodbye.
type Halted struct{ Core *actors.Broker }

// SpawnProducer starts an actor that sends to destination for owner.
func (b Broker) SpawnProducer(owner *actor.PID, destination string) *actor.PID {
	return b.spawn(owner, &producer{destination: destination, maxMessageBytes: b.MaxMessageBytes, pieceBytes: b.PieceBytes, maxCostBytes: b.MaxCostBytes})
}

// SpawnConsumer starts an actor that receives from source for owner.
func (b Broker) SpawnConsumer(owner *actor.PID, source string) *actor.PID {
	return b.spawn(owner, &consumer{source: source, unsettled: map[uint64]struct{}{}})
}

func (b Broker) spawn(owner *actor.PID, r role) *actor.PID {
	return b.System.Root.Spawn(actor.PropsFromProducer(func() actor.Actor { return &link{broker: b, owner: owner, role: r} }))
}

// A link is an ordinary Proto.Actor actor that speaks for its owner to a
// session with one link, as a protocol does for a client.
type link struct {
	broker          Broker
	owner           *actor.PID
	role            role
	session         supervision.Recipient
	halt            *eventstream.Subscription
	closing, closed bool
}

// A role is the part of a link that is a producer or a consumer.
type role interface {
	open() actors.Command
	receive(ctx actor.Context, l *link)
	unanswered() int
	// abandon answers all that is unanswered.
	abandon(ctx actor.Context, l *link, err error)
}

func (l *link) Receive(ctx actor.Context) {
	switch m := ctx.Message().(type) {
	case *actor.Started:
		system, self := ctx.ActorSystem(), ctx.Self()
		events := supervision.RecipientFunc(func(event any) { system.Root.Send(self, event) })
		core, refusal := l.broker.Core()
		if refusal != nil {
			l.fail(ctx, refusal)
			return
		}
		l.halt = system.EventStream.Subscribe(func(event any) {
			if halted, is := event.(Halted); is && halted.Core == core {
				events(event)
			}
		})
		l.session = core.OpenSession(actors.Host, 0, events)
		l.post(l.role.open())
		ctx.Watch(l.owner)
	case *actor.Terminated:
		ctx.Send(ctx.Self(), Close{}) // Behind the owner's last messages.
	case Close:
		l.closing = true
	case *actor.Stopping:
		if l.end(ctx, client.ErrClosed); l.session != nil {
			l.post(actors.CloseSession{})
			ctx.ActorSystem().EventStream.Unsubscribe(l.halt)
			ctx.Unwatch(l.owner)
		}
	case actors.LinkClosed:
		l.fail(ctx, m.Err)
	case actors.SessionClosed:
		l.fail(ctx, m.Err)
	case Halted:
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

func (l *link) post(commands ...actors.Command) { l.session.Post(actors.Commands(commands)) }

func (l *link) fail(ctx actor.Context, cause *fault.Error) {
	l.end(ctx, cmp.Or(cause, &fault.Error{Code: fault.ShuttingDown}))
}

func (l *link) end(ctx actor.Context, err error) {
	if !l.closed {
		l.closed = true
		l.role.abandon(ctx, l, err)
		ctx.Request(l.owner, LinkClosed{err})
		ctx.Stop(ctx.Self())
	}
}
