//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/troupemq/troupe/cmd/internal/child"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/remote"
	"github.com/troupemq/troupe/wire/client"
)

// A memberNode is a process of a scale-out cluster. It keeps its clients' port, and gets a new one for the cluster at each start.
type memberNode struct {
	child.Node
	t       *testing.T
	ctx     context.Context
	flags   []string
	process *child.Broker
}

// planMember returns the two nodes of a pair, of which a member needs only the first.
func planMember(ctx context.Context, t *testing.T, name string, flags ...string) (first, second *memberNode) {
	plan, err := child.PlanPair(t.TempDir())
	check(t, err)
	flags = append([]string{"--member-name", name, "--cluster-listen", "127.0.0.1:0", "--cluster-secret", "open sesame"}, flags...)
	return &memberNode{Node: plan[0], t: t, ctx: ctx, flags: flags}, &memberNode{Node: plan[1], t: t, ctx: ctx, flags: flags}
}

func (n *memberNode) launch(flags ...string) {
	process, err := n.Launch(n.ctx, slices.Concat(n.flags, flags)...)
	check(n.t, err)
	n.process = process
	n.t.Cleanup(func() {
		if process.Kill(); n.t.Failed() || strings.Contains(process.Log(), "DATA RACE") {
			n.t.Errorf("the log of %s:\n%s", n.flags[1], process.Log())
		}
	})
}

func (n *memberNode) api() remote.Client { return remote.Client{URL: "http://" + n.HTTP} }

func (n *memberNode) await(what string, holds func(admin.Cluster) bool) admin.Cluster {
	n.t.Helper()
	for last := (admin.Cluster{}); ; time.Sleep(20 * time.Millisecond) {
		status, err := n.api().Admin().Cluster(n.ctx)
		switch {
		case err == nil && holds(status):
			return status
		case err == nil:
			last = status
		case n.ctx.Err() != nil:
			n.t.Fatalf("gave up waiting until %s: %+v", what, last)
		}
	}
}

func (n *memberNode) clusterAddress() string {
	members := n.await("it is a member", func(admin.Cluster) bool { return true }).Members
	return members[slices.IndexFunc(members, func(m admin.ClusterMember) bool { return m.Self })].Address
}

// awaitMembers takes them as "NAME:STATE ...".
func (n *memberNode) awaitMembers(want string) {
	n.t.Helper()
	n.await("the members are "+want, func(c admin.Cluster) bool {
		var got []string
		for _, m := range c.Members {
			got = append(got, m.Name+":"+m.State)
		}
		return strings.Join(got, " ") == want
	})
}

func (n *memberNode) dial(options ...client.DialOption) *client.Conn {
	n.t.Helper()
	conn, err := client.Dial(n.ctx, "troupe://"+n.Clients, options...)
	check(n.t, err)
	n.t.Cleanup(func() { conn.Close() })
	return conn
}

func (n *memberNode) subscribe(conn *client.Conn, source string, options ...client.SubscribeOption) *client.Subscription {
	n.t.Helper()
	sub, err := conn.Subscribe(n.ctx, source, options...)
	check(n.t, err)
	return sub
}

// send returns when the numbers from first up to end are confirmed.
func (n *memberNode) send(conn *client.Conn, destination string, first, end int) error {
	producer, err := conn.NewProducer(n.ctx, destination)
	for i := first; i < end && err == nil; i++ {
		_, err = producer.SendAsync(n.ctx, client.Message{Body: fmt.Append(nil, i)})
	}
	if err != nil {
		return err
	}
	return producer.Flush(n.ctx)
}

// take accepts count messages, and counts each body in seen.
func (n *memberNode) take(sub *client.Subscription, count int, seen map[string]int) {
	n.t.Helper()
	for i := range count {
		d, err := sub.Receive(n.ctx)
		if err != nil {
			n.t.Fatalf("%d of %d have come: %v", i, count, err)
		}
		if seen[string(d.Body)]++; seen[string(d.Body)] > 1 {
			n.t.Fatalf("%s has come twice", d.Body)
		}
		check(n.t, d.Ack(n.ctx))
	}
}

func (n *memberNode) expectInOrder(sub *client.Subscription, first, end int) {
	n.t.Helper()
	for i := first; i < end; i++ {
		d, err := sub.Receive(n.ctx)
		if err != nil || string(d.Body) != fmt.Sprint(i) {
			n.t.Fatalf("in place of %d: %+v, %v", i, d, err)
		}
		check(n.t, d.Ack(n.ctx))
	}
}

func TestAClusterOfThreeProcesses(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	const allActive = "a:active b:active c:active"
	a, _ := planMember(ctx, t, "a")
	a.launch()
	join := []string{"--join", a.clusterAddress()}
	b, _ := planMember(ctx, t, "b")
	b.launch(join...)
	c, standby := planMember(ctx, t, "c", join...)
	c.launch()
	for _, n := range []*memberNode{a, b, c} {
		n.awaitMembers(allActive)
	}
	standby.launch()
	atA, atB, atC := a.dial(), b.dial(), c.dial()

	t.Log("a queue's messages go to the member that has a consumer")
	check(t, a.send(atA, "orders", 0, 100))
	orders := b.subscribe(atB, "orders")
	b.expectInOrder(orders, 0, 100)
	check(t, orders.Close(ctx))

	t.Log("a topic reaches each member, and a durable subscription resumes at another")
	newsAtB, newsAtC := b.subscribe(atB, "topic://news"), c.subscribe(atC, "topic://news")
	audit := b.subscribe(atB, "topic://news", client.SharedDurable("audit"))
	check(t, audit.Close(ctx))
	check(t, a.send(atA, "topic://news", 0, 20))
	b.expectInOrder(newsAtB, 0, 20)
	c.expectInOrder(newsAtC, 0, 20)
	c.expectInOrder(c.subscribe(atC, "topic://news", client.SharedDurable("audit")), 0, 20)

	t.Log("a reply finds a temporary queue at another member")
	questions := c.subscribe(atC, "questions")
	var replier sync.WaitGroup
	replier.Go(func() {
		if d, err := questions.Receive(ctx); err == nil {
			_ = errors.Join(atC.Reply(ctx, d, client.Message{Body: append(d.Body, '!')}), d.Ack(ctx)) // The request would fail.
		}
	})
	answer, err := atA.Request(ctx, "questions", client.Message{Body: []byte("ping")})
	check(t, err)
	wantText(t, string(answer.Body), "ping!")
	replier.Wait()
	check(t, errors.Join(atB.Close(), atC.Close()))

	t.Log("a member is killed while it passes messages on, and comes back at another port with no --join")
	atB = b.dial(client.NoReconnect())
	check(t, b.send(atB, "flow", 0, 500))
	flow, seen := a.subscribe(atA, "flow", client.Prefetch(20, 1<<20), client.UnconfirmedAcks()), map[string]int{}
	a.take(flow, 50, seen)
	b.process.Kill()
	b.launch()
	a.take(flow, 450, seen)

	t.Log("a pair fails over likewise")
	c.awaitMembers(allActive)
	check(t, c.send(c.dial(client.NoReconnect()), "flow", 500, 1000))
	a.take(flow, 50, seen)
	c.process.Kill()
	a.take(flow, 450, seen)
	check(t, flow.Close(ctx))

	t.Log("a member is drained under a producer, which goes on at another")
	b.awaitMembers(allActive)
	atB = b.dial()
	check(t, b.send(atB, "flow", 1000, 1200))
	sent := make(chan error, 1)
	go func() { sent <- b.send(atB, "flow", 1200, 3000) }()
	_, err = b.api().Admin().Drain(ctx)
	check(t, errors.Join(err, <-sent))
	b.awaitMembers("a:active b:drained c:active")
	if err := b.api().CheckReady(ctx); !errors.Is(err, admin.ErrUnavailable) {
		t.Errorf("of its readiness, a drained member says %v", err)
	}
	check(t, b.send(b.dial(), "flow", 3000, 3001))
	check(t, b.process.Stop())
	a.awaitMembers("a:active b:left c:active")
	flow = a.subscribe(atA, "flow", client.UnconfirmedAcks())
	a.take(flow, 2001, seen)
	check(t, flow.Close(ctx))
	for _, n := range []*memberNode{a, standby} {
		n.await("nothing is in doubt", func(c admin.Cluster) bool { return c.InDoubtCount == 0 })
		n.await("no message is left over", func(admin.Cluster) bool {
			q, err := n.api().Admin().Queue(ctx, "flow")
			return errors.Is(err, admin.ErrNotFound) || err == nil && q.MessageCount == 0
		})
	}
}

func TestAMemberThatCannotJoinServesAndSaysWhy(t *testing.T) {
	t.Parallel()
	ctx := bounded(t)
	a, _ := planMember(ctx, t, "a")
	a.launch()
	b, _ := planMember(ctx, t, "b", "--cluster-secret", "open barley", "--join", a.clusterAddress(), "--join", a.Clients)
	b.launch()
	b.await("each join has its error", func(c admin.Cluster) bool {
		return c.State == admin.MemberJoining && len(c.Joins) == 2 &&
			strings.Contains(c.Joins[0].LastError, "differ in their --cluster-secret") && strings.Contains(c.Joins[1].LastError, "does not answer as a member")
	})
	check(t, b.send(b.dial(), "orders", 0, 1))
	a.awaitMembers("a:active")
	command(t, "serve", "--cluster-listen", a.clusterAddress(), "--data", t.TempDir()).exits(1, "cannot listen for the cluster's members")
}
