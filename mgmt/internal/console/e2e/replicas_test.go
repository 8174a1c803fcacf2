package e2e

import (
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/remote"
	"github.com/troupemq/troupe/mgmt/steady"
)

// join starts a node that may not be active. Its rig calls it over HTTP, which answers either way.
func (r *rig) join(config troupe.Config) *rig {
	config.Listen, config.HTTP = []string{"127.0.0.1:0"}, "127.0.0.1:0"
	config.Logger, config.AlertDisk = slog.New(slog.DiscardHandler), troupe.None
	node := &rig{T: r.T, ctx: r.ctx, broker: must(troupe.Start(r.ctx, config))}
	r.Cleanup(func() { node.broker.Close() })
	node.Client = remote.Client{URL: node.url()}.Admin()
	return node
}

// freeAddresses lie below the ports of outgoing connections, and above those of other packages' groups.
func freeAddresses(count int) (addresses []string) {
	const firstPort, portCount = 32_000, 700
	for i := rand.IntN(portCount); len(addresses) < count; i++ {
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", firstPort+i%portCount)); err == nil && l.Close() == nil {
			addresses = append(addresses, l.Addr().String())
		}
	}
	return addresses
}

// settled waits until one node is active and the two others follow it, which it returns after that one.
func (r *rig) settled(nodes map[string]*rig) []string {
	names, apis := slices.Sorted(maps.Keys(nodes)), []string{}
	for _, name := range names {
		apis = append(apis, nodes[name].url())
	}
	active := must(steady.Await(r.ctx, apis...))
	return slices.Concat(names[active:active+1], names[:active], names[active+1:])
}

func (b *tab) seeLink(label, href string) {
	b.Helper()
	b.until("a link", `(label, href) => find("a", label)?.href === href`, label, href)
}

func TestReplicasAloneAndInAPair(t *testing.T) {
	config := troupe.Config{DataDir: t.TempDir()}
	r := start(t, config)
	b := r.open("")
	b.click("Replicas")
	b.see("Nothing could take over from this broker")
	b.inspect("replicas-standalone")

	config.Standby = true
	b = r.join(config).open("#/replicas")
	b.see("This node is not active", "This broker is a standby")
	b.inspect("replicas-standby")
	r.ok(r.broker.Close())
	b.seeIn("nav", "Queues")
	b.seeIn(".title", "Replicas", "active")
	b.seeNo("Add a member")
}

func TestAGroupIsWatchedChangedAndHandedOver(t *testing.T) {
	r, addresses := start(t, troupe.Config{}), freeAddresses(4)
	replicas, nodes := map[string]string{"north": addresses[0], "south": addresses[1], "west": addresses[2]}, map[string]*rig{}
	for i, name := range []string{"north", "south", "west"} {
		// No load on the machine is to bring on an election.
		nodes[name] = r.join(troupe.Config{DataDir: t.TempDir(), Node: name, Replicas: replicas, ElectionTimeout: 5 * time.Second})
		if i == 0 {
			b := nodes[name].open("")
			b.see("No node is active")
			b.seeIn("tr", "south", "unreachable")
		}
	}
	names := r.settled(nodes)
	active, heir := nodes[names[0]], nodes[names[1]]

	waiting := heir.open("#/topics")
	waiting.see("This node is a replica")
	waiting.seeLink("Open its console", active.url()+"/#/topics")
	waiting.seeNo("Remove")
	waiting.inspect("replicas-passive")

	b := active.open("#/replicas")
	b.seeIn("tr", names[0], "this node", "leading")
	b.seeIn("tr", names[1], "following", "B")
	b.click("Add a member")
	b.fill("Name", "east", "Address", "nowhere")
	b.click("Add")
	b.seeIn("dialog", "must be HOST:PORT")
	b.fill("Address", addresses[3])
	b.confirm("Add")
	b.seeIn("tr", "east", "unreachable", "no vote")
	b.inspect("replicas")
	b.visit("#/")
	b.see(`The replica "east" is out of reach`)
	b.visit("#/events")
	b.seeIn("tr", "REPLICA_ADDED", "east")
	b.visit("#/replicas")
	b.clickIn("east", "Remove")
	b.confirm("Remove")
	b.seeRows(3)

	b.clickIn(names[1], "Hand over")
	b.confirm("Hand over")
	b.seeIn("tr", names[1], "leading")
	b.seeNo("Add a member")
	b.visit("#/users")
	b.seeLink("Open the active node's console", heir.url()+"/#/users")
	waiting.seeIn("h1", "Topics")
	r.is(must(heir.Replicas(r.ctx)).HAState, admin.HAActive)
}
