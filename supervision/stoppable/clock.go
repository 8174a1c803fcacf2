// Package stoppable has a clock whose timers can all be stopped at once.
package stoppable

import (
	"sync"
	"time"

	"github.com/troupemq/troupe/supervision"
)

// A Clock can stop all its timers. One that an actor has left, such as for a
// message that is due next year, would otherwise keep all of its broker in memory.
type Clock struct {
	supervision.Clock

	mu      sync.Mutex
	pending map[*timer]func()
}

// The runtime may keep a stopped timer until it was due, so its function is reached only through pending.
type timer struct {
	clock *Clock
	timer supervision.Timer
}

// NewClock returns one that tells the time of clock.
func NewClock(clock supervision.Clock) *Clock {
	return &Clock{Clock: clock, pending: map[*timer]func(){}}
}

// AfterFunc implements [supervision.Clock].
func (c *Clock) AfterFunc(d time.Duration, f func()) supervision.Timer {
	t := &timer{clock: c}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending[t] = f
	t.timer = c.Clock.AfterFunc(d, func() {
		if due := t.take(); due != nil {
			due()
		}
	})
	return t
}

// Stop implements [supervision.Timer].
func (t *timer) Stop() bool {
	t.timer.Stop()
	return t.take() != nil
}

// take returns nil if the timer has fired or been stopped.
func (t *timer) take() func() {
	t.clock.mu.Lock()
	defer t.clock.mu.Unlock()
	f := t.clock.pending[t]
	delete(t.clock.pending, t)
	return f
}

// StopAll stops the timers that are pending.
func (c *Clock) StopAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for t := range c.pending { // Any order: none of them fires.
		t.timer.Stop()
	}
	clear(c.pending)
}
