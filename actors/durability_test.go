package actors_test

import (
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
)

func TestNothingIsConfirmedOrDeliveredBeforeItsSync(t *testing.T) {
	r := newRig(t, actors.Config{})
	c, p := r.consumer("q", 10), r.producer("q").send("1")
	r.disk.shut = true
	p.send("2")
	c.post(actors.Settle{First: 1, Last: 1, Request: 1})
	r.settle()
	if p.confirmed != 1 || c.answered != 0 || len(c.got) != 1 {
		t.Fatalf("before the sync: %d confirmed, %d acks answered, %d delivered", p.confirmed, c.answered, len(c.got))
	}
	r.disk.open()
	r.settle()
	if p.confirmed != 2 || c.answered != 1 {
		t.Fatalf("after the sync: %d confirmed, %d acks answered", p.confirmed, c.answered)
	}
	r.crash()
	r.consumer("q", 10).expect("2!")
}

func TestConfirmedAckCoversEarlierUnconfirmedOnes(t *testing.T) {
	r := newRig(t, actors.Config{})
	c, p := r.consumer("q", 10), r.producer("q").send("durable")
	p.offer(false, "transient")
	r.settle()
	r.disk.shut = true
	c.ack(1, 1)
	c.post(actors.Settle{First: 2, Last: 2, Request: 1}, actors.CloseLink{})
	r.settle()
	if c.answered != 0 || c.closed {
		t.Fatal("answered before the first ack was on disk")
	}
	r.disk.open()
	if r.settle(); c.answered != 1 || !c.closed {
		t.Fatal("never answered")
	}
}

func TestCrashMarksWhatMayHaveBeenDeliveredAndLittleElse(t *testing.T) {
	r := newRig(t, actors.Config{})
	r.producer("q").send(numbered("m", 200, 4)...)
	r.producer("untouched").send("1")
	r.consumer("q", 3).expect("m000", "m001", "m002")
	r.crash()
	r.crash()
	r.consumer("untouched", 10).expect("1")
	c := r.consumer("q", 1000)
	marked := strings.Count(strings.Join(c.bodies(), ""), "!")
	if len(c.got) != 200 || c.got[2].Failures == 0 || marked > 20 {
		t.Fatalf("%d of %d are marked: %v", marked, len(c.got), c.bodies()[:30])
	}
}

func TestNothingIsDeliveredBeyondTheLeaseOnDisk(t *testing.T) {
	r := newRig(t, actors.Config{})
	r.producer("q").send(numbered("m", 200, 4)...)
	c := r.consumer("q", 1)
	r.disk.shut = true
	c.credit(100)
	c.credit(200)
	seen := len(c.got)
	r.crash()
	if again := r.consumer("q", 200); seen == 200 || again.got[seen-1].Failures == 0 {
		t.Fatalf("%d were delivered, and the last of them returns as %q", seen, again.bodies()[seen-1])
	}
}

func TestCleanStopMarksExactlyWhatWasDelivered(t *testing.T) {
	r := newRig(t, actors.Config{})
	p := r.producer("q").send("1", "2", "3")
	c := r.consumer("q", 2)
	c.post(actors.Settle{First: 1, Last: 1})
	r.broker.Stop()
	r.settle()
	if !r.stopped || c.err == nil || c.err.Code != fault.ShuttingDown || p.err == nil {
		t.Fatalf("stopped %v; the links were told %v and %v", r.stopped, c.err, p.err)
	}
	r.crash()
	r.consumer("q", 10).expect("2!", "3")
}

func TestBodyInPartsSurvivesWhileItsNeighboursAreReclaimed(t *testing.T) {
	r := newRig(t, actors.Config{})
	large := strings.Join(numbered("", 150_000, 8), "")
	r.producer("q").send(strings.Repeat("a", 600<<10), "small", large)
	r.consumer("q", 2).ackAll()
	r.world.Advance(time.Minute)
	r.crash()
	if c := r.consumer("q", 10); len(c.got) != 1 || string(c.long[1]) != large {
		t.Fatalf("got %.20q", c.bodies())
	}
}

func TestSpaceReturnsAsMessagesAreConsumed(t *testing.T) {
	r := newRig(t, actors.Config{})
	r.consumer("prices::idle", 0)
	r.producer("q").send(numbered("m", 4000, 2048)...)
	full := r.diskBytes()
	r.consumer("q", 4000).ackAll()
	r.world.Advance(time.Minute)
	if left := r.diskBytes(); full < 8<<20-1<<20 || left > full/4 {
		t.Errorf("%d bytes of %d are left", left, full)
	}
	r.crash()
	r.producer("prices").send("the subscription outlived its segment")
	r.consumer("q", 10).expect()
	r.consumer("idle", 10).expect("the subscription outlived its segment")
}
