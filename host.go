package troupe

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/hosted"
)

// The messages between a program's own actor and its producers and consumers.
type (
	// Credit permits that many more messages. A producer sends it to its owner, and an owner to its consumer.
	Credit = hosted.Credit
	// Publish has a producer send a message.
	Publish = hosted.Publish
	// Confirm answers a Publish.
	Confirm = hosted.Confirm
	// Held tells a producer's owner why the broker takes nothing for now.
	Held = hosted.Held
	// Subscribed says that a consumer gets every message published from now on.
	Subscribed = hosted.Subscribed
	// Delivery is a message from a consumer to its owner.
	Delivery = hosted.Delivery
	// Ack has a consumer acknowledge a Delivery.
	Ack = hosted.Ack
	// Fail has a consumer give a Delivery back.
	Fail = hosted.Fail
	// Reject has a consumer dead-letter a Delivery.
	Reject = hosted.Reject
	// Acked answers an Ack, Fail or Reject.
	Acked = hosted.Acked
	// Close has a producer or consumer stop once all that it was sent is answered.
	Close = hosted.Close
	// LinkClosed is the last that a producer or consumer says.
	LinkClosed = hosted.LinkClosed
)

// SpawnProducer starts an actor that sends to destination for owner, an actor
// in [Broker.ActorSystem].
//
// The owner gets [Credit] once the destination exists, and more as its messages
// are confirmed. It sends a [Publish] for each, and gets a [Confirm]. The
// producer is the sender of all that it tells the owner. It closes after
// [Close] or when its owner stops. If it is stopped or fails, what is unanswered gets an error.
// It fails when the broker ceases to be active, and with [ErrNotActive] if it is not.
func (b *Broker) SpawnProducer(owner *actor.PID, destination string) *actor.PID {
	return b.forHost().SpawnProducer(owner, destination)
}

// SpawnConsumer starts an actor that receives from source for owner, an actor
// in [Broker.ActorSystem].
//
// The owner gets [Subscribed]. It sends [Credit], before or after that, gets a
// [Delivery] for each, and sends an [Ack], [Fail] or [Reject], which is answered with [Acked].
// The consumer stops as a producer does; what
// was not acknowledged then goes back, marked redelivered.
func (b *Broker) SpawnConsumer(owner *actor.PID, source string) *actor.PID {
	return b.forHost().SpawnConsumer(owner, source)
}

func (b *Broker) forHost() hosted.Broker {
	core := b.config.forActors()
	return hosted.Broker{
		System: b.ActorSystem(), MaxMessageBytes: b.config.largestMessageBytes(), PieceBytes: core.PieceBytes(), MaxCostBytes: core.LargestCostBytes(),
		Core: func() (*actors.Broker, *fault.Error) {
			t, refusal := b.tenure()
			if refusal != nil {
				return nil, refusal
			}
			return t.assembly.Actors, nil
		},
	}
}
