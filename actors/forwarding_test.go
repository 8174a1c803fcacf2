package actors_test

import (
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
)

func TestAnOutboxGetsOneCopyOfWhatAnySubscriberWants(t *testing.T) {
	a, b := fellows(t, actors.Config{})
	red, blue := a.consumer("topic://t.1", 9, where("colour = 'red'")), a.consumer("topic://t.*", 9, where("colour IN ('blue', 'red')"))
	green, named := a.consumer("topic://t.1", 9, where("colour = 'green'")), a.consumer("topic://t.1", 9, sharedAs("s", true))
	back := b.consumer("topic://t.#", 9)
	gossip(a, b)
	for _, topic := range []string{"t.1", "t.2", "other"} {
		for _, colour := range []string{"red", "blue", "green", "grey"} {
			b.producer("topic://" + topic).note(note{body: topic + colour, colour: colour})
		}
	}
	b.keepsFor("topics", a, "t.1red", "t.1blue", "t.1green", "t.2red", "t.2blue")
	b.forward("topics", a)
	red.expect("t.1red")
	green.expect("t.1green")
	blue.expect("t.1red", "t.1blue", "t.2red", "t.2blue")
	named.expect()
	a.keepsFor("topics", b)
	if got := blue.got[2].Message.Destination(); got != "topic://t.2" || len(back.got) != 8 {
		t.Errorf("it came from %q, and the sender's own subscriber has %d", got, len(back.got))
	}

	red.lose()
	blue.lose()
	gossip(a, b)
	b.producer("t.1").note(note{body: "red", colour: "red"}, note{body: "green", colour: "green"})
	b.keepsFor("topics", a, "green")
}

func TestRulesAndTransactionsReachOutboxesAndForwardedMessagesMeetNoRule(t *testing.T) {
	a, b := fellows(t, actors.Config{})
	rules := func(f *fellow, list ...actors.Rule) {
		f.declareHere(actors.Declaration{Definitions: actors.NewDefinitions(actors.Defined{Rules: list})})
	}
	rules(b, actors.Rule{Name: "1", From: "queue://orders", To: "topic://audit.1"}, actors.Rule{Name: "2", From: "queue://orders", To: "topic://audit.2"})
	rules(a, actors.Rule{Name: "3", From: "topic://audit.1", To: "queue://copies"})
	one, all := a.consumer("topic://audit.1", 9), a.consumer("topic://audit.*", 9)
	gossip(a, b)
	n := b.connect()
	p := n.producer("orders")
	p.in(n.begin()).send("undone")
	n.rollback(p.tx)
	p.in(n.begin()).send("order")
	n.commit(p.tx, 0)
	b.producer("audit.1").send("direct")
	b.restart()
	b.forward("topics", a)
	one.expect("order", "direct")
	all.expect("order", "direct")
	a.holds("copies")
	if got := one.got[0].Message.Destination(); got != "orders" {
		t.Errorf("it came from %q", got)
	}
}

func TestASubscribersLimitHoldsForwardedMessagesBack(t *testing.T) {
	for whenFull, want := range map[actors.WhenFull][]string{
		actors.Block: {"own", "1", "2", "3"}, actors.Fail: {"own", "1", "2", "3"}, actors.DropNewest: {"own", "1"}, actors.DropOldest: {"2", "3"},
	} {
		for _, source := range []string{"topic://t.1", "topic://t.*"} {
			t.Run(string(whenFull)+" "+source, func(t *testing.T) {
				a, b := newFellow(t, withSetting(actors.Setting{MaxMessages: 2, WhenFull: whenFull})), newFellow(t, actors.Config{})
				c := a.consumer(source, 0)
				own := a.producer("topic://t.1").send("own")
				gossip(a, b)
				b.producer("t.1").send("1", "2", "3")
				link := b.forward("topics", a)
				if holds := whenFull == actors.Block || whenFull == actors.Fail; holds && link.confirmed != 1 || len(link.refused) > 0 {
					t.Fatalf("%d have passed, and %v were refused", link.confirmed, link.refused)
				}
				for c.credit(9); len(c.got) < len(want) && link.confirmed < 3; {
					before := len(c.got)
					if c.ackAll(); len(c.got) == before {
						break
					}
				}
				c.expect(want...)

				// The topic's own count is still right.
				c.ackAll()
				c.credit(uint64(len(c.got)))
				if own.send("a", "b", "c"); whenFull == actors.Block && own.confirmed != 3 {
					t.Errorf("%d of its own have passed", own.confirmed)
				}
			})
		}
	}
}

func TestOutboxesAreClosedToClientsAndGoWithTheirMember(t *testing.T) {
	a, b := fellows(t, actors.Config{})
	a.consumer("topic://t", 0)
	gossip(a, b)
	p, outbox := b.producer("t").send("1"), b.outboxes[0].Queue
	for _, name := range []string{outbox, "t::" + outbox, "$inbox.topics", "topic://$inbox.replies", "$outbox.replies.1"} {
		b.producer(name).expectClosed(fault.Forbidden)
		b.consumer(name, 1).expectClosed(fault.Forbidden)
	}
	if done := b.order((*actors.Broker).DeleteQueue, outbox); codeOf(done.Err) != fault.InUse {
		t.Errorf("deleting it: %v", done.Err)
	}
	for range 2 {
		b.lose(a, false)
		b.wait(9 * time.Minute)
		b.hear(a)
	}
	b.lose(a, false)
	b.wait(9 * time.Minute)
	p.send("2")
	b.keepsFor("topics", a, "1", "2")
	b.wait(2 * time.Minute)
	b.hasQueue(outbox, false)
	p.send("3")

	b.hear(a)
	p.send("4")
	b.keepsFor("topics", a, "4")
	b.lose(a, true)
	b.restart()
	if b.hasQueue(outbox, false); len(b.outboxes) > 0 {
		t.Errorf("left are %v", b.outboxes)
	}
}

func (n *conn) ownTemporary(name string, topic bool) *peer {
	p := new(peer)
	*p = n.link(p.onEvent)
	p.post(actors.OpenTemporary{Name: name, Topic: topic})
	n.settle()
	return p
}

func (n *conn) as(instance uint64) *conn {
	n.ask(actors.Identify{Request: n.next(), Instance: instance}, 0)
	return n
}

func TestATemporaryNameFromOutsideTheClusterStaysItsOwners(t *testing.T) {
	a, b := fellows(t, actors.Config{})
	name := newRig(t, actors.Config{}).connect().as(5).ownTemporary("", false).name
	a.connect().as(5).ownTemporary(name, false)
	gossip(a, b)
	b.connect().as(6).ownTemporary(name, false).expectClosed(fault.Forbidden)
	if again := b.connect().as(5).ownTemporary(name, false); again.closed {
		t.Errorf("its owner got %v", again.err)
	}
}

func TestRepliesFindATemporaryDestination(t *testing.T) {
	for _, topic := range []bool{false, true} {
		a := newFellow(t, actors.Config{})
		other := newRig(t, actors.Config{})
		other.connect().xa(actors.XAIdentity, "", 0) // So that its identity is not a's.
		b := join(other)
		if a.id == b.id {
			t.Fatal("they are one member")
		}
		owner := a.connect().as(5)
		temporary := owner.ownTemporary("", topic)
		c := owner.consumer(temporary.name, 9)

		replier := b.producer(temporary.name).send("1") // It has heard nothing of a.
		b.consumer(temporary.name, 1).expectClosed(fault.InUse)
		for _, stranger := range []*conn{b.connect(), b.connect().as(6)} {
			stranger.ownTemporary(temporary.name, topic).expectClosed(fault.Forbidden)
		}
		b.forward("replies", a)
		if c.expect("1"); c.got[0].Message.Topic != topic {
			t.Error("it has changed its kind")
		}

		owner.lose()
		replier.send("late")
		if link := b.forward("replies", a); link.confirmed != 1 {
			t.Error("a reply for a name that has gone is in the way")
		}
		a.producer(temporary.name).expectClosed(fault.NotFound)

		// Its client comes back to b, where it is being sent to.
		owner = b.connect().as(5)
		owner.ownTemporary(temporary.name, topic)
		c = owner.consumer(temporary.name, 9)
		replier.send("2")
		gossip(a, b)
		a.producer(temporary.name).send("3")
		a.forward("replies", b)
		c.expect("2", "3")
		b.keepsFor("replies", a)
	}
}

func TestWhatIsKeptForRepliesEndsAfterAWhile(t *testing.T) {
	a, b := fellows(t, actors.Config{})
	name := actors.TemporaryPrefix + a.id + "q" + strings.Repeat("0", 32)
	b.producer(name).send("1").lose()
	b.wait(time.Minute)
	if done := b.order((*actors.Broker).DeleteAddress, name); codeOf(done.Err) != fault.NotFound {
		t.Errorf("the name outlasts its producers: %v", done.Err)
	}
	b.lose(a, false)
	for range 2 {
		p := b.producer(name).send("2")
		b.wait(11 * time.Minute)
		p.expectClosed(fault.NotFound)
		b.hasQueue("$outbox.replies."+a.id, false)
	}
}
