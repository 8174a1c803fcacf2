package metrics

import (
	"context"

	"github.com/troupemq/troupe/mgmt/admin"
)

// Members and links are counted by state: clients name the queues, and a series for each pair of members would grow with the square.
var (
	clusterState     = gauge("cluster_state", "1 for the state that this member is in.", "state")
	clusterMembers   = gauge("cluster_members", "Members that this one knows of, itself included.", "state")
	clusterLinks     = gauge("cluster_links", "Links from this member's queues to other members.", "state")
	clusterInDoubt   = gauge("cluster_transactions_in_doubt", "Batches that wait for another member.")
	clusterConflicts = gauge("cluster_conflicts", "What members disagree about, and an operator must settle.")
	clusterPostings  = gauge("cluster_postings", "What this member tells the others of its consumers and definitions.")
	clusterMoved     = counter("cluster_messages_moved", "Messages that have gone to other members.")
	clusterBytes     = counter("cluster_moved_bytes", "The sizes of those messages.")
	clusterOpened    = counter("cluster_links_opened", "Attempts that have got a link running.")
	clusterFailures  = counter("cluster_link_failures", "Attempts of a link that have ended in an error.")
	clusterBoard     = counter("cluster_board_bytes", "The traffic by which members tell each other of consumers and definitions.", "direction")
)

func (c *collector) collectCluster(ctx context.Context, s scrape) error {
	status, err := c.ClusterStatus(ctx)
	if c.Cluster == nil || err != nil {
		return err
	}
	members, links := map[string]int{string(status.Self.State): 1}, map[string]int{}
	for _, m := range status.Members {
		members[string(m.State)]++
	}
	for _, l := range status.Links {
		links[string(l.State)]++
	}
	for _, state := range memberStates {
		put(s, clusterMembers, members[state], state)
		if state != admin.MemberUnreachable && state != admin.MemberLeft {
			put(s, clusterState, oneIf(string(status.Self.State) == state), state)
		}
	}
	for _, state := range linkStates {
		put(s, clusterLinks, links[state], state)
	}
	totals := status.Totals
	put(s, clusterInDoubt, totals.InDoubt)
	put(s, clusterConflicts, len(status.Conflicts))
	put(s, clusterPostings, totals.Postings)
	put(s, clusterMoved, totals.Moved)
	put(s, clusterBytes, totals.MovedBytes)
	put(s, clusterOpened, totals.LinksOpened)
	put(s, clusterFailures, totals.LinkFailures)
	put(s, clusterBoard, totals.BoardBytesSent, "sent")
	put(s, clusterBoard, totals.BoardBytesReceived, "received")
	return nil
}

var (
	memberStates = []string{admin.MemberJoining, admin.MemberActive, admin.MemberDraining, admin.MemberDrained, admin.MemberUnreachable, admin.MemberLeft}
	linkStates   = []string{admin.LinkConnecting, admin.LinkRunning, admin.LinkBlocked, admin.LinkRetrying, admin.LinkWaiting}
)
