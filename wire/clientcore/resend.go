package clientcore

import (
	"cmp"
	"fmt"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// maxReopenings is how often in a row a producer reopens a link that the broker
// has failed, with nothing confirmed between. Its own message may be the cause.
const maxReopenings = 5

func (p *Producer) writeOpen() error {
	c, b := p.conn, &p.backlog
	if err := p.checkAgain(); err != nil {
		return err
	}
	window := min(int64(cmp.Or(p.config.WindowMessages, defaultWindowMessages)), c.welcome.MaxWindowMessages)
	p.windowMessages = uint64(window)
	f := frame.OpenProducer{
		Session: sessionID, Link: p.id, Destination: p.destination,
		WindowMessages: window, WindowBytes: p.config.WindowBytes, MaxRate: p.config.MaxRate,
	}
	if p.identity != 0 {
		f.Identity, f.FirstSequence = p.identity, b.lastSequence+1-uint64(b.resendable)
	}
	c.control = c.writer.OpenProducer(c.control, f)
	p.advance()
	return nil
}

// checkAgain holds what is waiting to the limits of a broker that may have changed them.
func (p *Producer) checkAgain() error {
	for i := range p.backlog.entries.Len() {
		e := p.backlog.entries.At(i)
		if err := p.conn.checkSize(len(e.head), int64(len(e.body))); err != nil {
			return fmt.Errorf("%w: cannot resend: %w", fault.OutcomeUnknown, err)
		}
	}
	for next := p.blocked.front; next != nil; {
		call, m := next, &next.message
		next = call.next
		if err := p.conn.checkSize(len(m.Head), max(m.bodyBytes, int64(len(m.Body)))); err != nil {
			call.finish(err)
		} else if m.upload != nil && p.pieceBytes(m) == 0 {
			m.upload.writing.finishAll(nil)
		}
	}
	return nil
}

// detached puts the producer back to where a new link starts.
func (p *Producer) detached(cause error) bool {
	if p.closeSent { // That ends the identity, so a resend might be taken for a new message.
		return false
	}
	p.outbox.clear()
	p.outbox.scheduled = p.outbox.scheduled && p.conn.ready // A lost stream takes its turns with it.
	p.usedBytes, p.grantedBytes, p.wantedBytes = 0, 0, 0
	p.hold.set(nil)
	if call := p.piecing; call != nil {
		if p.piecing = nil; call.message.spent {
			call.finish(fmt.Errorf("the streamed message was not sent: %w", cause))
		} else {
			call.message.Body = call.message.whole
		}
	}
	b := &p.backlog
	b.written, b.sent, b.confirmed = 0, 0, 0
	for i := range b.entries.Len() {
		if e := b.entries.At(i); e.resendable {
			e.err = nil // Nobody has been told of a refusal, and the broker may yet take it.
		} else if e.err == nil {
			e.err = fmt.Errorf("%w: %w", fault.OutcomeUnknown, cause)
		}
	}
	p.loadResend()
	return !p.idleAndRetired()
}

// mustResend reports whether p.resending has a message, which goes ahead of all that are blocked.
func (p *Producer) mustResend() bool { return p.backlog.written < p.backlog.entries.Len() }

// loadResend moves on to the next message that can be resent.
func (p *Producer) loadResend() {
	b := &p.backlog
	for p.resending = (outgoing{}); p.mustResend(); b.written++ {
		e := b.entries.At(b.written)
		if e.onLink = b.sent; e.resendable {
			p.resending = outgoing{Content: frame.Content{Head: e.head, Body: e.body}, durable: e.durable, terms: e.terms, bodyBytes: int64(len(e.body))}
			break
		}
	}
	p.answer()
}

func (p *Producer) resend() {
	b := &p.backlog
	p.usedBytes, p.wantedBytes = p.usedBytes+p.resending.costBytes(), 0
	p.writeMessage(&p.resending)
	b.sent++
	b.entries.At(b.written).onLink = b.sent
	b.written++
	p.loadResend()
}

// reopen reports whether the producer has dealt with the broker's closing of its link.
func (p *Producer) reopen(cause *fault.Error) bool {
	if p.identity == 0 || cause.Code != fault.Internal || p.reopenings == maxReopenings {
		return false
	}
	p.reopenings++
	if p.detach(cause); !p.gone {
		p.attach()
	}
	return true
}
