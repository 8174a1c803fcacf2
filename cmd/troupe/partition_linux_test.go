package main

import (
	"context"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/troupemq/troupe/cmd/internal/child"
	"github.com/troupemq/troupe/mgmt/admin"
)

// The cut is too short for memberlist to stop gossiping to the dead, which takes 30 s.
func TestAPartitionOfARealNetworkHeals(t *testing.T) {
	if !isolated(t) {
		return
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	there := neighbour(t, 1)
	start := func(on machine, name, host string) *memberNode {
		n := &memberNode{Node: child.Node{Clients: host + ":7001", HTTP: host + ":7002"}, t: t, ctx: ctx}
		on.serve(t, "msg=ready", "--cluster-secret sesame --join 10.77.1.1:7003 --member-name "+name+" --data "+t.TempDir()+
			" --listen "+n.Clients+" --http "+n.HTTP+" --cluster-listen "+host+":7003")
		return n
	}
	a, b := start(machine{"env"}, "a", "10.77.1.1"), start(there, "b", "10.77.1.2")
	a.awaitMembers("a:active b:active")
	atA := a.dial()
	news, orders := a.subscribe(atA, "topic://news"), a.subscribe(atA, "orders")
	b.awaitMembers("a:active b:active")
	check(t, b.send(b.dial(), "orders", 0, 2000))
	a.expectInOrder(orders, 0, 10)

	ip(t, there, "link set cable1 down")
	a.awaitMembers("a:active b:unreachable")
	check(t, a.send(atA, "returns", 0, 20))
	for destination, body := range map[string]string{"orders": "2000", "topic://news": "0"} {
		send := command(t, "send", destination, body, "--url", "troupe://"+b.Clients)
		send.Path, send.Args = must2(exec.LookPath(there[0])), slices.Concat(there, send.Args)
		send.exits(0)
	}

	ip(t, there, "link set cable1 up")
	a.expectInOrder(orders, 10, 2001)
	a.expectInOrder(news, 0, 1)
	b.expectInOrder(b.subscribe(b.dial(), "returns"), 0, 20)
	for _, n := range []*memberNode{a, b} {
		n.awaitMembers("a:active b:active")
		n.await("no order is left over or in doubt", func(c admin.Cluster) bool {
			q, err := n.api().Admin().Queue(ctx, "orders")
			return err == nil && q.MessageCount == 0 && c.InDoubtCount == 0
		})
	}
}
