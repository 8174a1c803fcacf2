package troupetest

import (
	"sync"
	"time"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/supervision/stepped"
)

// A clock is a [stepped.Clock] that any goroutine may read and set timers on.
type clock struct {
	mu    sync.Mutex
	inner *stepped.Clock
	due   supervision.FIFO[func()] // fired, and to be called without the lock
}

func newClock() *clock { return &clock{inner: &stepped.Clock{}} }

func (c *clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.inner.Now()
}

func (c *clock) Elapsed() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.inner.Elapsed()
}

func (c *clock) AfterFunc(d time.Duration, f func()) supervision.Timer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return timer{c, c.inner.AfterFunc(d, func() { c.due.Push(f) })}
}

func (c *clock) advance(d time.Duration, afterEachTimer func()) {
	end := c.Elapsed() + d
	for f := c.next(end); f != nil; f = c.next(end) {
		f()
		afterEachTimer()
	}
}

// next moves to the first timer and returns its function, or else moves to end.
func (c *clock) next(end time.Duration) func() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.due.Len() == 0 {
		step := end - c.inner.Elapsed()
		if wait, ok := c.inner.Next(); ok {
			step = min(step, wait)
		}
		if c.inner.Advance(step); c.due.Len() == 0 {
			return nil
		}
	}
	return c.due.Pop()
}

// dropTimers keeps the time.
func (c *clock) dropTimers() {
	c.mu.Lock()
	defer c.mu.Unlock()
	fresh := &stepped.Clock{}
	fresh.Advance(c.inner.Elapsed())
	c.inner, c.due = fresh, supervision.FIFO[func()]{}
}

type timer struct {
	clock *clock
	inner supervision.Timer
}

func (t timer) Stop() bool {
	t.clock.mu.Lock()
	defer t.clock.mu.Unlock()
	return t.inner.Stop()
}
