package actors_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
)

func TestQueueSharesRoundRobin(t *testing.T) {
	r := newRig(t, actors.Config{})
	a, b := r.consumer("q", 10), r.consumer("q", 10)
	r.producer("q").send("1", "2", "3", "4").send("5")
	a.expect("1", "3", "5")
	b.expect("2", "4")
}

func TestStalledConsumerDelaysNoOther(t *testing.T) {
	r := newRig(t, actors.Config{})
	stalled, live := r.consumer("q", 1), r.consumer("q", 10)
	r.producer("q").send("1", "2", "3", "4")
	stalled.expect("1")
	live.expect("2", "3", "4")
}

func TestByteWindowPassesALargeMessageOnlyAlone(t *testing.T) {
	r := newRig(t, actors.Config{})
	large := strings.Repeat("x", 50)
	r.producer("q").send("aaaa", "bbbb", "cccc", large, "d")
	c := r.consumer("q", 0)
	take := func(takenBytes int64, want ...string) {
		t.Helper()
		c.post(actors.Credit{LimitMessages: 100, LimitBytes: takenBytes + 10, TakenBytes: takenBytes})
		r.settle()
		c.expect(want...)
	}
	take(0, "aaaa", "bbbb")
	take(8, "aaaa", "bbbb", "cccc")
	take(12, "aaaa", "bbbb", "cccc", large)
}

func TestLostConsumersMessagesReturnToTheirPlaces(t *testing.T) {
	r := newRig(t, actors.Config{})
	a, b := r.consumer("q", 2), r.consumer("q", 2)
	r.producer("q").send("1", "2", "3", "4", "5")
	b.ack(1, 1)
	b.lose()
	a.lose()
	r.consumer("q", 10).expect("1!", "3!", "4!", "5")
}

func TestOrderlyCloseMarksOnlyWhatWasSeen(t *testing.T) {
	r := newRig(t, actors.Config{})
	r.producer("q").send("1", "2", "3")
	c := r.consumer("q", 10)
	c.post(actors.CloseLink{Seen: 1})
	r.settle()
	if !c.closed || c.err != nil {
		t.Fatalf("closed %v with %v", c.closed, c.err)
	}
	r.consumer("q", 10).expect("1!", "2", "3")
}

func TestOutcomes(t *testing.T) {
	r := newRig(t, actors.Config{})
	r.producer("q").send("1", "2", "3")
	c := r.consumer("q", 3)
	c.post(actors.Settle{First: 3, Last: 3, Outcome: actors.Released}, actors.Settle{First: 2, Last: 2},
		actors.Settle{First: 1, Last: 3, Outcome: actors.Failed})
	c.credit(10)
	c.expect("1", "2", "3", "1!", "3")
}

func TestTopicCopiesToEachMatchingSubscription(t *testing.T) {
	r := newRig(t, actors.Config{})
	eu := r.producer("topic://prices.eu").send("unheard")
	exact, star, hash := r.consumer("prices.eu", 10), r.consumer("topic://prices.*", 10), r.consumer("prices.#", 10)
	eu.send("eu")
	r.producer("topic://prices").send("bare")
	r.producer("topic://prices.us.east").send("east")
	r.producer("prices.queue").send("not a topic")
	exact.expect("eu")
	star.expect("eu")
	hash.expect("eu", "bare", "east")
	if got := hash.got[2].Message.Destination(); got != "topic://prices.us.east" || eu.confirmed != 2 {
		t.Errorf("destination %q, %d confirmed", got, eu.confirmed)
	}
	for _, c := range []*consumer{exact, star, hash} {
		c.lose()
	}
	if left := r.usage().StoredBytes; left != int64(len("not a topic"))+actors.OverheadBytes {
		t.Errorf("%d bytes are stored after the subscriptions have ended", left)
	}
}

func TestTopicStoresABodyOnce(t *testing.T) {
	r := newRig(t, actors.Config{})
	for _, name := range numbered("prices::sub", 8, 13) {
		r.consumer(name, 0).lose()
	}
	p := r.producer("prices")
	body := strings.Repeat("x", 200<<10)
	r.disk.written = 0
	p.send(body)
	if r.disk.written > 2*len(body) {
		t.Errorf("a body of %d bytes took %d on disk", len(body), r.disk.written)
	}
	r.crash()
	if stored := r.usage().StoredBytes; stored > int64(len(body))+1024 {
		t.Errorf("a body of %d bytes takes %d in memory", len(body), stored)
	}
	for _, name := range numbered("sub", 8, 5) {
		c := r.consumer(name, 1)
		c.expect(body)
		c.ackAll()
	}
	if stored := r.usage().StoredBytes; stored != 0 {
		t.Errorf("%d bytes are still stored", stored)
	}
}

func TestSendToOneQueueOfATopic(t *testing.T) {
	r := newRig(t, actors.Config{})
	audit, other := r.consumer("prices::audit", 10), r.consumer("topic://prices", 10)
	r.producer("prices::audit").send("1")
	r.producer("audit").send("2")
	r.producer("prices").send("3")
	audit.expect("1", "2", "3")
	other.expect("3")
}

func TestANameKeepsItsKind(t *testing.T) {
	r := newRig(t, actors.Config{})
	r.producer("orders")
	r.consumer("prices::audit", 0)
	r.consumer("all.#::everything", 0)
	r.crash()
	for destination, code := range map[string]fault.Code{
		"topic://orders": fault.WrongKind, "queue://prices": fault.WrongKind, "topic://audit": fault.WrongKind,
		"orders::extra": fault.WrongKind, "news::audit": fault.WrongKind, "news::orders": fault.WrongKind,
		"news::prices": fault.WrongKind, "prices::prices": fault.WrongKind, "everything": fault.WrongKind,
		"topic://DLQ": fault.WrongKind, "prices::DLQ": fault.WrongKind, "prices.*": fault.InvalidName, "a..b": fault.InvalidName,
	} {
		if p := r.producer(destination); p.opened || p.err == nil || p.err.Code != code {
			t.Errorf("%s: got %v, want %v", destination, p.err, code)
		}
	}
	if p := r.producer("queue://news"); !p.opened {
		t.Errorf("a refusal created something: %v", p.err)
	}
}

func TestTransientMessagesKeepTheirOrderAndSkipTheDisk(t *testing.T) {
	r := newRig(t, actors.Config{})
	c, p := r.consumer("q", 10), r.producer("q")
	p.send("0")
	r.disk.shut = true
	p.offer(false, "t1")
	p.offer(true, "d1")
	p.offer(false, "t2")
	r.settle()
	c.expect("0", "t1", "t2")
	if p.confirmed != 2 {
		t.Errorf("%d are confirmed while the third is not synced", p.confirmed)
	}
	r.disk.open()
	r.settle()
	r.crash()
	r.consumer("q", 10).expect("0!", "d1!")
}

func TestIDsAreUniqueAcrossRestarts(t *testing.T) {
	r := newRig(t, actors.Config{})
	var ids []uint64
	for range 3 {
		c, p := r.consumer("q", 10), r.producer("q")
		p.offer(false, "a", "b")
		p.send("c", "d")
		for _, d := range c.got {
			ids = append(ids, d.ID)
		}
		c.ackAll()
		r.crash()
	}
	if slices.Sort(ids); len(slices.Compact(ids)) != 12 {
		t.Errorf("ids repeat: %v", ids)
	}
}

func TestMaximumRates(t *testing.T) {
	r := newRig(t, actors.Config{})
	p := r.producer("q", func(o *actors.OpenProducer) { o.MaxRate = 200 })
	c := r.consumer("q", 1000, func(o *actors.OpenConsumer) { o.MaxRate = 50 })
	r.world.Advance(time.Hour) // Idling earns no burst.
	p.offer(true, numbered("m", 1000, 8)...)
	r.world.Advance(2 * time.Second)
	if p.confirmed < 395 || p.confirmed > 406 || len(c.got) < 98 || len(c.got) > 103 {
		t.Errorf("in 2 s, %d were sent at 200 a second and %d received at 50", p.confirmed, len(c.got))
	}
}
