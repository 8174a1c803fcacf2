package actors_test

import (
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
)

func limited(maxMessages, maxSizeBytes int64) actors.Config {
	return withSetting(actors.Setting{MaxMessages: maxMessages, MaxSizeBytes: maxSizeBytes})
}

func TestHardLimitHoldsAndIsSharedFairly(t *testing.T) {
	r := newRig(t, limited(6, 0))
	r.producer("q").send("idle") // It keeps its credit.
	producers := []*producer{r.producer("q"), r.producer("q"), r.producer("q")}
	for _, p := range producers {
		p.offer(true, numbered("m", 100, 100)...)
	}
	r.settle()
	c, before := r.consumer("q", 1000), []int{producers[0].confirmed, producers[1].confirmed, producers[2].confirmed}
	for acked := range 90 {
		if held := len(c.got) - acked; held != 6 {
			t.Fatalf("after %d acks the queue holds %d", acked, held)
		}
		c.ack(uint64(acked+1), uint64(acked+1))
	}
	for i, p := range producers {
		if share := p.confirmed - before[i]; share != 30 {
			t.Errorf("producer %d got %d of 90 places", i, share)
		}
	}
}

func TestHardLimitHoldsAcrossACrash(t *testing.T) {
	r := newRig(t, limited(0, 10))
	r.producer("q").send("aaaa", "bbbb")
	r.crash()
	p := r.producer("q").send("cc", "d")
	if p.confirmed != 1 {
		t.Fatalf("%d confirmed", p.confirmed)
	}
	if r.consumer("q", 1).ackAll(); p.confirmed != 2 {
		t.Fatalf("%d confirmed after room was made", p.confirmed)
	}
}

func TestSmallMessagesDoNotStarveALargeOne(t *testing.T) {
	r := newRig(t, limited(0, 100))
	r.producer("q").send(numbered("s", 100, 10)...)
	large := r.producer("q").send(strings.Repeat("L", 95))
	c := r.consumer("q", 1000)
	for tag := range uint64(12) {
		c.ack(tag+1, tag+1)
	}
	if large.confirmed != 1 {
		t.Fatal("the large message still waits")
	}
}

func TestMessageThatCanNeverFitIsRefusedAndTheLinkCarriesOn(t *testing.T) {
	r := newRig(t, limited(0, 10))
	p := r.producer("q").send("1", "far too large", "3")
	if err := p.refused[2]; len(p.refused) != 1 || err == nil || err.Code != fault.TooLarge || p.confirmed != 3 {
		t.Fatalf("refused %v, confirmed through %d", p.refused, p.confirmed)
	}
	r.consumer("q", 10).expect("1", "3")
}

func TestFullSubscriptionBlocksItsTopicUntilItEnds(t *testing.T) {
	r := newRig(t, limited(2, 0))
	slow, other := r.consumer("prices.*", 0), r.consumer("prices.eu::other", 10)
	p := r.producer("prices.eu").send("1", "2", "3")
	other.ackAll()
	r.producer("other").send("direct")
	other.expect("1", "2", "direct")
	slow.lose()
	if p.confirmed != 3 {
		t.Fatalf("%d confirmed", p.confirmed)
	}
}

// With a memory journal nothing can be paged out.
func TestMemoryBudgetBlocksProducersAndIdleOnesGiveWay(t *testing.T) {
	const limit, cost = 256 << 10, 1024
	r := newRig(t, actors.Config{MemoryLimitBytes: limit, Volatile: true})
	for range 5 {
		r.producer("topic://unheard").send("idle")
	}
	p := r.producer("q").send(numbered("m", 600, cost-actors.OverheadBytes)...)
	if p.confirmed != limit/cost {
		t.Fatalf("%d confirmed, where %d fit; %+v", p.confirmed, limit/cost, r.usage())
	}
	c := r.consumer("q", 1000)
	for range 4 {
		c.ackAll()
	}
	p.lose()
	if usage := r.usage(); len(c.got) != 600 || usage.StoredBytes != 0 || usage.CreditBytes != 0 {
		t.Fatalf("%d delivered; %+v", len(c.got), usage)
	}
}

func TestProducerThatIgnoresARecallIsClosed(t *testing.T) {
	r := newRig(t, actors.Config{MemoryLimitBytes: 256 << 10, Volatile: true})
	hoarder := r.producer("topic://unheard").send("x")
	hoarder.deaf = true
	p := r.producer("q").send(strings.Repeat("x", 250<<10))
	if p.confirmed != 0 {
		t.Fatal("the budget was exceeded")
	}
	r.world.Advance(time.Minute)
	if p.confirmed != 1 || hoarder.err == nil || hoarder.err.Code != fault.Timeout {
		t.Fatalf("%d confirmed; the hoarder was told %v", p.confirmed, hoarder.err)
	}
}

func TestMessageThatWaitsForMemoryDoesNotStopSmallerOnes(t *testing.T) {
	r := newRig(t, actors.Config{MemoryLimitBytes: 256 << 10, Volatile: true})
	r.producer("backlog").send(strings.Repeat("x", 200<<10))
	large := r.producer("q").send(strings.Repeat("x", 100<<10))
	small := r.producer("q").send("1", "2")
	r.world.Advance(time.Second)
	if large.confirmed != 0 || small.confirmed != 2 {
		t.Fatalf("%d large and %d small are confirmed", large.confirmed, small.confirmed)
	}
	if r.consumer("backlog", 1).ackAll(); large.confirmed != 1 {
		t.Fatal("the large one still waits")
	}
}

func TestMessageLargerThanTheBudgetNamesTheLimit(t *testing.T) {
	r := newRig(t, actors.Config{MemoryLimitBytes: 64 << 10})
	p := r.producer("q").send("fits", strings.Repeat("x", 64<<10))
	if p.confirmed != 1 || p.err == nil || !strings.Contains(p.err.Error(), "--memory-limit") {
		t.Fatalf("%d confirmed, then %v", p.confirmed, p.err)
	}
}

func TestProducerWindowBoundsWhatIsUnconfirmed(t *testing.T) {
	r := newRig(t, actors.Config{})
	p := r.producer("q", func(o *actors.OpenProducer) { o.WindowBytes = 10 << 10 })
	r.disk.shut = true
	p.send(numbered("m", 100, 1024-actors.OverheadBytes)...)
	if sent := 100 - len(p.unsent); sent != 10 {
		t.Fatalf("%d were let in", sent)
	}
	r.disk.open()
	if r.settle(); p.confirmed != 100 {
		t.Fatalf("%d confirmed", p.confirmed)
	}
}

func TestSendingWithoutCreditClosesTheLink(t *testing.T) {
	r := newRig(t, actors.Config{})
	p := r.producer("q")
	p.post(actors.Publish{Messages: []*actors.Message{{Body: []byte("free ride")}}})
	r.consumer("q", 1).expect()
	if p.err == nil || p.err.Code != fault.Protocol {
		t.Fatalf("told %v", p.err)
	}
}

func TestProducersWaitingAtOneLimitLeaveMemoryForOtherQueues(t *testing.T) {
	config := limited(2, 0)
	config.MemoryLimitBytes = 256 << 10
	r := newRig(t, config)
	body := strings.Repeat("x", 10<<10)
	var blocked []*producer
	for range 40 {
		blocked = append(blocked, r.producer("full").send(body))
	}
	if p := r.producer("other").send(strings.Repeat("y", 150<<10)); p.confirmed != 1 {
		t.Fatalf("the other queue's producer waits; %+v", r.usage())
	}
	c := r.consumer("full", 100)
	for i, p := range blocked {
		if p.confirmed != 1 {
			t.Fatalf("producer %d has lost its turn", i)
		}
		c.ack(uint64(i+1), uint64(i+1))
	}
}

func TestOversizedMessageIsRefusedAtOnceWhileOthersWait(t *testing.T) {
	config := limited(0, 5000)
	config.MemoryLimitBytes, config.Volatile = 64<<10, true
	r := newRig(t, config)
	r.producer("q").send(numbered("m", 3, 4000)...)
	if p := r.producer("q").send(strings.Repeat("x", 5001)); p.refused[1] == nil {
		t.Fatal("it waits")
	}
}
