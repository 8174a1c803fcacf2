package actors

import (
	"slices"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// Facts answers [Queue.Examine]: what stands between a queue's messages and its consumers. It has
// no words, and its size depends neither on the number of messages nor on that of consumers.
type Facts struct {
	Counts
	// Waiting is how many are due, and held by nobody.
	Waiting int64
	Paused  bool
	// Moving says that some message has been settled lately.
	Moving bool

	// Stalls has each consumer under one heading at most.
	Stalls [stallKinds]Few[Stalled]
	// Unmatched is the least that waits for a consumer whose filter matches it. Filters has the consumers' own.
	Unmatched int64
	Filters   Few[string]
	// Exclusive says that one consumer has the queue to itself, and Shunning that one has refused messages for good.
	Exclusive, Shunning bool
	// Strayed says that a group's messages may match others' filters, and not their owner's.
	Strayed bool
	// Searching has the filters that are still being tried on the backlog, with no match so far.
	Searching Few[string]

	// Work has the oldest of the transactions that are not about to be decided.
	Work Few[Work]
	// Delayed was sent with a delay, and Retrying waits after a failed delivery. Unsorted is either, on pages that are on disk.
	Delayed, Retrying, Unsorted Timed
	// Full has the addresses whose hard limit it has reached.
	Full Few[Fullness]

	// Changing is the action of an operator's change that has taken messages, and Taken how many so far.
	Changing Action
	Taken    int64
	Purging  bool

	// Leaving is how many dead or expired messages have yet to move. They cannot go to BadExits, and none goes while AwaitsRoom.
	Leaving    int64
	BadExits   []string
	AwaitsRoom bool

	// Cluster is nil unless other members share the queue. The rest says nothing of its links to them.
	Cluster *ClusterFacts
}

// ClusterFacts names members by their ids.
type ClusterFacts struct {
	// Takers are the other members that have consumers, and WaitsFor those that may take what waits here.
	Takers, WaitsFor Few[string]
	// Links carry messages to other members, and have Carried of them in hand. Intakes bring messages here.
	Links, Intakes int
	Carried        int64
	// Sole is the other member whose exclusive consumer gets everything, and Heir the one to which a drain or an outbox gives everything.
	Sole, Heir string
	// Withheld says that consumers here have been denied messages: for Sole or Heir, or else for their groups.
	Withheld bool
	// BucketsElsewhere counts the buckets of groups that other members have, and Unplaced those that have messages here and no member.
	BucketsElsewhere, Unplaced int
}

// Examine posts [Facts] at the end of the queue's next turn. It waits for nothing and reads
// nothing from the disk, so that a queue which is stuck on either still answers.
func (q Queue) Examine(replyTo supervision.Recipient) { q.info.ref.Post(&examination{replyTo}) }

type examination struct{ replyTo supervision.Recipient }

func (j *examination) refuse(err *fault.Error) { j.replyTo.Post(Facts{Counts: Counts{Err: err}}) }

// mostNamed is how many of a kind the facts name.
const mostNamed = 3

// A Few names the worst of any number, and counts them all.
type Few[T any] struct {
	Worst []T
	Count int
}

// add gives the same result in any order, if compare tells all items apart.
func (f *Few[T]) add(item T, compare func(a, b T) int) {
	f.Count++
	if i, _ := slices.BinarySearchFunc(f.Worst, item, compare); i < mostNamed {
		f.Worst = slices.Insert(f.Worst[:min(len(f.Worst), mostNamed-1)], i, item)
	}
}

// A Stall is the way in which a consumer holds messages up.
type Stall uint8

// The stalls.
const (
	// KeepsQueue is an exclusive consumer that takes no more, while others stand by.
	KeepsQueue Stall = iota
	// KeepsGroup takes no more, and messages wait for it as the owner of their group.
	KeepsGroup
	// HoldsSuspect has a message that was with several lost consumers, and so gets no other.
	HoldsSuspect
	// BarsSuspect holds messages, and so cannot be given such a one.
	BarsSuspect
	// NotReading has deliveries that its protocol cannot write.
	NotReading
	// WindowFull has used its credit on messages that it has not settled, while more wait.
	WindowFull
	// NoCredit holds nothing, and asks for nothing, while messages wait.
	NoCredit
	// RateLimited would take more if its rate allowed.
	RateLimited
	// Holding keeps back only what it has not settled.
	Holding
	stallKinds
)

// Stalled is one consumer.
type Stalled struct {
	Login *Login
	Link  LinkID
	// Held is how many it has not settled. Since SinceMillis it has held some and settled none; that is 0 if it never had any.
	Held        int
	SinceMillis int64
	// Rate is for [RateLimited], in messages a second.
	Rate float64
	// These are for [KeepsGroup]. Behind is the least that waits for it.
	Groups Few[string]
	Behind int64

	of *attachment
}

// Timed is messages that wait for their time.
type Timed struct {
	Messages int64
	// NextMillis is when the first is due. For [Facts.Unsorted] none is due sooner, and it is 0 if even that is unknown.
	NextMillis int64
}

// Work is what one undecided transaction has in a queue.
type Work struct {
	// Number is for [Broker.Undecided].
	Number         uint64
	Sent, Consumed int64
	// Partial says that there may be more, on pages that are on disk.
	Partial bool
	// SinceMillis is when it first had any, in this run of the broker.
	SinceMillis int64
}

// A Fullness is a queue that has no room for what an address sends it.
type Fullness struct {
	// Queue has only its Name, Address and Number.
	Queue               Queue
	From                string
	Messages, SizeBytes int64
}

func fullnessOf(q *queueInfo, from string, held amount) Fullness {
	return Fullness{Queue{Name: q.name, Address: q.address, Number: uint64(q.holder)}, from, held.messages, held.sizeBytes}
}

// fills reports whether one more message of the usual size would pass limit.
func (held amount) fills(limit amount) bool {
	return held.messages > 0 && !held.plus(held.sizeBytes/held.messages).within(limit)
}
