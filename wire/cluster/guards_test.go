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
)

func (m *member) connectAs(login *actors.Login) *user {
	u := &user{member: m}
	u.session = m.broker.Actors.OpenSession(login, 1, u)
	return u
}

func (u *user) request(command actors.Command) actors.Answer {
	u.answers = nil
	u.session.Post(actors.Commands{command})
	u.until("a client has an answer", func() bool { return len(u.answers) > 0 })
	return u.answers[0]
}

func TestAClientsRecoveryLeavesALinksBatchAlone(t *testing.T) {
	r := newRig(t, 20, 2, troupe.Config{})
	a, b := r.members[0], r.members[1]
	r.latency = 100 * time.Millisecond
	a.send("q", durable("m")...)
	w := b.work(fromQ, 10, 0)
	r.eventually("the sink has prepared", func() bool { return len(b.branches()) > 0 })
	xid := b.branches()[0].Xid
	r.partition(b)
	for _, login := range []*actors.Login{{Local: true, Connection: 1}, {Trusted: true, Connection: 2}} {
		client := b.connectAs(login)
		if listed := client.request(actors.XA{Request: 1, Op: actors.XARecover}); listed.Err != nil || len(listed.Branches) > 0 {
			t.Errorf("%+v finds %+v", login, listed)
		}
		for _, op := range []actors.XAOp{actors.XARollback, actors.XACommit, actors.XAStart} {
			if err := client.request(actors.XA{Request: 2, Op: op, Xid: xid, Tx: 1}).Err; err == nil || err.Code != fault.Forbidden {
				t.Errorf("step %d of %+v: %v", op, login, err)
			}
		}
	}
	r.latency = time.Millisecond
	r.partition()
	if w.await(1).pass(10 * time.Second); len(w.got) != 1 {
		t.Errorf("got %q", w.bodies())
	}
}

func TestAClientCannotSupersedeTheBrokersOwnSession(t *testing.T) {
	a := newRig(t, 21, 1, troupe.Config{}).members[0]
	own, identify := a.newUser(), actors.Identify{Request: 1, Instance: 5}
	own.request(identify)
	if a.connectAs(&actors.Login{Local: true}).request(identify); own.closed {
		t.Error("it has")
	}
}

func TestLinksIntoAQueueCloseWhenItStopsBeingClustered(t *testing.T) {
	r, a, b, c := threeMembers(t, 22)
	bodies := numbered(0, 100, 0)
	a.send("q", durable(bodies...)...)
	w := b.work(fromQ, 1, 50*time.Millisecond).await(5)
	own := actors.NewDefinitions(actors.Defined{Settings: []actors.Setting{{Match: "q", Clustered: new(false)}}})
	b.ask(func(replyTo supervision.Recipient) {
		b.broker.Actors.Declare(actors.Declaration{Definitions: own}, replyTo)
	})
	r.pass(time.Second)
	if status := a.status(); status.Totals.LinkFailures == 0 {
		t.Fatalf("the sink has not ended %+v", status.Links)
	}
	r.eventually("the link has gone", func() bool { return len(a.status().Links) == 0 })
	rest := c.work(fromQ, 10, 0).await(len(bodies) - len(w.got))
	r.pass(3 * time.Second)
	if got := append(w.bodies(), rest.bodies()...); len(rest.got) == 0 || !slices.Equal(got, bodies) || len(a.branches())+len(b.branches()) > 0 {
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
			bodies := numbered(0, 100, 0)
			a.send("q", durable(bodies...)...)
			r.pass(time.Second)
			a.setDraining(true)
			r.eventually("the heir is full", func() bool { return heir.factsOfQ().Messages == 10 && len(a.branches()) == 0 })
			mishap(heir)
			if other.untilSees(a, clusterinfo.Drained); other.factsOfQ().Messages < 90 {
				t.Fatalf("the other has %d", other.factsOfQ().Messages)
			}
			if a.stop(); heir.broker == nil {
				heir.boot()
			}
			w := other.work(fromQ, 100, 0).await(len(bodies))
			r.pass(3 * time.Second)
			if got := slices.Sorted(slices.Values(w.bodies())); !slices.Equal(got, slices.Sorted(slices.Values(bodies))) {
				t.Fatalf("got %q", got)
			}
		})
	}
}
