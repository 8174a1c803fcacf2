package actors

import (
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// txAcks is the part of a consumer that vouches for its acks in transactions.
type txAcks struct {
	unstaged map[txNumber]uint64 // how many it has passed on
	staging  supervision.FIFO[txNumber]
}

func (c *consumer) settleInTx(s Settle) {
	var err *fault.Error
	if tx := txNumber(s.Tx); tx == unknownTx {
		err = errUnknownTx
	} else if s.First <= s.Last {
		if c.unstaged == nil {
			c.unstaged = map[txNumber]uint64{}
		}
		c.unstaged[tx] += min(s.Last-s.First, c.sentMessages) + 1
		s.Last = min(s.Last, c.sentMessages)
		c.next.settles = append(c.next.settles, s)
	}
	if s.Request != 0 {
		c.requests.Push(request{s.Request, c.accepted, err})
		c.lastRequest, c.next.confirm = s.Request, true
	}
}

func (c *consumer) stage(tx txNumber) {
	c.next.stages = append(c.next.stages, ackStage{tx: tx, acks: c.unstaged[tx]})
	delete(c.unstaged, tx)
	c.staging.Push(tx)
}

func (c *consumer) onStaged(s ackStage) {
	reply := &staged{link: c.Link, tx: c.staging.Pop()}
	p := party{ref: c.queue.ref}
	if s.durable {
		p.holder = c.queue.holder
	}
	if reply.add(p); !s.whole {
		reply.err = fault.New(fault.NotHeld, "it acknowledges a message of %q that its consumer no longer held", c.Source)
	}
	c.out.post(c.session, reply)
}

func (c *consumer) failStages() {
	for c.staging.Len() > 0 {
		c.out.post(c.session, &staged{link: c.Link, tx: c.staging.Pop(), work: work{err: c.restartError()}})
	}
}
