package clientcore_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/clientcore"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/internal/wiretest"
)

func TestAProducerAsksOnceForWhatItNeeds(t *testing.T) {
	b := connect(t)
	opened := new(clientcore.Call)
	p := b.conn.OpenProducer("q", clientcore.ProducerConfig{WindowBytes: 9000, MaxRate: 2.5}, opened)
	first, second := with(p.Send, text("aaaa")), with(p.SendAsync, text("bb"))
	b.expect(`open-producer 1 1 "q" 1000 9000 2.5`, "want 1 0 260")

	b.Write(f(frame.TypeLinkOpened, 1), f(frame.TypeConfirmed, 1, 0, 259))
	b.expect() // The smaller message must not pass the first.
	b.Write(f(frame.TypeConfirmed, 1, 0, 300))
	b.expect(`send 1 true 0 4 "aaaa"`, "want 1 300 258")
	b.waiting(first, second)

	b.Write(f(frame.TypeConfirmed, 1, 1, 558))
	b.expect(`send 1 true 0 2 "bb"`)
	if b.ended(nil, opened, first, second); second.Number != 2 {
		t.Errorf("the second message has the number %d", second.Number)
	}
}

func TestTheWindowBoundsUnconfirmedMessages(t *testing.T) {
	b := connect(t)
	p := b.producer(clientcore.ProducerConfig{WindowMessages: 2}, 1e6)
	b.ended(nil, with(p.SendAsync, text("a")), with(p.SendAsync, text("b")))
	third := with(p.SendAsync, clientcore.Message{Transient: true, Properties: map[string]any{"k": true}})
	b.ended(nil, start(func(call *clientcore.Call) { // This must not spoil the head of the third.
		p.SendAsync(clientcore.Message{Properties: map[string]any{"z": false}}, call)
		call.Cancel(nil)
	}))
	b.expect(`send 1 true 0 1 "a"`, `send 1 true 0 1 "b"`)
	b.waiting(third)
	b.Write(f(frame.TypeConfirmed, 1, 2, 1_000_000))
	b.expect(`send 1 false 6 0 "\x81\x01\x81\xa1k\xc3"`)
}

func TestACancelledSendIsWithdrawn(t *testing.T) {
	b := connect(t)
	p := b.producer(clientcore.ProducerConfig{}, 0)
	first, second := with(p.Send, text("aaaa")), with(p.Send, text("b"))
	first.Cancel(errGaveUp)
	second.Cancel(errGaveUp)
	b.Write(f(frame.TypeConfirmed, 1, 0, 1000))
	b.expect("want 1 0 260", "want 1 0 257", "want 1 0 0")
	b.ended(errGaveUp, first, second)
}

func TestEveryRecallIsAnsweredAfterTheSends(t *testing.T) {
	b := connect(t)
	p := b.producer(clientcore.ProducerConfig{WindowMessages: 1}, 1000)
	with(p.Send, text("a"))
	b.Write(f(frame.TypeRecall, 1), f(frame.TypeRecall, 1))
	b.expect(`send 1 true 0 1 "a"`, "want 1 1000 0", "want 1 1000 0")
	b.Write(f(frame.TypeConfirmed, 1, 0, 2000))
	with(p.Send, text("bb"))
	b.Write(f(frame.TypeRecall, 1))
	b.expect("want 1 2000 258")
}

func TestLocalFailuresLeaveTheProducerUsable(t *testing.T) {
	b := connect(t)
	p := b.producer(clientcore.ProducerConfig{}, 1000)
	b.ended(fault.TooLarge, with(p.Send, clientcore.Message{Body: make([]byte, maxMessageBytes), Properties: map[string]any{"k": 1}}))
	b.ended(fault.InvalidValue, with(p.Send, clientcore.Message{Properties: map[string]any{"k": p}}), with(p.Await, 1))
	b.ended(nil, start(p.Flush), with(p.SendAsync, text("a")))
	b.expect(`send 1 true 0 1 "a"`)
}

func TestBadSettingsOpenNothing(t *testing.T) {
	b := connect(t)
	for _, config := range []clientcore.ProducerConfig{{WindowMessages: -1}, {WindowBytes: -1}, {MaxRate: math.NaN()}} {
		b.ended(fault.InvalidValue, start(func(call *clientcore.Call) { b.conn.OpenProducer("q", config, call) }))
	}
	for _, config := range []clientcore.SubscriptionConfig{{PrefetchMessages: -1}, {MaxRate: -1}, {AutoAckBatch: -1}} {
		b.ended(fault.InvalidValue, start(func(call *clientcore.Call) { b.conn.Subscribe("q", config, call) }))
	}
	b.ended(fault.InvalidName, with(b.conn.SharedProducer(strings.Repeat("n", 1<<20)).Send, text("a")))
	b.expect()
}

func TestARefusalFailsOneMessageAndOneFlush(t *testing.T) {
	b := connect(t)
	p := b.producer(clientcore.ProducerConfig{}, 1e6)
	first, early := with(p.Send, text("a")), start(p.Flush)
	second, third, flush := with(p.Send, text("b")), with(p.Send, text("c")), start(p.Flush)
	b.Write(f(frame.TypeRefused, 1, 2, 8, "full"), f(frame.TypeConfirmed, 1, 3, 1_000_000))
	b.ended(nil, first, early, third, with(p.Await, 3), start(p.Flush))
	b.ended(fault.LimitExceeded, second, flush, with(p.Await, 2))
}

func TestAForgottenRefusalIsTakenForNeitherOutcome(t *testing.T) {
	const count = 5000
	for _, step := range []uint64{1, 2, 3} {
		b := connect(t)
		p := b.producer(clientcore.ProducerConfig{WindowMessages: count}, 1e9)
		for number := uint64(1); number <= count; number++ {
			if with(p.SendAsync, text("a")); number%step == 0 {
				b.Write(f(frame.TypeRefused, 1, number, fault.Full, fmt.Sprint("no room for ", number)))
			}
		}
		b.Write(f(frame.TypeConfirmed, 1, count, 1_000_000_000))
		for number := uint64(1); number <= count; number++ {
			switch call := with(p.Await, number); {
			case step > 1 && number > step && number <= (count/step-1023)*step:
				if b.says(call, "outcome unknown"); errors.Is(call.Err, fault.Full) {
					t.Fatalf("message %d may be confirmed, but its error is a refusal: %v", number, call.Err)
				}
			case number%step == 0:
				b.ended(fault.Full, call)
			default:
				b.ended(nil, call)
			}
		}
		b.says(start(p.Flush), fmt.Sprint("no room for ", step))
	}
}

func TestClosingAProducerWaitsForItsConfirms(t *testing.T) {
	for _, patient := range []bool{true, false} {
		b := connect(t)
		p := b.producer(clientcore.ProducerConfig{WindowMessages: 1}, 1000)
		sent, blocked, closed := with(p.Send, text("a")), with(p.Send, text("b")), start(p.Close)
		b.expect(`send 1 true 0 1 "a"`)
		b.ended(clientcore.ErrClosed, blocked)
		var want error
		if patient {
			b.Write(f(frame.TypeConfirmed, 1, 1, 1000))
		} else {
			closed.Cancel(nil)
			want = clientcore.ErrClosed
		}
		b.expect("close-link 1 0")
		b.Write(f(frame.TypeRecall, 1), f(frame.TypeLinkClosed, 1, 0, ""))
		b.expect()
		b.ended(nil, closed)
		b.ended(want, sent, start(p.Close))
	}
}

func TestALargeBodyHoldsUpNothingElse(t *testing.T) {
	b := connect(t)
	large := b.producer(clientcore.ProducerConfig{}, 1e6)
	with(large.SendAsync, clientcore.Message{Body: make([]byte, 4*frame.ChunkBytes)})
	with(large.SendAsync, text("after"))
	if got := wiretest.Describe(t, b.Pull(1)); len(got) != 1 {
		t.Fatalf("with room for one frame: %q", got)
	}
	small := b.conn.OpenProducer("q", clientcore.ProducerConfig{}, nil)
	b.Write(f(frame.TypeConfirmed, 2, 0, 1000))
	with(small.SendAsync, text("a"))
	b.expect(`open-producer 1 2 "q" 1000 0 0`,
		"chunk 1 <65536>", `send 2 true 0 1 "a"`, "chunk 1 <65536>", "chunk 1 <65536>", `send 1 true 0 5 "after"`)
}

func TestSharedProducersAreBoundedAndReplaced(t *testing.T) {
	b := connect(t)
	oldest := with(b.conn.SharedProducer("q1").Send, text("a"))
	for i := 2; i <= 64; i++ {
		b.conn.SharedProducer(fmt.Sprint("q", i))
	}
	b.Read()
	b.conn.SharedProducer("q2")
	b.conn.SharedProducer("q65")
	b.conn.SharedProducer("q66")
	b.expect(`open-producer 1 65 "q65" 1000 0 0`, `open-producer 1 66 "q66" 1000 0 0`, "close-link 3 0")

	b.Write(f(frame.TypeConfirmed, 1, 0, 1000))
	b.expect(`send 1 true 0 1 "a"`)
	b.Write(f(frame.TypeConfirmed, 1, 1, 1000), f(frame.TypeLinkClosed, 2, 1, "crashed"))
	b.ended(nil, oldest)
	b.conn.SharedProducer("q2")
	b.expect("close-link 1 0", `open-producer 1 67 "q2" 1000 0 0`)
}

func TestANewSendDoesNotPassABlockedOne(t *testing.T) {
	b := connect(t)
	p := b.producer(clientcore.ProducerConfig{}, 0)
	large := with(p.SendAsync, text("aaaa"))
	b.Write(f(frame.TypeConfirmed, 1, 0, 259))
	b.waiting(large, with(p.SendAsync, text("b")))
}
