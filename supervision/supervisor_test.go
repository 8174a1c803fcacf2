package supervision_test

import (
	"testing"
	"time"

	"github.com/troupemq/troupe/supervision"
)

func TestDropLeavesTheActorStopped(t *testing.T) {
	tr := newTree(t, 0)
	p := tr.spawn(supervision.Spec{OnFailure: supervision.Drop, Undelivered: tr.top.Ref})
	tr.tell(p, "before", fail, "after")
	tr.Advance(time.Minute)
	tr.expectSeen(p, "before")
	tr.expectSeen(tr.top, "after")
	tr.expectDowns(tr.top, "final: broken")
}

func TestRespawnKeepsTheMailbox(t *testing.T) {
	tr := newTree(t, 0)
	p := tr.spawn(respawning)
	tr.tell(p, "before", fail, "queued")
	tr.tell(p, "in back-off")
	tr.expectSeen(p, "before")
	tr.Advance(time.Second)
	tr.expectSeen(p, "before", "queued", "in back-off")
	p.Stop()
	tr.Advance(time.Second)
	tr.expectDowns(tr.top, "respawning: broken", "final: <nil>")
}

func TestEscalateAtTheTopStopsTheRuntime(t *testing.T) {
	tr := newTree(t, 0)
	p, sibling := tr.spawn(supervision.Spec{}), tr.spawn(respawning)
	tr.tell(p, fail)
	tr.expectEnd(errBroken)
	tr.tell(sibling, "too late")
	tr.expectSeen(sibling)
}

func TestEscalateAppliesTheParentsPolicy(t *testing.T) {
	tr := newTree(t, 0)
	parent := tr.spawn(respawning)
	var child *probe
	parent.onStarted = func(ctx *supervision.Context) {
		child = newProbe(tr.runtime, supervision.Spec{})
		ctx.Adopt(child.Ref)
	}
	tr.Drain()
	tr.tell(child, fail)
	tr.Advance(time.Second)
	tr.tell(child, "to the new child")
	tr.expectSeen(child, "to the new child")
	tr.expectDowns(tr.top, "respawning: broken")
}

func TestBackOffDoublesAndThenEscalates(t *testing.T) {
	tr := newTree(t, 0)
	p := tr.spawn(respawning)
	p.onStarted = fail
	tr.Drain()
	for _, milliseconds := range [supervision.MaxRespawns]time.Duration{10, 20, 40, 80, 160, 320, 640, 1280, 2000, 2000, 2000, 2000} {
		delay, _ := tr.Clock.Next()
		if delay.Milliseconds() != int64(milliseconds) || len(tr.ends) > 0 {
			t.Fatalf("incarnation %d is followed after %v; the runtime ended with %v", p.epoch, delay, tr.ends)
		}
		tr.Advance(delay)
	}
	tr.expectEnd(errBroken)
}

func TestCalmPeriodEndsARowOfFailures(t *testing.T) {
	tr := newTree(t, 0)
	p := tr.spawn(respawning)
	for range 3 * supervision.MaxRespawns {
		tr.tell(p, fail)
		if delay, _ := tr.Clock.Next(); delay != 10*time.Millisecond {
			t.Fatalf("incarnation %d is followed after %v", p.epoch, delay)
		}
		tr.Advance(11 * time.Second)
	}
}

func TestPanicAnywhereIsAFailure(t *testing.T) {
	for _, place := range []string{"New", "Started", "Receive", "Flush"} {
		t.Run(place, func(t *testing.T) {
			tr, p, panicked := newTree(t, 0), &probe{}, false
			at := func(here string) do {
				return func(*supervision.Context) {
					if here == place && !panicked {
						panicked = true
						panic("bug")
					}
				}
			}
			p.onStarted, p.onFlush = at("Started"), at("Flush")
			tr.tell(tr.top, do(func(ctx *supervision.Context) {
				p.Ref = ctx.Spawn(supervision.Spec{Kind: "queue", Name: "orders", OnFailure: supervision.Respawn,
					New: func() supervision.Actor { at("New")(nil); return p }})
				ctx.Watch(p.Ref, nil)
			}))
			tr.tell(p, at("Receive"), "next")
			tr.Advance(time.Second)
			tr.expectDowns(tr.top, "respawning: queue orders panicked: bug")
			tr.expectSeen(p, "next")
		})
	}
}

func TestFailureInTheLastFlushDoesNotUndoStop(t *testing.T) {
	tr := newTree(t, 0)
	p := tr.spawn(respawning)
	tr.Drain()
	p.onFlush = func(ctx *supervision.Context) {
		p.onFlush = nil
		ctx.Fail(errBroken)
	}
	p.Stop()
	tr.Advance(time.Minute)
	tr.expectDowns(tr.top, "final: broken")
}

func TestStoppingAParentEndsAChildInBackOff(t *testing.T) {
	tr := newTree(t, 0)
	parent, child := tr.spawn(supervision.Spec{}), newProbe(tr.runtime, respawning)
	watcher := tr.spawn(supervision.Spec{})
	tr.tell(watcher, do(func(ctx *supervision.Context) { ctx.Watch(child.Ref, nil) }))
	tr.tell(parent, do(func(ctx *supervision.Context) { ctx.Adopt(child.Ref) }))
	tr.tell(child, fail)
	parent.Stop()
	tr.Drain()
	tr.expectDowns(watcher, "respawning: broken", "final: <nil>")
	tr.Advance(time.Minute)
	if child.epoch != 1 {
		t.Errorf("the child has had %d incarnations", child.epoch)
	}
}
