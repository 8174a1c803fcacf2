package peer

import "github.com/troupemq/troupe/wire/amqp/codec"

// A Kind says what an [Event] reports.
type Kind uint8

// The kinds of event.
const (
	// Opened says that links may now be made, and that [Conn.Tick] is due.
	Opened Kind = iota + 1
	// Attached says that the broker has accepted a link.
	Attached
	// Detached is a link's last event, also if the broker refused it.
	Detached
	// Settled gives the outcome of messages that were sent.
	Settled
	// Delivered brings a message, or a part of one.
	Delivered
	// Aborted says that the message of which parts have been Delivered is not to be.
	Aborted
)

// An Event is something that the broker has done.
type Event struct {
	Kind Kind
	// Link is set for all but Opened.
	Link *Link
	// Err is why a link is Detached. It is nil only after [Link.Detach]. The broker's own wraps a [*codec.Error].
	Err error

	// Count messages are Settled with State, from the one that [Link.Send] numbered
	// First. Only the outcomes Accepted and Declared say that the broker has them.
	First, Count uint64
	State        codec.State

	// Message is Delivered. Unless it is Presettled, it waits for [Conn.Settle] with its ID.
	Message    []byte
	ID         uint32
	Presettled bool
	// More says that Message is only a part, and not the last.
	More bool
}
