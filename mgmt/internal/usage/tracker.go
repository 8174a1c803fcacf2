package usage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
)

const (
	// ShortestSpan is the least time that a rate is measured over.
	ShortestSpan = 500 * time.Millisecond
	// A queue's growth is measured over one to two of these, once it has been watched for so long.
	growthSpan = 30 * time.Second
)

// A Reading is every queue's counts at one time. Counts has an element for each of Queues.
type Reading struct {
	Time        time.Time
	Queues      []actors.Queue
	Counts      []actors.Counts
	Definitions *actors.Definitions
}

// A Queue is one queue's part of a [Sample].
type Queue struct {
	admin.QueueLoad
	// hasDead says that it is for dead messages, and not just for expired ones.
	hasDead bool
	// whenFull is empty unless the queue is at its quota.
	whenFull actors.WhenFull
}

// A Tracker remembers a little of four earlier readings. The zero value has had none.
type Tracker struct {
	// Rates are measured from base, which last replaces when it is old enough. Likewise growth, from older and newer.
	base, last, older, newer marks
}

// marks are by a queue's number, which one that is made again under the same name does not get.
type marks struct {
	time     time.Time
	byNumber map[uint64]mark
}

type mark struct{ added, messages, sizeBytes, scheduled, uncommitted, oldestMillis int64 }

func markOf(n *actors.Counts) mark {
	return mark{n.Added, n.Messages, n.SizeBytes, n.Scheduled, n.Uncommitted, n.OldestMillis}
}

func (m mark) left() int64 { return m.added - m.messages }

// Undated gives r's counts their last known OldestMillis, and returns the indexes of those for which it may have changed.
func (t *Tracker) Undated(r Reading) (indexes []int) {
	for i := range r.Counts {
		n, was := &r.Counts[i], t.last.byNumber[r.Queues[i].Number]
		if n.Messages == n.Scheduled {
			continue
		}
		n.OldestMillis = was.oldestMillis
		if was.oldestMillis == 0 || markOf(n).left() != was.left() || n.Scheduled+was.scheduled+n.Uncommitted+was.uncommitted > 0 {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Add returns the queues of r, and the time that their rates are measured over. Without an earlier reading, all of those are 0.
func (t *Tracker) Add(r Reading) (queues []Queue, span time.Duration) {
	t.note(r)
	dead, expired := deadLetterAddresses(r.Definitions)
	queues = make([]Queue, 0, len(r.Queues))
	for i := range r.Queues {
		q, n := &r.Queues[i], &r.Counts[i]
		if n.Err != nil {
			continue
		}
		one := Queue{hasDead: dead[q.Address] || dead[q.Name], QueueLoad: admin.QueueLoad{Name: q.Name, Address: q.Address, Paused: q.Paused, Load: admin.Load{
			MessageCount: n.Messages, DeliveringCount: n.Delivering, ConsumerCount: n.Consumers, MemoryBytes: n.MemoryBytes, DiskBytes: n.DiskBytes,
		}}}
		if one.DeadLetters = one.hasDead || expired[q.Address] || expired[q.Name]; q.Name == "" {
			one.Name, one.Subscriber = actors.TopicPrefix+q.Address, q.Key()
		}
		if q.Shadow.IsSet() { // It has only copies.
			one.Shadow, one.hasDead, one.DeadLetters = true, false, false
		}
		if n.OldestMillis != 0 {
			one.OldestAgeSeconds = float64(max(r.Time.UnixMilli()-n.OldestMillis, 0)) / 1000
		}
		// A queue that base lacks has begun since, from nothing.
		was, elapsed := t.base.byNumber[q.Number], r.Time.Sub(t.base.time)
		one.InPerSecond, one.OutPerSecond = perSecond(max(n.Added-was.added, 0), elapsed), perSecond(max(markOf(n).left()-was.left(), 0), elapsed)
		t.forecast(&one, q, n, r)
		queues = append(queues, one)
	}
	return queues, r.Time.Sub(t.base.time)
}

func (t *Tracker) note(r Reading) {
	now := marks{r.Time, make(map[uint64]mark, len(r.Queues))}
	for i := range r.Counts {
		if r.Counts[i].Err == nil {
			now.byNumber[r.Queues[i].Number] = markOf(&r.Counts[i])
		}
	}
	if t.last.byNumber == nil || now.time.Before(t.last.time) {
		*t = Tracker{now, now, now, now}
	}
	if now.time.Sub(t.last.time) >= ShortestSpan {
		t.base, t.last = t.last, now
	}
	if now.time.Sub(t.newer.time) >= growthSpan {
		t.older, t.newer = t.newer, now
	}
}

func (t *Tracker) forecast(one *Queue, q *actors.Queue, n *actors.Counts, r Reading) {
	since := t.base
	for _, earlier := range [...]marks{t.newer, t.older} {
		if _, existed := earlier.byNumber[q.Number]; existed && earlier.time.Before(since.time) {
			since = earlier
		}
	}
	was, elapsed := since.byNumber[q.Number], r.Time.Sub(since.time)
	one.GrowthBytesPerSecond = perSecond(n.SizeBytes-was.sizeBytes, elapsed)
	if q.Shadow.IsSet() || strings.ContainsAny(one.Address, "*#") { // It is never full, or its limits are for each topic that it meets.
		return
	}
	bounds := r.Definitions.BoundsOf(one.Address)
	if bounds.MaxMessages > 0 {
		one.SecondsUntilFull = secondsUntilFull(bounds.MaxMessages-n.Messages-n.Uncommitted, perSecond(n.Messages-was.messages, elapsed))
	}
	if bounds.MaxSizeBytes > 0 {
		roomBytes := bounds.MaxSizeBytes - n.SizeBytes
		if n.Messages > 0 && roomBytes < n.SizeBytes/n.Messages { // Not even a message of its usual size fits.
			roomBytes = 0
		}
		one.SecondsUntilFull = sooner(one.SecondsUntilFull, secondsUntilFull(roomBytes, one.GrowthBytesPerSecond))
	}
	if one.SecondsUntilFull != nil && *one.SecondsUntilFull == 0 {
		one.whenFull = bounds.WhenFull
	}
}

func sooner(a, b *float64) *float64 {
	if a != nil && b != nil && *b < *a {
		return b
	}
	return cmp.Or(a, b)
}

func perSecond(change int64, elapsed time.Duration) float64 {
	if elapsed < ShortestSpan {
		return 0
	}
	return float64(change) / elapsed.Seconds()
}

func deadLetterAddresses(d *actors.Definitions) (dead, expired map[string]bool) {
	dead, expired = map[string]bool{actors.DeadLetterQueue: true}, map[string]bool{}
	for _, s := range slices.Concat(d.Configured, d.Settings) {
		dead[s.DeadLetterAddress], expired[s.ExpiryAddress] = true, true
	}
	delete(dead, "")
	delete(expired, "")
	return dead, expired
}
