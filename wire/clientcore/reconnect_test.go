package clientcore_test

import (
	"errors"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/clientcore"
	"github.com/troupemq/troupe/wire/internal/frame"
)

func TestBackoffDoublesBetweenRoundsOfTheAddresses(t *testing.T) {
	r := connectAgainAndAgain(t, clientcore.Reconnect{Addresses: []string{"a", "b"}, First: time.Second, Longest: 3 * time.Second}, welcome)
	r.random = counting{}
	var waits []time.Duration
	for range 8 {
		r.cut()
		waits = append(waits, r.awaitDial()/time.Second)
	}
	if want := []time.Duration{1, 0, 2, 0, 3, 0, 3, 0}; !slices.Equal(waits, want) || !slices.Equal(r.dialed[1:], slices.Repeat([]string{"a", "b"}, 4)) {
		t.Fatalf("dialled %q after %d s", r.dialed, waits)
	}
	r.greet(welcome)
	r.cut()
	if wait := r.awaitDial(); wait != 3*time.Second || r.dialed[9] != "b" {
		t.Fatalf("after a stream that did not last, dialled %q after %v", r.dialed[9], wait)
	}
	r.greet(welcome)
	r.clock.Advance(3 * time.Second)
	r.cut()
	if wait := r.awaitDial(); wait != time.Second {
		t.Fatalf("after one that did, waited %v", wait)
	}
}

func TestJitterTakesOffUpToHalf(t *testing.T) {
	r := connectAgainAndAgain(t, clientcore.Reconnect{First: time.Second, Longest: time.Second}, welcome)
	r.random.step = 0x9e3779b97f4a7c15
	var waits []time.Duration
	for range 100 {
		r.cut()
		waits = append(waits, r.awaitDial())
	}
	if least, most := slices.Min(waits), slices.Max(waits); least < 500e6 || least > 600e6 || most < 900e6 || most > 1e9 {
		t.Errorf("waited from %v to %v", least, most)
	}
}

func TestWhatEndsAReconnectingConn(t *testing.T) {
	stranger := func(r *redialled) {
		r.awaitDial()
		r.Write([]byte("HTTP/1.1 400"))
	}
	for name, test := range map[string]struct {
		then func(*redialled)
		want error
	}{
		"no address has a broker": {func(r *redialled) { r.cut(); stranger(r); r.cut(); stranger(r) }, fault.Protocol},
		"or one of this version": {func(r *redialled) {
			for range 2 {
				r.cut()
				r.awaitDial()
				r.Write(preamble, f(frame.TypeClose, int(fault.Version), ""))
			}
		}, fault.Version},
		"a broken rule": {func(r *redialled) { r.Write(welcome) }, fault.Protocol},
		"the client id is taken": {func(r *redialled) {
			r.cut()
			r.awaitDial()
			r.Write(preamble, welcome, f(frame.TypeAnswer, 1, identifyRequest, int(fault.ClientIDInUse), ""))
		}, fault.ClientIDInUse},
		"the time is up": {func(r *redialled) {
			for r.clock.Elapsed() < time.Minute {
				r.cut()
				r.awaitDial()
			}
			if r.clock.Elapsed() != time.Minute {
				r.tb.Errorf("the last attempt came at %v", r.clock.Elapsed())
			}
		}, io.ErrNoProgress},
	} {
		t.Run(name, func(t *testing.T) {
			r := connectAgainAndAgain(t, clientcore.Reconnect{Addresses: []string{"a", "b"}, For: time.Minute}, welcome)
			calls := []*clientcore.Call{start(r.subscription(clientcore.SubscriptionConfig{}, 0).Receive), with(r.conn.SharedProducer("q").Send, text("a"))}
			end := start(r.conn.AwaitEnd)
			test.then(r)
			r.Handler.Closed(io.ErrNoProgress)
			r.ended(clientcore.ErrConnectionLost, calls...)
			r.ended(test.want, calls...)
			r.ended(nil, end)
			r.noTimers()
		})
	}
}

func TestWhatAConnOutlasts(t *testing.T) {
	for name, loss := range map[string]func(*redialled){
		"silence": func(r *redialled) {
			for !r.Aborted {
				r.clock.Advance(heartbeat)
				r.Read()
			}
		},
		"a stop":               func(r *redialled) { r.Write(f(frame.TypeClose, int(fault.ShuttingDown), "")) },
		"a stop seen by links": func(r *redialled) { r.Write(f(frame.TypeLinkClosed, 1, int(fault.ShuttingDown), "")) },
		"the session's end":    func(r *redialled) { r.Write(f(frame.TypeSessionClosed, 1, int(fault.Internal), "")) },
		"a stranger among the addresses": func(r *redialled) {
			for range 2 {
				r.cut()
				r.awaitDial()
				r.cut()
				r.awaitDial()
				r.Write([]byte("HTTP/1.1 400"))
			}
		},
		"an identify with no answer": func(r *redialled) {
			r.cut()
			r.awaitDial()
			r.Write(preamble, welcome)
			r.clock.Advance(10 * time.Second)
			r.Read()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := connectAgainAndAgain(t, clientcore.Reconnect{Addresses: []string{"a", "b"}}, welcome)
			receive := start(r.subscription(clientcore.SubscriptionConfig{PrefetchMessages: 5}, 0).Receive)
			if loss(r); !r.Aborted {
				t.Fatal("the stream is still open")
			}
			r.Handler.Closed(nil)
			r.reconnect(welcome)
			r.expect(`open-consumer 1 2 "q" 0`, "credit 2 5 4194304 0")
			r.Write(deliverOn(2, 1))
			r.ended(nil, receive)
		})
	}
}

func TestEventsTellOfEachOutage(t *testing.T) {
	r := connectAgainAndAgain(t, clientcore.Reconnect{Addresses: []string{"a", "b"}}, welcome)
	r.subscription(clientcore.SubscriptionConfig{}, 0)
	early := r.conn.Events()
	next := func(reader *clientcore.EventReader, want clientcore.Event) {
		t.Helper()
		r.ended(nil, start(reader.Await))
		got, _ := reader.Next()
		if want.Cause = got.Cause; got != want || !errors.Is(got.Cause, clientcore.ErrConnectionLost) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
	r.cut()
	late := r.conn.Events()
	next(early, clientcore.Event{Kind: clientcore.Disconnected, Address: "a"})
	next(late, clientcore.Event{Kind: clientcore.Disconnected, Address: "a"})

	awaited := start(early.Await)
	r.reconnect(welcome)
	r.cut() // Before the link is open, so it is the same outage.
	r.awaitDial()
	r.cut()
	r.reconnect(welcome)
	r.waiting(awaited)
	r.Write(opened(3))
	r.ended(nil, awaited)
	next(early, clientcore.Event{Kind: clientcore.Reconnected, Address: "b", Attempts: 3})

	for link := 4; link < 100; link++ {
		r.cut()
		r.reconnect(welcome)
		r.Write(opened(link))
	}
	next(early, clientcore.Event{Kind: clientcore.Disconnected, Address: "b"})
	next(late, clientcore.Event{Kind: clientcore.Reconnected, Address: "b", Attempts: 1})
	awaited = start(r.conn.Events().Await)
	r.cut()
	r.ended(nil, awaited)
}

func TestCloseDoesNotWaitForAReconnection(t *testing.T) {
	for _, dialling := range []bool{false, true} {
		r := reconnecting(t)
		sent := with(r.producer(clientcore.ProducerConfig{}, 1000).Send, text("a"))
		receive := start(r.subscription(clientcore.SubscriptionConfig{}, 0).Receive)
		if r.cut(); dialling {
			r.awaitDial()
		}
		events := r.conn.Events()
		events.Next()
		awaited, closed := start(events.Await), start(r.conn.Close)
		if dialling {
			r.waiting(closed)
			r.Handler.Closed(nil)
		}
		r.ended(clientcore.ErrClosed, receive)
		r.ended(clientcore.ErrConnectionLost, sent, closed, awaited)
		r.noTimers()
	}
}

func TestLinksOpenAndCloseWhileDisconnected(t *testing.T) {
	r := reconnecting(t)
	s := r.subscription(clientcore.SubscriptionConfig{}, 0)
	r.cut()
	opening := new(clientcore.Call)
	r.conn.Subscribe("new", clientcore.SubscriptionConfig{Browse: true, PrefetchMessages: 1}, opening)
	r.ended(nil, start(s.Close), start(r.conn.OpenProducer("brief", clientcore.ProducerConfig{}, nil).Close))
	r.reconnect(welcome)
	r.expect(`open-consumer 1 2 "new" 0 "" "" true false 0 0`, "credit 2 1 4194304 0")
	r.Write(opened(2))
	r.ended(nil, opening)
}

func TestAnOldDeliveryNeverAcknowledgesANewOne(t *testing.T) {
	r := reconnecting(t)
	s := r.subscription(clientcore.SubscriptionConfig{PrefetchMessages: 4}, 3)
	r.receive(s, 2)
	inFlight := with(s.Ack, 1)
	r.Read()
	r.cut()
	r.ended(clientcore.ErrConnectionLost, inFlight, with(s.Ack, 2))
	receive := start(s.Receive)
	r.waiting(receive)

	r.reconnect(welcome)
	r.expect(`open-consumer 1 2 "q" 0`, "credit 2 4 4194304 0")
	r.Write(deliverOn(2, 1), deliverOn(2, 2), deliverOn(2, 3))
	second := start(s.Receive)
	r.expect("credit 2 6 4194306 2")
	r.ended(clientcore.ErrConnectionLost, with(s.Ack, 2), with(s.AckThrough, 2))
	r.expect()
	acked := with(s.AckThrough, second.Delivery.Tag)
	r.expect("settle 2 1 2 0 2")
	r.Write(f(frame.TypeSettled, 2, 2, 0, ""))
	closed := start(s.Close)
	r.expect("close-link 2 2")
	r.Write(f(frame.TypeLinkClosed, 2, 0, ""))
	r.ended(nil, receive, acked, closed)
}

func TestCloseTellsOfLostAcksThatNoCallCould(t *testing.T) {
	for name, config := range map[string]clientcore.SubscriptionConfig{
		"auto":        {PrefetchMessages: 9, AutoAckBatch: 1},
		"lazy":        {PrefetchMessages: 9, AutoAckBatch: 5},
		"unconfirmed": {PrefetchMessages: 9, AutoAckBatch: 1, UnconfirmedAcks: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := reconnecting(t)
			s := r.subscription(config, 2)
			taken, received := start(s.Take), start(s.Receive)
			r.cut()
			r.reconnect(welcome)
			r.ended(nil, received, with(s.Handled, taken.Delivery.Tag))
			r.expect(`open-consumer 1 2 "q" 0`, "credit 2 9 4194304 0")
			closed := start(s.Close)
			r.expect("close-link 2 0")
			r.Write(f(frame.TypeLinkClosed, 2, 0, ""))
			r.ended(clientcore.ErrConnectionLost, closed)
		})
	}
}

func TestABrowseEndsWithItsStream(t *testing.T) {
	r := reconnecting(t)
	s := r.subscription(clientcore.SubscriptionConfig{PrefetchMessages: 4, Browse: true}, 1)
	r.cut()
	r.ended(clientcore.ErrConnectionLost, start(s.Receive))
	r.reconnect(welcome)
	r.expect()
}

func TestAHalfReadBodyFailsAndComesAgain(t *testing.T) {
	r := reconnecting(t)
	s := r.subscription(clientcore.SubscriptionConfig{PrefetchMessages: 4, BodyWindowBytes: 2}, 0)
	begin := func(link int) *clientcore.Download {
		r.Write(f(frame.TypeDeliver, link, 1, 7, 0, 0, "q", false, true, 0, 5, []byte("ab")))
		return start(s.Receive).Delivery.Download
	}
	half := begin(1)
	r.cut()
	r.reconnect(welcome)
	r.Read()
	again := begin(2)
	if _, err := half.Read(make([]byte, 9)); !errors.Is(err, clientcore.ErrConnectionLost) {
		t.Fatalf("Read gave %v", err)
	}
	half.Discard()
	r.expect()
	again.Discard()
	r.expect("more 2 1 5")
}

// FuzzReconnectingClient checks that no bytes from a broker, before or after a
// loss, crash a client or leave a call waiting beyond Close.
func FuzzReconnectingClient(fuzz *testing.F) {
	for _, input := range badFrames {
		fuzz.Add(input, input)
	}
	fuzz.Add(slices.Concat(deliver(2), f(frame.TypeRefused, 2, 1, 13, ""), f(frame.TypeLinkClosed, 2, 1, ""), confirmed(3, 0, 900)),
		slices.Concat(opened(4), deliverOn(4, 1), confirmed(5, 0, 900), confirmed(5, 1, 900), f(frame.TypeLinkClosed, 5, 1, ""), identified))
	fuzz.Fuzz(func(t *testing.T, before, after []byte) {
		r := connectAgainAndAgain(t, clientcore.Reconnect{}, inPieces(30, 9))
		s := r.subscription(clientcore.SubscriptionConfig{PrefetchMessages: 2}, 1)
		p := r.conn.OpenProducer("q", clientcore.ProducerConfig{}, nil)
		r.Write(confirmed(2, 0, 600))
		r.receive(s, 1)
		calls := []*clientcore.Call{with(s.Ack, 1), with(p.Send, text("a")), with(p.Send, text("bcdefg")), start(s.Receive), start(p.Flush), start(p.Close)}
		r.Read()
		r.Write(before)
		r.Read()
		if r.cut(); r.conn.Err() == nil {
			r.reconnect(inPieces(30, 9))
			r.Read()
			r.Write(after)
			r.Read()
			r.cut()
		}
		for i, call := range append(calls, start(r.conn.Close)) {
			if !call.Done() {
				t.Fatalf("call %d is still waiting", i)
			}
		}
		r.noTimers()
	})
}
