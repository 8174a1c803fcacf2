package play

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/sim/internal/check"
	"github.com/troupemq/troupe/supervision"
)

// finish takes the place of the members' own final drains.
func (c *cluster) finish() {
	c.heal()
	for _, b := range c.members { // An order with no answer may have gone either way.
		if b.recover() && b.draining {
			c.setDraining(b, true)
		}
	}
	for _, r := range c.receivers {
		r.stalled = false
	}
	for _, s := range c.senders {
		s.left = 0
	}
	for _, stage := range []func(){c.serveThoseWhoStayed, c.sweep, c.awaitDrains, c.checkOwed, c.losePower, c.sweep, c.dismiss} {
		if !c.failed() {
			stage()
		}
	}
	for _, stage := range []func(*broker){(*broker).checkDisk, (*broker).checkCredit} {
		for _, b := range c.members {
			if !c.failed() {
				stage(b)
			}
		}
	}
}

// until runs until nothing is amiss, and reports what stays so with no message accepted.
func (c *cluster) until(unfinished func() (kind, amiss string)) {
	pause := 100 * time.Millisecond
	for since, accepted := c.world.Now(), -1; !c.failed(); pause = min(2*pause, lingerPeriod/3) {
		for _, b := range c.members {
			if !b.runs() { // It may have been on its way down.
				b.recover()
			}
			b.ownClients((*client).poke)
		}
		c.run(pause, nil)
		if now := c.checker.Accepted(""); now != accepted {
			since, accepted = c.world.Now(), now
		}
		kind, amiss := unfinished()
		if amiss == "" {
			return
		}
		if c.world.Now() > since+drainLimit && !c.failed() {
			c.report(kind, 0, "although the faults are over, "+amiss)
		}
	}
}

// serveThoseWhoStayed holds the cluster to the consumers that it has, since a new one could wake what is stuck.
func (c *cluster) serveThoseWhoStayed() {
	c.until(func() (kind, amiss string) {
		m, source := c.checker.Owed(true)
		if m == nil || c.drainsAll() {
			return "", ""
		}
		if _, held := c.leftovers(); held == "" {
			return check.Lost, fmt.Sprintf("%v is owed by %q, and no member has it", m, source)
		}
		return check.Stuck, fmt.Sprintf("%v does not reach the consumers of %q", m, source)
	})
}

// checkOwed is for when no member holds anything. A subscriber may have yet to find that its link is lost.
func (c *cluster) checkOwed() {
	if m, _ := c.checker.Owed(false); m != nil {
		c.run(2*lingerPeriod, nil)
	}
	if !c.failed() {
		c.checker.Finish()
	}
}

// sweep gives every queue a consumer of all its messages, at one member, and waits until no member holds anything.
func (c *cluster) sweep() {
	if c.drainsAll() {
		c.setDraining(c.members[0], false)
	}
	for _, r := range c.receivers {
		r.quitting = r.quitting || r.wish.Filter != "" && !strings.HasPrefix(r.wish.Source, "topic://")
	}
	c.until(func() (kind, amiss string) {
		for _, source := range c.checker.Sources() {
			if !slices.ContainsFunc(c.receivers, func(r *receiver) bool { return r.wish.Source == source && r.wanted() }) {
				c.addSweeper(source)
			}
		}
		for _, one := range c.clientOrder {
			for _, r := range one.roles {
				if _, receives := r.(*receiver); !receives && one.broker.isMember() && r.busy() {
					return check.Stuck, one.machine.Name + " still waits"
				}
			}
		}
		return c.leftovers()
	})
}

// addSweeper subscribes as the last receiver of source did, since another way could replace the subscription.
func (c *cluster) addSweeper(source string) {
	r := &receiver{}
	for _, other := range c.receivers {
		if other.wish.Source != source {
			continue
		}
		if other.clientID != "" { // Nobody else can have it.
			other.quitting, other.bound = false, c.anyMember()
			return
		}
		r.config.Shared, r.config.Durable = other.config.Shared, other.config.Durable
	}
	r.client = c.anyMember().helper("sweeper")
	r.wish, r.config.PrefetchMessages = check.Wish{Consumer: r.machine.Name, Source: source}, 100
	c.addReceiver(r)
}

// leftovers looks twice, since a message may move behind the first look.
func (c *cluster) leftovers() (kind, amiss string) {
	for _, b := range slices.Concat(c.members, c.members) {
		if kind, amiss = b.leftovers(func(actors.Queue) bool { return true }); amiss != "" {
			break
		}
	}
	return kind, amiss
}

// leftovers tells of a branch, or of a message in one of the chosen queues.
func (b *broker) leftovers(chosen func(actors.Queue) bool) (kind, amiss string) {
	list := b.transact(actors.XARecover, actors.Xid{})
	if list == nil {
		return check.Unexpected, b.name + " does not list its branches"
	}
	if len(list.Branches) > 0 {
		return check.Recovery, fmt.Sprintf("%s has %d branches in doubt", b.name, len(list.Branches))
	}
	queues, ok := ask[[]actors.Queue](b, func(replyTo supervision.Recipient) { b.assembly.Actors.EveryQueue(replyTo) })
	if !ok {
		return check.Unexpected, b.name + " does not list its queues"
	}
	for _, q := range queues {
		if !chosen(q) {
			continue
		}
		counts, ok := ask[actors.Counts](b, func(replyTo supervision.Recipient) { q.Count(false, replyTo) })
		if !ok {
			return check.Unexpected, b.name + " does not count " + q.Key()
		}
		if counts.Messages+counts.Uncommitted > 0 {
			return check.Stuck, fmt.Sprintf("%q of %s counts %+v", q.Key(), b.name, counts)
		}
	}
	return "", ""
}

func (c *cluster) awaitDrains() {
	c.until(func() (kind, amiss string) {
		for _, b := range c.members {
			if state := b.memberState(); b.draining && state != drainedState {
				return check.Stuck, b.name + " holds nothing, and is " + state
			}
		}
		return "", ""
	})
}

// losePower finds out that what was settled stays so.
func (c *cluster) losePower() {
	c.disturbed = true
	for _, b := range c.members {
		for _, n := range b.nodes {
			n.down(true)
		}
	}
	for _, one := range c.clientOrder {
		if one.broker.isMember() {
			one.machine.Disconnect()
		}
	}
	for _, b := range c.members {
		b.recover()
	}
}

// dismiss has every client close in good order, and gives the links between members the time to.
func (c *cluster) dismiss() {
	var clients []*client
	for _, b := range c.members {
		b.ownClients(func(one *client) { clients = append(clients, one) })
	}
	for _, one := range clients {
		one.leaving = true
		one.poke()
	}
	c.run(lingerPeriod, nil)
	for _, one := range clients {
		if one.conn != nil && !c.failed() {
			c.report(check.Stuck, 0, one.machine.Name+" cannot close its links")
		}
	}
}
