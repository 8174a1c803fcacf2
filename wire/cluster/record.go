package cluster

import (
	"encoding/json"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// A record is what a member keeps in its journal, as JSON.
type record struct {
	Incarnation uint64
	// Runs has those of its last incarnations, the newest last.
	Runs     []uint64
	Draining bool
	Peers    []knownPeer
}

type knownPeer struct {
	Node
	Left bool
}

func decodeRecord(data []byte) (r record, err error) {
	if data != nil {
		err = json.Unmarshal(data, &r)
	}
	return r, err
}

// stored says that a record is on disk, unless the broker is stopping.
type stored struct {
	actors.Answer
	then func(err *fault.Error)
}

// store writes the record. The journal keeps order, so it is on disk before anything that the agent causes later.
func (a *agent) store(then func(err *fault.Error)) {
	r := record{Incarnation: a.incarnation, Runs: a.runs, Draining: a.draining}
	for _, p := range a.peers {
		r.Peers = append(r.Peers, knownPeer{p.Node, p.left})
	}
	data, _ := json.Marshal(r) // It has only numbers and strings.
	a.config.Core.StoreMembership(data, supervision.RecipientFunc(func(answer any) { a.ref.Post(stored{answer.(actors.Answer), then}) }))
}

func (a *agent) onStored(m stored) {
	if m.Err == nil {
		a.identity = m.Identity
	}
	m.then(m.Err)
}

// remember stores the peers, and has the membership look for them.
func (a *agent) remember() {
	a.store(func(*fault.Error) {})
	a.seek()
}

func (a *agent) seek() {
	var addresses []string
	for _, p := range a.peers {
		if !p.left {
			addresses = append(addresses, p.Address)
		}
	}
	a.surroundings.Membership.Seek(addresses)
}
