package bridge

import (
	"slices"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
)

// maxBatches are under way or started ahead. Each takes about five round trips.
const maxBatches = 16

// A batch is some messages with a branch at either end. It takes the steps below in
// turn, each only when the batch before it has begun that step, which keeps the order.
type batch struct {
	global           string
	sourceTx, sinkTx actors.TxID
	// step is the last that has been begun, and unanswered its requests.
	step       step
	unanswered int
	// sent has an element for each number from firstNumber at the sink.
	firstNumber uint64
	sent        []sent
	costBytes   int64
	// sinkIsDone and sourceIsDone say that a branch did nothing, and is forgotten.
	sinkIsDone, sourceIsDone bool
}

// sent is a message of a batch. Its tag is 0 once it has been refused.
type sent struct {
	tag       uint64
	sizeBytes int64
}

type step uint8

const (
	// filling has started both branches, and takes messages.
	filling step = iota
	// sealed has ended the work at the sink, which answers when it has refused each message or has it on disk.
	sealed
	preparingSink
	// accepting takes the messages from the source, tentatively.
	accepting
	// preparingSource is the decision: once it is on disk, both will commit.
	preparingSource
	committingSink
	committingSource
)

func (p *nativePump) startBatch() {
	b := &batch{global: p.newGlobal(), sourceTx: actors.TxID(p.nextID()), sinkTx: actors.TxID(p.nextID())}
	p.batches = append(p.batches, b)
	// No time-out, since a sink may be full for days. The end of the session rolls them back.
	p.take(b, &p.source, actors.XA{Op: actors.XAStart, Tx: b.sourceTx, Timeout: -1})
	p.take(b, &p.sink, actors.XA{Op: actors.XAStart, Tx: b.sinkTx, Timeout: -1})
}

// take ends the pump if a step fails, unless its batch has been given up. The next one's recovery knows what to do.
func (p *nativePump) take(b *batch, at *end, step actors.XA) {
	b.unanswered++
	step.Xid = p.xidAt(at, b.global)
	p.xa(at, step, func(a actors.Answer) {
		switch b.unanswered--; {
		case a.Err != nil && slices.Contains(p.batches, b):
			p.failAt(at, a.Err)
		case a.ReadOnly && at == &p.sink:
			b.sinkIsDone = true
		case a.ReadOnly:
			b.sourceIsDone = true
		}
	})
}

func (p *nativePump) firstUnsealed() int {
	for i, b := range p.batches {
		if b.step == filling {
			return i
		}
	}
	return len(p.batches)
}

func (p *nativePump) seal(b *batch) {
	p.publish()
	b.step = sealed
	p.take(b, &p.sink, actors.XA{Op: actors.XAEnd, Tx: b.sinkTx})
}

// advance begins every step that can be.
func (p *nativePump) advance() {
	ahead := committingSource
	for _, b := range p.batches {
		for b.step != filling && b.step < ahead && b.unanswered == 0 {
			p.takeNextStep(b)
		}
		ahead = b.step
	}
	for len(p.batches) > 0 && p.batches[0].step == committingSource && p.batches[0].unanswered == 0 {
		if p.batches = slices.Delete(p.batches, 0, 1); !p.finishing {
			p.startBatch()
		}
	}
}

func (p *nativePump) takeNextStep(b *batch) {
	switch b.step++; b.step {
	case preparingSink:
		p.take(b, &p.sink, actors.XA{Op: actors.XAPrepare})
	case accepting:
		p.accept(b)
		p.take(b, &p.source, actors.XA{Op: actors.XAEnd, Tx: b.sourceTx})
	case preparingSource:
		p.take(b, &p.source, actors.XA{Op: actors.XAPrepare})
	case committingSink:
		if !b.sinkIsDone {
			p.take(b, &p.sink, actors.XA{Op: actors.XACommit})
		}
	case committingSource:
		if p.count(b); !b.sourceIsDone {
			p.take(b, &p.source, actors.XA{Op: actors.XACommit})
		}
	}
}

// accept names each run of tags, since one that was refused is settled already.
func (p *nativePump) accept(b *batch) {
	for rest := b.sent; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[0].tag != 0 && rest[n].tag == rest[0].tag+uint64(n) {
			n++
		}
		if rest[0].tag != 0 {
			p.source.commands = append(p.source.commands, actors.Settle{Link: p.source.link, First: rest[0].tag, Last: rest[n-1].tag, Tx: b.sourceTx})
		}
		rest = rest[n:]
	}
}

func (p *nativePump) count(b *batch) {
	messages, sizeBytes := 0, int64(0)
	for _, s := range b.sent {
		if s.tag != 0 {
			messages, sizeBytes = messages+1, sizeBytes+s.sizeBytes
		}
	}
	p.moved(messages, sizeBytes)
	p.onCommitted(b)
}

func (p *nativePump) onRefused(number uint64, err *fault.Error) {
	i := slices.IndexFunc(p.batches, func(b *batch) bool {
		return b.step < accepting && number >= b.firstNumber && number-b.firstNumber < uint64(len(b.sent))
	})
	if i < 0 {
		return // Its batch has been given up.
	}
	admitted := int(number - p.batches[i].firstNumber)
	if s := &p.batches[i].sent[admitted]; !actors.IsFinal(err) {
		p.retryFrom(i, admitted, err)
	} else if s.tag != 0 {
		p.reject(s.tag, err)
		s.tag = 0
	}
}

func (p *nativePump) reject(tag uint64, why *fault.Error) {
	settle := actors.Settle{Link: p.source.link, First: tag, Last: tag, Outcome: actors.Rejected}
	if p.link != nil { // It stays for a consumer here, or another member.
		settle.Outcome, settle.Elsewhere = actors.Released, true
		p.turnedDown++
	}
	p.source.commands = append(p.source.commands, settle)
	p.refused(p.errorAt(&p.sink, why))
}
