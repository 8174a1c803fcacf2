package admin

import (
	"context"
	"time"

	"github.com/troupemq/troupe/mgmt/internal/bare"
)

// Why says what keeps the messages of a queue, or of a topic's subscriptions, from moving.
func (c *Client) Why(ctx context.Context, name string) (Diagnosis, error) {
	return call[Diagnosis](ctx, c, "queue.why", bare.Subject{Name: name})
}

// A Diagnosis says what keeps a queue's messages from moving.
type Diagnosis struct {
	Queue string `json:"queue"`
	// Summary is one sentence on the queue's state, also when nothing is wrong.
	Summary string `json:"summary"`
	// Reasons has the gravest first. It is empty if nothing holds messages back.
	Reasons []Reason `json:"reasons"`
	// Omitted counts the lesser reasons that were left out, beyond the first 20.
	Omitted int `json:"omitted,omitempty"`
}

// A Reason is one thing that holds messages back. What does not apply is empty.
type Reason struct {
	// Cause is for programs, such as "no-consumer". Later releases may add some.
	Cause string `json:"cause"`
	// Text says what is the matter, and Advice what to do, in sentences.
	Text   string `json:"text"`
	Advice string `json:"advice"`
	// Messages is how many it holds back, where that is known.
	Messages   int64     `json:"messages,omitempty"`
	Connection string    `json:"connection,omitempty"`
	Xid        string    `json:"xid,omitempty"`
	Since      time.Time `json:"since,omitzero"`
	// User and Remote are those of Connection.
	User   string `json:"user,omitempty"`
	Remote string `json:"remoteAddress,omitempty"`
	// Due is when the next message is, or the earliest that it can be.
	Due time.Time `json:"due,omitzero"`
	// Others counts the further consumers, members or transactions with this cause, which have no reason of their own.
	Others int `json:"others,omitempty"`
	// Rule is the one that it is about.
	Rule string `json:"rule,omitempty"`
	// Bridge is the one that it is about.
	Bridge string `json:"bridge,omitempty"`
	// Member is the cluster's member that it is about.
	Member string `json:"member,omitempty"`
	// Queue is the subscription that it is about, in the diagnosis of a topic.
	Queue string `json:"queue,omitempty"`
}

// The values of [Reason.Cause], which docs/why.md explains.
const (
	CausePaused              = "paused"
	CauseBulkChange          = "bulk-change"
	CauseDiskLow             = "disk-low"
	CauseBridgePaused        = "bridge-paused"
	CauseBridgeDown          = "bridge-down"
	CauseBridgeBlocked       = "bridge-blocked"
	CauseBridgeFilter        = "bridge-filter"
	CauseDraining            = "draining"
	CauseNotClustered        = "not-clustered"
	CauseMemberUnreachable   = "member-unreachable"
	CauseLinkDown            = "link-down"
	CauseLinkBlocked         = "link-blocked"
	CauseGroupElsewhere      = "group-elsewhere"
	CauseNoRoomElsewhere     = "no-room-elsewhere"
	CauseInDoubt             = "in-doubt"
	CauseNoConsumer          = "no-consumer"
	CauseExclusiveConsumer   = "exclusive-consumer"
	CauseGroupOwner          = "group-owner"
	CauseSuspect             = "suspect"
	CauseNotReading          = "not-reading"
	CauseWindowFull          = "window-full"
	CauseNoCredit            = "no-credit"
	CauseNoMatch             = "no-match"
	CausePreparedTransaction = "prepared-transaction"
	CauseHeld                = "held"
	CauseOpenTransaction     = "open-transaction"
	CauseQuota               = "quota"
	CauseSiblingQuota        = "sibling-quota"
	CauseRuleTargetFull      = "rule-target-full"
	CauseMemoryLimit         = "memory-limit"
	CauseRateLimit           = "rate-limit"
	CauseFilterSearch        = "filter-search"
	CauseWithheld            = "withheld"
	CauseRedeliveryDelay     = "redelivery-delay"
	CauseScheduled           = "scheduled"
	CauseMovedByRule         = "moved-by-rule"
)
