package actors_test

import (
	"slices"
	"testing"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
)

func (r *rig) expectDead(queue, body string, want actors.DeadLetter) {
	r.Helper()
	c := r.consumer(queue, 10, browsing)
	c.expect(body)
	got := *c.got[0].Message.DeadLetter
	if want.TimeMillis = got.TimeMillis; got != want || got.TimeMillis < c.got[0].Message.TimeMillis {
		r.Fatalf("got %+v, want %+v", got, want)
	}
}

func TestCountSurvivesRestartsAndEndsInTheDeadLetterQueue(t *testing.T) {
	r := newSmallRig(t)
	r.producer("q").send("bad")
	for count := range uint32(10) {
		c := r.consumer("q", 1)
		if len(c.got) != 1 || c.got[0].Failures != count {
			t.Fatalf("delivery %d: %+v", count+1, c.got)
		}
		if c.give(actors.Failed, 1); count%3 == 0 {
			r.churn()
		}
		r.crash()
	}
	r.holds("q")
	r.expectDead("DLQ", "bad", actors.DeadLetter{Queue: "q", Reason: actors.ReasonFailed, Failures: 10})
}

func TestStopsOfTheBrokerDoNotCountAgainstAMessage(t *testing.T) {
	r := newSmallRig(t, actors.Setting{MaxDeliveries: 2})
	r.producer("q").send("good")
	for range 4 {
		r.consumer("q", 1)
		r.broker.Stop()
		r.settle()
		r.crash()
	}
	if c := r.consumer("q", 1); len(c.got) != 1 || c.got[0].Failures != 1 {
		t.Fatalf("%+v", c.got)
	}
}

func TestRedeliveryBacksOffAcrossACrash(t *testing.T) {
	r := newSmallRig(t, actors.Setting{RedeliveryDelay: time.Minute, RedeliveryMultiplier: 3, MaxRedeliveryDelay: 5 * time.Minute})
	r.producer("q").send("bad")
	c := r.consumer("q", 1)
	for _, delay := range []time.Duration{time.Minute, 3 * time.Minute, 5 * time.Minute} {
		c.give(actors.Failed, 1)
		r.crash()
		c = r.consumer("q", 1)
		r.world.Advance(delay - time.Second)
		c.expect()
		r.world.Advance(time.Second)
		c.expect("bad!")
	}
}

func TestJitterSpreadsRedeliveries(t *testing.T) {
	r := newSmallRig(t, actors.Setting{RedeliveryDelay: time.Minute, RedeliveryJitter: 0.5})
	r.producer("q").send(numbered("m", 200, 5)...)
	c := r.consumer("q", 400)
	c.post(actors.Settle{First: 1, Last: 200, Outcome: actors.Failed})
	var back []int
	for _, wait := range []time.Duration{29 * time.Second, 31 * time.Second, 31 * time.Second} {
		r.world.Advance(wait)
		back = append(back, len(c.got)-200)
	}
	if back[0] != 0 || back[1] < 70 || back[1] > 130 || back[2] != 200 {
		t.Fatalf("back after 29, 60 and 91 s: %v", back)
	}
}

func TestDeadLetterNeedsNoRouteNorRoomAndNeverLeaves(t *testing.T) {
	r := newSmallRig(t, actors.Setting{DeadLetterAddress: "dead", MaxMessages: 1, WhenFull: actors.DropOldest, MaxDeliveries: 1})
	p, c := r.producer("q"), r.consumer("q", 10)
	for tag, body := range []string{"1", "2"} {
		p.send(body)
		c.give(actors.Rejected, tag+1)
	}
	mourner := r.consumer("dead", 2)
	mourner.give(actors.Rejected, 1)
	mourner.give(actors.Failed, 2)
	r.crash()
	r.holds("dead", "1", "2")
}

func TestRollbackCountsAsAFailure(t *testing.T) {
	r := newSmallRig(t, actors.Setting{MaxDeliveries: 3})
	r.producer("q").send("bad")
	n := r.connect()
	c := n.consumer("q", 10)
	for tag := range uint64(3) {
		tx := n.begin()
		c.ackIn(tx, tag+1, tag+1)
		n.rollback(tx)
	}
	r.expectDead("DLQ", "bad", actors.DeadLetter{Queue: "q", Reason: actors.ReasonFailed, Failures: 3})
}

func TestPoisonTakesNoGoodMessageWithIt(t *testing.T) {
	for name, finish := range map[string]func(*consumer, *conn, uint64, bool){
		"acks": func(c *consumer, _ *conn, tag uint64, lives bool) {
			if lives {
				c.ack(tag, tag)
			}
		},
		"acks in a transaction before it works": func(c *consumer, n *conn, tag uint64, lives bool) {
			tx := n.begin()
			if c.ackIn(tx, tag, tag); lives {
				n.commit(tx, 0)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, actors.Config{})
			bodies := numbered("m", 1000, 5)
			r.producer("q").send(bodies...)
			var handled []string
			deaths := 0
			for alive := false; !alive && deaths < 20; {
				n := r.connect()
				c := n.consumer("q", 1000)
				alive = true
				for i := 0; alive && i < len(c.got); i++ {
					body := string(c.got[i].Message.Body)
					if alive = body != bodies[300]; alive {
						handled = append(handled, body)
					}
					finish(c, n, uint64(i+1), alive)
				}
				if n.lose(); !alive {
					if deaths++; deaths == 4 {
						r.crash()
					}
				}
			}
			if deaths != 10 || !slices.Equal(handled, slices.Delete(slices.Clone(bodies), 300, 301)) {
				t.Fatalf("%d deaths, %d handled", deaths, len(handled))
			}
			r.expectDead("DLQ", bodies[300], actors.DeadLetter{Queue: "q", Reason: actors.ReasonPoison, Failures: 10})
		})
	}
}

func TestOneLossMakesNoSuspectAndLossesTogetherKillNothing(t *testing.T) {
	r := newSmallRig(t, actors.Setting{MaxDeliveries: 1, RedeliveryDelay: time.Hour})
	r.producer("q").send("1", "2")
	r.consumer("q", 10).lose()
	c := r.consumer("q", 10)
	c.expect("1!", "2!")
	c.lose()
	first, second := r.consumer("q", 10), r.consumer("q", 10)
	first.expect("1!")
	second.expect("2!")
}

func TestConsumerThatStopsAcknowledging(t *testing.T) {
	for _, action := range []actors.WhenAckOverdue{actors.Report, actors.Disconnect} {
		r := newSmallRig(t, actors.Setting{AckTimeout: time.Minute, WhenAckOverdue: action})
		idle := r.consumer("q", 0)
		r.producer("q").send("1", "2", "3")
		slow := r.consumer("q", 3)
		for tag := range uint64(2) {
			r.world.Advance(50 * time.Second)
			slow.ack(tag+1, tag+1)
		}
		if slow.closed {
			t.Fatal("it was closed while it made progress")
		}
		if r.world.Advance(70 * time.Second); action == actors.Report {
			r.holds("q")
		} else {
			slow.expectClosed(fault.Timeout)
			r.holds("q", "3")
		}
		if idle.closed {
			t.Fatal("one that held nothing was closed")
		}
	}
}
