package play

import (
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/paging"
	"github.com/troupemq/troupe/sim/internal/check"
	"github.com/troupemq/troupe/supervision"
)

const drainedState = string(clusterinfo.Drained)

var memberStates = []string{string(clusterinfo.Active), string(clusterinfo.Draining), drainedState, "down"}

// A cluster is all the members of a script, with the checker of what is sent to them.
type cluster struct {
	*play
	members   []*broker
	gossip    *gossip
	checker   *check.Cluster
	senders   []*sender
	receivers []*receiver
}

func (b *broker) isMember() bool { return b.setup.member }

// enrol comes before the broker's first start.
func (p *play) enrol(b *broker) {
	if p.cluster == nil {
		p.cluster = &cluster{play: p, gossip: newGossip(p.world), checker: check.NewCluster(p.world.Now, p.report)}
	}
	b.setup.config.MemberName, b.setup.config.ClusterSecret = b.name, password
	b.ledger.Bridged()
	b.rearranged = true
	p.cluster.members = append(p.cluster.members, b)
	p.cluster.checker.Joined()
	if slices.ContainsFunc(b.ledger.Limits, func(l check.Limit) bool { return l.Messages > 0 || l.Bytes > 0 }) {
		p.cluster.checker.Limited = true
	}
}

// awaitMembers waits until the newest member and all others have met.
func (c *cluster) awaitMembers() {
	newest := c.members[len(c.members)-1]
	for end := c.world.Now() + lingerPeriod; !c.failed(); {
		c.run(100*time.Millisecond, nil)
		status, _ := newest.clusterStatus()
		if len(slices.DeleteFunc(status.Members, func(m clusterinfo.Member) bool { return m.State == clusterinfo.Unreachable })) == len(c.members)-1 {
			c.run(100*time.Millisecond, nil)
			return
		}
		if c.world.Now() > end {
			c.report(check.Stuck, 0, "with no fault about, "+newest.name+" does not meet the other members")
		}
	}
}

func (b *broker) clusterStatus() (clusterinfo.Status, bool) {
	return ask[clusterinfo.Status](b, func(replyTo supervision.Recipient) { b.assembly.ClusterStatus(replyTo) })
}

// disturb notes a fault, or the end of one. The cluster may be nil.
func (c *cluster) disturb() {
	if c != nil {
		c.checker.Trouble(c.troubled || slices.ContainsFunc(c.members, func(b *broker) bool { return !b.runs() }))
		c.gossip.Changed()
	}
}

func (c *cluster) healed() {
	if c != nil {
		c.gossip.heal()
		c.disturb()
	}
}

// observe sees each message that an actor of a member is about to receive.
func (c *cluster) observe(b *broker, ref *supervision.Ref, message any) {
	if _, own := message.(paging.Inquiry); !own {
		b.turns++
	}
	if ref.Kind() != "queue" || strings.HasPrefix(ref.Name(), "topic://") { // Plain subscribers have queues of their own, named alike.
		return
	}
	for _, m := range actors.Carried(message) {
		if id, _ := identify(m); id != 0 {
			c.checker.Entered(id, ref.Name(), b.name)
		}
	}
}

func (c *cluster) drainsAll() bool {
	return !slices.ContainsFunc(c.members, func(b *broker) bool { return !b.draining })
}

// anyMember picks one that does not drain, if there is any.
func (c *cluster) anyMember() *broker {
	open := c.members
	if !c.drainsAll() {
		open = slices.DeleteFunc(slices.Clone(open), func(b *broker) bool { return b.draining })
	}
	return open[c.world.Rand.IntN(len(open))]
}

func (c *cluster) addReceiver(r *receiver) {
	c.receivers, r.roles = append(c.receivers, r), append(r.roles, r)
	r.poke()
}

func (c *cluster) receiverNamed(name string) *receiver {
	return c.receivers[slices.IndexFunc(c.receivers, func(r *receiver) bool { return r.wish.Consumer == name })]
}

func (c *cluster) setDraining(b *broker, draining bool) string {
	if !b.runs() {
		return "failed"
	}
	c.checker.Draining()
	c.count("drain", b.name)
	b.draining = true
	if done, ok := ask[actors.Done](b, func(replyTo supervision.Recipient) { b.assembly.SetDraining(draining, replyTo) }); !ok || done.Err != nil {
		return "failed"
	}
	b.draining = draining
	return "done"
}

// memberState holds a member that says that it is drained to having nothing that another could take.
func (b *broker) memberState() string {
	state := func() string {
		if status, ok := b.clusterStatus(); ok {
			return string(status.Self.State)
		}
		return "down"
	}
	before := state()
	if before == drainedState {
		kind, amiss := b.leftovers(func(q actors.Queue) bool { return q.Durable })
		if kind != check.Unexpected && amiss != "" && state() == drainedState {
			b.report(check.Undrained, 0, b.name+" says that it is drained, but "+amiss)
		}
	}
	return before
}
