package actors

import "github.com/troupemq/troupe/actors/fault"

// Commands is a batch for one session, which carries them out in order. It is
// the only thing that a protocol posts to a session, and the session keeps it.
//
// A command for a link that has closed is ignored, since it may have crossed
// the [LinkClosed]. The protocol must not let a peer post without bound: it
// enforces producer credit and windows before it allocates a message, limits
// sessions and links, passes on no more [Settle] commands than it has sent
// deliveries, and merges repeated [Want] and [Credit] commands.
type Commands []Command

// A Command is one of the types below.
type Command interface{ command() }

// A LinkID names a producer or consumer. The protocol chooses it, and never
// uses one twice for the same event recipient.
type LinkID uint64

// Limits on windows. A larger request is cut down to them.
const (
	MaxWindowMessages = 1 << 16
	MaxWindowBytes    = 64 << 20
)

// OpenProducer opens a link that sends to Destination. The answer is
// [LinkOpened] or [LinkClosed]. Commands for the link may follow at once.
//
// A producer numbers its messages from 1, and pays [Message.CostBytes] for each
// out of its credit, which starts at zero and is asked for with [Want].
type OpenProducer struct {
	Link        LinkID
	Destination string
	// WindowBytes caps the cost of what is unconfirmed plus the unused credit.
	// A larger message gets its credit when nothing is unconfirmed. 0 picks a default.
	WindowBytes int64
	// MaxRate is in messages a second. 0 is no limit.
	MaxRate float64

	// Identity, unless 0, is a random number that makes resending harmless. The
	// link's messages outside transactions then have consecutive sequence numbers,
	// from FirstSequence, which is at least 1. One that the address has had under
	// this Identity is confirmed and dropped; or, if it may have been refused,
	// refused with [fault.OutcomeUnknown]. [CloseLink] ends the identity.
	Identity, FirstSequence uint64

	// Overdraws is for a protocol whose peer cannot be held to credit in bytes. It
	// publishes ahead of its credit, and bounds by how much. It posts no [Want] and
	// gets no [Recall]; what is recalled is taken off its [Confirmed.GrantedBytes].
	// Closing such a link, or its session, waits for its messages as long as they make
	// progress. After 2 s without any, the rest are dropped and it ends with [fault.Full].
	Overdraws bool
	// Pooled says that no client has asked for the link, and that it is only kept for
	// the next message. It gets [Unwanted] when it is in the way of a deletion.
	Pooled bool
	// Relay is for a bridge. A refusal that [IsFinal] leaves its transaction fit to commit, [XAEnd]
	// is answered only when its messages are on disk, and [Held] also tells of a queue that has had no room for a while.
	Relay bool
	// Transfer is 0 unless it brings another member's messages. If that [Transfer.IsToQueue], Into names the queue and Destination its address.
	Transfer Transfer
	Into     string
}

// Want gives up a producer's unused credit and asks for more. A producer posts
// it once when its credit does not cover its next message, and in answer to
// every [Recall].
type Want struct {
	Link LinkID
	// UsedBytes is the latest GrantedBytes that the producer has seen. All of
	// that now counts as used.
	UsedBytes int64
	// NeedBytes is the cost of the next message, or 0 if there is none.
	NeedBytes int64
}

// Publish sends messages that the link's credit covers.
//
// A body longer than [Config.PieceBytes] should come in pieces of at most that
// size (see [Message.Piece]), and then the message itself, with its head and
// perhaps a last stretch. Each piece is paid for like a message, but has no
// number. Its credit comes back with a [Confirmed] once it is on disk, so a
// message may be larger than the window and than memory. The protocol enforces
// the limit on a message's size.
type Publish struct {
	Link     LinkID
	Messages []*Message
	// Tx, unless 0, is their transaction. If it is unknown they are refused. A piece's is ignored.
	Tx TxID
}

// Abort drops the pieces that were published since the link's last message.
// They use up no number.
type Abort struct{ Link LinkID }

// OpenConsumer opens a link that receives from Source. The answer is
// [LinkOpened] or [LinkClosed]. Commands for the link may follow at once.
//
// Its deliveries are tagged from 1. None comes before a [Credit].
type OpenConsumer struct {
	Link   LinkID
	Source string
	// MaxRate is in messages a second. 0 is no limit.
	MaxRate float64

	// Filter picks its messages. On a topic, the others are never queued for it;
	// on a queue, they stay for other consumers.
	Filter string
	// QueueFilter is that of the durable subscription that Source names: what
	// it is created with, or must have. Empty accepts the one that it has.
	QueueFilter string
	// Browse shows what the queue holds, and removes nothing. Settlements have
	// no effect. [BrowseEnded] follows the last delivery.
	Browse bool
	// While a queue has Exclusive consumers, the first of them gets everything.
	Exclusive bool
	// A message goes to the matching consumer of highest Priority that has room.
	Priority int32

	// Subscription, unless empty, names a subscription to the topic Source,
	// within the session's client id. It is Durable, Shared or both. One that is
	// not Shared needs a client id, and has one consumer at a time; one that is not
	// Durable ends with its last. Filter is the subscription's own. A different
	// topic, filter or NoLocal replaces it, unless it has consumers: [fault.InUse].
	Subscription    string
	Durable, Shared bool
	// NoLocal keeps out of a subscription what was sent under the same client id, or without one in this session.
	NoLocal bool
	// Global puts Subscription outside the session's client id.
	Global bool
	// Adapt is for a protocol that does not know what Source is. On a queue it ignores
	// Subscription, Durable and Shared, and on a topic Browse. A plain queue to browse is created on first use.
	Adapt bool
	// Relay is for a bridge, whose troubles are no fault of the messages. Only Rejected counts against
	// one, and implies [Settle.Elsewhere]. However else it comes back, it is Released. No ack time-out applies,
	// and a new Filter keeps what its subscription holds.
	Relay bool
	// For, unless empty, is the member of the cluster to which this relay carries what the [QueuePlan] lets go there.
	// Source is then a queue's own name. It comes after every consumer, and counts as none. No protocol sets it.
	For string
}

// Credit sets a consumer's window, in totals since the link opened. It replaces
// the last Credit, and may be smaller. Sizes are [Message.SizeBytes].
type Credit struct {
	Link LinkID
	// LimitMessages is the highest tag that may be delivered.
	LimitMessages uint64
	// LimitBytes bounds the sum of the deliveries' sizes.
	LimitBytes int64
	// TakenBytes is how much the application has taken. When that is all that
	// was delivered, one message may pass LimitBytes, so that none is too large.
	TakenBytes int64
	// PassedTag is the highest tag up to which the protocol has let go of every
	// message and piece: it has copied them to a socket, or the application has
	// them. Until then they count against the memory limit, and a consumer that
	// has a sixteenth of that limit outstanding gets no more. Its share shrinks,
	// down to one message, as all consumers together near a quarter. So a protocol
	// reports it whenever it has written deliveries, whatever its peer does.
	PassedTag uint64
	// Drain, unless 0, asks for a [Drained] once the queue has nothing more for the
	// link. That takes credit, unless it has nothing. Each request has a higher number,
	// and takes the place of any that is unanswered; 0 withdraws that.
	Drain uint64
	// Only picks the messages of a link that has [OpenConsumer.For].
	Only *Filters

	// heldBytes is the [Limits.ConsumerWindowBytes] that the consumer is held to.
	heldBytes int64
	// rate is the consumer's maximum, while that and not its client sets LimitMessages.
	rate float64
}

// Fetch asks for one [Piece]: the next of the first delivery with
// [Message.LongBytes] whose body has not all been asked for. A link may have
// [MaxFetches] pieces that it has asked for and not yet let go of. One that
// finds nothing to ask for is ignored, and not remembered.
type Fetch struct {
	Link LinkID
	// Tag, unless 0, gives up the bodies of the deliveries before it, as
	// [Credit.PassedTag] does. A piece of one that is on its way may still arrive.
	Tag uint64
}

// MaxFetches lets one piece be read while another is written.
const MaxFetches = 2

// An Outcome is what a consumer made of a delivery.
type Outcome uint8

// The outcomes. Their values appear in the native protocol.
const (
	// Accepted removes the message.
	Accepted Outcome = iota
	// Released puts back a message that the application never saw.
	Released
	// Failed counts against a message, and puts it back after its redelivery
	// delay; or dead-letters it, if it has had all its deliveries.
	Failed
	// Rejected dead-letters a message at once.
	Rejected
)

// Settle applies Outcome to the tags from First to Last that are not settled yet.
type Settle struct {
	Link        LinkID
	First, Last uint64
	Outcome     Outcome
	// Request, unless 0, asks for a [Settled]. It must grow with each use on a link.
	Request uint64
	// Tx, unless 0, makes an Accepted part of a transaction. Every tag from First
	// to Last must then be unsettled, and [Settled] says nothing of the disk.
	Tx TxID
	// Elsewhere keeps what is put back from this link from now on: the last 4,096
	// such messages, and unless the queue fails. One whose group the link owns waits until that ends.
	Elsewhere bool
}

// CloseLink closes a link in good order. [LinkClosed] answers it once every
// message admitted from a producer, or every settlement by a consumer, is on
// disk. A producer's messages that still wait for admission are dropped.
type CloseLink struct {
	Link LinkID
	// Seen is the highest tag that a consumer's application has seen. Unsettled
	// deliveries up to it are Failed, and later ones Released.
	Seen uint64
	// Blameless only marks those up to Seen as redelivered. They are not delayed, and not counted against.
	Blameless bool

	// ending, unless it is Accepted, is the outcome in place of Failed. Only a session that is closing sets it.
	ending Outcome
}

// CloseSession closes every link, fails all unsettled deliveries, and ends the
// session. [SessionClosed] answers it. A protocol that loses its peer posts it too.
type CloseSession struct {
	// Err, if any, comes back in the events.
	Err *fault.Error
}

func (OpenProducer) command() {}
func (Want) command()         {}
func (Publish) command()      {}
func (Abort) command()        {}
func (Fetch) command()        {}
func (OpenConsumer) command() {}
func (Credit) command()       {}
func (Settle) command()       {}
func (CloseLink) command()    {}
func (CloseSession) command() {}
