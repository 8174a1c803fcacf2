package native

import (
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/protocol"
)

// A producer holds a sending link to its credit and window.
type producer struct {
	// Invariants: usedBytes <= grantedBytes, and sent-confirmed <= windowMessages.
	usedBytes, grantedBytes         int64
	sent, confirmed, windowMessages uint64
	confirming                      bool // in conn.confirming, with totals yet to be written
	transfers                       bool // its messages keep their past, and the core lets only members open it

	// The message or piece that is arriving.
	assembly    frame.Assembly
	arriving    frame.Send
	isPiece     bool
	silentTicks int

	// What has come in pieces of the next message's body, and its length if that was declared.
	piecedBytes, declaredBytes int64
	// endedBytes is what came in pieces of the message that is arriving.
	endedBytes int64
	preview    *preview
}

// stalled counts a tick against a message that has begun to arrive.
func (p *producer) stalled() bool {
	if !p.assembly.Incomplete() {
		return false
	}
	p.silentTicks++
	return p.silentTicks > frame.MissedHeartbeats
}

func midMessage(l *link) *fault.Error {
	return fault.New(fault.Protocol, "link %d has yet to finish its last message", l.id)
}

func (c *conn) want() *fault.Error {
	f, err := c.reader.Want()
	l, err := c.linkFor(f.Link, producerRole, err)
	if l == nil {
		return err
	}
	p := l.producer
	if p.assembly.Incomplete() {
		return midMessage(l)
	}
	if f.UsedBytes < p.usedBytes || f.UsedBytes > p.grantedBytes {
		return fault.New(fault.Protocol, "%d bytes of credit used, when %d are already and %d were granted",
			f.UsedBytes, p.usedBytes, p.grantedBytes)
	}
	if err := frame.CheckSize(f.NeedBytes-frame.OverheadBytes, c.config.MaxMessageBytes); err != nil {
		return err
	}
	p.usedBytes = f.UsedBytes
	c.stage(l.session).Hold(&l.held, actors.Want{Link: l.id, UsedBytes: f.UsedBytes, NeedBytes: f.NeedBytes})
	return nil
}

func (c *conn) send(alike int) *fault.Error {
	f, opening, err := c.reader.Send()
	if err == nil {
		err = frame.CheckSize(opening.SizeBytes(), c.config.MaxMessageBytes)
	}
	c.miss(f.Tx, 1)
	l, err := c.linkFor(f.Link, producerRole, err)
	if l == nil {
		return err
	}
	p := l.producer
	if err := c.pay(l, opening); err != nil {
		return err
	}
	if p.sent-p.confirmed >= p.windowMessages {
		return fault.New(fault.Protocol, "link %d has its whole window of %d messages unconfirmed", l.id, p.windowMessages)
	}
	if p.endedBytes = p.piecedBytes; p.piecedBytes > 0 {
		if err := c.endPieces(l, opening); err != nil || l.closing {
			return err
		}
	}
	p.sent++
	p.assembly, p.arriving, p.isPiece = frame.Assemble(opening, opening.SizeBytes()), f, false
	return c.advance(l, alike)
}

// pay takes the cost of a message or piece from the link's credit, before anything is allocated.
func (c *conn) pay(l *link, opening frame.Opening) *fault.Error {
	p, config := l.producer, c.config
	switch credit := p.grantedBytes - p.usedBytes; {
	case p.assembly.Incomplete():
		return midMessage(l)
	case config.PieceBytes > 0 && opening.BodyBytes > config.PieceBytes:
		return fault.New(fault.Protocol, "%d bytes of a body at once; send it in pieces of at most %d", opening.BodyBytes, config.PieceBytes)
	case opening.SizeBytes() > credit-frame.OverheadBytes:
		return fault.New(fault.Protocol, "a message costs %d bytes and link %d has credit for %d; ask with want",
			opening.SizeBytes()+frame.OverheadBytes, l.id, credit)
	}
	p.usedBytes += opening.SizeBytes() + frame.OverheadBytes
	return frame.CheckCost(opening.SizeBytes(), config.MaxCostBytes)
}

func (c *conn) chunk() *fault.Error {
	f, err := c.reader.Chunk()
	l, err := c.linkFor(f.Link, producerRole, err)
	if l == nil {
		return err
	}
	if err := l.producer.assembly.Add(f.Data); err != nil {
		return err
	}
	return c.advance(l, 0)
}

// advance publishes the arriving message or piece if it is now whole.
func (c *conn) advance(l *link, likelyMore int) *fault.Error {
	p := l.producer
	p.silentTicks = 0
	if p.assembly.Incomplete() {
		return nil
	}
	head, body := p.assembly.Take()
	if p.isPiece && p.preview != nil {
		if err := c.checkPiece(p, head, body); err != nil || len(body) == 0 {
			return err
		}
	}
	if p.isPiece {
		c.stage(l.session).addMessage(l, &actors.Message{Body: body, Piece: true}, 0, 0)
		return nil
	}
	var m *actors.Message
	var err *fault.Error
	if p.arriving.Stored.Format != 0 {
		m, err = c.relayed(p, head, body)
	} else {
		m, err = newMessage(&c.reader, p.arriving, head, body)
	}
	if p.preview = nil; err != nil {
		return err
	}
	if p.arriving.Tx != 0 {
		likelyMore = 0 // Other transactions' frames are as likely to follow.
		c.miss(p.arriving.Tx, -1)
	}
	c.stage(l.session).addMessage(l, m, actors.TxID(p.arriving.Tx), likelyMore)
	return nil
}

func (c *conn) confirmed(l *link, event actors.Confirmed) {
	p := l.producer
	p.confirmed, p.grantedBytes = event.Through, event.GrantedBytes
	if !p.confirming {
		p.confirming = true
		c.confirming = append(c.confirming, l)
	}
}

// writeConfirms is put off for as long as order allows, since only the latest totals matter.
func (c *conn) writeConfirms() {
	for _, l := range c.confirming {
		p := l.producer
		p.confirming = false
		c.replies = c.writer.Confirmed(c.replies, frame.Confirmed{Link: uint64(l.id), Through: p.confirmed, GrantedBytes: p.grantedBytes})
	}
	c.confirming = protocol.Emptied(c.confirming)
}
