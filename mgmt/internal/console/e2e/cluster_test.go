package e2e

import (
	"testing"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/wire/client"
)

func TestAClusterIsDrawnAndAMemberDrained(t *testing.T) {
	t.Parallel()
	member := func(name string, join ...string) *rig {
		return start(t, troupe.Config{ClusterListen: "127.0.0.1:0", ClusterSecret: t.Name(), MemberName: name, Join: join})
	}
	north, south := member("north"), member("south")
	west := member("<b>west</b>", south.broker.ClusterAddress())
	b := north.open("#/cluster")
	drawn := func(selector string, texts ...string) {
		t.Helper()
		b.until("the map's "+selector, `(selector, ...texts) => [...document.querySelectorAll(".map " + selector)].some((one) => texts.every((text) => one.textContent.includes(text)))`,
			append([]any{selector}, anys(texts)...)...)
	}
	b.see("No links")
	b.click("Join a member")
	b.fill("Address", south.broker.ClusterAddress())
	b.confirm("Join")
	drawn(".member.good", "south", "active")
	drawn(".member.good", "<b>west</b>", "active")

	north.ok(west.broker.Close())
	must(south.conn.Subscribe(south.ctx, "orders", client.Prefetch(1, 1<<20)))
	north.fill("orders", 100)
	drawn(".member.bad", "west", "unreachable")
	drawn(".bridge", "south", "orders")
	b.inspect("cluster")
	b.clickIn("west", "Forget")
	b.confirm("Forget")

	b.click("Drain")
	b.confirm("Drain")
	b.see("This member is drained")
	north.is([]int{north.depth("orders"), south.depth("orders")}, []int{0, 100})
	b.click("Resume")
	drawn(".member.good", "north", "this one, active")
	north.is(must(north.Cluster(north.ctx)).State, admin.MemberActive)
}
