package actors

import (
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// Done answers [Broker.Purge] and [Broker.DeleteQueue], once the change is on
// disk. None may come if the broker stops meanwhile.
type Done struct {
	// Messages is how many were removed.
	Messages int64
	Err      *fault.Error
}

// Purge removes every message of a durable queue or subscription that no
// consumer holds. An unknown name is [fault.NotFound].
func (b *Broker) Purge(queue string, replyTo supervision.Recipient) {
	b.directory.Post(order{queue: queue, replyTo: replyTo})
}

// DeleteQueue removes a durable queue or subscription with its messages. One
// that has links is [fault.InUse], and an unknown name is [fault.NotFound].
func (b *Broker) DeleteQueue(queue string, replyTo supervision.Recipient) {
	b.directory.Post(order{queue: queue, delete: true, replyTo: replyTo})
}

// Transact takes an operator's step on a branch: XARecover, XAForget or one of
// the heuristic ones. It posts an [Answer] to replyTo, unless the broker stops meanwhile.
func (b *Broker) Transact(op XAOp, xid Xid, replyTo supervision.Recipient) {
	if op < XARecover || op > XAHeuristicRollback {
		replyTo.Post(Answer{Err: fault.New(fault.InvalidValue, "there is no XA step %d for an operator", op)})
		return
	}
	b.coordinator.Post(&txRequest{XA: XA{Op: op, Xid: xid}, replyTo: replyTo})
}
