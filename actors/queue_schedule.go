package actors

import (
	"time"

	"github.com/troupemq/troupe/supervision"
)

// longestAlarm bounds how late a jump of the calendar is noticed.
const longestAlarm = time.Minute

// schedule is the part of a queue that acts on times: it makes messages ready
// when they are due, and expires them whether or not anybody is reading.
type schedule struct {
	nowMillis int64
	// Both are keyed by timeKey.
	due, expiring keyHeap

	timer       supervision.Timer
	alarmMillis int64 // what timer is for
	alarms      uint64
}

type alarm uint64

func timeKey(millis int64) uint64 { return uint64(millis) + 1<<63 }
func millisOf(key uint64) int64   { return int64(key - 1<<63) }

// enterTimes reports whether the message has to wait.
func (q *queue) enterTimes(place uint64, e *entry) bool {
	q.watchExpiry(place, e)
	// Its time was cut to the millisecond, and it must not come early.
	dueMillis := e.msg.TimeMillis + e.msg.Rules.DelayMillis + 1
	if e.msg.Rules.DelayMillis == 0 || dueMillis <= q.nowMillis {
		return false
	}
	e.state = scheduled
	q.enter(&q.due, dueMillis, place)
	return true
}

func (q *queue) watchExpiry(place uint64, e *entry) {
	if millis := e.msg.expiresMillis(); millis != 0 {
		q.enter(&q.expiring, millis, place)
	}
}

func (q *queue) enter(h *keyHeap, millis int64, place uint64) {
	h.push(keyed{timeKey(millis), place})
	if !mostlyStale(len(*h), q.store.entries.Len()) {
		return
	}
	var kept keyHeap
	for len(*h) > 0 {
		if item := h.pop(); q.store.entries.Get(item.place) != nil && (len(kept) == 0 || kept[len(kept)-1] != item) {
			kept = append(kept, item)
		}
	}
	*h = kept
}

func (q *queue) expireAll() {
	q.takeDue(&q.expiring, func(place uint64, e *entry) {
		if e.waits() { // One that a consumer holds is looked at again if it comes back.
			q.expire(place, e)
		}
	})
}

// keepTime makes ready what is due, and sets the alarm for what is next.
func (q *queue) keepTime(ctx *supervision.Context) {
	q.takeDue(&q.due, func(place uint64, e *entry) {
		if e.state == scheduled {
			q.handle(ctx, place, e.msg, func() { q.makeReady(place, e) })
		}
	})
	var next int64
	for _, h := range [...]keyHeap{q.expiring, q.due} {
		if len(h) > 0 && (next == 0 || millisOf(h[0].key) < next) {
			next = millisOf(h[0].key)
		}
	}
	if next != 0 && (q.timer == nil || next < q.alarmMillis) {
		q.setAlarm(ctx, next)
	}
}

func (q *queue) takeDue(h *keyHeap, act func(place uint64, e *entry)) {
	for work := workPerTurn; len(*h) > 0 && (*h)[0].key <= timeKey(q.nowMillis); work-- {
		if work == 0 {
			q.unfinished = true
			return
		}
		place := h.pop().place
		if e := q.store.entries.Get(place); e != nil {
			act(place, e)
		}
	}
}

// setAlarm replaces the timer. With 0 there is none.
func (q *queue) setAlarm(ctx *supervision.Context, millis int64) {
	if q.timer != nil {
		q.timer.Stop()
	}
	if q.timer, q.alarmMillis = nil, millis; millis != 0 {
		q.alarms++
		wait := time.Duration(min(millis-q.nowMillis, longestAlarm.Milliseconds())) * time.Millisecond
		q.timer = ctx.After(wait, alarm(q.alarms))
	}
}

func (q *queue) onAlarm(a alarm) {
	if uint64(a) == q.alarms {
		q.timer = nil
	}
}

func (q *queue) expire(place uint64, e *entry) {
	if e.counted {
		if to := q.sources[e.msg.Address].expiryAddress; to != "" && to != q.info.name {
			q.sendAway(to, place, e)
			return
		}
	}
	q.remove(place)
}
