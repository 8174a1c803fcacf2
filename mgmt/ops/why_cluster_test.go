package ops

import (
	"strings"
	"testing"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/mgmt/admin"
)

// The suite has real members for the causes that last. These states of a link do not.
func TestWhyNamesTheStateOfALink(t *testing.T) {
	peer := clusterinfo.Member{Name: "b", ID: "2", State: clusterinfo.Active}
	caseOf := func(state clusterinfo.LinkState, showsErrors bool) *queueCase {
		status := clusterinfo.Status{
			Self: clusterinfo.Member{ID: "1"}, Members: []clusterinfo.Member{peer},
			Links: []clusterinfo.Link{{Queue: "orders", Peer: "b", PeerID: "2", State: state, LastError: "the disk is low"}},
		}
		return &queueCase{
			Facts: actors.Facts{Counts: actors.Counts{Messages: 3}, Waiting: 3, Cluster: &actors.ClusterFacts{}}, queue: actors.Queue{Name: "orders", Clustered: true},
			cluster: clusterCase{true, []clusterinfo.Demand{{Member: peer, Awaited: true}}, status, showsErrors},
		}
	}
	wants := func(c *queueCase, cause, part string) string {
		t.Helper()
		got := c.reasons()
		if len(got) != 1 || got[0].Cause != cause || got[0].Member != "b" || !strings.Contains(got[0].Text, part) {
			t.Fatalf("got %+v, want %s with %q", got, cause, part)
		}
		return got[0].Text
	}
	wants(caseOf(clusterinfo.LinkRetrying, true), admin.CauseLinkDown, "the disk is low")
	wants(caseOf(clusterinfo.LinkConnecting, true), admin.CauseLinkDown, "still connecting")
	wants(caseOf(clusterinfo.LinkBlocked, true), admin.CauseLinkBlocked, "the disk is low")
	wants(caseOf(clusterinfo.LinkWaiting, true), admin.CauseLinkBlocked, "its turn")
	if text := wants(caseOf(clusterinfo.LinkRetrying, false), admin.CauseLinkDown, "failing"); strings.Contains(text, "disk") {
		t.Errorf("the error is shown to one who may not see the cluster: %s", text)
	}

	outbox := caseOf(clusterinfo.LinkBlocked, true)
	outbox.queue.Clustered, outbox.Cluster.Heir, outbox.cluster.elsewhere = false, "2", nil
	wants(outbox, admin.CauseLinkBlocked, "plain subscribers")
	outbox.cluster.status.Members[0].State = clusterinfo.Unreachable
	wants(outbox, admin.CauseMemberUnreachable, "plain subscribers")

	for branch, way := range map[string]string{"source:1>2": `to the member "b"`, "sink:2>1": `from the member "b"`} {
		c := caseOf(clusterinfo.LinkRunning, true)
		c.Waiting = 0
		c.Work = actors.Few[actors.Work]{Worst: []actors.Work{{Number: 7, Consumed: 3}}, Count: 1}
		c.undecided = map[uint64]actors.Undecided{7: {Branch: actors.Branch{Xid: actors.Xid{Format: bridgeinfo.XidFormat, Global: bridgeinfo.LinkPrefix + "0/1", Branch: branch}, PreparedMillis: 1}}}
		wants(c, admin.CauseInDoubt, "3 messages "+way)
	}
}
