package actors

import (
	"cmp"
	"crypto/sha256"
	"sync/atomic"

	"github.com/troupemq/troupe/actors/filter"
)

// A Format tags the protocol in which a message arrived, and so says how to
// read its Head. The values are stored and never change.
type Format uint8

// The formats. FormatNative is Troupe's own protocol.
const (
	FormatNative Format = 1
	FormatAMQP   Format = 2
	FormatSTOMP  Format = 3
)

// Limits on a message that no setting changes.
const (
	MaxHeadBytes  = 1 << 20
	MaxProperties = 10_000
)

// OverheadBytes is what a message costs in credit and memory beyond its bytes.
const OverheadBytes = 256

// Priorities go from 0 to MaxPriority, and higher ones are delivered first.
const (
	DefaultPriority = 4
	MaxPriority     = 9
)

// The properties that a protocol copies into [Rules], if they are strings.
const (
	GroupProperty     = "JMSXGroupID"
	LastValueProperty = "_AMQ_LVQ_NAME"
)

// GroupSequenceProperty is -1 in a message after which its group may go to another consumer.
const GroupSequenceProperty = "JMSXGroupSeq"

// DuplicateProperty is what a protocol gives to [KeyOf], if it is a string or bytes and not empty.
const DuplicateProperty = "_AMQ_DUPL_ID"

// A DuplicateKey stands for a value of [DuplicateProperty]. The zero value is none.
type DuplicateKey [16]byte

// KeyOf is a cryptographic hash, so that no sender can have another's message dropped by a key that only looks the same.
func KeyOf(value []byte) DuplicateKey {
	sum := sha256.Sum256(value)
	return DuplicateKey(sum[:])
}

// A Reason says why a message was moved. The values are stored, and appear in the native protocol.
type Reason uint8

// The reasons.
const (
	ReasonExpired Reason = iota + 1
	// ReasonFailed is for one whose last allowed delivery failed.
	ReasonFailed
	ReasonRejected
	// ReasonPoison is for one whose last allowed delivery ended in the loss of a consumer that held nothing else.
	ReasonPoison
	// ReasonCrashed is for one that kept making its queue fail.
	ReasonCrashed
	// ReasonOperator is for one that an operator has sent to the dead letters.
	ReasonOperator
)

func (r Reason) String() string {
	if names := [...]string{"expired", "failed", "rejected", "poison", "crashed", "operator"}; r >= 1 && int(r) <= len(names) {
		return names[r-1]
	}
	return "unknown"
}

// A DeadLetter says where a dead or expired message came from, why and when.
type DeadLetter struct {
	// Queue is the name, or for a subscription that has none, its topic as a destination.
	Queue      string
	Reason     Reason
	TimeMillis int64
	// Failures is as in [Delivery], when it left.
	Failures uint32
}

// Limits on [Rules]. A protocol refuses a message that is past them.
const (
	MaxKeyBytes    = 255
	MaxDelayMillis = 100 * 365 * 24 * 3600 * 1000
)

// Rules is what a queue must know of a message beyond its priority.
type Rules struct {
	// Both count from the message's TimeMillis. 0 is never, and at once.
	// TTLMillis is negative for a message that had expired when it came.
	TTLMillis, DelayMillis int64
	// A protocol that has these times since the Unix epoch gives them here, and the broker works out the two above.
	// They are not stored, so for a delivery see [Message.ExpiresMillis].
	ExpiresMillis, DueMillis int64
	Group, LastValueKey      string
	// Topics is the broker's. In a cluster it lists those that rules have taken the message to, for the other members.
	Topics string

	// order says which of two values was admitted later, since a transient one
	// can reach its queue first. It is 0 after a restart, when place tells.
	order uint64
}

func (r *Rules) countFrom(timeMillis int64) {
	if r.ExpiresMillis > 0 {
		r.TTLMillis = cmp.Or(min(r.ExpiresMillis-timeMillis, MaxDelayMillis), -1)
	}
	if r.DueMillis > 0 {
		r.DelayMillis = min(max(r.DueMillis-timeMillis, 0), MaxDelayMillis)
	}
}

// A PropertyReader returns a property from a head of its [Format], or null.
// It is safe for concurrent use.
type PropertyReader func(head []byte, name string) filter.Value

// A Message is kept as it arrived, with the few fields that routing needs.
// Once it is published, nobody changes it: its queues share it.
type Message struct {
	// Head is the headers and properties, in the encoding of Format.
	// Head and Body must not be slices of a much larger buffer.
	Head, Body []byte
	Format     Format
	Durable    bool
	// Urgency is the priority less [DefaultPriority], so that zero is the usual.
	Urgency int8
	// Piece makes this no message, but a stretch of the body of its producer's
	// next one. Only Body counts. See [Publish].
	Piece bool
	// Pristine may be set by a protocol whose Head is right as it stands for a first delivery, to spare
	// itself reading that for each subscriber. It is not stored, and no copy has it.
	Pristine bool
	// Only a [Transfer] has these: its failed deliveries on other members, and how many consumers were lost with it there.
	Losses   uint8
	Failures uint16
	// Rules is nil for a message that needs none of them.
	Rules *Rules
	// A message is confirmed and dropped if its address has lately had one with the same Duplicate.
	Duplicate DuplicateKey
	// IDs may be left zero. A protocol that has them at hand spares the [Tracer] reading Head again.
	IDs IDHashes

	// The broker fills in the rest.

	// LongBytes is the length of a body that stays on disk, in which case Body
	// is empty. Whoever is delivered the message gets its body with [Fetch].
	LongBytes int64

	// Address is the name of the address that the message was sent to.
	Address string
	// Topic says whether that address is a topic.
	Topic bool
	// TimeMillis is when the broker admitted it, since the Unix epoch.
	TimeMillis int64
	// DeadLetter is nil unless the broker has moved it.
	DeadLetter *DeadLetter

	parts partList // of a long body
	// pinnedBytes is its part of [services.pinned], if it has no record.
	pinnedBytes int64
	holders     atomic.Int32 // queues that have yet to let go of it
	logged      bool
}

// SizeBytes is what counts against size limits and a consumer's window.
func (m *Message) SizeBytes() int64 { return int64(len(m.Head)+len(m.Body)) + m.LongBytes }

// CostBytes is what counts against a producer's credit and the memory budget.
func (m *Message) CostBytes() int64 { return int64(len(m.Head)+len(m.Body)) + OverheadBytes }

// Destination is the message's address as a client would name it.
func (m *Message) Destination() string {
	if m.Topic {
		return TopicPrefix + m.Address
	}
	return m.Address
}

// Priority is from 0 to [MaxPriority].
func (m *Message) Priority() int { return priorityOf(m.Urgency) }

func priorityOf(urgency int8) int { return min(max(int(urgency)+DefaultPriority, 0), MaxPriority) }

// ExpiresMillis is since the Unix epoch, and 0 for never.
func (m *Message) ExpiresMillis() int64 {
	if m.Rules == nil || m.Rules.TTLMillis == 0 {
		return 0
	}
	return m.TimeMillis + m.Rules.TTLMillis
}
