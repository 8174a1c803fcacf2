package troupe_test

import (
	"net"
	"slices"
	"testing"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/wire/client"
	"github.com/troupemq/troupe/wire/transport/certtest"
)

func TestAGroupIsOneMemberWhoeverLeadsIt(t *testing.T) {
	t.Parallel()
	pair, nodes := certtest.New(t).Issue("member"), planGroup(t)
	lone := newNode(t, troupe.Config{
		Journal: "memory", ClusterListen: "127.0.0.1:0", ClusterSecret: nodes[0].config.ClusterSecret, TLSCert: pair.CertFile, TLSKey: pair.KeyFile,
	}).start()
	for _, n := range nodes {
		n.config.ClusterListen, n.config.Join, n.config.MemberName = freeAddress(), []string{lone.ClusterAddress()}, "group"
		n.config.TLSCert, n.config.TLSKey = pair.CertFile, pair.KeyFile
	}
	active, others := startGroup(t, nodes)
	isMemberAt := func(n *node) func() bool {
		return func() bool {
			status, _ := lone.Admin().Cluster(t.Context())
			return len(status.Members) == 2 && slices.ContainsFunc(status.Members, func(m admin.ClusterMember) bool {
				return m.Name == "group" && m.State == admin.MemberActive && m.Address == n.config.ClusterListen
			})
		}
	}
	eventually(t, "the leader is the member", isMemberAt(active))
	if err := dial(t, active).Send(t.Context(), "orders", client.Message{Body: []byte("kept")}); err != nil {
		t.Fatal(err)
	}

	makeActive(t, others[0], nodes...)
	eventually(t, "its heir is the member", isMemberAt(others[0]))
	eventually(t, "the old leader's port has closed", func() bool {
		socket, err := net.Dial("tcp", active.config.ClusterListen)
		return err != nil || socket.Close() != nil
	})
	sub, err := dial(t, lone).Subscribe(t.Context(), "orders")
	if err != nil {
		t.Fatal(err)
	}
	eventually(t, "the message has crossed", func() bool { return sub.Buffered() == 1 })
}
