package play

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/sim/internal/check"
	"github.com/troupemq/troupe/sim/internal/guest"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/clientcore"
)

// A bridge is one of a script's, with the checker of what crosses it.
type bridge struct {
	*play
	defined  actors.Bridge
	from, to *broker
	crossing *check.Crossing
	// first has the tenures under which it was defined.
	first      [2]*tenure
	collecting map[check.Way]bool
}

func bareName(destination string) string {
	return strings.TrimPrefix(strings.TrimPrefix(destination, "queue://"), "topic://")
}

// refusedQueue takes the dead letters of a bridge's source.
func refusedQueue(bridge string) string { return bridge + ".refused" }

// owner has the definition, and runs the pump.
func (g *bridge) owner() *broker {
	if g.defined.Pull {
		return g.to
	}
	return g.from
}

func (g *bridge) ends() []*broker { return []*broker{g.from, g.to} }

// ledgerFor returns the ledger that follows what is sent to a destination.
func (b *broker) ledgerFor(destination string) *check.Ledger {
	if b.isMember() {
		b.cluster.checker.Senders.Resized(b.setup.config.MemoryLimit)
		return b.cluster.checker.Senders
	}
	for _, g := range b.bridges {
		if g.from == b && bareName(g.defined.Queue) == bareName(destination) {
			g.crossing.Senders.Resized(b.setup.config.MemoryLimit)
			return g.crossing.Senders
		}
	}
	return b.ledger
}

// holds reports whether q is one of the bridge's on b.
func (g *bridge) holds(b *broker, q actors.Queue) bool {
	return b == g.from && (q.Address == bareName(g.defined.Queue) || q.Name == refusedQueue(g.defined.Name)) || b == g.to && q.Name == bareName(g.defined.To)
}

// open defines the bridge, and waits for it to run, since a topic's subscription begins only then. Until now its URL is only a scheme.
func (g *bridge) open() {
	far, login := g.to, ""
	if g.defined.Pull {
		far = g.from
	}
	if far.guarded {
		login = superuser + ":" + password + "@"
	}
	g.defined.URL, g.defined.ID = g.defined.URL+login+strings.Join(far.addresses(), ","), fmt.Sprintf("%016x", g.world.Rand.Uint64())
	// A collector's lost connections must not cost a message. The source keeps its limit, which the pump's must not use up.
	g.set(g.from, actors.Setting{Match: bareName(g.defined.Queue), DeadLetterAddress: refusedQueue(g.defined.Name)}, actors.Setting{Match: refusedQueue(g.defined.Name), MaxDeliveries: -1})
	g.set(g.to, actors.Setting{Match: bareName(g.defined.To), MaxDeliveries: -1})
	g.first = [2]*tenure{g.from.tenure, g.to.tenure}
	if g.owner().takesOrders() {
		g.redefine(false, true)
	}
	if g.run(lingerPeriod, func() bool { return g.state() == "running" }); g.state() != "running" && !g.failed() {
		g.report(check.Stuck, 0, "with no fault about, "+g.describe())
	}
}

func (g *bridge) set(b *broker, settings ...actors.Setting) {
	for i := range settings {
		settings[i].Match += ".#" // The bare name would replace a setting of the broker's file.
	}
	b.ledger.Bridged()
	if b.rearranged = true; b.takesOrders() {
		b.define(false, func(d *actors.Defined, _ *check.Order) { d.Settings = append(d.Settings, settings...) })
	}
}

func (g *bridge) redefine(nowait, wanted bool) *actors.Done {
	return g.owner().define(nowait, func(d *actors.Defined, _ *check.Order) {
		d.Bridges = replace(d.Bridges, func(other actors.Bridge) bool { return other.Name == g.defined.Name }, g.defined, wanted)
	})
}

func (g *bridge) status() (state, lastError string) {
	if b := g.owner(); b.runs() {
		for _, s := range b.assembly.BridgeStatuses() {
			if s.Name == g.defined.Name {
				return string(s.State), s.LastError
			}
		}
	}
	return "down", ""
}

func (g *bridge) state() string {
	state, _ := g.status()
	return state
}

func (g *bridge) describe() string {
	state, lastError := g.status()
	return fmt.Sprintf("the bridge %s is %s, with the last error %q", g.defined.Name, state, lastError)
}

// drainBridges comes before the brokers' own drains, and leaves them no bridge and none of its messages.
func (p *play) drainBridges() {
	if len(p.bridges) == 0 {
		return
	}
	p.heal()
	each := func(do func(*bridge)) {
		for _, g := range p.bridges {
			if !p.failed() && g.from.recover() && g.to.recover() {
				do(g)
			}
		}
	}
	each(func(g *bridge) {
		if g.defined.Paused = false; g.owner().awaitOrder() {
			g.redefine(false, true)
		}
		for _, way := range []check.Way{check.Arrived, check.Refused, check.Left} {
			g.collect(way, 100, 0)
		}
	})
	each((*bridge).drain)
	each(func(g *bridge) { g.crossing.Finish(g.first != [2]*tenure{g.from.tenure, g.to.tenure}) })
	// What was settled must stay so.
	each(func(g *bridge) {
		for _, n := range slices.Concat(g.from.nodes, g.to.nodes) {
			n.down(true)
		}
	})
	each((*bridge).drain)
	each((*bridge).close)
}

// drain waits until the bridge runs, and has nothing left to move or in doubt.
func (g *bridge) drain() {
	const pause = 3 * time.Second
	for since, seen := g.world.Now(), -1; !g.failed(); g.run(pause, nil) {
		if now := g.crossing.Count(check.Arrived) + g.crossing.Count(check.Refused) + g.crossing.Count(check.Left); now != seen {
			since, seen = g.world.Now(), now
		}
		for _, b := range g.ends() {
			if !b.runs() { // It may have been on its way down.
				b.recover()
			}
			b.ownClients((*client).poke)
		}
		kind, amiss := g.unfinished()
		if amiss == "" {
			return
		}
		if g.world.Now() > since+drainLimit && !g.failed() {
			g.report(kind, 0, "although the faults are over, "+amiss+"; "+g.describe())
		}
	}
}

// unfinished looks in the direction in which messages move, so it misses none.
func (g *bridge) unfinished() (kind, amiss string) {
	for _, c := range g.clientOrder {
		for _, r := range c.roles {
			if p, ok := r.(*producer); ok && p.busy() && c.broker.ledgerFor(p.destination) == g.crossing.Senders {
				return check.Stuck, p.name + " still waits"
			}
		}
	}
	for _, b := range g.ends() {
		list := b.transact(actors.XARecover, actors.Xid{})
		if list == nil {
			return check.Stuck, b.name + " does not list its branches"
		}
		if len(g.workers) == 0 && len(list.Branches) > 0 { // With workers, they are looked for at the end of the run.
			return check.Recovery, fmt.Sprintf("%s has %d branches in doubt", b.name, len(list.Branches))
		}
	}
	for _, b := range []*broker{g.from, g.from, g.to} { // The source's dead letters may be listed before it.
		queues, ok := g.queuesOn(b)
		if !ok {
			return check.Stuck, b.name + " does not list its queues"
		}
		for _, q := range queues {
			counts, ok := ask[actors.Counts](b, func(replyTo supervision.Recipient) { q.Count(false, replyTo) })
			if !ok || counts.Err != nil || counts.Messages+counts.Uncommitted > 0 {
				return check.Stuck, fmt.Sprintf("%q of %s counts %+v", q.Name, b.name, counts)
			}
		}
	}
	if g.state() != "running" {
		return check.Stuck, "it does not run"
	}
	return "", ""
}

func (g *bridge) queuesOn(b *broker) ([]actors.Queue, bool) {
	queues, ok := listAll(b, usualPage, (*actors.Broker).Queues, actors.Queue.Key)
	return slices.DeleteFunc(queues, func(q actors.Queue) bool { return !g.holds(b, q) }), ok
}

// close deletes the bridge, which must take its subscription with it.
func (g *bridge) close() {
	if g.owner().awaitOrder() {
		g.redefine(false, false)
	}
	g.run(lingerPeriod/3, nil)
	queues, _ := g.queuesOn(g.from)
	for _, q := range queues {
		if !g.crossing.KeepsRest && q.Name != refusedQueue(g.defined.Name) && !g.failed() {
			g.report(check.Catalogue, 0, fmt.Sprintf("the bridge %s is deleted, and has left its subscription %q", g.defined.Name, q.Name))
		}
	}
}

// collect starts the one consumer of what comes out that way.
func (g *bridge) collect(way check.Way, prefetch int, work time.Duration) {
	b, r := g.from, &collector{way: way, crossing: g.crossing, work: work}
	// It is exclusive, or a new link could pass the messages that a dead one still holds.
	r.config.PrefetchMessages, r.config.Exclusive = prefetch, way == check.Arrived
	switch {
	case g.collecting[way], way == check.Left && (g.defined.Filter == "" || !g.crossing.KeepsRest):
		return
	case way == check.Arrived:
		b, r.source = g.to, g.defined.To
	case way == check.Refused:
		r.source = refusedQueue(g.defined.Name)
	default:
		r.source, r.config.Filter = g.defined.Queue, fmt.Sprintf("%s IS NULL OR NOT (%s)", check.ColourProperty, g.defined.Filter)
	}
	g.collecting[way] = true
	r.client = b.helper("collector")
	r.roles = []role{r}
	r.poke()
}

// A collector shows a crossing all that one queue delivers, and accepts it.
type collector struct {
	*client
	source   string
	config   clientcore.SubscriptionConfig
	work     time.Duration
	way      check.Way
	crossing *check.Crossing

	link            guest.Subscription
	taking, closing *clientcore.Call
	sleeping        bool
}

func (c *collector) busy() bool { return !c.leaving || c.link != nil }

func (c *collector) abandon(error) { c.link, c.taking, c.closing = nil, nil, nil }

func (c *collector) step() {
	if c.link == nil {
		if c.leaving || c.sleeping || c.conn.Err() != nil || c.isStranded() {
			return
		}
		c.link = c.conn.Subscribe(c.source, guest.SubscriptionConfig{SubscriptionConfig: c.config}, c.newCall())
	}
	for c.closing == nil && !c.sleeping && (c.taking == nil && c.link.Err() == nil || c.taking != nil && c.taking.Done()) {
		if c.taking == nil {
			c.taking = c.newCall()
			c.link.Take(c.taking)
		} else {
			c.see()
		}
	}
	switch {
	case c.closing != nil && c.closing.Done():
		c.abandon(nil)
	case c.closing != nil:
	case c.link.Err() != nil:
		c.judge(c.link.Err())
		c.abandon(nil)
		c.sleep(&c.sleeping, retryDelay)
	case c.leaving:
		c.closing = c.newCall()
		c.link.Close(c.closing)
	}
}

func (c *collector) see() {
	d, err := c.taking.Delivery, c.taking.Err
	if c.taking = nil; err != nil {
		return
	}
	seen := c.incoming(&d, 0)
	c.note(c.machine.Name, seen.Message, "receives from %s (id %d)", c.source, d.ID)
	c.crossing.See(c.way, seen)
	if c.link.Settle(d.Tag, guest.Accepted, c.newCall()); c.work > 0 && !c.finishing {
		c.sleep(&c.sleeping, c.work)
	}
}
