package suite

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/wire/client"
)

func startMember(t *testing.T, name string, config troupe.Config, others ...*rig) *rig {
	// The secret keeps out another test's members, which may look for one of theirs at a port that is now this one's.
	config.ClusterListen, config.MemberName, config.ClusterSecret = "127.0.0.1:0", name, t.Name()
	config.Join = each(others, func(r *rig) string { return r.broker.ClusterAddress() })
	r := start(t, byHTTP, config)
	r.seesMember(name, admin.MemberActive)
	for _, other := range others {
		other.seesMember(name, admin.MemberActive)
		r.seesMember(other.config.MemberName, admin.MemberActive)
	}
	return r
}

// awaits is [rig.eventually] for what takes another member, or a timer.
func (r *rig) awaits(what string, holds func() bool) {
	r.Helper()
	pace := time.NewTicker(10 * time.Millisecond)
	defer pace.Stop()
	r.eventually(what, func() bool { <-pace.C; return holds() })
}

func (r *rig) seesMember(name, state string) {
	r.Helper()
	r.awaits(name+" is "+state, func() bool {
		return slices.ContainsFunc(must(r.Cluster(r.ctx)).Members, func(m admin.ClusterMember) bool { return m.Name == name && m.State == state })
	})
}

func (r *rig) toldOf(kind, member string) {
	r.Helper()
	r.awaits(kind+" of "+member, func() bool {
		events := must(r.Events(r.ctx, admin.EventSearch{Type: []string{kind}})).Events
		return slices.ContainsFunc(events, func(e admin.Event) bool { return strings.HasPrefix(e.Detail, member+" ") })
	})
}

func (r *rig) metrics() string {
	response := must(r.remote("").Stream(r.ctx, "/metrics"))
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

// comesTo waits for a diagnosis with just these causes. On the way, news of another member's consumers may be late.
func (r *rig) comesTo(name string, want ...string) (d admin.Diagnosis) {
	r.Helper()
	defer func() { r.Logf("%+v", d) }()
	r.awaits(fmt.Sprint(name, " has ", want), func() bool {
		d = must(r.Why(r.ctx, name))
		return slices.Equal(causesOf(d), want)
	})
	return d
}

func TestABrokerThatIsNoMemberSaysSo(t *testing.T) {
	everyWay(t, troupe.Config{}, func(r *rig) {
		r.is(must(r.Cluster(r.ctx)), admin.Cluster{State: admin.NoMember})
		r.is(must(r.ClusterMembers(r.ctx, admin.Page{})), admin.ClusterMembers{})
		r.is(must(r.ClusterLinks(r.ctx, admin.Page{})), admin.ClusterLinks{})
		for _, err := range []error{errOf(r.Drain(r.ctx)), errOf(r.ResumeMember(r.ctx)), errOf(r.Join(r.ctx, "127.0.0.1:1")), errOf(r.ForgetMember(r.ctx, "a"))} {
			r.fails(admin.ErrConflict, err)
		}
	})
}

func TestMembersAreJoinedDrainedAndForgotten(t *testing.T) {
	t.Parallel()
	a, b := startMember(t, "a", troupe.Config{}), startMember(t, "b", troupe.Config{})
	a.fails(admin.ErrInvalid, errOf(a.Join(a.ctx, "nowhere")))
	wrongPort := b.broker.HTTPAddress()
	a.is(must(a.Join(a.ctx, wrongPort)).State, admin.MemberJoining)
	a.is(must(a.ForgetMember(a.ctx, wrongPort)).State, admin.MemberActive)
	must(a.Join(a.ctx, b.broker.ClusterAddress()))
	a.toldOf("MEMBER_JOINED", "b")
	c := startMember(t, "c", troupe.Config{}, a, b)
	first := must(b.ClusterMembers(b.ctx, admin.Page{Limit: 2}))
	all := slices.Concat(first.Members, must(b.ClusterMembers(b.ctx, admin.Page{Cursor: *first.Next})).Members)
	b.is(each(all, func(m admin.ClusterMember) string { return fmt.Sprint(m.Name, " ", m.Self) }), []string{"a false", "b true", "c false"})
	b.is(all[0].Address, a.broker.ClusterAddress())
	a.fails(admin.ErrConflict, errOf(a.ForgetMember(a.ctx, "c")))
	a.fails(admin.ErrConflict, errOf(a.ForgetMember(a.ctx, "a")))
	a.fails(admin.ErrNotFound, errOf(a.ForgetMember(a.ctx, "d")))

	c.ok(c.broker.Close())
	a.toldOf("MEMBER_UNREACHABLE", "c")
	a.says(a.metrics(), `troupe_cluster_members{state="unreachable"} 1`, `troupe_cluster_members{state="active"} 2`)
	a.awaits("c is forgotten", func() bool { // While gossip has it alive, it is met again.
		_, _ = a.ForgetMember(a.ctx, "c")
		return len(must(a.Cluster(a.ctx)).Members) == 2
	})

	must(b.Drain(b.ctx))
	a.toldOf("MEMBER_DRAINED", "b")
	must(b.ResumeMember(b.ctx))
	a.toldOf("MEMBER_RESUMED", "b")
	b.fill("orders", "1", "2", "3")
	must(b.Drain(b.ctx))
	b.seesMember("b", admin.MemberDrained)
	a.is(a.bodies("orders"), []string{"1", "2", "3"})
	b.awaits("the moves are counted", func() bool { return must(b.Cluster(b.ctx)).MessagesMoved == 3 })
	b.says(b.metrics(), `troupe_cluster_state{state="drained"} 1`, "troupe_cluster_messages_moved_total 3")
	b.ok(b.broker.Close())
	a.toldOf("MEMBER_LEFT", "b")
}

func TestWhyLooksAtOtherMembers(t *testing.T) {
	t.Parallel()
	a := startMember(t, "a", troupe.Config{Settings: []troupe.Setting{{Match: "local", Clustered: new(false)}}})
	b := startMember(t, "b", troupe.Config{}, a)
	here, there, backlog := a.dial(""), b.dial(""), make([]string, 200)

	a.fill("unread", "1")
	a.says(a.comesTo("unread", admin.CauseNoConsumer).Reasons[0].Text, "No other member has one either")

	must(there.Subscribe(b.ctx, "local"))
	a.fill("local", "1")
	a.is(a.comesTo("local", admin.CauseNotClustered).Reasons[0].Member, "b")

	must(there.Subscribe(b.ctx, "picky", client.Filter("n > 5")))
	a.fill("picky", "1")
	d := a.comesTo("picky", admin.CauseNoMatch)
	a.says(d.Summary+d.Reasons[0].Text, "has consumers on 1 other member", `"n > 5"`)

	must(there.Subscribe(b.ctx, "slow", client.Prefetch(1, 1<<20)))
	a.fill("slow", backlog...)
	a.is(a.comesTo("slow", admin.CauseNoRoomElsewhere).Reasons[0].Member, "b")

	must(there.Subscribe(b.ctx, "sole", client.Prefetch(1, 1<<20), client.Exclusive()))
	a.fill("sole", backlog...)
	a.is(a.comesTo("sole", admin.CauseExclusiveConsumer).Reasons[0].Member, "b")

	owner := must(there.Subscribe(b.ctx, "grouped", client.Prefetch(1, 1<<20)))
	for range backlog {
		a.ok(here.Send(a.ctx, "grouped", client.Message{Properties: map[string]any{"JMSXGroupID": "g"}}))
	}
	must(owner.Receive(b.ctx))
	must(here.Subscribe(a.ctx, "grouped"))
	a.is(a.comesTo("grouped", admin.CauseGroupElsewhere).Reasons[0].Member, "b")
}

func TestPruningOneMemberSparesWhatAnotherHolds(t *testing.T) {
	t.Parallel()
	a := startMember(t, "a", troupe.Config{})
	b := startMember(t, "b", troupe.Config{}, a)
	has := func(r *rig, want ...string) {
		r.awaits(fmt.Sprint("the queues are ", want), func() bool {
			return slices.Equal(each(must(r.Queues(r.ctx, admin.Search{})).Queues, queueName), want)
		})
	}
	must(a.CreateTopic(a.ctx, admin.TopicSpec{Name: "prices"}))
	must(a.CreateQueue(a.ctx, admin.QueueSpec{Name: "audit", Address: "prices"}))
	must(a.CreateQueue(a.ctx, admin.QueueSpec{Name: "empty", Address: "prices", Filter: "n > 5"}))
	has(b, "audit", "empty")
	b.fill("topic://prices", "kept")

	must(a.Apply(a.ctx, admin.Application{Document: &admin.Document{}, Prune: true}))
	has(b, "audit")
	has(a, "audit")
	b.is(b.bodies("audit"), []string{"kept"})
}
