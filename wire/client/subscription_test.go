package client_test

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/client"
)

func TestExplicitAcks(t *testing.T) {
	eachTransport(t, troupe.Config{}, func(r *rig) {
		r.send("q", "a", "b", "c", "d", "e", "f")
		s := r.subscribe("q")
		a, b, c, d := r.receive(s, "a"), r.receive(s, "b"), r.receive(s, "c"), r.receive(s, "d")
		r.must(d.Ack(r.ctx))
		r.must(b.AckThrough(r.ctx))
		for range 10 {
			r.fails(a.Ack(r.ctx), client.ErrNotHeld)
			r.must(a.AckThrough(r.ctx))
		}
		for s.Buffered() < 2 && r.ctx.Err() == nil {
			runtime.Gosched()
		}
		r.must(s.Close(r.ctx))
		r.must(s.Close(r.ctx))
		r.fails(c.Ack(r.ctx), client.ErrClosed)
		r.drain("q", "c*", "e", "f")
	})
}

func TestAckModes(t *testing.T) {
	for name, options := range map[string][]client.SubscribeOption{
		"auto":             {client.AutoAck()},
		"auto unconfirmed": {client.AutoAck(), client.UnconfirmedAcks()},
		"auto unbuffered":  {client.AutoAck(), client.Prefetch(0, 0)},
		"lazy":             {client.LazyAck(2)},
		"lazy unconfirmed": {client.LazyAck(2), client.UnconfirmedAcks()},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, troupe.Config{})
			r.send("q", "a", "b", "c", "d", "e", "f")
			s := r.subscribe("q", options...)
			r.receive(s, "a")
			r.receive(s, "b")
			for _, err := range s.All(r.ctx) {
				r.must(err)
				break // Even so, "c" is acknowledged.
			}
			func() {
				defer func() { _ = recover() }()
				for _, err := range s.All(r.ctx) {
					r.must(err)
					panic("not done with d")
				}
			}()
			r.must(s.Close(r.ctx))
			r.drain("q", "d*", "e", "f")
		})
	}
}

func TestALazyAckGoesOutByItself(t *testing.T) {
	r := newRig(t, troupe.Config{Settings: []troupe.Setting{{Match: "q", MaxMessages: 1}}})
	s := r.subscribe("q", client.LazyAck(100))
	r.send("q", "a")
	r.receive(s, "a")
	r.send("q", "b") // It has no room until "a" is acknowledged.
	r.receive(s, "b")
}

func TestAllEndsWithOneError(t *testing.T) {
	r := newRig(t, troupe.Config{})
	r.send("q", "a")
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	var errs []error
	for _, err := range r.subscribe("q").All(ctx) {
		errs = append(errs, err)
		cancel()
	}
	if len(errs) != 2 {
		t.Fatalf("yielded %v", errs)
	}
	r.must(errs[0])
	r.fails(errs[1], context.Canceled)
}

func TestWithoutPrefetchAWorkerHoldsOnlyWhatItAskedFor(t *testing.T) {
	eachTransport(t, troupe.Config{}, func(r *rig) {
		worker := r.subscribe("q", client.Prefetch(0, 0))
		r.send("q", "a")
		r.receive(worker, "a")
		_, err := worker.Receive(r.briefly())
		r.fails(err, context.DeadlineExceeded)
		r.send("q", "b")
		r.drain("q", "b")
	})
}

// A receive that gives up while its message is on the way must not lose, mark or reorder it.
func TestImpatientReceivesLoseNothing(t *testing.T) {
	eachTransport(t, troupe.Config{}, func(r *rig) {
		s := r.subscribe("q", client.Prefetch(0, 0), client.AutoAck(), client.UnconfirmedAcks())
		for i := range 200 {
			r.send("q", string(rune(i)))
		}
		for i, wait := 0, time.Duration(0); i < 200; wait += 5 * time.Microsecond {
			r.must(r.ctx.Err())
			ctx, cancel := context.WithTimeout(r.ctx, wait)
			d, err := s.Receive(ctx)
			if cancel(); err != nil {
				r.fails(err, context.DeadlineExceeded)
				continue
			}
			if string(d.Body) != string(rune(i)) || d.Redelivered {
				r.Fatalf("message %d is %q, redelivered: %v", i, d.Body, d.Redelivered)
			}
			i, wait = i+1, 0
		}
	})
}

// At one message an hour, the second must wait.
func TestRatesReachTheBroker(t *testing.T) {
	const hourly = 1.0 / 3600
	r := newRig(t, troupe.Config{})
	p := r.producer("in", client.SendRate(hourly))
	r.must(p.Send(r.ctx, text("a")))
	r.fails(p.Send(r.briefly(), text("b")), context.DeadlineExceeded)
	r.fails(p.Close(r.briefly()), context.DeadlineExceeded)

	r.send("out", "a", "b")
	s := r.subscribe("out", client.ReceiveRate(hourly))
	r.receive(s, "a")
	_, err := s.Receive(r.briefly())
	r.fails(err, context.DeadlineExceeded)
}

// A lateContext ends just after it has been checked for the first time.
type lateContext struct {
	context.Context
	cancel func()
}

func (c lateContext) Err() error {
	defer c.cancel()
	return c.Context.Err()
}

func TestACancelledSubscribeHoldsNoMessages(t *testing.T) {
	r := newRig(t, troupe.Config{})
	r.send("q", "a")
	for range 10 {
		ctx, cancel := context.WithCancel(r.ctx)
		if s, err := r.conn.Subscribe(lateContext{ctx, cancel}, "q"); err == nil {
			r.must(s.Close(r.ctx)) // The broker was quicker.
		}
	}
	r.receive(r.subscribe("q"), "a")
}
