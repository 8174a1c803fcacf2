package play

import (
	"strings"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/sim/internal/check"
	"github.com/troupemq/troupe/sim/internal/world"
)

// A broker is what its clients take for one: the nodes that run it by turns, and the clients' ledger.
type broker struct {
	*play
	name   string
	setup  brokerSetup
	regime regime
	nodes  []*node
	pace   world.Pace // of the nodes' background clocks
	ledger *check.Ledger
	// linger outlasts the time-outs of the protocols in use.
	linger time.Duration

	// The tenure and its assembly are nil while no node runs it. The host is the node that does, or did last.
	tenure   *tenure
	assembly *troupe.Assembly
	host     *node
	// inquiring is set while the budget has a question to answer.
	inquiring bool
	traps     []*trap
	operator
	// panics counts all that were caused; sprung, those of traps.
	panics, sprung int
	// turns counts the messages that its actors have received.
	turns int64
	// draining is set once a member may have been told to, and until it has surely been told to stop.
	draining bool
}

type brokerSetup struct {
	config                   troupe.Config
	segmentBytes, batchBytes int64
	// nodes are their names. The regime is made once they exist, and before they start.
	nodes  []string
	regime func(*broker) regime
	member bool
}

func (p *play) addBroker(name string, setup brokerSetup) {
	b := &broker{play: p, name: name, setup: setup, linger: lingerPeriod}
	for _, name := range setup.nodes {
		b.addNode(name)
	}
	b.host, b.regime = b.nodes[0], setup.regime(b)
	config := check.Config{MemoryBytes: setup.config.MemoryLimit, Now: p.world.Now, Report: p.report}
	for _, s := range setup.config.Settings {
		config.Limits = append(config.Limits, check.Limit{
			Match: s.Match, Messages: s.MaxMessages, Bytes: s.MaxSize,
			Drops: strings.HasPrefix(s.WhenFull, "drop"), LastValue: s.LastValue != nil && *s.LastValue,
			EveryValue: s.LastValue != nil && !*s.LastValue, ExpiryQueue: s.ExpiryAddress, DuplicateWindow: s.DuplicateWindow,
			Redelivery: check.Redelivery{
				MaxDeliveries: s.MaxDeliveries, DeadLetterQueue: s.DeadLetterAddress,
				Delay: s.RedeliveryDelay, MaxDelay: s.MaxRedeliveryDelay, Multiplier: s.RedeliveryMultiplier, Jitter: s.RedeliveryJitter,
			},
		})
	}
	b.ledger = check.NewLedger(config)
	p.brokers = append(p.brokers, b)
	if setup.member {
		p.enrol(b)
	}
	if b.start(0); b.asGroup() != nil {
		b.asGroup().found()
	}
	if setup.member {
		p.cluster.awaitMembers()
	}
}

func (b *broker) isAlone() bool { return len(b.nodes) == 1 }

// calendar is a machine that has the time of all nodes.
func (b *broker) calendar() *world.Machine { return b.nodes[0].machine }

func (b *broker) jumpClocks(d time.Duration) {
	b.ledger.ClockJumped()
	for _, n := range b.nodes {
		n.machine.JumpClock(d)
	}
}

func (b *broker) eachDisk(do func(*world.Disk)) {
	for _, n := range b.nodes {
		do(n.disk)
	}
}

// start boots every node that is down, waits for one to run the broker, and tells how that went. See [node.start] for dieAt.
func (b *broker) start(dieAt int) string {
	b.idle(false)
	outcome := startAll(b.nodes, dieAt)
	if b.isAlone() || outcome == "crashed" {
		return outcome
	}
	switch b.run(b.regime.takeover(), b.runs); {
	case b.runs():
		return "ready"
	case outcome == "ready":
		return "failed"
	}
	return outcome
}

func startAll(nodes []*node, dieAt int) string {
	worst := "ready"
	for _, n := range nodes {
		if n.process != nil || n.retired {
			continue
		}
		if outcome := n.start(dieAt); outcome != "ready" {
			worst = outcome
		}
	}
	return worst
}

// settle waits at most d for a broker to run and the other nodes to be ready to follow it. It returns what is still amiss.
func (b *broker) settle(d time.Duration) string {
	const looks = 40
	for end := b.world.Now() + d; ; b.run(b.regime.takeover()/looks, nil) {
		amiss := b.regime.unsettled()
		if amiss == "" && !b.runs() {
			amiss = "no node runs the broker"
		}
		if amiss == "" || b.isAlone() || b.failed() || b.world.Now() >= end {
			return amiss
		}
	}
}

// recover starts the broker once the faults are over, and reports whether all its nodes are then in good order. It leaves a group idle.
func (b *broker) recover() bool {
	outcome := b.start(0)
	if b.isAlone() {
		if outcome != "ready" {
			b.report(check.Stuck, 0, b.name+" does not start once the faults are over: "+outcome)
		}
		return outcome == "ready"
	}
	var amiss string
	for end := b.world.Now() + drainLimit + 4*b.regime.takeover(); b.world.Now() < end && !b.failed(); startAll(b.nodes, 0) {
		if amiss = b.settle(b.regime.takeover()); amiss == "" {
			b.idle(true)
			return true
		}
	}
	if !b.failed() {
		b.report(check.Stuck, 0, b.name+" does not recover once the faults are over: "+amiss)
	}
	return false
}
