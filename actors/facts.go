package actors

import (
	"strings"

	"github.com/troupemq/troupe/supervision"
)

// A Fact is something that one member of a cluster tells the others about its names. Only directories read
// them. Whoever carries them may leave out all but the last of a Key. One with no Value takes that back.
type Fact struct{ Key, Value string }

// The keys of facts start with one of these.
const (
	editionFact  = "d/" // and a catalogue key: an [edition]
	useFact      = "u/" // and a catalogue key: an edition of something that lasts only while it is used
	consumerFact = "c/" // and a subscription's name: the [Identify.Instance] of a consumer
	wantFact     = "w/" // and a topic or pattern: "=" and what its plain subscribers' filters pass
	guestFact    = "t/" // and a temporary name that does not say it is here: its kind
)

// What a member posts to [Config.Facts].
type (
	// FactList has those of this member that have changed.
	FactList []Fact
	// FactsAwaited wants Seen called once the reachable members have heard all facts that came before it.
	FactsAwaited struct{ Seen func() }
	// Outboxes are all that there are.
	Outboxes []Outbox
	// Conflicts are the first of those that there are, by name.
	Conflicts []Conflict
)

// An Outbox is a queue whose messages belong at the destination Inbox of another member.
type Outbox struct {
	Queue, Member, Inbox string
	// Number is as in [Queue].
	Number uint64
}

// A Conflict is a name that other members define in a way that this one cannot follow.
// Member is one of those, if that is known.
type Conflict struct{ Name, Member, Problem string }

// HearFacts takes in the changes to those of a member, or all if whole, and so takes it for reachable.
// It posts [Done] once they are in force and on disk.
func (b *Broker) HearFacts(member string, facts FactList, whole bool, replyTo supervision.Recipient) {
	b.directory.Post(hearsay{member, facts, whole, replyTo})
}

// LoseMember says that a member is out of reach, until its facts are heard whole again, or that it has left for good.
func (b *Broker) LoseMember(member string, forGood bool) {
	b.directory.Post(memberLost{member, forGood})
}

type (
	hearsay struct {
		member  string
		facts   FactList
		whole   bool
		replyTo supervision.Recipient
	}
	memberLost struct {
		member  string
		forGood bool
	}
)

// The names by which messages for plain subscribers and temporary destinations pass between members.
// An outbox's ends with its member's id.
const (
	outboxPrefix  = "$outbox."
	topicsOutbox  = outboxPrefix + "topics."
	repliesOutbox = outboxPrefix + "replies."
	topicsInbox   = "$inbox.topics"
	repliesInbox  = "$inbox.replies"
)

func isInbox(name string) bool { return name == topicsInbox || name == repliesInbox }

func isCourier(name string) bool { return isInbox(name) || IsOutbox(name) }

// IsOutbox reports whether a queue of that name holds messages on their way to another member.
func IsOutbox(name string) bool {
	return strings.HasPrefix(name, topicsOutbox) || strings.HasPrefix(name, repliesOutbox)
}
