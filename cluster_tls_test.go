package troupe_test

import (
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/transport/certtest"
)

func TestTheClustersPortKeepsToItsAuthority(t *testing.T) {
	ours := certtest.New(t)
	member := func(issuer *certtest.Authority, ca string, join ...string) *troupe.Broker {
		pair := issuer.Issue("member")
		return start(t, troupe.Config{
			Journal: "memory", ListenTLS: []string{"127.0.0.1:0"}, ClusterListen: "127.0.0.1:0", Join: join,
			ClusterSecret: "s", TLSCert: pair.CertFile, TLSKey: pair.KeyFile, ReplicaCA: ca,
		})
	}
	stranger, a := member(certtest.New(t), ""), member(ours, ours.File)
	b, ctx := member(ours, ours.File, a.ClusterAddress(), stranger.ClusterAddress()), bounded(t)
	for ; ; time.Sleep(10 * time.Millisecond) {
		cluster := must(b.Admin().Cluster(ctx))
		if len(cluster.Members) > 2 {
			t.Fatalf("the stranger is among %+v", cluster.Members)
		}
		if len(cluster.Joins) == 2 && cluster.Joins[0].Joined && strings.Contains(cluster.Joins[1].LastError, "--replica-ca") {
			return
		}
	}
}
