// Package clustertest has a deterministic [cluster.Membership], for tests and the simulator.
package clustertest

import (
	"slices"
	"time"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/cluster"
)

// A Gossip is one cluster, in which every node finds every other that it is connected to. It is not safe for concurrent use.
type Gossip struct {
	// Clock must outlast the nodes.
	Clock supervision.Clock
	// Delay is how long it takes to hear that a node has come or left, and Patience to give up on one that has crashed or is cut off.
	Delay, Patience time.Duration
	// Connected, unless nil, says whether the node at one address hears of that at another. Call [Gossip.Changed] when its answers change.
	Connected func(at, of string) bool

	nodes []*Membership
}

// NewGossip has about the timing of the real one.
func NewGossip(clock supervision.Clock) *Gossip {
	return &Gossip{Clock: clock, Delay: 20 * time.Millisecond, Patience: 3 * time.Second}
}

// A Membership is for one tenure of one node.
type Membership struct {
	gossip        *Gossip
	self          cluster.Node
	views         supervision.Recipient
	crashed, left bool
	known         []acquaintance
	told          []cluster.Node
}

type acquaintance struct {
	*Membership
	// silentSince is the Elapsed at which it was first missed, or negative.
	silentSince time.Duration
}

// NewMembership returns one that nobody knows of until it announces itself.
func (g *Gossip) NewMembership() *Membership { return &Membership{gossip: g} }

// Announce implements [cluster.Membership].
func (m *Membership) Announce(self cluster.Node, views supervision.Recipient) {
	if m.views == nil {
		m.gossip.nodes = append(m.gossip.nodes, m)
	}
	m.self, m.views = self, views
	m.gossip.Changed()
}

// Seek implements [cluster.Membership]. All are sought anyway.
func (*Membership) Seek([]string) {}

// Leave implements [cluster.Membership].
func (m *Membership) Leave() {
	m.left = !m.crashed
	m.Crash()
}

// Crash ends the node without a word to the others.
func (m *Membership) Crash() {
	m.crashed = true
	m.gossip.nodes = slices.DeleteFunc(m.gossip.nodes, func(other *Membership) bool { return other == m })
	m.gossip.Changed()
}

// Changed has the nodes find out, in their time, who is connected now.
func (g *Gossip) Changed() {
	g.Clock.AfterFunc(g.Delay, func() {
		g.spread()
		g.Clock.AfterFunc(g.Patience, g.spread)
	})
}

func (g *Gossip) spread() {
	for _, m := range g.nodes {
		m.look()
	}
}

func (m *Membership) look() {
	g, now := m.gossip, m.gossip.Clock.Elapsed()
	connected := func(other *Membership) bool {
		return g.Connected == nil || g.Connected(m.self.Address, other.self.Address)
	}
	var known []acquaintance
	for _, other := range g.nodes {
		if other != m && connected(other) {
			known = append(known, acquaintance{other, -1})
		}
	}
	for _, a := range m.known {
		if connected(a.Membership) && (a.left || !a.crashed) {
			continue
		}
		if a.silentSince < 0 {
			a.silentSince = now
		}
		if now-a.silentSince < g.Patience {
			known = append(known, a)
		}
	}
	var nodes []cluster.Node
	for _, a := range known {
		nodes = append(nodes, a.self)
	}
	if m.known = known; !slices.Equal(nodes, m.told) {
		m.told = nodes
		m.views.Post(cluster.View{Nodes: slices.Clone(nodes)})
	}
}
