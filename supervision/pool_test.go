package supervision_test

import (
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupemq/troupe/supervision"
)

type turn func()

func (f turn) Run() { f() }

// await has a time-out only to turn a hang into a failure.
func await[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(30 * time.Second):
		t.Fatal("gave up waiting")
	}
	return value
}

func TestPoolRunsScheduledTurnsInOrderBeforeItCloses(t *testing.T) {
	pool := supervision.NewPool(1)
	var ran []any
	for _, n := range numbers(1000) {
		pool.Schedule(turn(func() { ran = append(ran, n) }))
	}
	pool.Close()
	pool.Schedule(turn(func() { t.Error("a turn ran after Close") }))
	pool.Lend(func() {})
	pool.Close()
	if !slices.Equal(ran, numbers(1000)) {
		t.Errorf("ran %v", ran)
	}
}

func TestLenderRunsABoundedNumberOfTurns(t *testing.T) {
	pool, ran := supervision.NewPool(0), 0
	defer pool.Close()
	var endless turn
	endless = func() {
		ran++
		pool.Schedule(endless)
	}
	pool.Lend(func() { pool.Schedule(endless) })
	if ran < 32 || ran > 500 {
		t.Errorf("the lender ran %d turns", ran)
	}
}

func TestWorkersFinishWhatALenderLeaves(t *testing.T) {
	pool, left, done := supervision.NewPool(1), 1000, make(chan struct{})
	defer pool.Close()
	var chain turn
	chain = func() {
		if left--; left == 0 {
			close(done)
			return
		}
		pool.Schedule(chain)
	}
	pool.Lend(func() { pool.Schedule(chain) })
	await(t, done)
}

func TestBacklogWakesAnotherWorker(t *testing.T) {
	for name, c := range map[string]struct{ longTurns, waiting int }{"many short turns": {0, 65}, "a few long ones": {32, 4}} {
		t.Run(name, func(t *testing.T) {
			pool, ran := supervision.NewPool(2), make(chan struct{}, c.waiting)
			defer pool.Close()
			for range c.longTurns {
				pool.Lend(func() { pool.Schedule(turn(func() { time.Sleep(200 * time.Microsecond) })) })
			}
			pool.Enter()
			defer pool.Leave()
			for range c.waiting {
				pool.Schedule(turn(func() { ran <- struct{}{} }))
			}
			await(t, ran)
		})
	}
}

func TestFewShortTurnsWakeNoWorker(t *testing.T) {
	pool, ran := supervision.NewPool(2), 0
	pool.Enter()
	for range 16 {
		pool.Schedule(turn(func() { ran++ }))
	}
	if pool.Close(); ran != 0 { // Close waits for any worker that was woken.
		t.Errorf("workers ran %d turns", ran)
	}
	if pool.Leave(); ran != 16 {
		t.Errorf("the lender ran %d turns", ran)
	}
}

type numbered struct{ sender, number int }

func expectEachSendersOrder(t *testing.T, got []any, senders, each int) {
	t.Helper()
	next := make([]int, senders)
	for _, message := range got {
		m := message.(numbered)
		if m.number != next[m.sender] {
			t.Fatalf("got %+v, want number %d", m, next[m.sender])
		}
		next[m.sender]++
	}
	if len(got) != senders*each {
		t.Errorf("got %d messages, want %d", len(got), senders*each)
	}
}

func TestActorOnThePoolKeepsEachSendersOrder(t *testing.T) {
	const senders, each = 4, 5000
	pool, ended := supervision.NewPool(4), make(chan error, 1)
	defer pool.Close()
	runtime := supervision.NewRuntime(supervision.Env{
		Clock: supervision.SystemClock(), Scheduler: pool, Random: supervision.SystemRandom(), Logger: slog.New(slog.DiscardHandler),
	})
	p := newProbe(runtime, supervision.Spec{})
	runtime.Start(p.Ref, func(cause error) { ended <- cause })

	var sending sync.WaitGroup
	for sender := range senders {
		sending.Go(func() {
			for number := 0; number < each; number += 2 {
				p.Post(numbered{sender, number})
				pool.Lend(func() { p.Post(numbered{sender, number + 1}) })
			}
		})
	}
	sending.Wait()
	p.Stop()
	if cause := await(t, ended); cause != nil {
		t.Error(cause)
	}
	expectEachSendersOrder(t, p.seen, senders, each)
}

func TestPortWakesOnlyWhenItStopsBeingEmpty(t *testing.T) {
	var wakes atomic.Int64
	port := supervision.NewPort(func() { wakes.Add(1) })
	port.Post(0)
	port.Post(1)
	taken := port.Take(nil)
	port.Post(2)
	if !slices.Equal(taken, numbers(2)) || wakes.Load() != 2 {
		t.Errorf("took %v after %d wakes", taken, wakes.Load())
	}
	port.Close()
	port.Post(3)
	if taken = port.Take(taken); len(taken) > 0 || wakes.Load() != 2 {
		t.Errorf("a closed port gave %v after %d wakes", taken, wakes.Load())
	}
}

func TestPortLosesNoWake(t *testing.T) {
	const senders, each = 4, 5000
	woken := make(chan struct{}, senders*each)
	port := supervision.NewPort(func() { woken <- struct{}{} })
	for sender := range senders {
		go func() {
			for number := range each {
				port.Post(numbered{sender, number})
			}
		}()
	}
	var got, taken []any
	for len(got) < senders*each {
		await(t, woken)
		taken = port.Take(taken)
		got = append(got, taken...)
	}
	expectEachSendersOrder(t, got, senders, each)
}
