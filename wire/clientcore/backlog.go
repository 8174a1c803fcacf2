package clientcore

import (
	"sort"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// A backlog has an entry for each of a producer's messages that its ledger has
// yet to answer, in order. Each link numbers what it carries afresh.
type backlog struct {
	entries supervision.FIFO[unanswered]
	// written is how many entries the link has had or passed over. The rest are to be resent.
	written int
	// Invariant: confirmed <= sent. They count the link's messages.
	sent, confirmed uint64

	// resendable counts such entries, which have the sequence numbers up to lastSequence.
	resendable   int
	lastSequence uint64
	blocks       supervision.FIFO[block]
}

type unanswered struct {
	// onLink is its number on the link, or that of the one before if it was passed over.
	onLink uint64
	// err is its refusal, or why it was not resent.
	err error

	resendable, durable bool
	head, body          []byte
	terms               frame.Terms
}

// A block holds the bytes of entries, up to that of the message numbered last.
type block struct {
	data []byte
	last uint64
}

// record takes the message that has just been given the next number.
func (p *Producer) record(m *outgoing) {
	b := &p.backlog
	b.sent++
	b.written++
	e := unanswered{onLink: b.sent}
	b.lastSequence++
	if p.identity != 0 && !m.spent {
		b.resendable++
		e.resendable, e.durable, e.terms = true, m.durable, m.terms
		if e.head, e.body = p.keep(m.Head), m.whole; len(e.body) <= CopiedBodyBytes {
			e.body = p.keep(e.body)
		}
	}
	b.entries.Push(e)
}

// keep copies data into a buffer that is used again, so that a steady producer does not allocate.
func (p *Producer) keep(data []byte) []byte {
	if len(data) == 0 {
		return nil
	}
	blocks := &p.backlog.blocks
	if n := blocks.Len(); n == 0 || len(blocks.At(n-1).data)+len(data) >= frame.ChunkBytes {
		blocks.Push(block{data: p.conn.takeSpare()})
	}
	k := blocks.At(blocks.Len() - 1)
	k.data, k.last = append(k.data, data...), p.ledger.issued
	return k.data[len(k.data)-len(data):]
}

// find returns the entry of a message that the link has sent and not had confirmed.
func (b *backlog) find(onLink uint64) *unanswered {
	return b.entries.At(sort.Search(b.written, func(i int) bool { return b.entries.At(i).onLink >= onLink }))
}

// answer hands the ledger the results that are now final.
func (p *Producer) answer() {
	b, number := &p.backlog, p.ledger.answered
	for ; b.written > 0 && b.entries.At(0).onLink <= b.confirmed; b.written-- {
		e := b.entries.Pop()
		if number++; e.err != nil {
			p.ledger.fail(number, number, e.err)
		}
		if e.resendable {
			b.resendable--
		}
	}
	for b.blocks.Len() > 0 && b.blocks.At(0).last <= number {
		p.conn.putSpare(b.blocks.Pop().data)
	}
	p.ledger.answer(number)
}

// dropBacklog leaves the ledger with the failures that are known.
func (p *Producer) dropBacklog() {
	for number := p.ledger.answered + 1; p.backlog.entries.Len() > 0; number++ {
		if e := p.backlog.entries.Pop(); e.err != nil {
			p.ledger.fail(number, number, e.err)
		}
	}
	p.backlog, p.resending = backlog{}, outgoing{}
}
