package client

import (
	"time"

	"github.com/troupemq/troupe/wire/clientcore"
)

// A Message is what a producer sends.
type Message struct {
	Body []byte
	// Properties keep their types, which are nil, bool, the sized integers,
	// float32, float64, string, []byte and time.Time. An int arrives as int64,
	// a uint as uint64, and a time in UTC.
	//
	// The strings "JMSXGroupID" and "_AMQ_LVQ_NAME", of up to 255 bytes, are the
	// message's group and its key in a last-value queue.
	Properties map[string]any
	// Transient messages are not written to disk, and do not survive the broker.
	Transient bool
	// Priority puts the message ahead of those with a lower one.
	Priority Priority
	// TTL is how long after its admission the message expires. 0 is never.
	// It is rounded up to a millisecond, and may be up to 100 years.
	TTL time.Duration
	// Delay is how long after its admission the message is held back, likewise.
	Delay time.Duration
	// ReplyTo is the destination for an answer, and CorrelationID ties that to its
	// request. A filter calls the latter JMSCorrelationID. See [Conn.Request].
	ReplyTo, CorrelationID string
	// DuplicateID, unless empty, is sent as the property "_AMQ_DUPL_ID". A message is
	// confirmed and dropped if its destination has lately had one with the same.
	// A delivery has it here, and not in Properties, however it was sent.
	DuplicateID string
}

// A Priority is a level from 0 to 9. The zero value is the default, level 4.
type Priority struct{ core clientcore.Priority }

// PriorityOf returns the priority of a level. Sending with one that is not from
// 0 to 9 fails with [ErrInvalidValue].
func PriorityOf(level int) Priority { return Priority{clientcore.PriorityOf(level)} }

// Level is the priority as a number.
func (p Priority) Level() int { return p.core.Level() }

func (m *Message) forCore() clientcore.Message {
	return clientcore.Message{
		Body: m.Body, Properties: m.Properties, Transient: m.Transient, Priority: m.Priority.core, TTL: m.TTL, Delay: m.Delay,
		ReplyTo: m.ReplyTo, CorrelationID: m.CorrelationID, DuplicateID: m.DuplicateID,
	}
}

func fromCore(m *clientcore.Message) Message {
	return Message{
		Body: m.Body, Properties: m.Properties, Transient: m.Transient, Priority: Priority{m.Priority}, TTL: m.TTL, Delay: m.Delay,
		ReplyTo: m.ReplyTo, CorrelationID: m.CorrelationID, DuplicateID: m.DuplicateID,
	}
}
