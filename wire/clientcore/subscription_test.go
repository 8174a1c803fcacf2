package clientcore_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision/seeded"
	"github.com/troupemq/troupe/wire/clientcore"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/internal/wiretest"
)

type config = clientcore.SubscriptionConfig

func TestADeliveryInChunks(t *testing.T) {
	b := connect(t)
	s := b.conn.Subscribe("topic://a.*", config{PrefetchMessages: 1 << 20, MaxRate: 3}, nil)
	b.expect(`open-consumer 1 1 "topic://a.*" 3`, "credit 1 65536 4194304 0")
	receive := start(s.Receive)
	b.Write(f(frame.TypeDeliver, 1, 1, 77, 2, 1234, "a.b", true, false, 6, 2, []byte("\x81\x01\x81")))
	b.waiting(receive)
	b.Write(f(frame.TypeChunk, 1, []byte("\xa1k\x05hi")))
	want := clientcore.Message{Body: []byte("hi"), Properties: map[string]any{"k": int64(5)}, Transient: true}
	if d := receive.Delivery; !reflect.DeepEqual(d.Message, want) || d.ID != 77 || d.Failures != 2 ||
		d.Timestamp().UnixMilli() != 1234 || d.Destination != "topic://a.b" {
		t.Errorf("received %+v", d)
	}
}

func TestCreditReturnsAsMessagesAreTaken(t *testing.T) {
	for name, c := range map[string]config{"messages": {PrefetchMessages: 6, PrefetchBytes: 100}, "bytes": {PrefetchMessages: 100, PrefetchBytes: 6}} {
		t.Run(name, func(t *testing.T) {
			b := connect(t)
			s := b.subscription(c, 5)
			credit := func(taken int) string {
				return fmt.Sprintf("credit 1 %d %d %d", taken+c.PrefetchMessages, taken+int(c.PrefetchBytes), taken)
			}
			b.receive(s, 2)
			b.expect()
			b.receive(s, 1)
			b.expect(credit(3))
			b.receive(s, 2)
			b.expect()
			// Otherwise a message as large as the window would never come.
			b.waiting(start(s.Receive), start(s.Receive))
			b.expect(credit(5))
			b.Write(deliver(6))
			b.expect(credit(6))
			b.Write(deliver(7))
			b.expect()
			s.Buffered()
			b.expect(credit(7))
		})
	}
}

func TestWithoutPrefetchEachReceiveAsksForOne(t *testing.T) {
	b := connect(t)
	s := b.subscription(config{PrefetchBytes: 10}, 0)
	first, second, third := start(s.Receive), start(s.Receive), start(s.Receive)
	b.expect("credit 1 3 10 0")
	b.Write(deliver(1))
	b.ended(nil, first)

	second.Cancel(errGaveUp)
	third.Cancel(errGaveUp)
	b.Write(deliver(2))
	b.expect("credit 1 2 12 2", "settle 1 2 2 1 0")

	b.Write(deliver(3))
	b.waiting(start(s.Receive))
	b.expect("settle 1 3 3 1 0", "credit 1 4 13 3")
	start(s.Close)
	b.expect("close-link 1 1")
}

func TestAcksMergeAndWaitForTheDisk(t *testing.T) {
	b := connect(t)
	s := b.subscription(config{PrefetchMessages: 100, PrefetchBytes: 100}, 9)
	b.receive(s, 8)
	run := []*clientcore.Call{with(s.Ack, 2), with(s.Ack, 3), with(s.Ack, 1)}
	apart := with(s.Ack, 6)
	b.expect("settle 1 1 3 0 1", "settle 1 6 6 0 2") // No credit rides along while there is more to receive.
	b.ended(fault.NotHeld, with(s.Ack, 6))
	again := with(s.AckThrough, 3)
	b.expect()
	b.waiting(run...)
	b.Write(f(frame.TypeSettled, 1, 1, 0, ""))
	b.ended(nil, run...)
	b.waiting(apart, again)

	through := with(s.AckThrough, 7)
	b.expect("settle 1 4 7 0 3")
	b.Write(f(frame.TypeSettled, 1, 3, 0, ""))
	b.ended(nil, apart, again, through, with(s.AckThrough, 7))

	closed := start(s.Close)
	b.expect("close-link 1 8")
	b.Write(f(frame.TypeLinkClosed, 1, 0, ""))
	b.ended(nil, closed, with(s.AckThrough, 7))
	b.ended(clientcore.ErrClosed, with(s.Ack, 8), start(s.Receive))
}

func TestAFailedAckStaysFailed(t *testing.T) {
	b := connect(t)
	s := b.subscription(config{PrefetchMessages: 100}, 2)
	b.receive(s, 1)
	failed := with(s.Ack, 1)
	b.Read()
	b.Write(f(frame.TypeSettled, 1, 1, 1, "restarted"))
	b.receive(s, 1)
	later := with(s.Ack, 2)
	b.Read()
	b.Write(f(frame.TypeSettled, 1, 2, 0, ""))
	b.ended(fault.Internal, failed, with(s.AckThrough, 1))
	b.ended(nil, later, with(s.AckThrough, 2))
}

func TestAutoAckNeverWithholdsWhatItHasAcknowledged(t *testing.T) {
	for name, end := range map[string]func(*broker, *clientcore.Call){
		"confirmed": func(b *broker, _ *clientcore.Call) { b.Write(f(frame.TypeSettled, 1, 1, 0, "")) },
		"failed":    func(b *broker, _ *clientcore.Call) { b.Write(f(frame.TypeSettled, 1, 1, 1, "")) },
		"cancelled": func(_ *broker, call *clientcore.Call) { call.Cancel(errGaveUp) },
		"lost":      func(b *broker, _ *clientcore.Call) { b.Handler.Closed(errGaveUp) },
	} {
		b := connect(t)
		receive := start(b.subscription(config{PrefetchMessages: 10, PrefetchBytes: 10, AutoAckBatch: 1}, 1).Receive)
		b.expect("settle 1 1 1 0 1", "credit 1 11 11 1")
		b.waiting(receive)
		end(b, receive)
		if b.ended(nil, receive); receive.Delivery.Tag != 1 {
			t.Errorf("%s: no delivery", name)
		}
	}
}

func TestLazyAcksGoInBatchesOrAfterADelay(t *testing.T) {
	b := connect(t)
	s := b.subscription(config{PrefetchMessages: 100, PrefetchBytes: 100, AutoAckBatch: 3, UnconfirmedAcks: true}, 9)
	b.receive(s, 2)
	b.expect()
	b.receive(s, 1)
	b.expect("settle 1 1 3 0 0")

	b.ended(nil, start(s.Take), start(s.Take), with(s.Handled, 4))
	b.clock.Advance(clientcore.LazyAckDelay - 1)
	b.expect()
	b.clock.Advance(1)
	b.expect("settle 1 4 4 0 0")
}

func TestCloseReportsALazyAckThatFailed(t *testing.T) {
	b := connect(t)
	s := b.subscription(config{PrefetchMessages: 100, AutoAckBatch: 3}, 1)
	b.receive(s, 1)
	closed := start(s.Close)
	b.Write(f(frame.TypeSettled, 1, 1, 1, "restarted"), f(frame.TypeLinkClosed, 1, 0, ""))
	b.ended(fault.Internal, closed)
}

// The broker allows no more settles than deliveries, so each must settle something new.
func TestAcksInAnyOrderSettleExactlyWhatWasAcked(t *testing.T) {
	const count = 20
	seeded.Check(t, func(rt *rapid.T) {
		b := connect(t)
		s := b.subscription(config{PrefetchMessages: 100, UnconfirmedAcks: true}, count)
		var acked, settled [count + 1]bool
		var seen uint64
		ack := func(how func(uint64, *clientcore.Call), cumulative bool) func(*rapid.T) {
			return func(rt *rapid.T) {
				tag := rapid.Uint64Range(1, seen).Draw(rt, "tag")
				with(how, tag)
				for acked[tag] = true; cumulative && tag > 0; tag-- {
					acked[tag] = true
				}
			}
		}
		receive := func(*rapid.T) { seen = max(seen, start(s.Receive).Delivery.Tag) }
		write := func(rt *rapid.T) {
			for _, line := range wiretest.Describe(t, b.Read()) {
				var first, last int
				if _, err := fmt.Sscanf(line, "settle 1 %d %d 0 0", &first, &last); err != nil && strings.HasPrefix(line, "credit") {
					continue
				}
				before := settled
				for tag := first; tag <= last; tag++ {
					settled[tag] = true
				}
				if settled == before {
					rt.Fatalf("%s settles nothing", line)
				}
			}
			if settled != acked {
				rt.Fatalf("settled %v\nacked   %v", settled, acked)
			}
		}
		receive(rt)
		rt.Repeat(map[string]func(*rapid.T){"receive": receive, "write": write, "ack": ack(s.Ack, false), "through": ack(s.AckThrough, true)})
		write(rt)
	})
}
