package cluster_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/internal/brokertest/fleet"
)

// subscribe returns at the moment of the answer.
func (m *member) subscribe(open actors.OpenConsumer) *fleet.User {
	open.Link = 1
	u := m.NewUser(open, actors.Credit{Link: 1, LimitMessages: 1 << 40, LimitBytes: 1 << 40})
	m.Until("the subscription is open", func() bool { return len(u.Opened) > 0 })
	return u
}

func (m *member) knowsQueue(name string) bool {
	return len(m.Ask(func(to supervision.Recipient) { m.Broker.Actors.Queues(actors.Query{Name: name}, to) }).([]actors.Queue)) > 0
}

func TestSubscribersGetWhatIsSentAnywhereOnceAndInOrder(t *testing.T) {
	r := newRig(t, 1, 3, troupe.Config{})
	a, b, c := r.members[0], r.members[1], r.members[2]
	r.Latency = 20 * time.Millisecond
	users := []*fleet.User{
		a.subscribe(actors.OpenConsumer{Source: "topic://t.#"}), a.subscribe(actors.OpenConsumer{Source: "topic://*.1", Filter: "1 = 1"}),
		b.subscribe(actors.OpenConsumer{Source: "topic://t.1", Subscription: "s", Shared: true, Durable: true}),
		a.subscribe(actors.OpenConsumer{Source: "topic://t.*", Subscription: "s", Shared: true}),
		b.subscribe(actors.OpenConsumer{Source: "topic://t.1"}),
	}
	bodies := slices.Concat(fleet.Numbered(0, 100, 0), fleet.Numbered(100, 1, 100<<10), fleet.Numbered(101, 100, 0))
	c.Send("t.1", fleet.Durable(bodies...)...)
	for _, u := range users {
		if u.Expect(bodies...); u.Received[0].Message.Destination() != "topic://t.1" {
			t.Errorf("it came from %q", u.Received[0].Message.Destination())
		}
	}
	r.eventually("the subscription that is not durable has gone", func() bool { return !c.knowsQueue("~s") })
}

func TestForwardingOutlastsCutsAndCrashes(t *testing.T) {
	for seed := range uint64(4) {
		r := newRig(t, seed, 2, troupe.Config{})
		a, b := r.members[0], r.members[1]
		plain := a.subscribe(actors.OpenConsumer{Source: "topic://t"})
		named := a.subscribe(actors.OpenConsumer{Source: "topic://t", Subscription: "s", Shared: true, Durable: true})
		for round := range 6 {
			b.Send("t", fleet.Durable(fleet.Numbered(20*round, 20, 0)...)...)
			switch r.Pass(time.Duration(r.Random.IntN(15)) * time.Millisecond); round {
			case 1:
				r.partition(b)
				b.crash()
			case 3:
				r.partition()
				r.untilJoined()
			case 4:
				b.crash()
			default:
				r.cutLines()
			}
		}
		plain.Expect(fleet.Numbered(0, 120, 0)...)
		named.Expect(fleet.Numbered(0, 120, 0)...)
	}
}

func TestASlowSubscriberHoldsItsLinkBack(t *testing.T) {
	r := newRig(t, 1, 2, troupe.Config{Settings: []troupe.Setting{{Match: "t", MaxMessages: 5, WhenFull: "block"}}})
	u := r.members[0].subscribe(actors.OpenConsumer{Source: "topic://t"})
	r.members[1].Send("t", fleet.Durable(fleet.Numbered(0, 60, 0)...)...)
	u.Expect(fleet.Numbered(0, 60, 0)...)
}

func TestWhatARuleCopiesToATopicReachesOtherMembers(t *testing.T) {
	r := newRig(t, 1, 2, troupe.Config{})
	a, b := r.members[0], r.members[1]
	b.Ask(func(to supervision.Recipient) {
		rules := []actors.Rule{{Name: "audit", From: "queue://orders", To: "topic://audit"}}
		b.Broker.Actors.Declare(actors.Declaration{Definitions: actors.NewDefinitions(actors.Defined{Rules: rules})}, to)
	})
	u := a.subscribe(actors.OpenConsumer{Source: "audit"})
	bodies := slices.Concat(fleet.Numbered(0, 3, 0), fleet.Numbered(3, 1, 100<<10))
	b.Send("orders", fleet.Durable(bodies...)...)
	u.Expect(bodies...)
}

func TestRepliesReachATemporaryDestinationOnAnotherMember(t *testing.T) {
	for _, topic := range []bool{false, true} {
		r := newRig(t, 1, 2, troupe.Config{})
		a, b := r.members[0], r.members[1]
		u := a.NewUser(actors.OpenTemporary{Link: 2, Topic: topic})
		r.Until("it has a name", func() bool { return u.Opened[2] != "" })
		name := u.Opened[2]
		u.Session.Post(actors.Commands{actors.OpenConsumer{Link: 1, Source: name}, actors.Credit{Link: 1, LimitMessages: 9, LimitBytes: 1 << 20}})
		b.Send(name, fleet.Durable("1", "2")...)
		r.Until("the replies have come", func() bool { return u.Whole == 2 })
		if got := fmt.Sprintf("%s", u.Bodies); got != "[1 2]" {
			t.Errorf("got %s", got)
		}
	}
}

func TestANewMemberLearnsTheCatalogueAndShowsConflicts(t *testing.T) {
	r := newRig(t, 1, 1, troupe.Config{})
	a, b := r.members[0], r.add(troupe.Config{})
	a.subscribe(actors.OpenConsumer{Source: "topic://x"})
	a.subscribe(actors.OpenConsumer{Source: "topic://t", Subscription: "s", Shared: true, Durable: true}).Close()
	r.partition(b)
	b.boot()
	b.Send("x", fleet.Durable("kept")...)
	r.partition()
	r.eventually("it knows", func() bool {
		return b.knowsQueue("s") && slices.ContainsFunc(b.status().Conflicts, func(c clusterinfo.Conflict) bool { return c.Name == "x" && c.Peer == "a" })
	})
	b.Consume("x").Expect("kept")
}

func TestAnOutboxGoesWhenItsMemberHasLeft(t *testing.T) {
	r := newRig(t, 1, 2, troupe.Config{})
	a, b := r.members[0], r.members[1]
	a.subscribe(actors.OpenConsumer{Source: "topic://t"}).Close()
	outbox := "$outbox.topics." + a.status().Self.ID
	if !b.knowsQueue(outbox) {
		t.Fatal("there is none")
	}
	a.setDraining(true)
	r.eventually("it is drained", func() bool { return a.status().Self.State == clusterinfo.Drained })
	a.stop()
	r.eventually("it has gone", func() bool { return !b.knowsQueue(outbox) })
}
