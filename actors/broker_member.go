package actors

import (
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// Membership is what [Broker.StoreMembership] had last stored when the broker started, or nil.
func (b *Broker) Membership() []byte { return b.membership }

// StoreMembership keeps what a member of a cluster must remember, which the core does not read.
// Once that is on disk, replyTo gets an [Answer] with the data's identity.
func (b *Broker) StoreMembership(record []byte, replyTo supervision.Recipient) {
	b.journal.Post(&journal.Append{Entries: []journal.Entry{{Key: memberKey, Value: record}}})
	b.coordinator.Post(&txRequest{XA: XA{Op: XAIdentity}, replyTo: replyTo})
}
