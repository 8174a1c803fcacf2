// Package hosted lets a program's own Proto.Actor actors send and consume, by the messages declared here.
//
// Programs use them by their names in package troupe, so the promise of that package holds for them.
package hosted

import (
	"time"

	"github.com/troupemq/troupe/wire/client"
)

// Credit permits that many more messages. A producer sends it to its owner,
// and an owner sends it to its consumer.
type Credit struct{ Messages int }

// Publish has a producer send a message, and uses one of the owner's credit.
// The message must not change until its [Confirm].
type Publish struct {
	Message client.Message
	// Token comes back in the Confirm.
	Token any
}

// Confirm answers a [Publish]. Without Err, the message is in its queues, and on disk if durable.
type Confirm struct {
	Token any
	Err   error
}

// Held tells a producer's owner why the broker takes nothing for now, such as
// [client.ErrDiskLow], or with a nil Err that it does again. Messages wait
// meanwhile. If the producer ends first, their errors wrap the reason.
type Held struct{ Err error }

// Subscribed says that a consumer gets every message published from now on.
type Subscribed struct{}

// A Delivery is a message from a consumer to its owner, for one of the owner's credit.
// Its body is whole, however long, and is the owner's memory, not the broker's.
type Delivery struct {
	client.Message
	// Tag names the delivery in an [Ack].
	Tag         uint64
	Destination string
	Timestamp   time.Time
	Redelivered bool
	// Count and DeadLetter are as in [client.Delivery].
	Count      int
	DeadLetter *client.DeadLetter
}

// Ack has a consumer acknowledge a [Delivery].
type Ack struct{ Tag uint64 }

// Fail has a consumer give a [Delivery] back, as [client.Delivery.Fail] does.
type Fail struct{ Tag uint64 }

// Reject has a consumer dead-letter a [Delivery] at once.
type Reject struct{ Tag uint64 }

// Acked answers an [Ack], [Fail] or [Reject]. Without Err, that is on disk.
type Acked struct {
	Tag uint64
	Err error
}

// Close has a producer or consumer stop once all that it was sent is answered.
type Close struct{}

// LinkClosed is the last that a producer or consumer says. Err is nil after [Close].
type LinkClosed struct{ Err error }
