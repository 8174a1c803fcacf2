package check

import (
	"slices"
	"testing"
	"time"
)

// A story is told to a ledger, a millisecond an event.
type story struct {
	*Ledger
	now      time.Duration
	objected []string
	producer *Producer
}

func (s *story) offer() *Message {
	m := &Message{ID: int64(len(s.sent) + 1), Body: []byte("body"), Durable: true}
	s.producer.Offer(m)
	s.producer.Sent(m)
	return m
}

func (s *story) send() *Message {
	m := s.offer()
	s.producer.Confirmed(m)
	return m
}

func (s *story) consumer(source string) *Consumer { return s.Consuming(source, 10, 0) }

func delivery(m *Message, marked bool) Delivery {
	return Delivery{Message: m.ID, ID: uint64(m.ID), Address: "q", Body: m.Body, Durable: true, Redelivered: marked}
}

// seeAcrossACrash has a message with a duplicate key come unmarked twice, and with its id only the second time.
func (s *story) seeAcrossACrash(durable bool) {
	m := s.offer()
	m.Durable, m.Properties = durable, map[string]any{DuplicateProperty: "key"}
	d := delivery(m, false)
	d.ID, d.Durable, d.Properties = 0, durable, m.Properties
	s.consumer("q").See(d)
	s.Down()
	s.Up()
	d.ID = 7
	s.consumer("q").See(d)
}

// drainAfterLosses has a drain bring one of two messages.
func (s *story) drainAfterLosses(losses int) {
	first, _ := s.send(), s.send()
	for range losses {
		s.consumer("q").Ended(false)
	}
	s.now += time.Hour
	c, asked := s.consumer("q"), s.Now()
	c.See(delivery(first, true))
	c.RanDry(asked, 1)
}

// These are the rules, and the excuses, that no planted bug reaches.
func TestRulesAndExcuses(t *testing.T) {
	for name, c := range map[string]struct {
		want string
		tell func(s *story)
	}{
		"a message that nobody sent": {Invented, func(s *story) { s.consumer("q").See(Delivery{Message: 7}) }},
		"delivered after a refusal": {Invented, func(s *story) {
			m := s.offer()
			s.producer.Failed(m, true)
			s.consumer("q").See(delivery(m, false))
		}},
		"refused after a delivery": {Invented, func(s *story) {
			m := s.offer()
			s.consumer("q").See(delivery(m, false))
			s.producer.Failed(m, true)
		}},
		"listed, though it came and went before the answer": {"", func(s *story) {
			c := s.consumer("q")
			census := s.Counting("q")
			m := s.send()
			seen := c.See(delivery(m, false))
			seen.Acking()
			seen.Acked()
			census.Listed("", []ListedMessage{{Message: m.ID}})
		}},
		"a dead letter that crashed nothing": {Invented, func(s *story) { s.consumer(DeadLetters).See(delivery(s.send(), false)) }},
		"a dead letter that vanishes": {Lost, func(s *story) {
			m := s.send()
			s.Suspect(m.ID)
			s.consumer(DeadLetters).See(delivery(m, false))
			s.Finish()
		}},
		"a send that shows before its commit": {Atomicity, func(s *story) {
			m := &Message{ID: 1, Body: []byte("body"), Durable: true}
			s.Begin("t").Send("q", m)
			s.consumer("q").See(delivery(m, false))
		}},
		"an unanswered commit that keeps its ack and loses its send": {Atomicity, func(s *story) {
			tx := s.Begin("t")
			tx.Ack(s.consumer("q").See(delivery(s.send(), false)))
			tx.Send("q", &Message{ID: 2, Durable: true})
			tx.Asking()
			tx.Unanswered()
			s.Finish()
		}},
		"a prepared branch that lets go": {Recovery, func(s *story) {
			tx, c, m := s.Begin("t"), s.consumer("q"), s.send()
			tx.Ack(c.See(delivery(m, false)))
			tx.Preparing()
			tx.Prepared()
			c.See(delivery(m, true))
		}},
		"a finished branch that is listed": {Recovery, func(s *story) {
			tx := s.Begin("t")
			tx.Preparing()
			tx.Closing()
			tx.Closed()
			s.Listed(s.Now()+1, []Listing{{Name: "t"}})
		}},
		"a heuristic outcome that nobody ordered": {Recovery, func(s *story) {
			s.Begin("t").Preparing()
			s.Listed(s.Now(), []Listing{{Name: "t", ForcedCommit: true}})
		}},
		"dead and acknowledged": {DeadLetter, func(s *story) {
			m := s.send()
			c := s.consumer("q")
			c.See(delivery(m, false)).Failing(true)
			letter := delivery(m, false)
			letter.ID, letter.Death = 9, Death{Reason: Rejected, Queue: "q", Failures: 1}
			s.consumer(DeadLetters).See(letter)
			c.See(delivery(m, true)).Acked()
		}},
		"an id that changes": {Altered, func(s *story) {
			d, c := delivery(s.send(), true), s.consumer("q")
			c.See(d)
			d.ID++
			c.See(d)
		}},
		"a property that appears": {Altered, func(s *story) {
			d := delivery(s.send(), false)
			d.Properties = map[string]any{"k": 1}
			s.consumer("q").See(d)
		}},
		"a producer past its window": {Window, func(s *story) { _, _, _ = s.offer(), s.offer(), s.offer() }},
		"a consumer past its window": {Window, func(s *story) {
			d := delivery(s.send(), false)
			d.Buffered = 11
			s.consumer("q").See(d)
		}},
		"first deliveries out of order, fault or no": {Reordered, func(s *story) {
			first, second, c := s.send(), s.send(), s.consumer("q")
			s.Calm()
			c.See(delivery(second, false))
			c.See(delivery(first, false))
		}},
		"a repeat after a close, which vouches for an ack": {Returned, func(s *story) {
			d, c := delivery(s.send(), true), s.consumer("q")
			c.See(d).Acking()
			c.Ended(true)
			s.consumer("q").See(d)
		}},

		"a budget past its limit, after a start that was": {Memory, func(s *story) {
			s.Up()
			s.Uses(0, 2<<20)
			s.Uses(0, 1<<20)
			s.Uses(0, 2<<20)
		}},
		"a delivery from a deleted queue": {Returned, func(s *story) {
			m := s.send()
			s.Purging("q", true).Done()
			s.consumer("q").See(delivery(m, false))
		}},
		"a message sent after a purge, and lost": {Lost, func(s *story) {
			s.Purging("q", false).Done()
			s.send()
			s.Finish()
		}},

		"a start past the memory limit": {"", func(s *story) {
			s.Up()
			s.Uses(0, 2<<20)
			s.Uses(0, 3<<19)
		}},
		"a message that a consumer may have held over a purge": {"", func(s *story) {
			m, c := s.send(), s.consumer("q")
			s.Purging("q", false).Done()
			c.Ended(true)
			s.consumer("q").See(delivery(m, false))
		}},
		"a producer passed while its credit is on its way": {"", func(s *story) {
			slow, first, _ := s.producer, s.offer(), s.offer()
			s.now += time.Minute
			slow.Confirmed(first)
			s.producer = s.Producing("q", 2, 0, false)
			for range 2 * fairnessSlack {
				s.send()
			}
		}},
		"a repeat after an ack in doubt": {"", func(s *story) {
			d, c := delivery(s.send(), true), s.consumer("q")
			c.See(d).Acking()
			c.Ended(false)
			s.consumer("q").See(d)
		}},
		"a transient message lost in a crash": {"", func(s *story) {
			m := s.offer()
			m.Durable = false
			s.producer.Confirmed(m)
			s.Down()
			s.Finish()
		}},
		"a transient message stored again after a crash, first seen with no id": {"", func(s *story) { s.seeAcrossACrash(false) }},
		"a durable one, which can only be the same again":                       {Unmarked, func(s *story) { s.seeAcrossACrash(true) }},
		"a drain that a suspect may bar":                                        {"", func(s *story) { s.drainAfterLosses(2) }},
		"a drain that nothing bars":                                             {Protocol, func(s *story) { s.drainAfterLosses(1) }},
		"a repeat from a queue's restart, read after the broker's": {"", func(s *story) {
			m, c := s.send(), s.consumer("q")
			c.See(delivery(m, false))
			s.Calm()
			s.Down()
			s.Up()
			c.See(delivery(m, true))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := &story{}
			s.Ledger = NewLedger(Config{
				MemoryBytes: 1 << 20,
				Now:         func() time.Duration { s.now += time.Millisecond; return s.now },
				Report:      func(check string, _ int64, _ string) { s.objected = append(s.objected, check) },
			})
			s.producer = s.Producing("q", 2, 0, false)
			if c.tell(s); append(s.objected, "")[0] != c.want {
				t.Errorf("objected %v, want %q", s.objected, c.want)
			}
		})
	}
}

func TestOnlyARefusalOfEveryLinkForgetsAQueue(t *testing.T) {
	l := NewLedger(Config{Now: func() time.Duration { return 0 }})
	l.Consuming("news::kept", 1, 0)
	l.Consuming("other::kept", 1, 0).Refused()
	l.Producing("a..b", 1, 0, false).Refused()
	if got := l.Sources(); !slices.Equal(got, []string{"news::kept"}) {
		t.Errorf("sources: %v", got)
	}
}
