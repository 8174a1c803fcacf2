package play

import (
	"context"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
	scaleout "github.com/troupemq/troupe/wire/cluster"
	"github.com/troupemq/troupe/wire/cluster/clustertest"
)

// A tenure is one run of the broker, on one node. The ledger follows one at a time.
// One that has been overtaken runs on, with the clients that it has, until it finds out.
type tenure struct {
	node     *node
	assembly *troupe.Assembly
	// closing says that it takes no more clients, and halted that its actors have stopped.
	closing, halted bool
	// membership is nil outside a cluster.
	membership *clustertest.Membership
}

// brokerWorld is all that a broker gets from the process of n.
func (n *node) brokerWorld(disk journal.Disk) troupe.World {
	setup, process := &n.broker.setup, n.process
	return troupe.World{
		Env: n.env(), Disk: disk, SegmentBytes: setup.segmentBytes, BatchBytes: setup.batchBytes, Version: "simulated",
		BridgeNetwork: func(actors.Bridge, bool) (supervision.Network, error) { return process, nil },
		Requests: supervision.RecipientFunc(func(request any) {
			if n.serves() {
				n.broker.takeRequest(request)
			}
		}),
	}
}

// assemble recovers the broker from disk. Halted is called in a turn, once its actors have stopped.
func (n *node) assemble(disk journal.Disk, halted func(t *tenure, cause error)) (*tenure, error) {
	var err error
	t, surroundings := &tenure{node: n}, n.brokerWorld(disk)
	if n.broker.isMember() {
		t.membership = n.cluster.gossip.join(n)
		surroundings.Cluster = &scaleout.Surroundings{
			Membership: t.membership, Network: n.process, Listen: n.name + clusterPort, ClientURLs: []string{"troupe://" + n.address()},
		}
	}
	t.assembly, err = troupe.Assemble(context.Background(), n.broker.setup.config, surroundings, func(cause error) {
		t.halted = true
		halted(t, cause)
	})
	return t, err
}

// serves reports whether n has the tenure that the ledger follows.
func (n *node) serves() bool { return n.tenure != nil && n.tenure == n.broker.tenure }

// isOvertaken reports whether n still runs a broker, although a later one has begun.
func (n *node) isOvertaken() bool { return n.tenure != nil && n.tenure != n.broker.tenure }

// begin has the ledger follow t, in place of any other.
func (t *tenure) begin() {
	n, b := t.node, t.node.broker
	if b.tenure != nil {
		b.count("overtaken", b.tenure.node.name)
		b.vacate()
	}
	n.tenure, b.tenure, b.assembly, b.host = t, t, t.assembly, n
	b.ledger.Up()
	if b.isMember() && b.disturbed {
		b.cluster.disturb()
	}
	b.inquiring = false
	if b.inquire(); !b.isAlone() {
		b.checkHolders()
	}
	// A step should not trip over a connection to the last run that has yet to time out.
	for _, c := range b.clientOrder {
		if c.broker == b && c.scripted {
			c.machine.Disconnect()
		}
	}
}

// windDown notes that t is about to end.
func (t *tenure) windDown() {
	if b := t.node.broker; b.tenure == t {
		b.ledger.Down()
	}
}

// end notes that t will say no more.
func (t *tenure) end() {
	if t.membership != nil {
		t.membership.Crash()
	}
	if t.node.tenure == t {
		stranded := t.node.isOvertaken()
		if t.node.tenure = nil; stranded {
			t.node.broker.ownClients((*client).poke)
		}
	}
	if b := t.node.broker; b.tenure == t {
		b.vacate()
	}
}

func (b *broker) vacate() {
	b.ledger.Down()
	b.tenure, b.assembly = nil, nil
	b.ordering, b.requests, b.cancelRetry = false, nil, nil
	if b.isMember() {
		b.cluster.checker.Forgot()
		b.cluster.disturb()
	}
}
