package cluster

import (
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/supervision"
)

// MaxNameBytes bounds a member's name.
const MaxNameBytes = 128

// A Node is one incarnation of a member. Around a failover, two may be thought alive.
type Node struct {
	// ID is the identity of the member's data.
	ID          string
	Incarnation uint64
	// Run is random, and tells this incarnation from that of a copy of the data.
	Run  uint64
	Name string
	// Address is the HOST:PORT of its cluster port.
	Address string
}

// A View is what a [Membership] knows. Whoever gets it may keep it.
type View struct {
	// Nodes has the others that are alive, in any order that can be repeated.
	Nodes []Node
	Joins []clusterinfo.Join
}

// A Membership says who is alive and where, and decides nothing. Its methods must not block.
type Membership interface {
	// Announce makes self known, in place of what was announced before. From then on views gets a [View] at each change.
	Announce(self Node, views supervision.Recipient)
	// Seek names the addresses of members that have been met before and have not left, to be tried while nobody is alive there.
	Seek(addresses []string)
	// Leave tells the others that this node is stopping. It is the last call, and may be the only one.
	Leave()
}

// Surroundings are what a member needs of the world, for one tenure.
type Surroundings struct {
	Membership Membership
	// Network listens at Listen, and dials other members.
	Network supervision.Network
	Listen  string
	// Advertise is where the others reach this member, by default what Listen bound.
	Advertise string
	// ClientURLs are where clients reach it, as troupe://HOST:PORT or troupes://HOST:PORT. See also [Member.SetClientURLs].
	ClientURLs []string
}
