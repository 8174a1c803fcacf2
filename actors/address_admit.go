package actors

import (
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// paced wakes an address when a producer's rate lets it send again.
type paced struct{ producer *producer }

// admission is the part of an address that moves messages from producers to queues.
type admission struct {
	// contenders have messages waiting. Whoever has waited longest is first.
	contenders supervision.FIFO[*producer]
	stalled    []*producer // scratch
	round      uint64
	narrow     int // producers that send to one queue of a topic

	filling *batch
	sent    []*batch // this turn
	// Counts of this incarnation's appends.
	appended, synced uint64
}

// admit takes one message from each contender in turn, until none can go on.
// A hard limit is thus shared among the messages that are present, and credit
// that a producer merely holds takes no part of it.
func (a *address) admit(ctx *supervision.Context) {
	if a.contenders.Len() == 0 {
		return
	}
	a.round++
	timeMillis := ctx.Now().UnixMilli()
	for a.contenders.Len() > 0 {
		p := *a.contenders.At(0)
		admitted := p.waiting.Len() > 0 && a.admitOne(ctx, p, timeMillis)
		if !admitted && p.waiting.Len() > 0 && a.gauges != nil && (p.pacer == nil || p.pacer.tokens >= 1) && a.narrow+a.filtered == 0 {
			break // A queue is full, and everybody behind it needs the same.
		}
		a.contenders.Pop()
		for admitted && p.waiting.Len() > 0 && a.gauges == nil {
			admitted = a.admitOne(ctx, p, timeMillis)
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
	m := *p.waiting.At(0)
	ctx.WorkOn(m)
	if a.refuseOversized(p) {
		return true
	}
	if p.pacer != nil && p.pacer.allowance(ctx.Elapsed()) == 0 {
		if !p.pacer.waking {
			p.pacer.waking = true
			ctx.After(p.pacer.wait(), paced{p})
		}
		return false
	}
	m.Address, m.Topic, m.TimeMillis = a.info.name, a.info.topic, timeMillis
	r := a.routeOf(p, m)
	if a.gauges != nil {
		var err *fault.Error
		if r, err = a.reserve(r, m); err != nil {
			a.refuse(p, err)
		}
		if r == nil {
			return err != nil
		}
	}
	if p.pacer != nil {
		p.pacer.take(1)
	}
	if len(r.queues) == 0 {
		a.pass(p, nil)
		return true
	}

	if m.Rules != nil && m.Rules.LastValueKey != "" {
		m.Rules.order = a.ids.take(1)
	}
	b := a.filling
	if b == nil || b.route != r || b.durable != m.Durable || partsOf(m) > 0 || partsOf(b.messages[0]) > 0 {
		b = a.startBatch(r, m.Durable, p.waiting.Len())
	}
	b.messages = append(b.messages, m)
	a.pass(p, b)
	return true
}

func (a *address) refuseOversized(p *producer) bool {
	sizeBytes, limitBytes := (*p.waiting.At(0)).SizeBytes(), a.info.policy.limit.sizeBytes
	if sizeBytes > limitBytes {
		a.refuse(p, fault.New(fault.TooLarge,
			"a message of %d bytes can never fit in %q, whose max_size is %d bytes; split it or raise max_size", sizeBytes, a.info.name, limitBytes))
	}
	return sizeBytes > limitBytes
}

func (a *address) refuse(p *producer, err *fault.Error) {
	a.out.post(p.events, Refused{p.id, p.admitted + 1, err})
	a.pass(p, nil)
}

// pass moves p's first waiting message on, in b or into nothing.
func (a *address) pass(p *producer, b *batch) {
	costBytes := p.waiting.Pop().CostBytes()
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

func (a *address) startBatch(r *route, durable bool, expected int) *batch {
	if a.filling != nil {
		expected = 1 // The messages are mixed, so this batch too may be short.
	}
	a.send()
	b := &batch{from: a, route: r, durable: durable, messages: make([]*Message, 0, expected)}
	b.journalled = durable && len(r.holders) > 0
	// Durable messages that no queue would keep over a restart need no record,
	// but must not overtake those that are still in the journal.
	if b.journalled || durable && a.synced < a.appended {
		a.appended++
		b.append = a.appended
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
	if !b.journalled || partsOf(b.messages[0]) > 0 {
		b.firstID = a.ids.take(len(b.messages))
	}
	if b.append == 0 {
		for _, q := range b.route.queues {
			a.out.post(q.ref, b)
		}
		return
	}
	request := &journal.Append{Notify: b.route.notify, Token: b}
	if b.journalled {
		request.Records, request.Holders = encodeMessages(b.messages, b.route.encoded, b.firstID, origin{}), b.route.holders
	}
	a.out.post(a.journal, request)
}

func (a *address) onSynced(b *batch) {
	if b.from != a {
		return
	}
	a.synced = b.append
	for _, p := range b.producers {
		a.touch(p)
	}
}
