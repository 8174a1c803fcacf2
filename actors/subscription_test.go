package actors_test

import (
	"testing"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
)

func called(name string, durable, shared bool) func(*actors.OpenConsumer) {
	return func(o *actors.OpenConsumer) { o.Subscription, o.Durable, o.Shared = name, durable, shared }
}

func noLocal(o *actors.OpenConsumer) { o.NoLocal = true }

func TestClientIDIsUniqueUntilItsClientReturns(t *testing.T) {
	r := newSmallRig(t)
	first, rival, again := r.connect(), r.connect(), r.connect()
	first.ask(actors.Identify{Request: first.next(), ClientID: "shop", Instance: 5}, 0)
	rival.ask(actors.Identify{Request: rival.next(), ClientID: "shop", Instance: 6}, fault.ClientIDInUse)
	if again.ask(actors.Identify{Request: again.next(), ClientID: "shop", Instance: 5}, 0); !first.ended || rival.ended {
		t.Fatalf("ended: the first %v, the rival %v", first.ended, rival.ended)
	}
	again.lose()
	rival.ask(actors.Identify{Request: rival.next(), ClientID: "shop", Instance: 6}, 0)
}

func TestDurableSubscription(t *testing.T) {
	r := newSmallRig(t)
	durable := called("a.b*", true, false)
	r.consumer("prices", 1, durable).expectClosed(fault.InvalidValue)
	n := r.identified("shop")
	n.consumer("prices", 0, durable, where("colour = 'red'"))
	n.consumer("prices", 0, durable, where("colour = 'red'")).expectClosed(fault.InUse)
	n.ask(actors.Unsubscribe{Request: n.next(), Name: "a.b*"}, fault.InUse)
	r.identified("other").consumer("prices", 0, durable).lose()
	r.crash()
	r.producer("prices").note(note{body: "1", colour: "red"}, note{body: "2"})
	r.identified("other").consumer("prices", 5, durable).expect("1", "2")

	n = r.identified("shop")
	c := n.consumer("prices", 5, durable, where("colour = 'red'"))
	c.expect("1")
	c.close(0)
	n.consumer("prices", 5, called("a.b*", true, true)).expectClosed(fault.WrongKind)
	c = n.consumer("prices", 5, durable)
	r.producer("prices").send("3")
	c.expect("3")
	c.close(0)
	n.ask(actors.Unsubscribe{Request: n.next(), Name: "a.b*"}, 0)
	r.crash()
	n = r.identified("shop")
	n.ask(actors.Unsubscribe{Request: n.next(), Name: "a.b*"}, fault.NotFound)
	n.ask(actors.Unsubscribe{Request: n.next(), Name: "churn"}, fault.NotFound)
}

func TestSharedSubscriptionsDealAndOnlyDurableOnesLast(t *testing.T) {
	for _, durable := range []bool{false, true} {
		r := newSmallRig(t)
		option := called("work", durable, true)
		a, b := r.consumer("topic://jobs", 5, option), r.consumer("topic://jobs", 5, option)
		r.consumer("topic://other", 5, option).expectClosed(fault.InUse)
		r.producer("jobs").send("1", "2")
		a.expect("1")
		b.expect("2")
		a.lose()
		b.expect("2", "1!")
		b.close(0)
		if c := r.consumer("topic://jobs", 5, option); len(c.got) != map[bool]int{true: 2}[durable] {
			t.Fatalf("durable %v: got %q", durable, c.bodies())
		}
	}
}

func TestNoLocal(t *testing.T) {
	r := newSmallRig(t)
	n := r.connect()
	deaf, hearing := n.consumer("topic://chat", 5, noLocal), n.consumer("topic://chat", 5)
	r.identified("shop").consumer("chat", 0, called("s", true, false), noLocal).lose()
	n.producer("chat").send("own")
	r.producer("chat").send("other")
	deaf.expect("other")
	hearing.expect("own", "other")
	r.crash()
	n = r.identified("shop")
	n.producer("chat").send("shop's")
	n.consumer("chat", 5, called("s", true, false), noLocal).expect("own", "other")
}

func TestTemporaryDestinationsEndWithTheirLink(t *testing.T) {
	for _, topic := range []bool{false, true} {
		r := newSmallRig(t)
		snoop, n := r.consumer("topic://#", 5), r.connect()
		var owner peer
		owner = n.link(owner.onEvent)
		owner.post(actors.OpenTemporary{Topic: topic})
		r.settle()
		r.consumer(owner.name, 5).expectClosed(fault.InUse)
		c, p := n.consumer(owner.name, 5), r.producer(owner.name)
		p.send("reply")
		c.expect("reply")
		snoop.expect()
		owner.close(0)
		c.expectClosed(fault.NotFound)
		p.expectClosed(fault.NotFound)
		r.producer(owner.name).expectClosed(fault.NotFound)
		r.expectNoMemoryInUse()

		var again peer
		again = r.connect().link(again.onEvent)
		again.post(actors.OpenTemporary{Topic: topic, Name: owner.name})
		if r.settle(); r.producer(owner.name).send("x").confirmed != 1 {
			t.Fatal("it cannot be had again")
		}
		again.lose()
		r.producer(owner.name).expectClosed(fault.NotFound)
	}
}
