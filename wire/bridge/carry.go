package bridge

import (
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/native"
)

// sinkLimits are as in [frame.Welcome].
type sinkLimits struct {
	maxMessageBytes, pieceBytes, maxCostBytes int64
	windowMessages                            uint64
}

// carrier is the part of a round that takes deliveries from the source and publishes them at the sink.
type carrier struct {
	// waiting are the deliveries after takenTag.
	waiting    supervision.FIFO[*actors.Message]
	takenTag   uint64
	takenBytes int64
	credit     actors.Credit // the last that was given
	// long is set while the first of waiting goes in pieces.
	long *longMessage

	// As in [actors.Confirmed] and [actors.Want].
	numbered, confirmed                uint64
	grantedBytes, usedBytes, needBytes int64
	recalled                           bool
	// unposted belong to unpostedTx, and are not among the sink's commands yet.
	unposted   []*actors.Message
	unpostedTx actors.TxID
}

func (p *nativePump) onDeliveries(e actors.Deliveries) {
	for _, d := range e.Items {
		p.waiting.Push(d.Message)
	}
}

// carry sends what the sink has credit for, and renews the credit of both.
func (p *nativePump) carry() {
	for !p.finishing {
		i := p.firstUnsealed()
		if i == len(p.batches) || p.batches[i].unanswered > 0 {
			break
		}
		b := p.batches[i]
		isFull := p.fill(b)
		// While the batch ahead waits for the sink's disk this one gathers more, so batches grow with load.
		isNext := i == 0 || p.batches[i-1].step > sealed
		if len(b.sent) == 0 || !isFull && !isNext && p.held == nil {
			break
		}
		p.seal(b)
	}
	if p.publish(); p.recalled {
		p.recalled = false
		p.want(p.needBytes)
	}
	credit := actors.Credit{
		Link: p.source.link, LimitMessages: p.takenTag + uint64(max(maxBatches, 4*p.batchMessages)),
		LimitBytes: p.takenBytes + p.windowBytes, TakenBytes: p.takenBytes, PassedTag: p.takenTag,
	}
	if p.link != nil {
		p.heedAppetite(&credit)
	}
	if credit != p.credit && !p.finishing {
		p.credit, p.source.commands = credit, append(p.source.commands, credit)
	}
}

// fill reports whether b can take no more. A long message starts a batch, so that none waits for it.
func (p *nativePump) fill(b *batch) (isFull bool) {
	for p.waiting.Len() > 0 && p.numbered-p.confirmed < p.sinkLimits.windowMessages {
		if len(b.sent) >= p.batchMessages || b.costBytes >= p.windowBytes/2 {
			return true
		}
		m := *p.waiting.At(0)
		isLong := m.LongBytes > 0 || p.sinkLimits.needPieces(m)
		if isLong && len(b.sent) > 0 {
			return true
		}
		if isLong && !p.carryLong(b, m) || !isLong && !p.carryWhole(b, m) {
			break
		}
		p.waiting.Pop()
		p.takenTag, p.takenBytes = p.takenTag+1, p.takenBytes+m.SizeBytes()
	}
	return len(b.sent) >= p.batchMessages
}

func (l sinkLimits) needPieces(m *actors.Message) bool {
	return l.pieceBytes > 0 && len(m.Body) > 0 && (int64(len(m.Body)) > l.pieceBytes || frame.CheckCost(m.SizeBytes(), l.maxCostBytes) != nil)
}

// carryWhole reports whether it is done with m.
func (p *nativePump) carryWhole(b *batch, m *actors.Message) bool {
	err := p.sinkLimits.check(m.SizeBytes(), m.SizeBytes())
	if err == nil && !p.covers(m.CostBytes()) {
		return false
	}
	if err == nil {
		var checkBody bodyCheck
		if checkBody, err = p.checkHead(m); err == nil {
			err = checkBody.on(m.Body, true)
		}
	}
	if err != nil {
		p.reject(p.takenTag+1, err)
	} else {
		p.send(b, m, m.Body)
	}
	return true
}

// check takes a message's size, and the most of it that the sink must hold at once.
func (l sinkLimits) check(sizeBytes, atOnceBytes int64) *fault.Error {
	if err := frame.CheckSize(sizeBytes, l.maxMessageBytes); err != nil {
		return err
	}
	return frame.CheckCost(atOnceBytes, l.maxCostBytes)
}

// A bodyCheck is what an [actors.StoredCheck] returns. A nil one passes anything.
type bodyCheck func(body []byte, last bool) error

func (check bodyCheck) on(body []byte, last bool) *fault.Error {
	if check == nil {
		return nil
	}
	return malformed(check(body, last))
}

func malformed(err error) *fault.Error {
	if err == nil {
		return nil
	}
	return fault.New(fault.InvalidValue, "the message is not of the format that it names: %v", err)
}

// checkHead guards this broker when it pulls. When it pushes, it spares the connection, which the other would close.
func (p *nativePump) checkHead(m *actors.Message) (bodyCheck, *fault.Error) {
	if m.Format == actors.FormatNative && !p.bridge.Pull {
		return nil, nil
	}
	check := p.Checks[m.Format]
	if check == nil {
		return nil, fault.New(fault.InvalidValue, "the message has the unknown format %d", m.Format)
	}
	checkBody, err := check(m)
	return checkBody, malformed(err)
}

// covers asks for the credit if it is lacking.
func (p *nativePump) covers(costBytes int64) bool {
	if costBytes <= p.grantedBytes-p.usedBytes {
		return true
	}
	if p.needBytes != costBytes {
		p.want(costBytes)
	}
	return false
}

func (p *nativePump) want(needBytes int64) {
	p.publish()
	p.usedBytes, p.needBytes = p.grantedBytes, needBytes
	p.sink.commands = append(p.sink.commands, actors.Want{Link: p.sink.link, UsedBytes: p.usedBytes, NeedBytes: needBytes})
}

// send publishes a copy of the delivery m, with body as all of its body that has not gone in pieces.
func (p *nativePump) send(b *batch, m *actors.Message, body []byte) {
	forward := &actors.Message{Head: m.Head, Body: body, Format: m.Format, Durable: m.Durable, Urgency: m.Urgency, Rules: native.RulesOf(native.StoredOf(m))}
	if p.link != nil {
		keepPast(forward, m)
	} else if p.bridge.Pull {
		forward.Duplicate = actors.DuplicateOf(m, p.ContentOf)
	}
	if p.numbered++; len(b.sent) == 0 {
		b.firstNumber = p.numbered
	}
	b.sent, b.costBytes = append(b.sent, sent{p.takenTag + 1, m.SizeBytes()}), b.costBytes+m.CostBytes()+m.LongBytes
	p.pay(b, forward, forward.CostBytes())
}

func (p *nativePump) pay(b *batch, m *actors.Message, costBytes int64) {
	p.usedBytes, p.needBytes = p.usedBytes+costBytes, 0
	p.unposted, p.unpostedTx = append(p.unposted, m), b.sinkTx
}

// publish comes before any other command for the sink's link, and before a batch is sealed.
func (p *nativePump) publish() {
	if len(p.unposted) > 0 {
		p.sink.commands = append(p.sink.commands, actors.Publish{Link: p.sink.link, Messages: p.unposted, Tx: p.unpostedTx})
		p.unposted = nil
	}
}
