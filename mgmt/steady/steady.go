// Package steady lets a test wait until a pair or a group can bear the loss of a node.
package steady

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/remote"
)

// Await takes the URLs of all the nodes' APIs. It returns the index of the active one, once every node
// answers and each member of a group votes and leads or follows, in its own view and in the active one's.
func Await(ctx context.Context, apis ...string) (active int, _ error) {
	for {
		active, err := look(ctx, apis)
		if err == nil {
			return active, nil
		}
		select {
		case <-ctx.Done():
			return 0, fmt.Errorf("%w: %w", ctx.Err(), err)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func look(ctx context.Context, apis []string) (active int, _ error) {
	unready := func(r admin.Replica) bool {
		return !r.Voter || r.State != admin.ReplicaLeading && r.State != admin.ReplicaFollowing
	}
	active = -1
	for i, api := range apis {
		status, err := remote.Client{URL: api}.Admin().Replicas(ctx)
		isActive := status.HAState == admin.HAActive
		switch {
		case err != nil:
			return 0, err
		case status.Mode == admin.ModeReplicated && unready(status.Member(status.Node)), isActive && slices.ContainsFunc(status.Replicas, unready):
			return 0, fmt.Errorf("%s sees %+v", api, status)
		case isActive:
			active = i
		}
	}
	if active < 0 {
		return 0, fmt.Errorf("none of %v is active", apis)
	}
	return active, nil
}
