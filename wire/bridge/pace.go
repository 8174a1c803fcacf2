package bridge

import (
	"time"

	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/actors/fault"
)

const (
	maxBatchMessages = 2048
	// calmPeriod is how long the sink must have had room before batches grow again.
	calmPeriod = time.Second
)

// pace is the part of a pump that fits batches to the sink's room. Nobody can consume
// a message before its commit, so a batch that is larger than that would wait for ever.
type pace struct {
	batchMessages int
	// pinchedAt is when the sink last lacked room.
	pinchedAt time.Duration
	// refusals counts those in a row at the start of a batch, with no commit between.
	refusals int
}

func (p *nativePump) onHeld(err *fault.Error) {
	if p.held, p.pinchedAt = err, p.ctx.Elapsed(); err != nil && err.Code != fault.Full {
		p.enter(bridgeinfo.Blocked, p.errorAt(&p.sink, err))
		p.giveBack()
	} else if err != nil { // A queue with a slow consumer is full again and again.
		p.ctx.After(heldPatience, stillHeld{err})
	} else if p.state == bridgeinfo.Blocked {
		p.enter(bridgeinfo.Running, nil)
	}
}

// avoidDeadlock gives up a batch that may be waiting for the room that it has taken itself.
func (p *nativePump) avoidDeadlock() {
	if p.held == nil {
		return
	}
	for i, b := range p.batches {
		if b.step > sealed {
			continue
		}
		if b.step == sealed && (len(b.sent) > 1 || p.finishing) {
			p.batchMessages = min(p.batchMessages, max(1, len(b.sent)/4))
			p.finish(i)
		}
		return
	}
}

// retryFrom is for a refusal that may pass, which has doomed batch i after it had some messages admitted.
func (p *nativePump) retryFrom(i, admitted int, err *fault.Error) {
	if p.pinchedAt = p.ctx.Elapsed(); admitted > 0 {
		p.batchMessages = admitted
	} else if p.refusals++; p.refusals > 1 {
		p.enter(bridgeinfo.Blocked, p.errorAt(&p.sink, err))
	}
	p.finish(i)
}

func (p *nativePump) onCommitted(b *batch) {
	if p.refusals = 0; p.held != nil {
		return
	}
	if p.enter(bridgeinfo.Running, nil); len(b.sent) >= p.batchMessages && p.ctx.Elapsed()-p.pinchedAt >= calmPeriod {
		p.batchMessages = min(2*p.batchMessages, maxBatchMessages)
	}
}

// finish gives up the batches from i on, and ends the round when those before are done.
func (p *nativePump) finish(i int) {
	if !p.finishing {
		p.ctx.After(finishPatience, roundDue{p.round})
	}
	p.finishing, p.batches = true, p.batches[:i]
}

// rest closes the round, and begins the next at once unless the sink keeps refusing.
func (p *nativePump) rest() {
	if p.refusals == 0 || p.windingUp {
		p.beginRound()
		return
	}
	p.closeRound()
	p.ctx.After(backoff(p.refusals-1, p.ctx.Random()), roundDue{p.round})
}
