package actors

import (
	"hash/fnv"
	"slices"

	"github.com/troupemq/troupe/actors/filter"
)

// This is what a cluster's agent and a queue tell each other. The queue knows nothing of the network.

// GroupBuckets is how many buckets a cluster sorts a queue's groups into.
const GroupBuckets = 1024

// BucketOf is the same on every member, and never changes.
func BucketOf(group string) int {
	h := fnv.New32a()
	_, _ = h.Write([]byte(group)) // It cannot fail.
	sum := h.Sum32()
	return int((sum ^ sum>>16) % GroupBuckets)
}

// A QueueReport goes to [Config.QueueReports] when a clustered queue starts, and when any of it changes.
type QueueReport struct {
	Queue, Address string
	// Serial is higher for a later queue of the same name.
	Serial uint64
	// Gone says that the queue has been deleted, or is no longer clustered.
	Gone bool
	// Unplanned says that it gives nobody anything until it has a [QueuePlan]. Draining is that of its plan.
	Unplanned, Draining bool

	Demand Demand
	// WaitsFor has the members that may take messages which no consumer here has taken.
	WaitsFor []string
	// Wants has the buckets, in order, for which it has had messages and its plan has no member.
	Wants []int
	// These two are 0 unless its plan says Draining: all that it holds, and the links that bring more.
	Left    int64
	Intakes int
}

// Demand is what a queue's own consumers ask for.
type Demand struct {
	Consumers, Exclusive bool
	// Filters is empty if they may take anything.
	Filters []string
}

// Here stands for this member in a [QueuePlan].
const Here = ""

// A QueuePlan says where a queue's messages may go. Nobody changes one that has been given.
type QueuePlan struct {
	// Takers are the members that have consumers, the most senior first.
	Takers []Taker
	// Sole, unless nil, gets everything, since it has an exclusive consumer. Without one, an exclusive consumer here gets nothing.
	Sole *Taker
	// Buckets is empty, or has the member of each bucket or nil.
	Buckets []*Taker
	// Draining takes nothing from other members.
	Draining bool
	// Heir, unless empty, is the member that is to have everything, in order, whatever its appetite.
	Heir string
	// Outbox is for a queue that is not clustered, and only has an Heir.
	Outbox bool
}

// A Taker is a member that has consumers of a queue.
type Taker struct {
	Member  string
	Filters *Filters
}

// PlanQueue ignores a queue that does not exist. A nil plan ends that of an outbox.
func (b *Broker) PlanQueue(queue string, plan *QueuePlan) {
	b.directory.Post(planning{queue: queue, plan: plan})
}

type planning struct {
	queue string
	plan  *QueuePlan
}

// Filters picks the messages that any of some filters matches. A nil one picks all. It never changes.
type Filters struct{ list []*filter.Filter }

// CompileFilters returns nil for no texts.
func CompileFilters(texts []string) (*Filters, error) {
	var f *Filters
	for _, text := range texts {
		compiled, err := filter.Compile(text)
		if err != nil {
			return nil, err
		}
		if f == nil {
			f = &Filters{}
		}
		f.list = append(f.list, compiled)
	}
	return f, nil
}

func (f *Filters) matches(m filter.Properties) bool {
	return slices.ContainsFunc(f.list, func(one *filter.Filter) bool { return one.Matches(m) })
}

// A Transfer is the way in which another member's messages come to a producer. The values appear in the native protocol.
//
// Only a [Login.Trusted] may open such a one. It is a relay. Each of its messages has its Address, Topic,
// TimeMillis, DeadLetter, Failures and Losses already, and keeps them. It meets no duplicate detection and no rule.
type Transfer uint8

// The transfers.
const (
	// TransferPulled goes to the queue [OpenProducer.Into], as far as its consumers' [Appetite] reaches.
	TransferPulled Transfer = iota + 1
	// TransferPushed goes there too. Its [Appetite] is all that the queue has room for.
	TransferPushed
	// TransferForwarded goes to the producer's Destination, and gets no [Appetite].
	TransferForwarded
)

// IsToQueue reports whether the messages go to one queue, which says how many it takes.
func (m Transfer) IsToQueue() bool { return m == TransferPulled || m == TransferPushed }

// Appetite is an event for a producer whose [Transfer.IsToQueue]. It should send nothing before the first.
type Appetite struct {
	Link LinkID
	// LimitMessages is a total since the link opened, without what was refused. It may shrink.
	LimitMessages uint64
	// Refilter says that from now on it should send only what one of Filters matches, or anything if there are none.
	Refilter bool
	Filters  []string
}

// MaxFilterListBytes bounds the filters of a [Demand] or an [Appetite], with filterOverheadBytes for each.
const (
	MaxFilterListBytes  = filter.MaxBytes + filterOverheadBytes
	filterOverheadBytes = 32
)
