package actors

import (
	"math"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// settlements is the part of a consumer that answers for its acks. It never
// reports one as done if the queue's restart may have undone it.
type settlements struct {
	requests    supervision.FIFO[request] // unanswered
	lastRequest uint64
	// accepting counts the accepts, failures and rejections passed on; accepted, those known to be on disk.
	accepting, accepted uint64

	// Tags up to staleThrough were delivered by a queue that has since failed.
	// Those from staleReported on have been covered by an error already.
	staleThrough, staleReported uint64
	// doubt is set while one of those that may be lost has not been reported.
	doubt bool
}

type request struct {
	number    uint64
	accepting uint64
	err       *fault.Error
}

func (c *consumer) settle(s Settle) {
	s.Last = min(s.Last, c.sentMessages)
	if s.Outcome != Released {
		c.accepting++
		// A cumulative ack names the stale tags again and again, but fails only once.
		if s.Last <= c.staleThrough || s.First <= c.staleThrough && s.First < c.staleReported {
			c.doubt = c.doubt || c.staleThrough > 0
			if s.Last >= c.staleThrough {
				c.staleReported = min(c.staleReported, s.First)
			}
		}
	}
	c.next.settles = append(c.next.settles, s)
	if s.Request != 0 {
		c.requests.Push(request{s.Request, c.accepting, c.takeDoubt()})
		c.lastRequest, c.next.confirm = s.Request, true
	}
}

func (c *consumer) takeDoubt() *fault.Error {
	if !c.doubt {
		return nil
	}
	c.doubt = false
	return c.restartError()
}

func (c *consumer) restartError() *fault.Error {
	return fault.New(fault.Internal, "the queue for %q was restarted, so messages that were being acknowledged may be delivered again", c.Source)
}

// answer replies to the requests up to through, with one event for each run of successes.
func (c *consumer) answer(through uint64, lost bool) {
	for c.requests.Len() > 0 && c.requests.At(0).number <= through {
		r := c.requests.Pop()
		c.accepted = max(c.accepted, r.accepting)
		if lost {
			r.err = c.restartError()
		}
		if r.err != nil || c.requests.Len() == 0 || c.requests.At(0).number > through || c.requests.At(0).err != nil {
			c.out.post(c.events, Settled{c.Link, r.number, r.err})
		}
	}
}

func (c *consumer) queueLost() {
	c.answer(math.MaxUint64, true)
	c.doubt = c.doubt || c.accepted < c.accepting
	c.accepted = c.accepting
	c.staleThrough, c.staleReported = c.sentMessages, math.MaxUint64
}
