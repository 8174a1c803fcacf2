package actors

import (
	"slices"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// paced wakes an address when a producer's rate lets it send again.
type paced struct{ pacer *pacer }

// appendBytes bounds a batch, so that a full disk needs little room to finish one.
const appendBytes = 1 << 20

// admission is the part of an address that moves messages from producers to queues.
type admission struct {
	// contenders have messages waiting. Whoever has waited longest is first.
	contenders supervision.FIFO[*producer]
	stalled    []*producer // scratch
	round      uint64
	narrow     int // producers that send to one queue of a topic

	filling *batch
	barrier *batch // the last that only repeats wait for
	// This turn's.
	sent         []*batch
	sentParts    []*part
	pinningBytes int64
	// Counts of this incarnation's appends. Nothing that is not durable may overtake lastSpill.
	appended, synced, lastSpill uint64
}

// admit takes one message from each contender in turn, until none can go on.
// A hard limit is thus shared among the messages that are present, and credit
// that a producer merely holds takes no part of it.
func (a *address) admit(ctx *supervision.Context) {
	if a.contenders.Len() == 0 || a.held != nil {
		return
	}
	a.round++
	timeMillis := ctx.Now().UnixMilli()
	for a.contenders.Len() > 0 {
		p := *a.contenders.At(0)
		admitted := p.waiting.Len() > 0 && a.admitOne(ctx, p, timeMillis)
		if !admitted && p.waiting.Len() > 0 && a.gauges != nil && (p.pacer == nil || p.pacer.tokens >= 1) && (p.upload == nil || p.upload.inFlight == 0) && p.conflictEnds == 0 && a.narrow+a.filtered == 0 && a.wiring == nil {
			break // A queue is full, and everybody behind it needs the same.
		}
		a.contenders.Pop()
		for admitted && p.waiting.Len() > 0 && a.gauges == nil && (a.wiring == nil || !a.wiring.limited) {
			admitted = a.admitOne(ctx, p, timeMillis)
		}
		// A stage needs no room, and its commit may be what frees some.
		for p.waiting.Len() > 0 && p.waiting.At(0).Message == stageMark {
			a.stage(p, p.waiting.Pop().tx)
		}
		switch {
		case p.waiting.Len() == 0:
			p.contending = false
		case admitted:
			a.contenders.Push(p)
		default:
			a.stalled = append(a.stalled, p)
		}
	}
	for _, p := range a.stalled {
		a.contenders.Push(p)
	}
	a.stalled = emptied(a.stalled)
	a.send()
}

func (a *address) admitOne(ctx *supervision.Context, p *producer, timeMillis int64) bool {
	m := p.waiting.At(0).Message
	if m.Piece {
		a.admitPiece(p, m)
		return true
	}
	if p.upload != nil && !a.completeUpload(p, m) {
		return false
	}
	ctx.WorkOn(m)
	tx := p.waiting.At(0).tx
	if tx == unknownTx {
		a.refuse(p, errUnknownTx)
		return true
	}
	if a.refuseOversized(p) {
		return true
	}
	if p.transfer != 0 {
		return a.admitMoved(ctx, p, m, tx)
	}
	if a.info.takesRequests {
		return a.admitRequest(p, m, tx)
	}
	if len(a.bound) == 0 && !a.info.topic && a.wiring == nil {
		a.refuse(p, errNoQueue(a.info.name))
		return true
	}
	if finding := a.screen(ctx, p, m, tx); finding != fresh {
		return finding == handled
	}
	if p.pacer != nil && p.pacer.allowance(ctx.Elapsed()) == 0 {
		if !p.pacer.waking {
			p.pacer.waking = true
			ctx.After(p.pacer.wait(), paced{p.pacer})
		}
		return false
	}
	m.Address, m.Topic, m.TimeMillis = a.info.name, a.info.topic, timeMillis
	if m.Rules != nil {
		m.Rules.countFrom(timeMillis)
	}
	var r *route
	var wanted bool
	var err *fault.Error
	if a.wiring != nil {
		r, wanted, err = a.routeByRules(ctx, p, m)
	} else {
		r = a.routeOf(p, m)
		if wanted = len(r.queues) > 0; a.gauges != nil {
			r, err = a.reserve(r, m)
		}
	}
	if err != nil {
		a.refuse(p, err)
	}
	if r == nil {
		return err != nil
	}
	if p.pacer != nil {
		p.pacer.take(1)
	}
	isRouted := len(r.queues) > 0 && !r.onlyShadows
	if !isRouted {
		a.traceUnrouted(p, wanted)
	}
	if len(a.shadows) > 0 && a.wiring == nil {
		r = a.withShadows(r, m)
	}
	if len(r.queues) == 0 {
		a.showUnrouted(r, m, tx)
		a.pass(p, nil)
		return true
	}

	b := a.addToBatch(p, r, m, tx)
	if isRouted { // A copy that only shadows have must not make a later message a repeat.
		a.dealt++
		a.remember(p, b, m)
	}
	if tx != 0 {
		a.noteWork(p, b, m)
	}
	a.pass(p, b)
	return true
}

// addToBatch puts m in the batch that is filling, or in a new one if it cannot share that.
func (a *address) addToBatch(p *producer, r *route, m *Message, tx txNumber) *batch {
	if m.Rules != nil && m.Rules.LastValueKey != "" {
		m.Rules.order = a.ids.take(1)
	}
	b, kept := a.filling, a.keepingFor(r, m)
	if b == nil || b.route != r || b.durable != m.Durable || b.kept != kept || b.tx != tx || b.costBytes >= appendBytes || m.parts != "" || b.messages[0].parts != "" {
		b = a.startBatch(r, m.Durable, kept, p.waiting.Len())
		b.tx = tx
	}
	b.messages, b.costBytes = append(b.messages, m), b.costBytes+m.CostBytes()
	a.traceAdmitted(p, b, m)
	p.upload = nil
	return b
}

func (a *address) refuseOversized(p *producer) bool {
	m, limitBytes := p.waiting.At(0).Message, a.policy.limit.sizeBytes
	switch {
	case m.Piece || p.upload != nil && m.LongBytes == 0:
		return false
	case p.upload != nil && p.upload.err != nil:
		a.refuse(p, p.upload.err)
	case m.SizeBytes() > limitBytes:
		a.refuse(p, errNeverFits(m, a.info.name, limitBytes))
	default:
		return false
	}
	return true
}

func errNoQueue(address string) *fault.Error {
	return fault.New(fault.NotFound, "the address %q has no queue", address)
}

func errNeverFits(m *Message, address string, limitBytes int64) *fault.Error {
	return fault.New(fault.TooLarge,
		"a message of %d bytes can never fit in %q, whose max_size is %d bytes; split it or raise max_size", m.SizeBytes(), address, limitBytes)
}

func (a *address) refuse(p *producer, err *fault.Error) {
	switch tx := p.waiting.At(0).tx; {
	case tx > unknownTx && (!p.relay || !IsFinal(err)):
		p.workIn(tx).doom(err)
	case tx == 0 && p.sender != nil && err.Code != fault.OutcomeUnknown:
		p.sender.refused = max(p.sender.refused, p.sequence)
	}
	a.traceTurnedAway(StepRefused, p, err.Error())
	a.out.post(p.events, Refused{p.id, p.admitted + 1, err})
	a.pass(p, nil)
}

// pass moves p's first waiting message on, in b or into nothing.
func (a *address) pass(p *producer, b *batch) {
	a.dropUpload(p)
	a.endJam(p)
	first := p.waiting.Pop()
	costBytes := first.costBytes
	if p.conflictEnds = 0; first.tx == 0 {
		p.sequence++
	}
	a.spent.CreditBytes += costBytes
	p.admitted++
	var after uint64
	if b != nil {
		after = b.append
	}
	if n := p.unconfirmed.Len(); n > 0 && p.unconfirmed.At(n-1).append >= after {
		last := p.unconfirmed.At(n - 1)
		last.through, last.costBytes = p.admitted, last.costBytes+costBytes
	} else {
		p.unconfirmed.Push(run{through: p.admitted, costBytes: costBytes, append: after})
		if after > 0 {
			b.producers = append(b.producers, p)
		}
	}
	a.touch(p)
}

func (a *address) startBatch(r *route, durable bool, kept keeping, expected int) *batch {
	if a.filling != nil && a.filling.costBytes < appendBytes {
		expected = 1 // The messages are mixed, so this batch too may be short.
	}
	a.send()
	b := &batch{from: a, route: r, durable: durable, kept: kept, messages: make([]*Message, 0, expected)}
	// Messages that need no record must still not overtake those of their kind that are in the journal.
	// A last value must overtake none, or the one that it replaces could be delivered after it.
	if kept != inMemory || a.synced < a.lastSpill || (durable || a.policy.lastValue || a.wiring != nil && a.wiring.lastValue) && a.synced < a.appended {
		a.appended++
		if b.append = a.appended; kept != journalled && !durable {
			a.lastSpill = b.append
		}
	}
	a.filling = b
	return b
}

func (a *address) send() {
	b := a.filling
	if b == nil {
		return
	}
	a.filling, a.sent = nil, append(a.sent, b)
	if b.kept != journalled {
		b.firstID = a.ids.take(len(b.messages))
	}
	if b.append == 0 {
		for _, q := range b.route.queues {
			a.out.post(q.ref, b)
		}
		return
	}
	request := b.route.appendOf(b, origin{})
	// A little of a transaction waits for the sync of its commit. More may be waiting for credit.
	request.Growth, request.Lazy = true, b.tx != 0 && b.costBytes < leastWindowBytes
	a.out.post(a.journal, request)
}

func (a *address) onSynced(b *batch) {
	a.forgetReferring(b)
	a.history.noteArrived(b)
	if b.from != a {
		return
	}
	a.synced = b.append
	for _, p := range b.producers {
		a.touch(p)
	}
}

func (a *address) forgetReferring(b *batch) {
	if len(a.referring) > 0 {
		a.referring = slices.DeleteFunc(a.referring, func(other *batch) bool { return other == b })
	}
}
