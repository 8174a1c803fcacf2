package actors_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
)

const smallLimit = 256 << 10

func newSmallRig(t *testing.T, settings ...actors.Setting) *rig {
	for i := range settings {
		settings[i].Match = "#"
	}
	return newRig(t, actors.Config{MemoryLimitBytes: smallLimit, Settings: settings})
}

func (r *rig) expectWithinLimit() {
	r.Helper()
	if u := r.usage(); u.StoredBytes+u.CreditBytes > u.LimitBytes {
		r.Fatalf("%+v", u)
	}
}

func (r *rig) expectNoMemoryInUse() {
	r.Helper()
	if u := r.usage(); u.StoredBytes != 0 || u.CreditBytes != 0 {
		r.Fatalf("%+v", u)
	}
}

func notes(count int, change func(i int, n *note)) []note {
	list := make([]note, count)
	for i := range list {
		list[i].body = fmt.Sprintf("%0200d", i)
		change(i, &list[i])
	}
	return list
}

func bodiesOf(list []note, keep func(note) bool) (bodies []string) {
	for _, n := range list {
		if keep == nil || keep(n) {
			bodies = append(bodies, n.body)
		}
	}
	return bodies
}

func TestBacklogLargerThanMemoryComesOutInOrder(t *testing.T) {
	for _, durable := range []bool{true, false} {
		r := newSmallRig(t)
		bodies := numbered("m", 20_000, 200)
		p := r.producer("q")
		p.offer(durable, bodies...)
		if r.settle(); p.confirmed != len(bodies) {
			t.Fatalf("durable %v: %d confirmed", durable, p.confirmed)
		}
		r.expectWithinLimit()
		c := r.consumer("q", 20_000)
		c.expect(bodies...)
		r.expectWithinLimit() // Though none is acknowledged.
		c.ackAll()
		p.lose()
		r.expectNoMemoryInUse()
	}
}

func TestRestartReadsRecentWritesAndNotTheBacklog(t *testing.T) {
	r := newSmallRig(t)
	bodies := numbered("m", 30_000, 1000)
	r.producer("q").send(bodies...)
	if r.crash(); r.disk.read > int(r.diskBytes())/5 {
		t.Errorf("read %d of %d bytes", r.disk.read, r.diskBytes())
	}
	r.consumer("q", 30_000).expect(bodies...)
}

func TestNonDurableMessagesOnDiskDoNotOutliveTheBroker(t *testing.T) {
	r := newSmallRig(t)
	list := notes(5000, func(i int, n *note) { n.transient = i%3 != 0 })
	r.producer("q").note(list...)
	r.crash()
	c := r.consumer("q", 5000)
	c.expect(bodiesOf(list, func(n note) bool { return !n.transient })...)
	c.ackAll()
	r.expectNoMemoryInUse()
}

func TestSubscriptionsShareBodiesAndKeepTheirOwnPace(t *testing.T) {
	r := newSmallRig(t)
	fast, _ := r.consumer("prices::fast", 5000), r.consumer("prices::slow", 0)
	for i := range 8 {
		r.consumer(fmt.Sprint("prices::idle", i), 0)
	}
	bodies := numbered("m", 5000, 1000)
	r.producer("prices").send(bodies...)
	fast.expect(bodies...)
	fast.ackAll()
	if r.world.Advance(time.Minute); r.diskBytes() > 2*5000*1000 {
		t.Errorf("%d bytes on disk", r.diskBytes())
	}
	r.crash()
	r.consumer("fast", 10).expect()
	r.consumer("slow", 5000).expect(bodies...)
}

func TestAFewOldMessagesDoNotPinTheLog(t *testing.T) {
	r := newSmallRig(t)
	busy, rare, c := r.producer("busy"), r.producer("rare"), r.consumer("busy", 1<<20)
	kept := numbered("kept", 200, 100)
	for _, body := range kept {
		rare.send(body)
		busy.send(numbered("m", 100, 1000)...)
		c.ackAll()
	}
	if r.world.Advance(time.Minute); r.diskBytes() > 2<<20 {
		t.Errorf("%d bytes on disk", r.diskBytes())
	}
	r.crash()
	r.consumer("rare", 1000).expect(kept...)
}

func TestFilterFindsMatchesBehindABacklogInOnePass(t *testing.T) {
	r := newSmallRig(t)
	list := notes(10_000, func(i int, n *note) {
		if n.colour = "grey"; i > 9000 && i%100 == 0 {
			n.colour = "red"
		}
	})
	r.producer("q").note(list...)
	r.crash()
	c := r.consumer("q", 1, where("colour = 'red'"))
	for tag := range uint64(9) {
		c.credit(tag + 1)
	}
	c.expect(bodiesOf(list, func(n note) bool { return n.colour == "red" })...)
	if r.reads > len(list)+100 {
		t.Errorf("%d properties were read", r.reads)
	}
}

func TestPriorityHoldsOnDiskAndAfterACrash(t *testing.T) {
	r := newSmallRig(t)
	list := notes(10_000, func(i int, n *note) { n.urgency = int8(i*7%10) - actors.DefaultPriority })
	r.producer("q").note(list...)
	r.crash()
	slices.SortStableFunc(list, func(a, b note) int { return int(b.urgency - a.urgency) })
	r.consumer("q", 10_000).expect(bodiesOf(list, nil)...)
}

func TestConsumerPriorityHoldsBehindABacklog(t *testing.T) {
	r := newSmallRig(t)
	low := r.consumer("q", 0)
	high := r.consumer("q", 0, where("colour = 'red'"), func(o *actors.OpenConsumer) { o.Priority = 5 })
	list := notes(5000, func(i int, n *note) { n.colour = [...]string{"red", "grey", "grey", "grey", "grey"}[i%5] })
	r.producer("q").note(list...)
	// One at a time, so that the favoured consumer always has room.
	high.window.LimitMessages, high.window.LimitBytes = 5000, 1<<40
	high.post(high.window)
	low.credit(5000)
	if red := bodiesOf(list, func(n note) bool { return n.colour == "red" }); len(high.got) < len(red)*9/10 || len(high.got)+len(low.got) != len(list) {
		t.Fatalf("the favoured consumer got %d of %d, and the other %d", len(high.got), len(red), len(low.got))
	}
}

func TestTimesHoldOnDiskAndAfterACrash(t *testing.T) {
	r := newSmallRig(t, actors.Setting{ExpiryAddress: "expired"})
	list := notes(9000, func(i int, n *note) {
		if i%3 == 0 {
			n.ttl = time.Minute
		} else {
			n.delay = time.Duration(i%3) * 10 * time.Minute
		}
	})
	r.producer("q").note(list...)
	r.crash()
	r.world.Advance(2 * time.Minute)
	r.expectWithinLimit()
	r.consumer("expired", 9000).expect(bodiesOf(list, func(n note) bool { return n.ttl > 0 })...)
	c := r.consumer("q", 9000)
	c.expect()
	r.world.Advance(10 * time.Minute)
	c.expect(bodiesOf(list, func(n note) bool { return n.delay == 10*time.Minute })...)
	if r.world.Advance(10 * time.Minute); len(c.got) != 6000 {
		t.Fatalf("%d delivered", len(c.got))
	}
}

func TestStalledGroupOnDiskBlocksNoOther(t *testing.T) {
	r := newSmallRig(t)
	list := notes(10_000, func(i int, n *note) {
		if n.group = "stuck"; i%1000 == 999 {
			n.group = "free"
		}
	})
	stuck := r.consumer("q", 1)
	r.producer("q").note(list...)
	other := r.consumer("q", 20_000)
	free := bodiesOf(list, func(n note) bool { return n.group == "free" })
	other.expect(free...)
	r.expectWithinLimit()

	rest := bodiesOf(list, func(n note) bool { return n.group == "stuck" })
	stuck.credit(5000)
	stuck.expect(rest[:5000]...)
	stuck.ackAll()
	stuck.lose()
	other.expect(append(free, rest[5000:]...)...)
}

func TestLastValuesHoldWithMoreKeysThanMemoryHas(t *testing.T) {
	r := newSmallRig(t, actors.Setting{LastValue: new(true)})
	list := notes(6000, func(i int, n *note) { n.key = fmt.Sprint(i % 2000) })
	r.producer("q").note(list[:5000]...)
	r.crash()
	r.producer("q").note(list[5000:]...)
	r.consumer("q", 6000).expect(bodiesOf(list[4000:], nil)...)
}

func TestDropOldestReachesWhatIsOnDisk(t *testing.T) {
	r := newSmallRig(t, actors.Setting{MaxMessages: 4000, WhenFull: actors.DropOldest})
	bodies := numbered("m", 10_000, 200)
	r.producer("q").send(bodies[:7000]...)
	r.crash()
	r.producer("q").send(bodies[7000:]...)
	r.consumer("q", 10_000).expect(bodies[6000:]...)
}

func TestScatteredSurvivorsShareFewPages(t *testing.T) {
	r := newSmallRig(t)
	list := notes(20_000, func(i int, n *note) {
		if n.colour = "grey"; i%100 == 0 {
			n.colour = "red"
		}
	})
	r.producer("q").note(list...)
	c := r.consumer("q", 20_000, where("colour = 'grey'"))
	c.ackAll()
	c.lose()
	if r.world.Advance(time.Minute); r.diskBytes() > 2<<20 {
		t.Errorf("%d bytes on disk", r.diskBytes())
	}
	r.crash()
	r.consumer("q", 1000).expect(bodiesOf(list, func(n note) bool { return n.colour == "red" })...)
}

func TestPurgeReadsNoMessageAndSparesWhatIsHeld(t *testing.T) {
	r := newSmallRig(t, actors.Setting{MaxMessages: 20_000})
	bodies := numbered("m", 20_000, 500)
	p := r.producer("q").send(bodies...).send("waits")
	r.consumer("q", 2)
	r.world.Advance(time.Minute)
	r.disk.read = 0
	if done := r.order((*actors.Broker).Purge, "q"); done.Err != nil || done.Messages != 19_998 || p.confirmed != 20_001 {
		t.Fatalf("%+v; %d confirmed", done, p.confirmed)
	}
	if r.disk.read > 1<<20 {
		t.Errorf("read %d bytes", r.disk.read)
	}
	r.crash()
	if r.world.Advance(time.Minute); r.diskBytes() > 2<<20 {
		t.Errorf("%d bytes on disk", r.diskBytes())
	}
	r.consumer("q", 10).expect(bodies[0]+"!", bodies[1]+"!", "waits!")
}

func TestDeletedQueueTakesItsMessagesWithIt(t *testing.T) {
	r := newSmallRig(t)
	remove := (*actors.Broker).DeleteQueue
	r.consumer("prices::kept", 0).lose()
	r.consumer("prices::doomed", 0).lose()
	r.producer("prices").send("both")
	p := r.producer("q").send(numbered("m", 10_000, 500)...)
	if done := r.order(remove, "q"); done.Err == nil || done.Err.Code != fault.InUse {
		t.Fatalf("%+v", done)
	}
	p.lose()
	if a, b := r.order(remove, "q"), r.order(remove, "doomed"); a != (actors.Done{Messages: 10_000}) || b != (actors.Done{Messages: 1}) {
		t.Fatalf("%+v, %+v", a, b)
	}
	if done := r.order(remove, "q"); done.Err == nil || done.Err.Code != fault.NotFound {
		t.Fatalf("%+v", done)
	}
	if r.world.Advance(time.Minute); r.diskBytes() > 2<<20 {
		t.Errorf("%d bytes on disk", r.diskBytes())
	}
	r.crash()
	r.consumer("q", 10).expect()
	r.consumer("prices::doomed", 10).expect()
	r.consumer("kept", 10).expect("both")
}

func (p *producer) pieces(body string) *producer {
	for piece := range slices.Chunk([]byte(body), int(p.config.PieceBytes())) {
		p.unsent = append(p.unsent, &actors.Message{Body: piece, Piece: true})
	}
	return p.send()
}

func TestBodyLargerThanMemoryPassesInPieces(t *testing.T) {
	r := newSmallRig(t, actors.Setting{ExpiryAddress: "expired"})
	body := strings.Join(numbered("", 250_000, 8), "")
	p := r.producer("q").send("before").pieces(body[:1_000_000])
	// The log moves on while the upload rests.
	r.producer("other").send(numbered("m", 5000, 1000)...)
	r.consumer("other", 5000).ackAll()
	r.world.Advance(time.Minute)
	p.pieces(body[1_000_000:]).note(note{body: "!tail", ttl: time.Minute}).send("after")
	r.expectWithinLimit()
	if r.world.Advance(2 * time.Minute); p.confirmed != 3 {
		t.Fatalf("%d confirmed", p.confirmed)
	}
	r.crash()
	r.world.Advance(time.Minute)
	r.consumer("q", 10).expect("before", "after")
	r.consumer("expired", 10).expect(body + "!tail")
}

func TestAbandonedPiecesLeaveNothing(t *testing.T) {
	r := newSmallRig(t)
	body := strings.Repeat("x", 3<<20)
	p := r.producer("q").pieces(body)
	p.post(actors.Abort{})
	p.send("whole").pieces(body).lose()
	if r.world.Advance(time.Minute); r.diskBytes() > 2<<20 {
		t.Errorf("%d bytes on disk", r.diskBytes())
	}
	c := r.consumer("q", 10)
	c.expect("whole")
	c.ackAll()
	r.expectNoMemoryInUse()
}

func TestConsumerThatPassesNothingOnPinsLittle(t *testing.T) {
	r := newSmallRig(t)
	stalled := r.consumer("q", 0)
	stalled.stalled = true
	stalled.credit(10_000)
	r.producer("q").send(numbered("m", 5000, 500)...)
	if c := r.consumer("q", 5000); len(stalled.got) > smallLimit/16/500 || len(c.got)+len(stalled.got) != 5000 {
		t.Fatalf("%d and %d delivered", len(stalled.got), len(c.got))
	}
}

func TestManyQueuesShareOneLimit(t *testing.T) {
	r := newSmallRig(t)
	bodies := numbered("m", 200, 500)
	for i := range 60 {
		if p := r.producer(fmt.Sprint("q", i)).send(bodies...); p.confirmed != len(bodies) {
			t.Fatalf("queue %d: %d confirmed", i, p.confirmed)
		}
	}
	r.expectWithinLimit()
	r.crash()
	r.expectWithinLimit()
	for i := range 60 {
		r.consumer(fmt.Sprint("q", i), 200).expect(bodies...)
	}
}

func TestStalledLongBodiesLeaveMemoryForOthers(t *testing.T) {
	r := newSmallRig(t)
	p := r.producer("long")
	for range 20 {
		p.send(strings.Repeat("x", 50_000))
		stalled := r.consumer("long", 0)
		stalled.stalled = true
		stalled.credit(1)
	}
	bodies := numbered("m", 3000, 500)
	r.producer("q").send(bodies...)
	r.consumer("q", 3000).expect(bodies...)
}
