package admin

import (
	"context"

	"github.com/troupemq/troupe/mgmt/internal/bare"
)

// The values of [Server.HAState].
const (
	// HAStandalone is a broker that nothing could take over from.
	HAStandalone = "standalone"
	// HAActive is the one node of a pair or group that serves clients.
	HAActive = "active"
	// HAStandby waits for the lock on a shared store.
	HAStandby = "standby"
	// HAReplica is a node of a group that does not serve clients.
	HAReplica = "replica"
)

// The values of [Replicas.Mode].
const (
	ModeStandalone  = "standalone"
	ModeSharedStore = "shared-store"
	ModeReplicated  = "replicated"
)

// The values of [Replica.State].
const (
	ReplicaLeading     = "leading"
	ReplicaFollowing   = "following"
	ReplicaElecting    = "electing"
	ReplicaJoining     = "joining"
	ReplicaRepairing   = "repairing"
	ReplicaUnreachable = "unreachable"
)

// Replicas is one node's view of how the broker survives the loss of a machine. It has no secret.
type Replicas struct {
	Mode    string `json:"mode"`
	HAState string `json:"haState"`
	// Node is the one that answers, and ActiveNode the one that leads as far as it knows. Only a group has names.
	Node       string `json:"node"`
	ActiveNode string `json:"activeNode"`
	// Detail says what the node waits for, or what is wrong with it.
	Detail string `json:"detail"`
	// Term grows with each election.
	Term uint64 `json:"term"`
	// Committed is the number of the last batch that is on a majority, and on this node.
	Committed uint64 `json:"committed"`
	// Tenures counts the times that this process has become active.
	Tenures int `json:"tenures"`
	// Replicas is sorted by name, and is empty outside a group.
	Replicas []Replica `json:"replicas"`
}

// Member returns the zero Replica if there is none of that name.
func (r Replicas) Member(name string) Replica {
	for _, member := range r.Replicas {
		if member.Name == name {
			return member
		}
	}
	return Replica{}
}

// A Replica is a member of a group.
type Replica struct {
	Name  string `json:"name"`
	State string `json:"state"`
	// Detail is the member's own, or else why it cannot be reached.
	Detail string `json:"detail"`
	// Voter says that it counts toward a majority.
	Voter bool `json:"voter"`
	// The lag is what it lacks of the committed log. The active node knows it exactly.
	LagBatches uint64 `json:"lagBatches"`
	LagBytes   int64  `json:"lagBytes"`
	// Address is for replication only. ClientAddress and API are empty until it has been heard from.
	Address       string `json:"address"`
	ClientAddress string `json:"clientAddress"`
	API           string `json:"api"`
}

// A ReplicaSpec is a node that is to join.
type ReplicaSpec struct {
	Name    string `json:"name" is:"required" doc:"the new node's --node"`
	Address string `json:"address" is:"required" doc:"its HOST:PORT for replication, as in --replicas"`
}

// A HandOver has begun. The node that answered is about to stop serving.
type HandOver struct {
	From string `json:"from"`
	To   string `json:"to"`
	// API is the successor's, if it has one.
	API string `json:"api"`
}

// Replicas describes the group, or says that there is none.
func (c *Client) Replicas(ctx context.Context) (Replicas, error) {
	return call[Replicas](ctx, c, "replica.list", bare.Nothing{})
}

// Replica describes one member.
func (c *Client) Replica(ctx context.Context, name string) (Replica, error) {
	return call[Replica](ctx, c, "replica.show", bare.Name{Name: name})
}

// AddReplica lets a new node join, which is then started with the new list. It votes once it has caught up.
func (c *Client) AddReplica(ctx context.Context, in ReplicaSpec) (Replica, error) {
	return call[Replica](ctx, c, "replica.add", in)
}

// RemoveReplica takes a member other than the active one out of the group.
func (c *Client) RemoveReplica(ctx context.Context, name string) error {
	return c.transport(ctx, "replica.remove", bare.Name{Name: name}, &bare.Nothing{})
}

// HandOver begins to pass the lead to a member, or for an empty name to the one best placed.
func (c *Client) HandOver(ctx context.Context, name string) (HandOver, error) {
	return call[HandOver](ctx, c, "replica.hand-over", bare.Successor{Name: name})
}
