package admin

import (
	"context"
	"time"

	"github.com/troupemq/troupe/mgmt/internal/bare"
)

// The values of [ClusterMember.State].
const (
	// MemberJoining has been given others to join, and has yet to reach any. It serves clients meanwhile.
	MemberJoining = "joining"
	MemberActive  = "active"
	// MemberDraining serves no clients, and hands what it holds to the others.
	MemberDraining = "draining"
	// MemberDrained holds nothing that is clustered, and may be stopped.
	MemberDrained = "drained"
	// MemberUnreachable has stopped, failed or been cut off, and may come back.
	MemberUnreachable = "unreachable"
	// MemberLeft has stopped after it was drained.
	MemberLeft = "left"

	// NoMember is the [Cluster.State] of a broker that is in no cluster.
	NoMember = "standalone"
)

// The values of [ClusterLink.State].
const (
	LinkConnecting = "connecting"
	LinkRunning    = "running"
	// LinkBlocked is connected, and the other member takes no more for now.
	LinkBlocked  = "blocked"
	LinkRetrying = "retrying"
	// LinkWaiting waits for its turn, or for the other member to be reachable.
	LinkWaiting = "waiting"
)

// A Cluster is how one member sees its scale-out cluster. It counts from when that member became active.
type Cluster struct {
	// State, Name and ID are this member's. Outside a cluster, State is [NoMember] and all else is empty.
	State string `json:"state"`
	Name  string `json:"name"`
	ID    string `json:"id"`
	// Members is by name, and includes this one.
	Members   []ClusterMember `json:"members"`
	LinkCount int             `json:"linkCount"`
	// MessagesMoved and MovedBytes have gone from this member to others.
	MessagesMoved int64 `json:"messagesMoved"`
	MovedBytes    int64 `json:"movedBytes"`
	// InDoubtCount is the batches that wait for another member.
	InDoubtCount int               `json:"inDoubtCount"`
	Joins        []ClusterJoin     `json:"joins"`
	Conflicts    []ClusterConflict `json:"conflicts"`
	// Remaining is what keeps a draining member from being drained.
	Remaining []ClusterRemainder `json:"remaining"`
}

// A ClusterMember is one broker, standby pair or replicated group.
type ClusterMember struct {
	Name string `json:"name"`
	// ID is the identity of its data, which lasts over restarts and failovers.
	ID string `json:"id"`
	// Self marks the one that has answered.
	Self  bool      `json:"self"`
	State string    `json:"state"`
	Since time.Time `json:"since,omitzero"`
	// Address is its port for other members.
	Address    string   `json:"address"`
	ClientURLs []string `json:"clientURLs"`
	// LastError stays when its cause has gone.
	LastError     string    `json:"lastError"`
	LastErrorTime time.Time `json:"lastErrorTime,omitzero"`
}

// A ClusterJoin is an address that the member was told to join.
type ClusterJoin struct {
	Address string `json:"address"`
	// Joined says that a live member is known there. Until then it is tried again and again.
	Joined    bool   `json:"joined"`
	LastError string `json:"lastError"`
}

// A ClusterConflict is something that two members disagree about, and that an operator must settle.
type ClusterConflict struct {
	// Name is that of an address, a queue or a member. Member names the other one.
	Name   string `json:"name"`
	Member string `json:"member"`
	Detail string `json:"detail"`
}

// A ClusterRemainder is something that a draining member has yet to be rid of.
type ClusterRemainder struct {
	Queue    string `json:"queue"`
	Messages int64  `json:"messages"`
	Detail   string `json:"detail"`
}

// A ClusterLink moves the messages of one of this member's queues to another member. It closes when it is idle.
type ClusterLink struct {
	Queue string `json:"queue"`
	// Member is the other one's name.
	Member        string    `json:"member"`
	MemberID      string    `json:"memberID"`
	State         string    `json:"state"`
	Since         time.Time `json:"since,omitzero"`
	LastError     string    `json:"lastError"`
	LastErrorTime time.Time `json:"lastErrorTime,omitzero"`
	MessagesMoved int64     `json:"messagesMoved"`
	MovedBytes    int64     `json:"movedBytes"`
	InDoubtCount  int       `json:"inDoubtCount"`
}

// ClusterMembers is a page of them.
type ClusterMembers struct {
	Members []ClusterMember `json:"members"`
	Next    *string         `json:"next"`
}

// ClusterLinks is a page of them.
type ClusterLinks struct {
	Links []ClusterLink `json:"links"`
	Next  *string       `json:"next"`
}

// Cluster describes this member and the others. It also answers on a broker that is in no cluster.
func (c *Client) Cluster(ctx context.Context) (Cluster, error) {
	return call[Cluster](ctx, c, "cluster.show", bare.Nothing{})
}

// ClusterMembers lists this member and the others.
func (c *Client) ClusterMembers(ctx context.Context, in Page) (ClusterMembers, error) {
	return call[ClusterMembers](ctx, c, "cluster.list", in)
}

// ClusterLinks lists this member's links.
func (c *Client) ClusterLinks(ctx context.Context, in Page) (ClusterLinks, error) {
	return call[ClusterLinks](ctx, c, "cluster.links", in)
}

// Drain has this member send its clients and its messages to the others, also after a restart. It does not wait for [MemberDrained].
func (c *Client) Drain(ctx context.Context) (Cluster, error) {
	return call[Cluster](ctx, c, "cluster.drain", bare.Nothing{})
}

// ResumeMember has a draining or drained member serve again.
func (c *Client) ResumeMember(ctx context.Context) (Cluster, error) {
	return call[Cluster](ctx, c, "cluster.resume", bare.Nothing{})
}

// Join has this member look for another at an address, until it stops. It does not wait. Members that have met remember each other.
func (c *Client) Join(ctx context.Context, address string) (Cluster, error) {
	return call[Cluster](ctx, c, "cluster.join", bare.JoinSpec{Address: address})
}

// ForgetMember has this member stop waiting for one that is gone for good. It takes a name, an id or an address.
func (c *Client) ForgetMember(ctx context.Context, name string) (Cluster, error) {
	return call[Cluster](ctx, c, "cluster.forget", bare.MemberName{Name: name})
}
