package cluster_test

import (
	"slices"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/cluster"
	"github.com/troupemq/troupe/wire/cluster/clustertest"
	"github.com/troupemq/troupe/wire/internal/brokertest/fleet"
)

// A rig is a fleet whose nodes are a cluster's members.
type rig struct {
	*fleet.Fleet
	gossip  *clustertest.Gossip
	members []*member
}

type member struct {
	*rig
	*fleet.Node
	address    string
	membership *clustertest.Membership
	accept     supervision.Acceptor
	// side is that of a partition.
	side int
}

// newRig starts members named a, b, c and so on, and waits until all reach each other.
func newRig(tb testing.TB, seed uint64, count int, config troupe.Config) *rig {
	r := &rig{Fleet: fleet.New(tb, seed, time.Millisecond)}
	r.Patience = 15 * time.Minute
	r.gossip = clustertest.NewGossip(r.Clock)
	r.gossip.Connected = func(at, of string) bool { return r.at(at) == nil || r.at(of) == nil || r.at(at).side == r.at(of).side }
	for range count {
		r.add(config).boot()
	}
	r.untilJoined()
	return r
}

// add makes a member that has yet to boot.
func (r *rig) add(config troupe.Config) *member {
	config.MemberName = string(rune('a' + len(r.members)))
	m := &member{rig: r, Node: r.NewNode(config.MemberName, config), address: config.MemberName + ":7946"}
	r.members = append(r.members, m)
	return m
}

func (r *rig) at(address string) *member {
	if i := slices.IndexFunc(r.members, func(m *member) bool { return m.address == address }); i >= 0 {
		return r.members[i]
	}
	return nil
}

func (m *member) boot() {
	m.membership = m.gossip.NewMembership()
	m.Boot(&cluster.Surroundings{Membership: m.membership, Network: m, Listen: m.address, ClientURLs: []string{"troupe://" + m.Config.MemberName + ":5672"}})
}

// kill cuts the power, and tells the other ends of its connections nothing.
func (m *member) kill() {
	m.LosePower()
	m.membership.Crash()
	m.accept = nil
}

// crash is kill and boot.
func (m *member) crash() {
	m.kill()
	m.boot()
}

// stop ends the member in good order.
func (m *member) stop() {
	m.Broker.Server.Shutdown(m.Broker.Actors.Stop)
	m.Until("a member has stopped", func() bool { return m.Broker == nil })
	m.Pass(10 * m.Latency)
	m.kill()
}

func (m *member) status() clusterinfo.Status {
	return m.Ask(m.Broker.ClusterStatus).(clusterinfo.Status)
}

// sees is how other stands in this member's eyes.
func (m *member) sees(other *member) clusterinfo.Member {
	for _, seen := range m.status().Members {
		if seen.Name == other.Config.MemberName {
			return seen
		}
	}
	return clusterinfo.Member{}
}

func (m *member) setDraining(draining bool) {
	if done := m.Ask(func(replyTo supervision.Recipient) { m.Broker.SetDraining(draining, replyTo) }).(actors.Done); done.Err != nil {
		m.Fatal(done.Err)
	}
}

// untilJoined waits until each member that is up reaches the present incarnation of each other on its side.
func (r *rig) untilJoined() {
	r.Helper()
	for _, m := range r.members {
		for _, other := range r.members {
			if m != other && m.Broker != nil && other.Broker != nil && m.side == other.side {
				r.eventually(m.address+" reaches "+other.address, func() bool {
					seen := m.sees(other)
					return seen.Incarnation == other.status().Self.Incarnation && seen.State != clusterinfo.Unreachable
				})
			}
		}
	}
}

// eventually asks done every 20 ms, for 2 minutes.
func (r *rig) eventually(what string, done func() bool) {
	r.Helper()
	for limit := r.Clock.Elapsed() + 2*time.Minute; !done(); r.Pass(20 * time.Millisecond) {
		if r.Clock.Elapsed() > limit {
			for _, m := range r.members {
				if m.Broker != nil {
					r.Logf("%+v", m.status())
				}
			}
			r.Fatalf("gave up waiting until %s\n%s", what, &r.Logged)
		}
	}
}

// partition cuts these members off from the rest, in silence. With none, it heals.
func (r *rig) partition(apart ...*member) {
	sides := map[*fleet.Node]int{}
	for _, m := range r.members {
		if m.side = 0; slices.Contains(apart, m) {
			m.side = 1
		}
		sides[m.Node] = m.side
	}
	for _, c := range r.Cables {
		// What was lost meanwhile ends a connection as soon as packets pass again.
		c.Aborted = c.Aborted || c.Lost && len(apart) == 0
		c.Lost = c.Lost || c.Other != nil && sides[c.At] != sides[c.Other.At]
	}
	r.gossip.Changed()
}

// cutLines breaks every connection. Keep-alives tell an end that has heard nothing.
func (r *rig) cutLines() {
	r.Cut()
	for _, c := range r.Cables {
		r.Clock.AfterFunc(20*time.Second, c.Abort)
	}
}

func (m *member) Listen(_ string, accept supervision.Acceptor) (supervision.Listener, error) {
	m.accept = accept
	return m, nil
}

func (m *member) Address() string { return m.address }

func (m *member) Close() error {
	m.accept = nil
	return nil
}

func (m *member) Dial(address string, accept supervision.Acceptor) {
	dialer := m.Plug(accept)
	if far := m.at(address); far == nil || far.accept == nil {
		dialer.Arrive(nil)
	} else if far.side == m.side {
		dialer.Connect(far.Node, far.accept)
	}
}
