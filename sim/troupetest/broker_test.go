package troupetest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/sim/troupetest"
	"github.com/troupemq/troupe/wire/client"
)

func TestFaultsEndConnectionsAndKeepWhatWasConfirmed(t *testing.T) {
	for words, fault := range map[string]func(*troupetest.Broker){
		"crashed":       (*troupetest.Broker).Crash,
		"shutting down": (*troupetest.Broker).Restart,
		"cut":           (*troupetest.Broker).CutConnections,
	} {
		t.Run(words, func(t *testing.T) {
			r := start(t)
			conn := r.connect()
			r.send(conn, "acked", "kept")
			r.ok(conn.Send(r.ctx, queue, client.Message{Body: []byte("transient"), Transient: true}))
			r.ok(r.receive(r.subscribe(conn)).Ack(r.ctx))
			idle, err := conn.Subscribe(r.ctx, "idle")
			r.ok(err)
			waiting := make(chan error, 1)
			go func() {
				_, err := idle.Receive(r.ctx)
				waiting <- err
			}()

			fault(r.Broker)
			r.fails(<-waiting, client.ErrConnectionLost, words)
			r.fails(conn.Send(r.ctx, queue, message("late")), client.ErrConnectionLost, words)
			r.ok(conn.Close())
			if words == "cut" {
				r.holds("kept", "transient")
			} else {
				r.holds("kept")
			}
			if log := r.log.logged(); log != "" {
				t.Errorf("logged %s", log)
			}
		})
	}
}

func TestFullDiskHoldsSendsUntilItIsFreed(t *testing.T) {
	r := start(t)
	r.send(r.connect(), "before")
	r.Advance(time.Hour) // An idle broker does not look at its disk.
	r.FillDisk()

	var sent chan error
	for _, restart := range []func(){func() {}, r.Crash, r.Restart} {
		restart()
		producer, err := r.connect().NewProducer(r.ctx, queue)
		r.ok(err)
		r.Advance(0)
		ended, cancel := context.WithCancel(r.ctx)
		cancel()
		r.fails(producer.Send(ended, message("given up")), client.ErrDiskLow, "disk")
		result := make(chan error, 1)
		go func() { result <- producer.Send(r.ctx, message("after")) }()
		sent = result
		r.holds("before")
	}
	r.FreeDisk()
	r.ok(<-sent)
	r.holds("before", "after")
}

func TestFullDiskTakesAnAck(t *testing.T) {
	r := start(t)
	conn := r.connect()
	r.send(conn, "a", "b")
	r.FillDisk()
	r.ok(r.receive(r.subscribe(conn)).Ack(r.ctx))
	r.Crash()
	r.holds("b")
}

func TestFreeDiskLeavesARunningBrokerAlone(t *testing.T) {
	r := start(t)
	conn := r.connect()
	r.FillDisk()
	r.FreeDisk()
	r.send(conn, "a")
}

func TestUnaskedStopFailsTheTest(t *testing.T) {
	r := startMayFail(t)
	conn := r.connect()
	r.FailNextWrite()
	r.fails(conn.Send(r.ctx, queue, message("a")), client.ErrConnectionLost, "stopped by itself")
	contains(t, r.log.failed(), "injected I/O error")
}

func TestFailedRecoveryFailsTheTest(t *testing.T) {
	r := startMayFail(t)
	r.FailNextRead()
	r.Crash()
	contains(t, r.log.failed(), "did not start again")
	_, err := r.Connect(r.ctx)
	r.fails(err, client.ErrShuttingDown, "injected I/O error")
}

func TestBadConfigFailsTheTest(t *testing.T) {
	log := &recorder{TB: t}
	var wg sync.WaitGroup
	wg.Go(func() { troupetest.Start(log, troupetest.WithConfig(troupe.Config{MemoryLimit: 1})) })
	wg.Wait()
	contains(t, log.failed(), "too small")
}

func TestProductionConfigTouchesNothing(t *testing.T) {
	dir := t.TempDir()
	r := start(t, troupetest.WithConfig(troupe.Config{DataDir: dir, Journal: "memory", Listen: []string{"no port"}, HTTP: "no port"}))
	r.send(r.connect(), "a")
	r.Crash()
	r.holds("a")
	if files, err := os.ReadDir(dir); len(files) > 0 || err != nil {
		t.Fatal(files, err)
	}
}

func TestMessageLimitIsTheEmbeddedBrokers(t *testing.T) {
	for _, config := range []troupe.Config{{MemoryLimit: 32 << 10, MaxMessageSize: 60_000}, {MaxMessageSize: 1000}} {
		config.DataDir = t.TempDir()
		r := start(t, troupetest.WithConfig(config))
		embedded, err := troupe.Start(r.ctx, config)
		r.ok(err)
		t.Cleanup(func() { r.ok(embedded.Close()) })
		conn, err := embedded.Connect(r.ctx)
		r.ok(err)
		large := client.Message{Body: make([]byte, 64<<10)}
		want := conn.Send(r.ctx, queue, large)
		r.fails(r.connect().Send(r.ctx, queue, large), client.ErrTooLarge, fmt.Sprint(want))
	}
}

func TestCleanupLeavesNothing(t *testing.T) {
	others := goleak.IgnoreCurrent()
	var (
		r    *rig
		conn *client.Conn
	)
	t.Run("inner", func(t *testing.T) {
		r = start(t)
		conn = r.connect()
		r.subscribe(conn)
	})
	r.t = t
	goleak.VerifyNone(t, others)
	r.Crash()
	_, err := r.Connect(t.Context())
	r.fails(err, client.ErrShuttingDown, "test is over")
	r.fails(conn.Send(t.Context(), queue, message("a")), client.ErrConnectionLost, "test is over")
	r.ok(conn.Close())
}

func TestEverythingAtOnce(t *testing.T) {
	r := start(t)
	const senders, each = 4, 12
	var (
		wg   sync.WaitGroup
		want []string
	)
	for s := range senders {
		var bodies []string
		for n := range each {
			bodies = append(bodies, fmt.Sprintf("%d-%02d", s, n))
		}
		want = append(want, bodies...)
		wg.Go(func() {
			for len(bodies) > 0 {
				conn, err := r.Connect(r.ctx)
				if err == nil {
					err = errors.Join(conn.Send(r.ctx, queue, message(bodies[0])), conn.Close())
				}
				switch {
				case err == nil:
					bodies = bodies[1:]
				case errors.Is(err, client.ErrTimeout), !errors.Is(err, client.ErrConnectionLost) && !errors.Is(err, client.ErrShuttingDown):
					t.Error(err)
					return
				}
			}
		})
	}
	for _, fault := range []func(){
		r.Crash, r.Restart, r.CutConnections,
		func() { r.Advance(5 * time.Hour) },
		func() { r.FillDisk(); r.Now(); r.FreeDisk() },
	} {
		wg.Go(func() {
			for range 3 {
				if conn, err := r.Connect(r.ctx); err == nil { // This paces the faults.
					_ = conn.Send(r.ctx, "pace", message("x"))
				}
				fault()
			}
		})
	}
	wg.Wait()
	if got := slices.Compact(slices.Sorted(slices.Values(r.contents()))); !slices.Equal(got, want) {
		t.Fatalf("the queue holds %q, want %q", got, want)
	}
}

func TestAdvanceEndsUnderEndlessTraffic(t *testing.T) {
	r := start(t)
	conn := r.connect()
	ctx, stop := context.WithCancel(r.ctx)
	defer stop()
	var wg, begun sync.WaitGroup
	endlessly := func(step func() error) {
		begun.Add(1)
		wg.Go(func() {
			err := step()
			for begun.Done(); err == nil; {
				err = step()
			}
			if !errors.Is(err, context.Canceled) {
				t.Error(err)
			}
		})
	}
	for range 4 {
		sub := r.subscribe(conn, client.AutoAck())
		endlessly(func() error { return conn.Send(ctx, queue, message("x")) })
		endlessly(func() error { _, err := sub.Receive(ctx); return err })
	}
	begun.Wait()
	for range 5 {
		r.Advance(10 * time.Hour)
	}
	stop()
	wg.Wait()
	r.ok(conn.Close())
}

func TestConnectTakesDialOptions(t *testing.T) {
	tb := troupetest.Start(t)
	if _, err := tb.Connect(t.Context(), client.ClientID("shop")); err != nil {
		t.Fatal(err)
	}
	if _, err := tb.Connect(t.Context(), client.ClientID("shop")); !errors.Is(err, client.ErrClientIDInUse) {
		t.Fatalf("a second connection got %v", err)
	}
}
