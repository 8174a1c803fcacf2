package remote

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/troupemq/troupe/mgmt/admin"
)

const (
	// electionPatience is how long a call waits for one of several nodes to become active.
	electionPatience = 3 * time.Second
	probePause       = 100 * time.Millisecond
)

// nodes has a client for each HOST:PORT of c.URL.
func (c Client) nodes() (nodes []Client) {
	scheme, list, _ := strings.Cut(c.URL, "://")
	for address := range strings.SplitSeq(list, ",") {
		c.URL = scheme + "://" + address
		nodes = append(nodes, c)
	}
	return nodes
}

// Active narrows a client of several nodes to the one that accepts clients, or would unless it were draining. Failing that, it
// is the first that answers at all, which can say what it waits for, or else just the first.
//
// It never goes where a node points to: only the user says who may see the login.
func (c Client) Active(ctx context.Context) Client {
	nodes := c.nodes()
	if len(nodes) == 1 {
		return c
	}
	ctx, cancel := context.WithTimeout(ctx, electionPatience)
	defer cancel()
	var probes sync.WaitGroup
	ready, answered := make([]bool, len(nodes)), make([]bool, len(nodes))
	for i, node := range nodes {
		probes.Go(func() {
			if ready[i], answered[i] = node.awaitReady(ctx); ready[i] {
				cancel()
			}
		})
	}
	probes.Wait()
	for _, preferred := range [][]bool{ready, answered} {
		for i, is := range preferred {
			if is {
				return nodes[i]
			}
		}
	}
	return nodes[0]
}

// awaitReady gives up at once on what is not a running broker.
func (c Client) awaitReady(ctx context.Context) (ready, answered bool) {
	for {
		if err := c.CheckReady(ctx); !errors.Is(err, admin.ErrUnavailable) {
			return err == nil, answered
		}
		if answered = true; c.isDraining(ctx) {
			return true, true
		}
		select {
		case <-time.After(probePause):
		case <-ctx.Done():
		}
	}
}

// isDraining is for a node that is not ready. Only one that runs a broker checks a login.
func (c Client) isDraining(ctx context.Context) bool {
	cluster, err := c.Admin().Cluster(ctx)
	return errors.Is(err, admin.ErrUnauthenticated) || errors.Is(err, admin.ErrForbidden) ||
		cluster.State == admin.MemberDraining || cluster.State == admin.MemberDrained
}
