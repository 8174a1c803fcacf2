package play

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/sim/internal/check"
	"github.com/troupemq/troupe/supervision"
)

// memberWords are those that may name a destination at a member. The rest would ask its own ledger.
var memberWords = []string{"send", "producer", "sender", "receiver"}

// enrol makes the broker that is being introduced a member.
func (a *arguments) enrol(setup *brokerSetup) {
	if a.faulty {
		a.fail("a member joins before all faults")
	}
	a.members, setup.member = append(a.members, a.brokers[len(a.brokers)-1]), true
	// A receiver's failures must not cost a message.
	setup.config.Settings = append(setup.config.Settings, troupe.Setting{Match: "#.#", MaxDeliveries: -1})
}

func (a *arguments) atMember() bool { return a.at >= 0 && slices.Contains(a.members, a.brokers[a.at]) }

func (a *arguments) checkClustered() {
	if len(a.claims) > 0 && a.atMember() && !slices.Contains(memberWords, a.word.Name) {
		a.fail("at a member of a cluster, use %s", strings.Join(memberWords, ", "))
	}
}

// member returns the index of the broker of that name.
func (a *arguments) member(name string) int {
	return slices.Index(a.brokers, a.oneOf("member", name, a.members))
}

func (a *arguments) onClusterMember(do func(b *broker) string) action {
	i := a.member(a.text("at", a.brokers[0]))
	return func(p *play) string { return do(p.brokers[i]) }
}

// guestOfMember introduces a role on a client of its own.
func (a *arguments) guestOfMember(roles *[]string, name string, needs ...need) func(*play) *client {
	host := a.host(roles, name, needs...)
	if !a.atMember() || !slices.Contains(a.clients, name) {
		a.fail("it needs a connection of its own to a member; write broker NAME member, and at=NAME here")
	}
	return host
}

func compileSender(a *arguments) action {
	asks, name := a.flag("ask"), a.required("a name")
	var destinations []string
	for destination := range strings.SplitSeq(a.required("a list of destinations"), ",") {
		destinations = append(destinations, a.claim(destination))
	}
	host := a.guestOfMember(&a.senders, name, need{"ask", asks})
	count, give, size, transient := a.count("count", 20), max(1, a.count("give", 1)), a.span("size", "16..256"), a.percent("transient")
	giveRules, rollback, pause := a.randomRules(), a.percent("rollback"), a.parseDelay("pause", a.text("pause", "0"))
	a.sends(count*give, size.most)
	return effect(func(p *play) {
		s := &sender{client: host(p), name: name, destinations: destinations, left: count, give: give, rollbackPercent: rollback, pause: pause}
		s.supply = func() *check.Message {
			m := p.newMessage(p.randomBody(p.size(size)), p.world.Rand.IntN(100) >= transient, false)
			giveRules(p, m)
			return m
		}
		if asks {
			s.replies = &receiver{client: s.client, wish: check.Wish{Consumer: name}}
			s.replies.config.PrefetchMessages = 100
			p.cluster.addReceiver(s.replies)
		}
		p.cluster.senders, s.roles = append(p.cluster.senders, s), append(s.roles, s)
		s.poke()
	})
}

func compileReceiver(a *arguments) action {
	model := receiver{roams: a.flag("roam"), transacted: a.flag("transacted")}
	config := &model.config
	config.Exclusive, config.Shared, config.Durable = a.flag("exclusive"), a.flag("shared"), a.flag("durable")
	name, source := a.required("a name"), a.destination("a source")
	host := a.guestOfMember(&a.receivers, name, need{"shared", config.Shared}, need{"exclusive", config.Exclusive}, need{"transacted", model.transacted})
	config.PrefetchMessages, config.Priority = a.count("prefetch", 100), int32(a.count("priority", 0))
	if colour := a.text("colour", ""); colour != "" {
		config.Filter = fmt.Sprintf("%s = '%s'", check.ColourProperty, a.oneOf("colour", colour, []string{"red", "blue"}))
	}
	model.work, model.stay = a.parseDelay("work", a.text("work", "0")), a.count("stay", 0)
	model.failPercent, model.rollbackPercent = a.percent("fail"), a.percent("rollback")
	switch named := config.Shared || config.Durable; {
	case named && (config.Filter != "" || !strings.Contains(source, "::")):
		a.fail("with shared or durable, write the source as TOPIC::NAME, and leave out colour=")
	case config.Durable && !config.Shared && !strings.Contains(source, "::"+name+"."):
		a.fail("with durable alone, write the source as TOPIC::%s.NAME", name)
	}
	model.wish = check.Wish{Consumer: name, Source: source, Filter: config.Filter, Exclusive: config.Exclusive, Fleeting: config.Shared && !config.Durable}
	return effect(func(p *play) {
		r := model
		if r.client = host(p); config.Durable && !config.Shared {
			r.clientID = name
		}
		p.cluster.addReceiver(&r)
	})
}

func (a *arguments) onReceiver(name string, do func(r *receiver)) action {
	a.oneOf("receiver", name, a.receivers)
	return effect(func(p *play) {
		r := p.cluster.receiverNamed(name)
		do(r)
		r.poke()
	})
}

func compileLeave(a *arguments) action {
	return a.onReceiver(a.required("a receiver"), func(r *receiver) { r.quitting = true })
}

func compileMove(a *arguments) action {
	name, to := a.required("a receiver"), a.member(a.text("to", a.brokers[0]))
	return a.onReceiver(name, func(r *receiver) { r.bound = r.brokers[to] })
}

func compileHolds(a *arguments) action {
	name := a.required("a queue")
	return a.onClusterMember(func(b *broker) string {
		queues, _ := listAll(b, maxCount, (*actors.Broker).Queues, actors.Queue.Key)
		i := slices.IndexFunc(queues, func(q actors.Queue) bool { return q.Name == name })
		if i < 0 {
			return "0"
		}
		counts, ok := ask[actors.Counts](b, func(replyTo supervision.Recipient) { queues[i].Count(false, replyTo) })
		if !ok {
			return "failed"
		}
		return strconv.FormatInt(counts.Messages, 10)
	})
}

func compileDrain(draining bool) func(*arguments) action {
	return func(a *arguments) action {
		return a.onClusterMember(func(b *broker) string { return b.cluster.setDraining(b, draining) })
	}
}

func compileMemberState(a *arguments) action { return a.onClusterMember((*broker).memberState) }

func compileSuspect(a *arguments) action {
	suspect, by := a.member(a.required("a member")), -1
	if name := a.text("by", ""); name != "" {
		by = a.member(name)
	}
	return effect(func(p *play) {
		p.lastingFault("false-suspicion", p.brokers[suspect].name)
		for i, b := range p.brokers {
			if b.isMember() && i != suspect && (by < 0 || i == by) {
				p.cluster.gossip.suspect(b, p.brokers[suspect])
			}
		}
	})
}

func compileSlowGossip(a *arguments) action {
	d := a.parseDuration("the time", a.required("a time"))
	if len(a.members) == 0 || d > lingerPeriod {
		a.fail("it needs a cluster, and a time of at most %v", lingerPeriod)
	}
	return effect(func(p *play) {
		p.lastingFault("late-suspicion", "world")
		p.cluster.gossip.slowDown(d)
	})
}
