package cluster

import (
	"slices"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// An order is an operator's, which the agent carries out and answers.
type order struct {
	run     func(a *agent)
	replyTo supervision.Recipient
}

// Forget takes a peer that is gone to have left, and drops all memory of it. Once that is on disk, replyTo gets an [actors.Done].
func (m *Member) Forget(id string, replyTo supervision.Recipient) {
	m.ref.Post(order{func(a *agent) {
		p := a.peer(id)
		if p != nil && p.line != nil {
			replyTo.Post(actors.Done{Err: fault.New(fault.WrongState, "the member %q is back", p.Name)})
			return
		} else if p != nil {
			a.onLeft(p)
			a.peers = slices.DeleteFunc(slices.Clone(a.peers), func(other *peer) bool { return other == p })
			a.publish()
		}
		a.store(func(err *fault.Error) { replyTo.Post(actors.Done{Err: err}) })
	}, replyTo})
}
