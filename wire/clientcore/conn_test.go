package clientcore_test

import (
	"io"
	"slices"
	"testing"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/clientcore"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/internal/wiretest"
)

func TestHandshakeFailures(t *testing.T) {
	for text, test := range map[string]struct {
		answer func(*broker)
		want   error
	}{
		`not a Troupe broker: it answered "HTTP/1.1 400`: {func(b *broker) { b.Write([]byte("HTTP/1.1 400 Bad Request")) }, fault.Protocol},
		"no handshake within 10s":                        {func(b *broker) { b.clock.Advance(10 * time.Second) }, fault.Timeout},
		"too old":                                        {func(b *broker) { b.Write(preamble, f(frame.TypeClose, 3, "too old")) }, fault.Version},
		"did not offer":                                  {func(b *broker) { b.Write(preamble, f(frame.TypeWelcome, 2, "", 1, 1, 1, 1, 1, 1)) }, fault.Protocol},
		"interval or window of 0":                        {func(b *broker) { b.Write(preamble, f(frame.TypeWelcome, 1, "", 0, 1, 1, 1, 1, 1)) }, fault.Protocol},
		"welcome must be the first":                      {func(b *broker) { b.Write(preamble, f(frame.TypeHeartbeat)) }, fault.Protocol},
		io.ErrNoProgress.Error():                         {func(b *broker) { b.Handler.Closed(io.ErrNoProgress) }, io.ErrNoProgress},
	} {
		t.Run(text, func(t *testing.T) {
			b := dial(t)
			ready := start(b.conn.Ready)
			b.waiting(ready)
			test.answer(b)
			b.Read()
			b.ended(test.want, ready)
			b.says(ready, text)
		})
	}
}

func TestHeartbeats(t *testing.T) {
	b := connect(t)
	receive := start(b.subscription(clientcore.SubscriptionConfig{PrefetchMessages: 1}, 0).Receive)
	for tick := range 8 {
		b.clock.Advance(heartbeat)
		if b.expect("heartbeat"); tick < 5 {
			b.Write(f(frame.TypeHeartbeat))
		}
	}
	b.waiting(receive)
	b.clock.Advance(heartbeat)
	b.Pull(0)
	b.ended(clientcore.ErrConnectionLost, receive)
	if b.ended(fault.Timeout, receive); !b.Aborted {
		t.Error("the stream is still open")
	}
}

func TestLossFailsEveryCall(t *testing.T) {
	b := connect(t)
	p := b.producer(clientcore.ProducerConfig{WindowMessages: 1}, 1000)
	opening := new(clientcore.Call)
	s := b.conn.Subscribe("q", clientcore.SubscriptionConfig{}, opening)
	calls := []*clientcore.Call{opening, with(p.Send, text("a")), with(p.SendAsync, text("b")), start(p.Flush), start(s.Receive)}
	b.waiting(calls...)
	b.Write(f(frame.TypeClose, 10, ""))
	b.Handler.Closed(nil)
	calls = append(calls, with(p.Await, 1), start(s.Receive), with(b.conn.SharedProducer("q").Send, text("c")), start(b.conn.Close))
	b.ended(clientcore.ErrConnectionLost, calls...)
	b.ended(fault.ShuttingDown, calls...)
	b.ended(nil, start(s.Close))
	if _, timers := b.clock.Next(); timers {
		t.Error("a timer is left")
	}
}

func TestTheEndOfTheSessionIsALostConnection(t *testing.T) {
	b, calls := withLinks(t)
	b.Write(f(frame.TypeSessionClosed, 1, int(fault.Internal), "crashed"))
	b.ended(clientcore.ErrConnectionLost, calls...)
	if b.ended(fault.Internal, calls...); !b.Aborted {
		t.Error("the stream is still open")
	}
}

func TestCloseFinishesWhatWasBegun(t *testing.T) {
	b := connect(t)
	s := b.subscription(clientcore.SubscriptionConfig{PrefetchMessages: 10, AutoAckBatch: 5}, 3)
	p := b.conn.OpenProducer("q", clientcore.ProducerConfig{}, nil)
	b.Write(f(frame.TypeConfirmed, 2, 0, 1000))
	b.receive(s, 2)
	sent := with(p.Send, text("a"))
	b.Read()

	closed := start(b.conn.Close)
	b.expect("settle 1 1 2 0 1", "close-link 1 2")
	b.ended(clientcore.ErrClosed, with(p.Send, text("b")), start(s.Receive), start(b.conn.Ready))
	b.Write(deliver(4), f(frame.TypeLinkClosed, 1, 0, ""), f(frame.TypeConfirmed, 2, 1, 1000))
	b.expect("close-link 2 0")
	b.Write(f(frame.TypeLinkClosed, 2, 0, ""))
	if b.expect(`close 0 ""`); !b.Last {
		t.Error("the stream is still open")
	}
	b.waiting(closed)
	b.Handler.Closed(nil)
	b.ended(nil, sent, closed, start(b.conn.Close))
}

func TestCloseIsBounded(t *testing.T) {
	b := connect(t)
	s := b.subscription(clientcore.SubscriptionConfig{PrefetchMessages: 10, AutoAckBatch: 1, UnconfirmedAcks: true}, 1)
	b.receive(s, 1)
	closed := start(b.conn.Close)
	if b.clock.Advance(clientcore.CloseTimeout); !b.Aborted {
		t.Fatal("the stream is still open")
	}
	b.Handler.Closed(nil)
	b.ended(fault.Timeout, closed)
}

// badFrames follow withLinks.
var badFrames = map[string][]byte{
	"limit 163840":          {0xce, 0xff, 0xff, 0xff, 0xff},
	"not a frame that":      f(frame.TypeOpenSession, 1),
	"only once":             welcome,
	"link 3 was never":      f(frame.TypeRecall, 3),
	"goes the other way":    f(frame.TypeRecall, 1),
	"with 1 sent":           f(frame.TypeConfirmed, 2, 2, 1000),
	"after 0 and 1000":      f(frame.TypeConfirmed, 2, 0, 999),
	"not awaiting":          slices.Repeat(f(frame.TypeRefused, 2, 1, 8, ""), 2),
	"tag 3 follows 1":       deliver(3),
	"with credit up to 3":   slices.Concat(deliver(2), deliver(3), deliver(4)),
	"yet to finish":         slices.Repeat(f(frame.TypeDeliver, 1, 2, 0, 0, 0, "q", false, true, 0, 1<<62, []byte{1}), 2),
	"expected a map":        f(frame.TypeDeliver, 1, 2, 0, 0, 0, "q", false, true, 1, 0, []byte{1}),
	"when 0 of a message":   f(frame.TypeChunk, 1, []byte{1}),
	"link 1 goes the other": f(frame.TypeHeld, 1, 14, ""),
	"request 2 has not bee": f(frame.TypeSettled, 1, 2, 0, ""),
}

// withLinks has a subscription and a producer, with an ack and a send that await their answers.
func withLinks(tb testing.TB) (*broker, []*clientcore.Call) {
	b := connect(tb)
	s := b.subscription(clientcore.SubscriptionConfig{PrefetchMessages: 2}, 1)
	p := b.conn.OpenProducer("q", clientcore.ProducerConfig{WindowMessages: 1}, nil)
	b.Write(f(frame.TypeConfirmed, 2, 0, 1000))
	b.receive(s, 1)
	calls := []*clientcore.Call{with(s.Ack, 1), with(p.Send, text("a")), with(p.Send, text("b")), start(s.Receive), start(p.Flush)}
	b.Read()
	return b, calls
}

func TestABrokerThatBreaksTheRulesIsLeft(t *testing.T) {
	for text, input := range badFrames {
		t.Run(text, func(t *testing.T) {
			b, calls := withLinks(t)
			b.Write(input)
			b.ended(clientcore.ErrConnectionLost, calls[0])
			b.says(calls[0], text)
			if frames := wiretest.Describe(t, b.Read()); !b.Last || frames[len(frames)-1][:6] != "close " {
				t.Errorf("the client sent %q", frames)
			}
		})
	}
}

// FuzzClient checks that no bytes from a broker crash a client, or leave a call waiting for ever.
func FuzzClient(fuzz *testing.F) {
	for _, input := range badFrames {
		fuzz.Add(input, uint8(9), false)
	}
	fuzz.Add(slices.Concat(deliver(2), f(frame.TypeSettled, 1, 1, 1, ""), f(frame.TypeRecall, 2), f(frame.TypeConfirmed, 2, 1, 2000),
		f(frame.TypeLinkOpened, 1), f(frame.TypeLinkClosed, 1, 0, ""), f(frame.TypeSessionClosed, 1, 1, ""), f(frame.TypeClose, 0, "")), uint8(3), true)
	fuzz.Fuzz(func(t *testing.T, input []byte, piece uint8, closing bool) {
		b, calls := withLinks(t)
		if closing {
			calls = append(calls, start(b.conn.Close))
		}
		ended := 0
		for _, call := range calls {
			if call.Notify = func() { ended++ }; call.Done() {
				ended++
			}
		}
		for part := range slices.Chunk(input, 1+int(piece)) {
			b.Write(part)
			wiretest.Describe(t, b.Read())
		}
		if b.Handler.Closed(io.EOF); ended != len(calls) {
			t.Fatalf("%d calls ended %d times", len(calls), ended)
		}

		greeted := dial(t)
		ready := start(greeted.conn.Ready)
		greeted.Write(preamble, input)
		if greeted.Handler.Closed(io.EOF); !ready.Done() {
			t.Fatal("the handshake never ended")
		}
	})
}
