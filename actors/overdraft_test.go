package actors_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision/seeded"
)

func overdrawing(o *actors.OpenProducer) { o.Overdraws = true }

func TestOverdraftLargerThanMemoryArrivesInOrder(t *testing.T) {
	r := newSmallRig(t)
	bodies := numbered("m", 1000, 1000)
	bodies[500] = strings.Repeat("L", 100<<10)
	r.disk.shut = true
	p := r.producer("q", overdrawing).send(bodies...)
	if r.expectWithinLimit(); p.confirmed != 0 || p.granted >= p.used {
		t.Fatalf("with no disk: %d confirmed, %d granted of %d", p.confirmed, p.granted, p.used)
	}
	r.disk.open()
	if r.settle(); p.confirmed != len(bodies) || p.granted < p.used {
		t.Fatalf("%d confirmed, %d granted of %d", p.confirmed, p.granted, p.used)
	}
	r.crash()
	r.holds("q", bodies...)
}

func TestOverdraftAtAHardLimit(t *testing.T) {
	bodies := numbered("m", 200, 500)
	for policy, want := range map[actors.WhenFull]struct {
		confirmed, refused int
		held               []string
	}{
		actors.Block:      {3, 0, bodies[:3]},
		actors.Fail:       {200, 197, bodies[:3]},
		actors.DropNewest: {200, 0, bodies[:3]},
		actors.DropOldest: {200, 0, bodies[197:]},
	} {
		t.Run(string(policy), func(t *testing.T) {
			r := newSmallRig(t, actors.Setting{MaxMessages: 3, WhenFull: policy})
			p := r.producer("q", overdrawing).send(bodies...)
			if p.confirmed != want.confirmed || len(p.refused) != want.refused {
				t.Fatalf("%d confirmed, %d refused", p.confirmed, len(p.refused))
			}
			r.holds("q", want.held...)
		})
	}
}

func TestRecallTakesCreditOffAnOverdrawingProducer(t *testing.T) {
	r := newSmallRig(t)
	idle := r.producer("idle", overdrawing).send("1")
	if idle.granted <= idle.used {
		t.Fatal("it has no credit to recall")
	}
	var busy []*producer
	for range 20 {
		busy = append(busy, r.producer("busy"))
	}
	r.disk.shut = true
	for _, p := range busy {
		p.send(numbered("m", 5, 15_000)...)
	}
	if idle.granted != idle.used {
		t.Fatalf("it is told of %d bytes, and has used %d", idle.granted, idle.used)
	}
	r.disk.open()
	r.world.Advance(time.Minute)
	if idle.send("2"); idle.closed || idle.confirmed != 2 || idle.granted < idle.used || busy[19].confirmed != 5 {
		t.Fatalf("%+v", idle)
	}
}

func TestClosingAnOverdrawnLinkWaitsWhileItsMessagesMove(t *testing.T) {
	for name, end := range map[string]func(*producer){"closed": func(p *producer) { p.close(0) }, "lost": (*producer).lose} {
		t.Run(name, func(t *testing.T) {
			r := newSmallRig(t, actors.Setting{MaxMessages: 1})
			bodies := numbered("m", 8, 5000)
			p, c := r.producer("q", overdrawing).send(bodies...), r.consumer("q", 100)
			end(p)
			for range bodies {
				r.world.Advance(1500 * time.Millisecond)
				c.ackAll()
			}
			c.expect(bodies...)
			if p.expectClosed(0); p.confirmed != len(bodies) {
				t.Fatalf("%d confirmed", p.confirmed)
			}
			r.expectNoMemoryInUse()
		})
	}
}

func TestClosingAnOverdrawnLinkWaitsForASlowDisk(t *testing.T) {
	r := newSmallRig(t)
	p := r.producer("q", overdrawing)
	r.disk.shut = true
	p.send(numbered("m", 500, 1000)...).close(0)
	r.world.Advance(10 * time.Second)
	r.disk.open()
	r.settle()
	if p.expectClosed(0); p.confirmed != 500 {
		t.Fatalf("%d confirmed", p.confirmed)
	}
}

func TestClosingAnOverdrawnLinkGivesUpOnAFullQueue(t *testing.T) {
	r := newSmallRig(t, actors.Setting{MaxMessages: 2})
	n := r.connect()
	bodies := numbered("m", 100, 1000)
	p := n.producer("q", overdrawing).send(bodies...)
	tx := n.begin()
	p.in(tx).send("in a transaction").close(0)
	n.post(actors.Commit{Request: n.next(), Tx: tx})
	r.world.Advance(5 * time.Second)
	if p.expectClosed(fault.Full); p.confirmed != 2 || n.answers[n.requests].Err == nil {
		t.Fatalf("%d confirmed, and the commit has %+v", p.confirmed, n.answers)
	}
	c := r.consumer("q", 100)
	c.ackAll()
	c.expect(bodies[:2]...)
	r.expectNoMemoryInUse()
}

func TestCommitWaitsBehindAnOverdraft(t *testing.T) {
	r := newSmallRig(t)
	n := r.connect()
	p, bodies := n.producer("q", overdrawing), numbered("m", 500, 1000)
	p.in(n.begin()).offer(true, bodies...)
	n.rollback(p.tx)
	p.in(n.begin()).offer(true, bodies...)
	p.post(actors.CloseLink{})
	n.commit(p.tx, 0)
	r.crash()
	r.holds("q", bodies...)
}

func TestClosingAnOverdrawnLinkEndsItsIdentity(t *testing.T) {
	r := newSmallRig(t)
	for _, body := range []string{"1", "2"} {
		p := r.producer("q", overdrawing, func(o *actors.OpenProducer) { o.Identity = 7 })
		p.offer(true, body)
		p.close(0)
	}
	r.holds("q", "1", "2")
}

func TestOverdrawingProducersShareScarceMemory(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		config := withSetting(actors.Setting{MaxMessages: rapid.SampledFrom([]int64{0, 1, 5}).Draw(t, "limit")})
		config.MemoryLimitBytes = rapid.SampledFrom([]int64{16 << 10, 64 << 10}).Draw(t, "memory")
		r := newRig(t, config)
		consumers := []*consumer{r.consumer("q0", 1000), r.consumer("topic://q1", 1000)}
		var producers []*producer
		for i := range 6 {
			producers = append(producers, r.producer(fmt.Sprint("q", i%2), func(o *actors.OpenProducer) { o.Overdraws = i > 0 }))
		}
		sent, total := make([][]string, len(producers)), 0
		for range 20 {
			i := rapid.IntRange(0, len(producers)-1).Draw(t, "producer")
			for _, size := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 900, 4000, 10_000}), 1, 4).Draw(t, "sizes") {
				sent[i], total = append(sent[i], fmt.Sprintf("%d %d %*s", i, total, size, "")), total+1
				producers[i].offer(i < 4, sent[i][len(sent[i])-1])
			}
			if rapid.Bool().Draw(t, "pause") {
				r.settle()
			}
		}
		for _, p := range producers[3:] {
			p.post(actors.CloseLink{})
		}
		for before := -1; before < len(consumers[0].got)+len(consumers[1].got); {
			before = len(consumers[0].got) + len(consumers[1].got)
			for _, c := range consumers {
				c.ackAll()
			}
			r.settle()
		}
		for i, p := range producers {
			got := slices.DeleteFunc(consumers[i%2].bodies(), func(body string) bool { return body[0] != byte('0'+i) })
			if !slices.Equal(got, sent[i]) || p.confirmed != len(got) || p.err != nil || p.granted < p.used {
				t.Fatalf("producer %d: %d of %d arrived, %d confirmed, %d bytes granted of %d: %v", i, len(got), len(sent[i]), p.confirmed, p.granted, p.used, p.err)
			}
			p.lose()
		}
		r.expectNoMemoryInUse()
	})
}

func TestOverdraftOfALinkThatFailedWithItsAddressDoesNotFollowTheNextLinks(t *testing.T) {
	r := newSmallRig(t)
	n, c := r.connect(), r.consumer("q", 100)
	// The back-off grows until the steps below fit in one.
	r.addressPanics = 6
	for r.producer("q"); r.addressPanics > 1; {
		r.settle()
	}
	// The next incarnation fails before it has read this link's opening.
	failed := n.producer("q", overdrawing).send("old 1", "old 2")
	for r.addressPanics > 0 {
		r.settle()
	}
	failed.expectClosed(fault.Internal)
	n.producer("q", overdrawing).send("new 1", "new 2")
	r.world.Advance(time.Second)
	c.expect("new 1", "new 2")
}
