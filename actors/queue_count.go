package actors

import (
	"slices"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// A count is a request for [Counts].
type count struct {
	oldest  bool
	replyTo supervision.Recipient

	horizon
	// awaited is the place of the oldest message, while that is being read.
	awaited uint64
}

// totals count from the start of the broker.
type totals struct {
	// left is all that the queue has had and no longer has.
	left                                int64
	acknowledged, expired, deadLettered int64
}

// note counts a message that a commit has removed. A client's transaction has no action.
func (t *totals) note(action Action) {
	switch action {
	case 0:
		t.acknowledged++
	case Expire:
		t.expired++
	case SendToDeadLetters:
		t.deadLettered++
	default:
	}
}

// oldest is the last answer to the question since when the first message has been due.
type oldest struct {
	place  uint64
	millis int64
	// image, unless 0, is that of a page on which it comes first.
	image journal.ID
}

func (q *queue) answerCounts() {
	s := &q.store
	q.counts = slices.DeleteFunc(q.counts, func(job *count) bool {
		if !s.hasReached(job.horizon) {
			return false
		}
		counts, known := q.currentCounts(), true
		if job.oldest {
			counts.OldestMillis, known = q.oldestMillis(job)
		}
		if known {
			job.replyTo.Post(counts)
		}
		return known
	})
}

func (q *queue) currentCounts() Counts {
	s := &q.store
	c := Counts{
		Messages: s.messages - s.tally.pending.messages, SizeBytes: s.sizeBytes - s.tally.pending.sizeBytes,
		Scheduled: s.tally.scheduled, Delivering: q.handedOut + s.tally.consumed, Uncommitted: s.tally.pending.messages,
		Consumers: q.takers.Len() - q.linkCount(), Browsers: q.attachments.Len() - q.takers.Len(),
		MemoryBytes: s.memoryBytes(), DiskBytes: s.diskBytes(),
		Acknowledged: q.totals.acknowledged, Expired: q.totals.expired, DeadLettered: q.totals.deadLettered,
	}
	if job := q.currentChange(); job != nil && s.byTx[job.tx] != nil { // Until its verdict, nothing has changed.
		// An examination may come while the verdict is being applied, when some are no longer taken.
		taken := min(job.taken, s.tally.consumed)
		c.Scheduled, c.Delivering = c.Scheduled+min(job.scheduled, taken), c.Delivering-taken
	}
	if c.Added = c.Messages + q.totals.left; q.info.journalled {
		c.DurableMessages = s.durableMessages - s.tally.durablePending
	}
	return c
}

// oldestMillis reports false if it has to wait for a read.
func (q *queue) oldestMillis(job *count) (millis int64, known bool) {
	s, at := &q.store, uint64(0)
	worth := func(p *page) bool {
		if !known && !p.resident && p.image == q.oldest.image && len(p.entries) == 0 {
			millis, known = q.oldest.millis, true
		}
		return !known && p.held.messages > p.tally.scheduled+p.tally.pending.messages
	}
	var first *entry
	done := s.walk(&at, job.through, worth, func(e *entry) bool {
		if e.state != scheduled && e.state != pending {
			first = e
		}
		return first == nil
	})
	if first == nil {
		return millis, done
	}
	p := s.pageOf(first.place)
	if first.place != q.oldest.place {
		// Consumers may take messages faster than they can be read for this, and then the next at hand will do.
		if job.awaited != 0 && job.awaited != first.place {
			for i := p.search(first.place); i < len(p.entries); i++ {
				if e := &p.entries[i]; e.msg != nil && e.state != scheduled && e.state != pending {
					return e.dueSinceMillis(), true
				}
			}
		}
		if job.awaited = first.place; !s.useBody(first) {
			return 0, false
		}
		q.oldest.place, q.oldest.millis = first.place, first.dueSinceMillis()
	}
	if q.oldest.image = 0; !p.dirty && p.writes == 0 {
		q.oldest.image = p.image
	}
	return q.oldest.millis, true
}

// dueSinceMillis needs the message.
func (e *entry) dueSinceMillis() int64 {
	millis := e.msg.TimeMillis
	if d := e.msg.DeadLetter; d != nil {
		millis = d.TimeMillis
	}
	if due := e.more().dueMillis; due != 0 {
		return due
	}
	return millis
}
