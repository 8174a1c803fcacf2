package bench

import (
	"context"
	"time"

	"github.com/troupemq/troupe/wire/client"
)

const (
	mainQueue  = "troupe-bench.main"
	otherQueue = "troupe-bench.other"
)

// A shape may change message i, whose body is then made from the stamp.
type shape func(i uint64, m *client.Message, s *stamp) error

// fill sends the trial's messages to mainQueue, and then an end marker that
// they all come before. It returns when all are confirmed.
func (t *trial) fill(ctx context.Context, shape shape, markerDelay time.Duration) error {
	link, err := t.sending.newSender(ctx, queue(mainQueue))
	if err != nil {
		return err
	}
	message := client.Message{Body: make([]byte, t.bodies.sizeBytes), Transient: t.transient}
	var s stamp
	for i := range t.count {
		if s = (stamp{sequence: i}); shape != nil {
			if err := shape(i, &message, &s); err != nil {
				return err
			}
		}
		t.bodies.fill(message.Body, s)
		if err := link.sendAsync(ctx, message); err != nil {
			return err
		}
		t.moved.Store(i + 1)
	}
	marker := client.Message{Body: []byte(endMarker), Transient: t.transient, Priority: client.PriorityOf(0), Delay: markerDelay}
	if err := link.sendAsync(ctx, marker); err != nil {
		return err
	}
	return link.Close(ctx)
}

// drain checks and acknowledges a queue's messages, up to its end marker.
func (t *trial) drain(ctx context.Context, name string, check func(body []byte) error) error {
	link, err := t.receiving.newReceiver(ctx, queue(name), windowMessages, "")
	if err != nil {
		return err
	}
	if err := link.follow(ctx, &follower{check: check, counted: func(more uint64) { t.moved.Add(more) }}); err != nil {
		return err
	}
	return link.Close(ctx)
}

// drainInOrder expects count messages of one producer, and calls each for every one.
func (t *trial) drainInOrder(ctx context.Context, name string, count uint64, each func()) error {
	checker := newChecker(t.bodies, 1)
	err := t.drain(ctx, name, func(body []byte) error {
		each()
		_, err := checker.check(body)
		return err
	})
	if err != nil {
		return err
	}
	return checker.finish([]uint64{count})
}

// stream passes the trial's messages through mainQueue, and calls before ahead of each.
func (t *trial) stream(ctx context.Context, before func(ctx context.Context, i uint64) error) (elapsed time.Duration, err error) {
	ahead := make(chan struct{}, min(max(leadBytes/t.bodies.sizeBytes, 2), leadMessages))
	produce := func(ctx context.Context) error {
		return t.fill(ctx, func(i uint64, _ *client.Message, _ *stamp) error {
			select {
			case ahead <- struct{}{}:
				return before(ctx, i)
			case <-ctx.Done():
				return ctx.Err()
			}
		}, 0)
	}
	consume := func(ctx context.Context) error {
		return t.drainInOrder(ctx, mainQueue, t.count, func() {
			select {
			case <-ahead:
			default: // A message that was never sent, which the checker reports.
			}
		})
	}
	began := t.enter("streaming")
	if err := together(ctx, produce, consume); err != nil {
		return 0, err
	}
	elapsed = t.now() - began
	t.result.Seconds, t.result.MessagesPerS = figure(elapsed.Seconds(), 2), rate(t.count, elapsed)
	return elapsed, t.verifyEmpty(ctx, mainQueue)
}

func (t *trial) verifyEmpty(ctx context.Context, name string) error {
	return verifyEmpty(ctx, t.receiving, queue(name), t.transient)
}

// besideRoundTrips does work while small durable messages go through otherQueue,
// one at a time, on the sending connection. At least one does.
func (t *trial) besideRoundTrips(ctx context.Context, work func(context.Context) error) error {
	link, err := t.sending.newReceiver(ctx, queue(otherQueue), windowMessages, "")
	if err != nil {
		return err
	}
	bodies, trips, worstConfirm := newPattern(smallSizeBytes), newLatencies(), time.Duration(0)
	checker, message := newChecker(bodies, 1), client.Message{Body: make([]byte, smallSizeBytes)}
	finished := make(chan struct{})
	roundTrips := func(ctx context.Context) error {
		for sequence := uint64(0); ; sequence++ {
			bodies.fill(message.Body, stamp{sequence: sequence})
			sent := t.now()
			if err := t.sending.send(ctx, queue(otherQueue), message); err != nil {
				return err
			}
			worstConfirm = max(worstConfirm, t.now()-sent)
			body, err := link.receive(ctx)
			if err != nil {
				return err
			}
			trips.record(t.now() - sent)
			if _, err := checker.check(body); err != nil {
				return err
			}
			if err := link.acknowledge(ctx); err != nil {
				return err
			}
			select {
			case <-finished:
				return link.Close(ctx)
			case <-time.After(roundTripPause):
			}
		}
	}
	err = together(ctx, roundTrips, func(ctx context.Context) error {
		defer close(finished)
		return work(ctx)
	})
	t.result.SmallP50US, t.result.SmallP99US = trips.percentiles()
	t.result.WorstConfirmUS = figure(float64(worstConfirm.Microseconds()), 0)
	return err
}

const (
	smallSizeBytes = 100
	// roundTripPause keeps the round trips from being a load of their own.
	roundTripPause = time.Millisecond
)
