package cluster

import (
	"slices"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// maxSought bounds the addresses that an operator has given. Beyond it, the oldest is given up.
const maxSought = 16

// An order is an operator's, which the agent carries out and answers.
type order struct {
	run     func(a *agent)
	replyTo supervision.Recipient
}

// Join has the member look for another at address, until it stops. ReplyTo gets an [actors.Done] at once.
func (m *Member) Join(address string, replyTo supervision.Recipient) {
	m.ref.Post(order{func(a *agent) {
		a.sought = slices.DeleteFunc(a.sought, func(other string) bool { return other == address })
		a.sought = append(a.sought[max(0, len(a.sought)-maxSought+1):], address)
		a.seek()
		replyTo.Post(actors.Done{})
	}, replyTo})
}

// Forget takes a peer that is gone to have left, and drops all memory of it. Once that is on disk, replyTo gets an [actors.Done].
func (m *Member) Forget(id string, replyTo supervision.Recipient) {
	m.ref.Post(order{func(a *agent) {
		p := a.peer(id)
		if p != nil && p.line != nil {
			replyTo.Post(actors.Done{Err: fault.New(fault.WrongState, "the member %q is back", p.Name)})
			return
		} else if p != nil {
			a.sought = slices.DeleteFunc(a.sought, func(address string) bool { return address == p.Address })
			a.onLeft(p)
			a.peers = slices.DeleteFunc(slices.Clone(a.peers), func(other *peer) bool { return other == p })
			a.publish()
		}
		a.store(func(err *fault.Error) { replyTo.Post(actors.Done{Err: err}) })
	}, replyTo})
}

// Examine has a [clusterinfo.Outlook] posted to replyTo, or an [actors.Done] if the member has stopped.
func (m *Member) Examine(queues []actors.Queue, replyTo supervision.Recipient) {
	m.ref.Post(order{func(a *agent) {
		outlook := clusterinfo.Outlook{Status: a.status(), Queues: make([]clusterinfo.QueueOutlook, len(queues))}
		replyTo.Post(outlook)
	}, replyTo})
}
