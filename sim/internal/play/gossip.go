package play

import (
	"slices"
	"time"

	"github.com/troupemq/troupe/sim/internal/world"
	"github.com/troupemq/troupe/wire/cluster/clustertest"
)

// clusterPort is where a member takes the others' connections.
const clusterPort = ":7946"

// gossip stands in for the membership protocol. It follows the world's partitions, and can be late or wrong.
type gossip struct {
	*clustertest.Gossip
	world *world.World
	// usual has the timing that a heal goes back to.
	usual clustertest.Gossip
	// nodes is by cluster address, and all has them in order.
	nodes      map[string]*node
	all        []*node
	suspicions []suspicion
}

type suspicion struct{ by, of *broker }

func newGossip(w *world.World) *gossip {
	// No script can name this machine.
	g := &gossip{Gossip: clustertest.NewGossip(w.AddMachine("the gossip").Start()), world: w, nodes: map[string]*node{}}
	g.usual, g.Connected = *g.Gossip, g.connected
	return g
}

// join is for one tenure of n.
func (g *gossip) join(n *node) *clustertest.Membership {
	if address := n.name + clusterPort; g.nodes[address] == nil {
		g.nodes[address], g.all = n, append(g.all, n)
	}
	return g.NewMembership()
}

// connected lets a third node vouch for one that does not answer, as the real protocol does.
func (g *gossip) connected(at, of string) bool {
	near, far := g.nodes[at], g.nodes[of]
	talk := func(a, b *node) bool {
		return g.world.Reaches(a.machine, b.machine) && g.world.Reaches(b.machine, a.machine)
	}
	return !slices.Contains(g.suspicions, suspicion{near.broker, far.broker}) && (talk(near, far) ||
		slices.ContainsFunc(g.all, func(third *node) bool { return third.tenure != nil && talk(near, third) && talk(third, far) }))
}

func (g *gossip) suspect(by, of *broker) { g.suspicions = append(g.suspicions, suspicion{by, of}) }

func (g *gossip) slowDown(d time.Duration) { g.Delay = d }

func (g *gossip) heal() {
	g.suspicions, g.Delay = nil, g.usual.Delay
	g.Changed()
}
