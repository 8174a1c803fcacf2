package cluster_test

import (
	"slices"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/internal/brokertest/fleet"
)

func TestAClientsRecoveryLeavesALinksBatchAlone(t *testing.T) {
	r := newRig(t, 20, 2, troupe.Config{})
	a, b := r.members[0], r.members[1]
	r.Latency = 100 * time.Millisecond
	a.Send("q", fleet.Durable("m")...)
	w := b.work(fromQ, 10, 0)
	r.eventually("the sink has prepared", func() bool { return len(b.Branches()) > 0 })
	xid := b.Branches()[0].Xid
	r.partition(b)
	for _, login := range []*actors.Login{{Local: true, Connection: 1}, {Trusted: true, Connection: 2}} {
		client := b.LogIn(login)
		if listed := client.Request(actors.XA{Request: 1, Op: actors.XARecover}); listed.Err != nil || len(listed.Branches) > 0 {
			t.Errorf("%+v finds %+v", login, listed)
		}
		for _, op := range []actors.XAOp{actors.XARollback, actors.XACommit, actors.XAStart} {
			if err := client.Request(actors.XA{Request: 2, Op: op, Xid: xid, Tx: 1}).Err; err == nil || err.Code != fault.Forbidden {
				t.Errorf("step %d of %+v: %v", op, login, err)
			}
		}
	}
	r.Latency = time.Millisecond
	r.partition()
	if w.await(1).Pass(10 * time.Second); len(w.got) != 1 {
		t.Errorf("got %q", w.bodies())
	}
}

func TestAClientCannotSupersedeTheBrokersOwnSession(t *testing.T) {
	a := newRig(t, 21, 1, troupe.Config{}).members[0]
	own, identify := a.NewUser(), actors.Identify{Request: 1, Instance: 5}
	own.Request(identify)
	if a.LogIn(&actors.Login{Local: true}).Request(identify); own.Closed {
		t.Error("it has")
	}
}

func TestLinksIntoAQueueCloseWhenItStopsBeingClustered(t *testing.T) {
	r, a, b, c := threeMembers(t, 22)
	bodies := fleet.Numbered(0, 100, 0)
	a.Send("q", fleet.Durable(bodies...)...)
	w := b.work(fromQ, 1, 50*time.Millisecond).await(5)
	own := actors.NewDefinitions(actors.Defined{Settings: []actors.Setting{{Match: "q", Clustered: new(false)}}})
	b.Ask(func(replyTo supervision.Recipient) {
		b.Broker.Actors.Declare(actors.Declaration{Definitions: own}, replyTo)
	})
	r.Pass(time.Second)
	if status := a.status(); status.Totals.LinkFailures == 0 {
		t.Fatalf("the sink has not ended %+v", status.Links)
	}
	r.eventually("the link has gone", func() bool { return len(a.status().Links) == 0 })
	rest := c.work(fromQ, 10, 0).await(len(bodies) - len(w.got))
	r.Pass(3 * time.Second)
	if got := append(w.bodies(), rest.bodies()...); len(rest.got) == 0 || !slices.Equal(got, bodies) || len(a.Branches())+len(b.Branches()) > 0 {
		t.Fatalf("got %q", got)
	}
}

func TestADrainTurnsToAnotherHeir(t *testing.T) {
	for name, mishap := range map[string]func(heir *member){
		"that is full": func(*member) {},
		"that drains":  func(heir *member) { heir.setDraining(true) },
		"that is down": (*member).kill,
	} {
		t.Run("from one "+name, func(t *testing.T) {
			r := newRig(t, 23, 2, troupe.Config{})
			a, other := r.members[0], r.members[1]
			heir := r.add(troupe.Config{Settings: []troupe.Setting{{Match: "q", MaxMessages: 10}}})
			heir.boot()
			r.untilJoined()
			heir.work(fromQ, 0, -1) // A member that has consumers is tried first.
			bodies := fleet.Numbered(0, 100, 0)
			a.Send("q", fleet.Durable(bodies...)...)
			r.Pass(time.Second)
			a.setDraining(true)
			r.eventually("the heir is full", func() bool { return heir.factsOfQ().Messages == 10 && len(a.Branches()) == 0 })
			mishap(heir)
			if other.untilSees(a, clusterinfo.Drained); other.factsOfQ().Messages < 90 {
				t.Fatalf("the other has %d", other.factsOfQ().Messages)
			}
			if a.stop(); heir.Broker == nil {
				heir.boot()
			}
			w := other.work(fromQ, 100, 0).await(len(bodies))
			r.Pass(3 * time.Second)
			if got := slices.Sorted(slices.Values(w.bodies())); !slices.Equal(got, slices.Sorted(slices.Values(bodies))) {
				t.Fatalf("got %q", got)
			}
		})
	}
}
