package stepped

import (
	"container/heap"
	"time"

	"github.com/troupemq/troupe/supervision"
)

// A Clock is a [supervision.Clock] that moves only when told to.
// The zero value is ready, and shows the start of 2030 in UTC.
type Clock struct {
	elapsed time.Duration
	jumped  time.Duration
	timers  timerHeap
	serial  uint64
}

// Now implements [supervision.Clock].
func (c *Clock) Now() time.Time {
	return time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC).Add(c.elapsed).Add(c.jumped)
}

// Elapsed implements [supervision.Clock].
func (c *Clock) Elapsed() time.Duration { return c.elapsed }

// AfterFunc implements [supervision.Clock]. Only Advance calls f, even if d is zero.
func (c *Clock) AfterFunc(d time.Duration, f func()) supervision.Timer {
	c.serial++
	t := &timer{clock: c, due: c.after(d), serial: c.serial, f: f}
	heap.Push(&c.timers, t)
	return t
}

// Advance moves time on by d. It calls each timer at its due time, and those
// that are due together in the order in which they were set.
func (c *Clock) Advance(d time.Duration) { c.advance(d, func() {}) }

// Jump moves the calendar time either way. Elapsed and the timers ignore it.
func (c *Clock) Jump(d time.Duration) { c.jumped += d }

// Next says how long it is until the next timer, if there is one.
func (c *Clock) Next() (d time.Duration, ok bool) {
	if len(c.timers) == 0 {
		return 0, false
	}
	return c.timers[0].due - c.elapsed, true
}

func (c *Clock) advance(d time.Duration, afterEachTimer func()) {
	end := c.after(d)
	for len(c.timers) > 0 && c.timers[0].due <= end {
		t := heap.Pop(&c.timers).(*timer)
		c.elapsed = t.due
		t.f()
		afterEachTimer()
	}
	c.elapsed = end
}

// after neither goes back nor overflows.
func (c *Clock) after(d time.Duration) time.Duration {
	const forever = time.Duration(1<<63 - 1)
	return c.elapsed + min(max(d, 0), forever-c.elapsed)
}

type timer struct {
	clock  *Clock
	due    time.Duration
	serial uint64
	f      func()
	index  int // in the heap; -1 once it has fired or been stopped
}

func (t *timer) Stop() bool {
	if t.index < 0 {
		return false
	}
	heap.Remove(&t.clock.timers, t.index)
	return true
}

type timerHeap []*timer

func (h *timerHeap) Len() int { return len(*h) }

func (h *timerHeap) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	return a.due < b.due || a.due == b.due && a.serial < b.serial
}

func (h *timerHeap) Swap(i, j int) {
	s := *h
	s[i], s[j] = s[j], s[i]
	s[i].index, s[j].index = i, j
}

func (h *timerHeap) Push(item any) {
	t := item.(*timer)
	t.index = len(*h)
	*h = append(*h, t)
}

func (h *timerHeap) Pop() any {
	s, last := *h, len(*h)-1
	t := s[last]
	t.index, s[last], *h = -1, nil, s[:last]
	return t
}
