package actors_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

func sharedAs(name string, durable bool) func(*actors.OpenConsumer) {
	return func(o *actors.OpenConsumer) { o.Subscription, o.Shared, o.Durable = name, true, durable }
}

func (r *rig) unsubscribeFrom(name string, want fault.Code) {
	r.Helper()
	n := r.connect()
	n.post(actors.Unsubscribe{Request: 1, Name: name})
	r.wait(2 * time.Second)
	if a, answered := n.answers[1]; !answered || codeOf(a.Err) != want {
		r.Fatalf("unsubscribing was answered: %v, with %v", answered, a.Err)
	}
}

func TestDeclaredNamesExistOnEveryMember(t *testing.T) {
	a, b := fellows(t, actors.Config{})
	a.declareHere(actors.Declaration{
		Addresses: []actors.AddressSpec{{Name: "news", Topic: true, JNDI: []string{"n"}}, {Name: "work"}},
		Queues: []actors.QueueSpec{
			{Name: "jobs", Address: "jobs", Durable: true, JNDI: []string{"j"}}, {Name: "brief", Address: "brief"}, {Name: "one", Address: "work", Durable: true},
			{Name: "all", Address: "news.#", Durable: true}, {Name: "gone", Address: "gone", Temporary: true}, {Name: "shade", Address: "jobs", Shadow: actors.Shadow{Keep: time.Minute}},
		},
	})
	gossip(a, b)
	b.restart()
	for _, name := range []string{"jobs", "brief", "one", "all"} {
		here, there := a.hasQueue(name, true), b.hasQueue(name, true)
		if !there.Clustered || !there.Declared || there.Address != here.Address || there.Durable != here.Durable || there.Topic != here.Topic || !slices.Equal(there.JNDI, here.JNDI) {
			t.Errorf("%+v became %+v", here, there)
		}
	}
	b.hasQueue("gone", false)
	b.hasQueue("shade", false)
	b.producer("news").send("1")
	b.holds("all", "1")

	wiped := newFellow(t, actors.Config{})
	wiped.hear(b)
	wiped.hasQueue("one", true)

	for _, name := range []string{"jobs", "brief", "one", "all"} {
		b.order((*actors.Broker).DeleteQueue, name)
	}
	b.order((*actors.Broker).DeleteAddress, "work")
	gossip(a, b)
	for _, name := range []string{"jobs", "brief", "one", "all"} {
		a.hasQueue(name, false)
		b.hasQueue(name, false)
	}
	if done := a.order((*actors.Broker).DeleteAddress, "work"); codeOf(done.Err) != fault.NotFound {
		t.Errorf("the address is still there: %v", done.Err)
	}
}

func TestABareNameKeepsItsKindWhileItIsUsed(t *testing.T) {
	a, b := fellows(t, withSetting(actors.Setting{AutoDeleteAfter: time.Minute}))
	topic, queue := a.producer("topic://t"), a.producer("q")
	gossip(a, b)
	b.wait(time.Hour)
	b.hasQueue("q", true)
	b.producer("queue://t").expectClosed(fault.WrongKind)
	b.producer("topic://q").expectClosed(fault.WrongKind)

	// Both use it, and neither keeps it alive for the other.
	b.producer("q").lose()
	topic.lose()
	queue.lose()
	for range 4 {
		gossip(a, b)
		a.wait(time.Minute)
		b.wait(time.Minute)
	}
	a.hasQueue("q", false)
	b.hasQueue("q", false)
	if len(a.facts)+len(b.facts) > 0 {
		t.Errorf("left are %v and %v", a.facts, b.facts)
	}
}

func TestOpeningASubscriptionWaitsForTheOthers(t *testing.T) {
	a, b := fellows(t, actors.Config{})
	a.patient = true
	first, second, plain := a.consumer("topic://t", 9, sharedAs("s", true)), a.consumer("topic://t", 9, sharedAs("s", true)), a.consumer("topic://t", 9)
	if first.opened || second.opened || plain.opened {
		t.Fatal("it was answered before any other member had heard")
	}
	b.hear(a)
	for _, seen := range a.awaited {
		seen()
	}
	if a.settle(); !first.opened || !second.opened || !plain.opened {
		t.Fatal("it was not answered")
	}
	b.restart() // It hears nobody.
	b.producer("t").send("1")
	b.holds("s", "1")
	b.keepsFor("topics", a, "1")
}

func TestUnsubscribingDropsEveryInstance(t *testing.T) {
	a, b := fellows(t, actors.Config{})
	c := a.consumer("topic://t", 9, sharedAs("s", true))
	gossip(a, b)
	b.producer("t").send("old")
	b.unsubscribeFrom("s", fault.InUse)
	replacing := b.consumer("topic://t", 9, sharedAs("s", true), where("colour = 'red'"))
	b.wait(2 * time.Second)
	replacing.expectClosed(fault.InUse)
	b.holds("s", "old")

	c.lose()
	a.consumer("topic://t", 9, sharedAs("s", true), where("colour = 'red'")).lose()
	gossip(a, b)
	b.producer("t").note(note{body: "red", colour: "red"}, note{body: "blue", colour: "blue"})
	b.holds("s", "red")

	a.unsubscribeFrom("s", 0)
	b.restart()
	gossip(b, a)
	a.hasQueue("s", false)
	b.hasQueue("s", false)
}

func TestASubscriptionThatIsNotSharedHasOneConsumerInTheCluster(t *testing.T) {
	a, b := fellows(t, actors.Config{})
	durable := func(o *actors.OpenConsumer) { o.Subscription, o.Durable, o.NoLocal = "s", true, true }
	first := a.identified("me").consumer("topic://t", 9, durable)
	gossip(a, b)
	me := b.identified("me")
	me.producer("t").send("own")
	b.producer("t").send("other")
	second := me.consumer("topic://t", 9, durable)
	b.wait(2 * time.Second)
	second.expectClosed(fault.InUse)

	third := me.consumer("topic://t", 9, durable)
	first.lose()
	gossip(a, b)
	b.wait(time.Second)
	third.expect("other")
}

func TestAPartitionLosesNoSubscription(t *testing.T) {
	a, b := fellows(t, actors.Config{})
	a.consumer("topic://t", 0, sharedAs("used", true)).lose()
	gossip(a, b)
	a.lose(b, false)
	b.lose(a, false)
	b.wait(time.Hour)
	b.consumer("topic://t", 0, sharedAs("used", true)).lose()
	a.wait(2 * time.Hour)
	a.unsubscribeFrom("used", 0)
	for i, f := range []*fellow{a, b} {
		f.consumer("topic://t", 0, sharedAs("equal", true)).lose()
		f.consumer("topic://t", 0, sharedAs("unequal", true), where(fmt.Sprint(i, " = ", i))).lose()
		f.producer("t").send(f.id).lose()
	}
	gossip(a, b)
	for _, f := range []*fellow{a, b} {
		f.holds("equal", f.id)
		f.holds("unequal", f.id)
	}
	a.hasQueue("used", true)
	b.holds("used", b.id)
	if len(b.conflicts) != 1 || len(a.conflicts) != 0 || b.conflicts[0].Name != "unequal" {
		t.Fatalf("the conflicts are %v and %v", a.conflicts, b.conflicts)
	}
	b.order((*actors.Broker).Purge, "unequal")
	b.wait(time.Minute)
	if q := b.hasQueue("unequal", true); q.Filter != "0 = 0" || len(b.conflicts) > 0 {
		t.Errorf("once it is empty, it has the filter %q, with the conflicts %v", q.Filter, b.conflicts)
	}
}

func TestDeletingAQueueSparesInstancesThatHoldMessages(t *testing.T) {
	a, b := fellows(t, actors.Config{})
	a.declareHere(actors.Declaration{Queues: []actors.QueueSpec{{Name: "declared", Address: "declared", Durable: true}}})
	a.producer("full").lose()
	b.producer("empty").lose()
	busy := b.consumer("busy", 1)
	gossip(a, b)
	b.producer("full").send("1").lose()
	b.producer("declared").send("2").lose()
	for _, name := range []string{"full", "empty", "declared", "busy"} {
		if done := a.order((*actors.Broker).DeleteQueue, name); done.Err != nil {
			t.Fatal(done.Err)
		}
	}
	gossip(a, b)
	a.hasQueue("empty", false)
	b.hasQueue("empty", false)
	a.hasQueue("full", false)
	a.hasQueue("busy", true)
	b.restart()
	gossip(a, b)
	b.holds("full", "1")
	if b.holds("declared", "2"); busy.closed || b.hasQueue("declared", true).Declared {
		t.Error("the consumer has ended, or the queue is still declared")
	}
}

func TestOneNameOfTwoKindsIsAConflictAndNoLoss(t *testing.T) {
	a, b := fellows(t, actors.Config{})
	a.producer("x").send("1")
	b.consumer("topic://x", 0, sharedAs("s", true))
	b.producer("x").send("2")
	gossip(a, b)
	a.holds("x", "1")
	b.holds("s", "2")
	for _, f := range []*fellow{a, b} {
		if !slices.ContainsFunc(f.conflicts, func(c actors.Conflict) bool { return c.Name == "x" && c.Member != "" }) {
			t.Errorf("the conflicts are %v", f.conflicts)
		}
	}
}

func TestASharedSubscriptionThatIsNotDurableLastsWhileAnyMemberUsesIt(t *testing.T) {
	a, b := fellows(t, actors.Config{})
	first := a.consumer("topic://t", 0, sharedAs("s", false))
	gossip(a, b)
	b.restart()
	b.producer("t").send("1")
	b.holds("~s", "1")
	a.producer("t").send("2")
	second := b.consumer("topic://t", 0, sharedAs("s", false))
	gossip(a, b)
	first.lose()
	gossip(a, b)
	a.holds("~s", "2")
	second.lose()
	gossip(a, b)
	a.hasQueue("~s", false)
	b.hasQueue("~s", false)
}

func TestABrokerJoinsAndLeavesWithWhatItHas(t *testing.T) {
	a, b := fellows(t, actors.Config{})
	a.consumer("topic://t", 0, sharedAs("s", true)).lose()
	a.unsubscribeFrom("s", 0)
	a.consumer("topic://t", 0)

	alone := newRig(t, actors.Config{})
	alone.wait(time.Hour / 2)
	alone.consumer("topic://t", 0, sharedAs("s", true)).lose()
	alone.producer("t").send("1")
	alone.producer("q").send("2")
	if alone.hasQueue("q", true).Clustered {
		t.Error("a queue is clustered on a broker that is no member")
	}
	c := join(alone)
	gossip(a, b, c)
	a.hasQueue("s", true)
	b.hasQueue("q", true)
	c.producer("t").send("3")

	c.config.Facts = nil
	c.crash()
	c.producer("t").send("4")
	c.holds("s", "1", "3", "4")
	c.holds("q", "2")
	c.keepsFor("topics", a, "3")
}

func TestWhatIsNotClusteredStaysOnItsMember(t *testing.T) {
	a, b := fellows(t, actors.Config{Settings: []actors.Setting{{Match: "own.#", Clustered: new(false)}}})
	a.producer("own.q")
	a.consumer("topic://own.t", 0, sharedAs("s", true))
	a.consumer("topic://t", 0, sharedAs("bridge-"+strings.Repeat("0", 32), true))
	a.consumer("topic://#", 0)
	gossip(a, b)
	for _, name := range []string{"own.q", "s", "bridge-" + strings.Repeat("0", 32)} {
		if b.hasQueue(name, false); a.hasQueue(name, true).Clustered {
			t.Errorf("%s is clustered", name)
		}
	}
	p := b.producer("topic://own.t").send("1")
	b.keepsFor("topics", a)

	for _, f := range []*fellow{a, b} {
		f.declareHere(actors.Declaration{Definitions: actors.NewDefinitions(actors.Defined{})})
	}
	gossip(a, b)
	p.send("2")
	b.holds("s", "2")
	b.hasQueue("own.q", true)
	b.keepsFor("topics", a, "2")
}

func TestTheCatalogueForgetsOldDeletionsAndIgnoresNonsense(t *testing.T) {
	f := newFellow(t, actors.Config{})
	facts := actors.FactList{
		{Key: "d/"}, {Key: "x", Value: "x"}, {Key: "u/q", Value: "{}"}, {Key: "d/q/a", Value: "{"}, {Key: "w/", Value: "=("}, {Key: "t/", Value: "?"},
		{Key: "d/q/$temp.1", Value: `{"version":1,"definition":{"address":"$temp.1"}}`}, {Key: "d/q/b", Value: `{"version":1,"definition":{"address":"#"}}`},
	}
	for i := range 12_000 {
		facts = append(facts, actors.Fact{Key: fmt.Sprint("d/q/old", i), Value: fmt.Sprintf(`{"version":%d}`, i+1)})
	}
	for range 2 {
		f.broker.HearFacts("other", facts, true, supervision.RecipientFunc(func(any) {}))
		if f.settle(); len(f.facts) != 10_000 || f.facts["d/q/old11999"] == "" {
			t.Fatalf("it has %d facts", len(f.facts))
		}
	}
}

func TestAMembersDataOutlastsImportAndSalvage(t *testing.T) {
	a, b := fellows(t, actors.Config{})
	a.consumer("topic://t", 0)
	a.consumer("topic://t", 0, sharedAs("s", true))
	gossip(a, b)
	b.producer("t").send("kept", "the weak spot", "kept too")
	b.salvageWithout("the weak spot")
	b.producer("t").send("after salvage")
	b.migrate()
	b.restart()
	gossip(a, b)
	b.producer("t").send("after import")
	b.holds("s", "kept", "kept too", "after salvage", "after import")
	b.keepsFor("topics", a, "kept", "kept too", "after salvage", "after import")
}
