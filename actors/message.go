package actors

import "sync/atomic"

// A Format tags the protocol in which a message arrived, and so says how to
// read its Head. The values are stored and never change.
type Format uint8

// FormatNative is Troupe's own protocol.
const FormatNative Format = 1

// Limits on a message that no setting changes.
const (
	MaxHeadBytes  = 1 << 20
	MaxProperties = 10_000
)

// OverheadBytes is what a message costs in credit and memory beyond its bytes.
const OverheadBytes = 256

// A Message is kept as it arrived, with the few fields that routing needs.
// Once it is published, nobody changes it: its queues share it.
type Message struct {
	// Head is the headers and properties, in the encoding of Format.
	// Head and Body must not be slices of a larger buffer that holds other things.
	Head, Body []byte
	Format     Format
	Durable    bool

	// The broker fills in the rest.

	// Address is the name of the address that the message was sent to.
	Address string
	// Topic says whether that address is a topic.
	Topic bool
	// TimeMillis is when the broker admitted it, since the Unix epoch.
	TimeMillis int64

	holders atomic.Int32 // queues that have yet to let go of it
}

// SizeBytes is what counts against size limits and a consumer's window.
func (m *Message) SizeBytes() int64 { return int64(len(m.Head) + len(m.Body)) }

// CostBytes is what counts against a producer's credit and the memory budget.
func (m *Message) CostBytes() int64 { return m.SizeBytes() + OverheadBytes }

// Destination is the message's address as a client would name it.
func (m *Message) Destination() string {
	if m.Topic {
		return TopicPrefix + m.Address
	}
	return m.Address
}
