package troupetest_test

import (
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/sim/troupetest"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/client"
)

var epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

func TestCallsCompleteWhileTheClockStands(t *testing.T) {
	for name, options := range map[string][]client.SubscribeOption{
		"explicit": nil, "auto": {client.AutoAck()}, "no prefetch": {client.Prefetch(0, 0)},
		"unconfirmed": {client.UnconfirmedAcks()}, "both": {client.AutoAck(), client.UnconfirmedAcks()},
	} {
		t.Run(name, func(t *testing.T) {
			// Each send needs the room that an ack frees.
			r := start(t, troupetest.WithConfig(troupe.Config{MemoryLimit: 32 << 10, Settings: []troupe.Setting{{Match: queue, MaxMessages: 2}}}))
			conn := r.connect()
			sub := r.subscribe(conn, options...)
			const senders, each = 3, 4
			var wg sync.WaitGroup
			defer wg.Wait()
			for range senders {
				wg.Go(func() {
					for range each {
						if err := conn.Send(r.ctx, queue, client.Message{Body: make([]byte, 20<<10)}); err != nil {
							t.Error(err)
						}
					}
				})
			}
			for range senders * each {
				r.ok(r.receive(sub).Ack(r.ctx))
			}
			wg.Wait()
			r.ok(sub.Close(r.ctx))
			r.ok(conn.Close())
			r.Crash()
			r.holds()
			if now := r.Now(); !now.Equal(epoch) {
				t.Errorf("the clock has moved to %v", now)
			}
		})
	}
}

func TestCloseWaitsForSendsThatCanFinish(t *testing.T) {
	r := start(t)
	conn := r.connect()
	r.sendAsync(conn, 3, message("a"))
	r.ok(conn.Close())
	r.Crash()
	r.holds("a", "a", "a")
}

func TestCloseGivesUpOnBlockedSends(t *testing.T) {
	r := start(t, holding(1))
	conn := r.connect()
	r.sendAsync(conn, 3, message("a"))
	closed := make(chan error, 1)
	go func() { closed <- conn.Close() }()
	select {
	case err := <-closed:
		r.fails(err, client.ErrTimeout, "closing")
	case <-r.ctx.Done():
		t.Fatal("Close waits for the clock")
	}
}

func TestCloseAfterCrashReportsSendsInDoubt(t *testing.T) {
	r := start(t, holding(1))
	conn := r.connect()
	receipt := r.sendAsync(conn, 2, message("a"))
	r.Crash()
	r.fails(receipt.Wait(r.ctx), client.ErrConnectionLost, "crashed")
	r.fails(conn.Close(), client.ErrConnectionLost, "crashed")
	r.holds("a")
}

func TestAcksThatWaitForTime(t *testing.T) {
	unconfirmed := []client.SubscribeOption{client.AutoAck(), client.UnconfirmedAcks()}
	lazy := []client.SubscribeOption{client.LazyAck(10)}
	for name, c := range map[string]struct {
		options []client.SubscribeOption
		wait    time.Duration
		clean   bool
		want    []string
	}{
		"unconfirmed, at once":   {options: unconfirmed, want: []string{"a"}},
		"unconfirmed, too early": {options: unconfirmed, wait: 2 * time.Millisecond, want: []string{"a"}},
		"unconfirmed, in time":   {options: unconfirmed, wait: 3 * time.Millisecond},
		"unconfirmed, restart":   {options: unconfirmed, clean: true},
		"lazy, too early":        {options: lazy, wait: 99 * time.Millisecond, want: []string{"a"}},
		"lazy, in time":          {options: lazy, wait: 100 * time.Millisecond},
		"lazy and unconfirmed":   {options: append(lazy, client.UnconfirmedAcks()), wait: 103 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			conn := r.connect()
			r.send(conn, "a")
			r.receive(r.subscribe(conn, c.options...))
			if r.Advance(c.wait); c.clean {
				r.Restart()
			} else {
				r.Crash()
			}
			r.holds(c.want...)
		})
	}
}

func TestRatesFollowTheClock(t *testing.T) {
	for name, c := range map[string]struct{ send, receive float64 }{"send": {send: 1}, "receive": {receive: 1}} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			conn := r.connect()
			sub := r.subscribe(conn, client.ReceiveRate(c.receive))
			r.sendAsync(conn, 20, message("a"), client.SendRate(c.send))
			r.buffered(sub, 1)
			r.Advance(10500 * time.Millisecond)
			r.buffered(sub, 11)
		})
	}
}

func TestAMonthLeavesConnectionsOpen(t *testing.T) {
	const month = 30 * 24 * time.Hour
	r := start(t)
	conn := r.connect()
	sub := r.subscribe(conn)
	r.Advance(month)
	r.send(conn, "a")
	stamp := r.receive(sub).Timestamp
	r.Crash()
	if want := epoch.Add(month); !stamp.Equal(want) || !r.Now().Equal(want) {
		t.Errorf("stamped %v at %v, want %v", stamp, r.Now(), want)
	}
}

func TestAdvanceOutOfRangeFailsTheTest(t *testing.T) {
	for _, d := range []time.Duration{-1, math.MaxInt64} {
		r := startMayFail(t)
		r.Advance(d)
		contains(t, r.log.failed(), "cannot advance")
	}
}

type queueTrap struct{ armed atomic.Bool }

func (q *queueTrap) Observe(ref *supervision.Ref, point supervision.Point, _ any) {
	if ref.Kind() == "queue" && point == supervision.Flushing && q.armed.Swap(false) {
		panic("trapped")
	}
}

func TestRespawnFollowsTheClockAndIsLogged(t *testing.T) {
	trap := &queueTrap{}
	r := start(t, troupetest.WithObserver(trap))
	conn := r.connect()
	sub := r.subscribe(conn)
	r.Advance(time.Minute)
	trap.armed.Store(true)
	r.sendAsync(conn, 1, message("a"))
	r.Advance(9 * time.Millisecond)
	r.buffered(sub, 0)
	contains(t, r.log.logged(), `time=2030-01-01T00:01:00.000Z level=WARN msg="restarting actor"`)
	r.Advance(time.Millisecond)
	r.buffered(sub, 1)
}
