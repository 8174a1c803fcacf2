package supervision_test

import (
	"slices"
	"testing"
	"time"

	"github.com/troupemq/troupe/supervision"
)

func TestMessagesWaitForAdoptionAndKeepTheirOrder(t *testing.T) {
	for seed := range uint64(20) {
		tr := newTree(t, seed)
		p := newProbe(tr.runtime, supervision.Spec{})
		tr.tell(p, numbers(300)...)
		tr.expectSeen(p)
		tr.tell(tr.top, do(func(ctx *supervision.Context) { ctx.Adopt(p.Ref) }))
		tr.expectSeen(p, numbers(300)...)
	}
}

func TestTurnIsBoundedAndEndsWithOneFlush(t *testing.T) {
	tr := newTree(t, 0)
	busy, other := tr.spawn(supervision.Spec{}), tr.spawn(supervision.Spec{})
	tr.Drain()
	busy.batches = nil
	seenByBusy := 0
	for _, n := range numbers(150) {
		busy.Post(n)
	}
	tr.tell(other, do(func(*supervision.Context) { seenByBusy = len(busy.seen) }))

	if want := []int{64, 128, 150}; !slices.Equal(busy.batches, want) || seenByBusy != 64 {
		t.Errorf("flushed at %v, want %v; the other actor ran after %d", busy.batches, want, seenByBusy)
	}
}

func TestStopFollowsEarlierMessagesAndOneMoreFlush(t *testing.T) {
	tr := newTree(t, 0)
	p := tr.spawn(supervision.Spec{Undelivered: tr.top.Ref})
	tr.Drain()
	p.batches = nil
	p.Post("before")
	p.Stop()
	tr.tell(p, "queued")
	tr.tell(p, "later")

	tr.expectSeen(p, "before")
	tr.expectSeen(tr.top, "queued", "later")
	tr.expectDowns(tr.top, "final: <nil>")
	if !slices.Equal(p.batches, []int{1}) {
		t.Errorf("flushed at %v", p.batches)
	}
}

func TestUndeliveredTakesNoneOfTheRuntimesOwnMessages(t *testing.T) {
	tr := newTree(t, 0)
	p := tr.spawn(supervision.Spec{Undelivered: tr.top.Ref})
	tr.tell(p, do(func(ctx *supervision.Context) {
		ctx.After(time.Second, "timer")
		ctx.Stop()
	}))
	tr.Advance(time.Second)
	p.Stop()
	tr.Drain()
	tr.tell(p, "letter")

	tr.expectSeen(tr.top, "letter")
	if len(tr.ends) > 0 {
		t.Error("stopping a stopped actor stopped the one that takes its mail")
	}
}

func TestUndeliveredKeepsTheOrderOfPosting(t *testing.T) {
	tr := newTree(t, 0)
	var p *probe
	p = tr.spawn(supervision.Spec{Undelivered: supervision.RecipientFunc(func(message any) {
		tr.top.Post(message)
		if message == 1 {
			p.Post(3) // As another goroutine might at this moment.
		}
	})})
	p.Stop()
	tr.tell(p, 1, 2)
	tr.expectSeen(tr.top, 1, 2, 3)
}

func TestTimers(t *testing.T) {
	tr := newTree(t, 0)
	tr.tell(tr.top, do(func(ctx *supervision.Context) {
		ctx.After(2*time.Second, "second")
		ctx.After(time.Second, "first")
		ctx.After(time.Second, "stopped").Stop()
	}))
	tr.Clock.Jump(time.Hour)
	tr.Advance(time.Second - 1)
	tr.expectSeen(tr.top)
	tr.Advance(time.Minute)
	tr.expectSeen(tr.top, "first", "second")
}

func TestTimerOfAnOldIncarnationIsDropped(t *testing.T) {
	tr := newTree(t, 0)
	p := tr.spawn(respawning)
	p.onStarted = func(ctx *supervision.Context) { ctx.After(time.Second, ctx.Epoch()) }
	tr.tell(p, fail)
	tr.Advance(time.Minute)
	tr.expectSeen(p, uint64(2))
}
