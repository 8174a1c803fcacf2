package actors

import (
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/supervision"
)

// A Queue is what the directory knew of one when it was asked, and the way to ask
// the queue itself. Each method posts one answer to replyTo, unless the broker
// stops meanwhile. If the queue has gone, the answer has [fault.NotFound].
type Queue struct {
	// Name is empty for a subscription that ends with its consumer.
	Name string
	// Address is a name or, for a subscription, perhaps a pattern.
	Address, Filter string
	// Number is unique in this run of the broker. That of a durable queue is its id in the journal.
	Number uint64
	// Topic says that it subscribes to one.
	Topic, Durable, Temporary, Paused bool
	// Clustered says that the members of this broker's cluster share it.
	Clustered bool
	// Declared is an operator's, and so not deleted when it falls idle.
	Declared bool
	// Creator is the user whose link created it.
	Creator string
	JNDI    []string
	// These three are as in [OpenConsumer] and [Identify].
	Subscription, ClientID string
	Shared                 bool
	Shadow                 Shadow

	info           *queueInfo
	uses           uint64
	inUse          bool
	producersEnded uint64
}

// Counts answers [Queue.Count]. It takes in all that was confirmed before the question.
type Counts struct {
	// Messages is all that the queue holds, but for what undecided transactions have sent.
	Messages, SizeBytes int64
	// Among those: the ones that are not due, and that consumers or their transactions hold.
	Scheduled, Delivering int64
	DurableMessages       int64
	// Uncommitted is what undecided transactions have sent.
	Uncommitted int64
	// MemoryBytes and DiskBytes are what all its messages take, the uncommitted too. One that queues share counts in each.
	MemoryBytes, DiskBytes int64
	// Consumers leaves out Browsers.
	Consumers, Browsers int
	// Totals since the broker started. Added includes what it recovered.
	Added, Acknowledged, Expired, DeadLettered int64
	// OldestMillis is since when the first message that is due has been so, or 0. It has to be asked for.
	OldestMillis int64
	Err          *fault.Error
}

// Count takes constant time, and reads nothing from the disk unless it is for oldest.
func (q Queue) Count(oldest bool, replyTo supervision.Recipient) {
	q.info.ref.Post(&count{oldest: oldest, replyTo: replyTo})
}

// A Selection picks the message with ID, unless that is 0, or else those that match Filter, which may be nil.
type Selection struct {
	ID     uint64
	Filter *filter.Filter
	// Origin and Reason, where set, leave only the dead letters that have them.
	Origin string
	Reason Reason
	// Through, unless 0, is the last place that counts, as in a [Span].
	Through uint64
}

// A Listing asks for some of the messages that [Counts.Messages] counts, in order of arrival.
type Listing struct {
	Selection
	// After is 0, or the Next of an earlier [Listed].
	After uint64
	// Limit is how many at most. With 0 it only counts them all.
	Limit int
}

// Listed answers [Queue.List].
type Listed struct {
	// Messages may be fewer than were asked for, so as to take at most a few megabytes.
	Messages []Stored
	// Count is the answer to a Limit of 0.
	Count int64
	// Next is 0 if there can be no more.
	Next uint64
	Err  *fault.Error
}

// Stored is a message in a queue. Its Message has the priority that an operator has given it.
type Stored struct {
	Delivery
	// DueMillis is set while it is scheduled, or waits to be redelivered.
	DueMillis int64
	// Delivering is as in [Counts].
	Delivering bool
}

// List disturbs no delivery.
func (q Queue) List(l Listing, replyTo supervision.Recipient) {
	q.info.ref.Post(&listing{hunt: hunt{Selection: l.Selection, at: l.After + 1}, limit: l.Limit, replyTo: replyTo})
}

// BodyPiece answers [Broker.ReadPiece].
type BodyPiece struct {
	// Data is empty past the last piece.
	Data []byte
	Err  *fault.Error
}

// An Action is what an operator does to messages.
type Action uint8

// The actions.
const (
	Remove Action = iota + 1
	// SendToDeadLetters and Expire follow the settings, as if the broker had done it.
	SendToDeadLetters
	Expire
	// Reprioritize keeps a message's id and its place among those of its new priority.
	Reprioritize
	// Move and Retry make a message one of the other queue's own, with no failed deliveries.
	Move
	// Retry returns each dead or expired message to the queue that it came from, and passes over the others.
	Retry
)

// A Change applies to the selected messages that the queue had when it came,
// but not to those that consumers or transactions hold. It is atomic: after an
// error or a crash it has happened to all of them, or to none.
type Change struct {
	Selection
	Action Action
	// Priority is for Reprioritize, and To names the queue for Move.
	Priority int
	To       string
	// By, unless nil, has to be able to manage each queue that Move or Retry sends to.
	By *Login
}

// Change answers with [Done] once it is on disk. One by ID fails with
// [fault.NotFound] if there is no such message, and [fault.InUse] if it is held.
func (q Queue) Change(c Change, replyTo supervision.Recipient) {
	q.info.ref.Post(&change{hunt: hunt{Selection: c.Selection}, action: c.Action, priority: c.Priority, to: c.To, by: c.By, replyTo: replyTo})
}
