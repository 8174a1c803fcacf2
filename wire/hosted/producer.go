package hosted

import (
	"bytes"
	"fmt"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/clientcore"
	"github.com/troupemq/troupe/wire/native"
)

// window is the credit that a producer's owner starts with.
const window = 1000

type producer struct {
	destination                               string
	maxMessageBytes, pieceBytes, maxCostBytes int64

	unsent      supervision.FIFO[*actors.Message]
	unconfirmed supervision.FIFO[Confirm] // the unsent too
	confirmed   uint64

	grantedBytes, usedBytes int64
	wanting                 bool
	held                    *fault.Error
}

func (p *producer) open() actors.Command { return actors.OpenProducer{Destination: p.destination} }

func (p *producer) receive(ctx actor.Context, l *link) {
	switch m := ctx.Message().(type) {
	case actors.LinkOpened:
		ctx.Request(l.owner, Credit{window})
	case Publish:
		if p.unconfirmed.Len() >= window {
			ctx.Request(l.owner, Confirm{m.Token, fault.New(fault.LimitExceeded, "a Publish needs credit; wait for a Credit")})
		} else if err := p.enqueue(m); err != nil {
			ctx.Request(l.owner, Confirm{m.Token, err})
			ctx.Request(l.owner, Credit{1})
		}
	case actors.Refused:
		p.unconfirmed.At(int(m.Number - p.confirmed - 1)).Err = m.Err
	case actors.Confirmed:
		p.grantedBytes = m.GrantedBytes
		if n := int(m.Through - p.confirmed); n > 0 {
			for p.confirmed < m.Through {
				p.confirmed++
				ctx.Request(l.owner, p.unconfirmed.Pop())
			}
			ctx.Request(l.owner, Credit{n})
		}
	case actors.Recall:
		p.want(l)
	case actors.Held:
		var held Held
		if p.held = m.Err; m.Err != nil {
			held.Err = m.Err
		}
		ctx.Request(l.owner, held)
	}
	p.send(l)
}

func (p *producer) enqueue(publish Publish) error {
	m := &publish.Message
	message, err := native.Encode(clientcore.Message{
		Body: m.Body, Properties: m.Properties, Transient: m.Transient, Priority: clientcore.PriorityOf(m.Priority.Level()), TTL: m.TTL, Delay: m.Delay,
		ReplyTo: m.ReplyTo, CorrelationID: m.CorrelationID, DuplicateID: m.DuplicateID,
	})
	if err != nil {
		return err
	}
	if size := message.SizeBytes(); size > p.maxMessageBytes {
		return fault.New(fault.TooLarge, "a message of %d bytes for %q, limit %d; split it or raise MaxMessageSize, and with a memory journal MemoryLimit",
			size, p.destination, p.maxMessageBytes)
	}
	if limit := p.maxCostBytes - actors.OverheadBytes; int64(len(message.Head)) > limit {
		return fault.New(fault.TooLarge, "properties of %d bytes for %q, limit %d; use smaller ones or raise MemoryLimit", len(message.Head), p.destination, limit)
	}
	p.unsent.Push(message)
	p.unconfirmed.Push(Confirm{Token: publish.Token})
	return nil
}

func (p *producer) send(l *link) {
	var messages []*actors.Message
	for p.unsent.Len() > 0 && p.usedBytes+p.nextCost() <= p.grantedBytes {
		p.usedBytes += p.nextCost()
		m := p.takeNext()
		m.Body = bytes.Clone(m.Body) // Only now does the budget cover a copy.
		messages, p.wanting = append(messages, m), false
	}
	if len(messages) > 0 {
		l.post(actors.Publish{Messages: messages})
	}
	if p.unsent.Len() > 0 && !p.wanting {
		p.want(l)
	}
}

func (p *producer) want(l *link) {
	p.usedBytes, p.wanting = p.grantedBytes, p.unsent.Len() > 0
	l.post(actors.Want{UsedBytes: p.usedBytes, NeedBytes: p.nextCost()})
}

// nextPieceBytes is how much of the first unsent body must go as a piece, or 0 if the message itself can go.
func (p *producer) nextPieceBytes() int64 {
	m := *p.unsent.At(0)
	if int64(len(m.Body)) <= p.pieceBytes && m.CostBytes() <= p.maxCostBytes {
		return 0
	}
	return min(int64(len(m.Body)), p.pieceBytes)
}

func (p *producer) nextCost() int64 {
	if p.unsent.Len() == 0 {
		return 0
	}
	if n := p.nextPieceBytes(); n > 0 {
		return n + actors.OverheadBytes
	}
	return (*p.unsent.At(0)).CostBytes()
}

func (p *producer) takeNext() *actors.Message {
	n := p.nextPieceBytes()
	if n == 0 {
		return p.unsent.Pop()
	}
	m := *p.unsent.At(0)
	piece := &actors.Message{Body: m.Body[:n], Piece: true}
	m.Body = m.Body[n:]
	return piece
}

func (p *producer) unanswered() int { return p.unconfirmed.Len() }

func (p *producer) abandon(ctx actor.Context, l *link, err error) {
	if p.held != nil {
		err = fmt.Errorf("%w, while held back: %w", err, p.held)
	}
	for p.unconfirmed.Len() > 0 {
		ctx.Request(l.owner, Confirm{p.unconfirmed.Pop().Token, err})
	}
}
