// Package clusterinfo has what those who run a cluster's member and those who manage it must both know.
package clusterinfo

import "time"

// A State is how a member stands, as this one sees it.
type State string

// The states of a member.
const (
	// Joining is this member while it has been given others to join, and has yet to reach any.
	Joining State = "joining"
	Active  State = "active"
	// Draining serves no clients, and hands what it holds to the others.
	Draining State = "draining"
	// Drained holds nothing, and may be stopped.
	Drained State = "drained"
	// Unreachable has stopped, failed or been cut off, and may come back.
	Unreachable State = "unreachable"
	// Left has stopped after it was drained.
	Left State = "left"
)

// A Member is one broker, pair or group.
type Member struct {
	Name string
	// ID is the identity of its data, and Incarnation grows each time that it starts or fails over.
	ID          string
	Incarnation uint64
	// Address is the HOST:PORT of its cluster port.
	Address    string
	ClientURLs []string
	State      State
	// Since is when State began.
	Since time.Time
	// LastError outlasts its cause.
	LastError   string
	LastErrorAt time.Time
}

// A Join is an address that this member was told to join.
type Join struct {
	Address string
	// Joined says that a live member is known there. Until then it is tried again and again.
	Joined      bool
	LastError   string
	LastErrorAt time.Time
}

// A LinkState is what a link is doing.
type LinkState string

// The states of a link.
const (
	LinkConnecting LinkState = "connecting"
	LinkRunning    LinkState = "running"
	// LinkBlocked is connected, but the peer takes nothing for now.
	LinkBlocked  LinkState = "blocked"
	LinkRetrying LinkState = "retrying"
	// LinkWaiting waits for its turn, or for its peer to be reachable.
	LinkWaiting LinkState = "waiting"
)

// A Link moves the messages of one of this member's queues to one peer.
type Link struct {
	Queue string
	// Peer is the name of that member, and PeerID its id.
	Peer, PeerID string
	State        LinkState
	Since        time.Time
	LastError    string
	LastErrorAt  time.Time
	// Moved and MovedBytes count since the link was made.
	Moved, MovedBytes uint64
	// InDoubt counts transactions that wait for the peer.
	InDoubt int
}

// Totals count since this member became active, and include links that have closed.
type Totals struct {
	// Moved and MovedBytes are of the messages that have gone to other members.
	Moved, MovedBytes uint64
	// LinksOpened and LinkFailures count attempts that got as far as running, or failed.
	LinksOpened, LinkFailures uint64
	// InDoubt is the number of transactions that wait for a peer now.
	InDoubt int
	// Postings is how many this member has on the board now.
	Postings int
	// BoardBytesSent and BoardBytesReceived are the traffic of the board.
	BoardBytesSent, BoardBytesReceived uint64
}

// A Conflict is something that members disagree about, and that an operator must settle.
type Conflict struct {
	// Name is that of the address, the queue or the member in question.
	Name string
	// Peer names the other member.
	Peer   string
	Detail string
}

// A Blocker is something that keeps a draining member from being drained.
type Blocker struct {
	// Queue is empty if it concerns none.
	Queue    string
	Messages int64
	Detail   string
}

// A Status is the cluster as one member sees it.
type Status struct {
	Self Member
	// Members has the others, by id.
	Members   []Member
	Joins     []Join
	Links     []Link
	Totals    Totals
	Conflicts []Conflict
	// Blockers is empty unless this member is draining.
	Blockers []Blocker
}
