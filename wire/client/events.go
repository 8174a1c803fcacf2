package client

import (
	"context"
	"fmt"
	"iter"

	"github.com/troupemq/troupe/wire/clientcore"
)

// An EventKind says what has become of a connection.
type EventKind int

const (
	// Disconnected means that the connection is lost, and the client is trying to reconnect.
	Disconnected = EventKind(clientcore.Disconnected)
	// Reconnected means that the producers and subscriptions are open again.
	Reconnected = EventKind(clientcore.Reconnected)
)

func (k EventKind) String() string {
	switch k {
	case Disconnected:
		return "disconnected"
	case Reconnected:
		return "reconnected"
	default:
		return fmt.Sprintf("EventKind(%d)", int(k))
	}
}

// An Event is the start or the end of an outage.
type Event struct {
	Kind EventKind
	// Cause is why the outage began. It is [ErrConnectionLost].
	Cause error
	// Address is the host and port that were lost, or reached.
	Address string
	// Attempts is how many it took to reconnect.
	Attempts int
}

func (e Event) String() string {
	if e.Kind == Reconnected {
		return fmt.Sprintf("reconnected to %s at attempt %d", e.Address, e.Attempts)
	}
	return fmt.Sprintf("%v from %s: %v", e.Kind, e.Address, e.Cause)
}

// Events yields [Disconnected] and [Reconnected] in turn, until ctx or the
// connection ends. It starts from this call, or with an outage that is under way.
// A slow loop holds up nothing, but one that is over 64 events behind misses the oldest.
func (c *Conn) Events(ctx context.Context) iter.Seq[Event] {
	var reader *clientcore.EventReader
	c.locked(func() { reader = c.core.Events() })
	return func(yield func(Event) bool) {
		for ctx.Err() == nil && c.run(ctx, reader.Await).free() == nil {
			var e clientcore.Event
			var found bool
			c.locked(func() { e, found = reader.Next() })
			if found && !yield(Event{EventKind(e.Kind), e.Cause, e.Address, e.Attempts}) {
				return
			}
		}
	}
}
