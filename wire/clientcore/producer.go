package clientcore

import (
	"bytes"
	"math"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// CopiedBodyBytes is the size up to which a body is copied as it is sent.
// A larger one is read as it goes out, and must not change from then on.
const CopiedBodyBytes = frame.ChunkBytes

// ProducerConfig is a producer's settings. The zero value has the defaults.
type ProducerConfig struct {
	// WindowMessages bounds the unconfirmed messages. 0 means 1,000.
	WindowMessages int
	// WindowBytes bounds their cost. 0 leaves it to the broker.
	WindowBytes int64
	// MaxRate is in messages a second. 0 is no limit.
	MaxRate float64

	// transactional is for one that carries only messages in transactions, which are never resent.
	transactional bool
}

const defaultWindowMessages = 1000

// A Producer sends to one destination. It numbers its messages from 1.
type Producer struct {
	link
	destination    string
	config         ProducerConfig
	windowMessages uint64

	identity  uint64 // 0 unless it resends
	backlog   backlog
	resending outgoing
	// reopenings counts the links that have failed since a message was last confirmed.
	reopenings int

	// Invariant: usedBytes <= grantedBytes.
	usedBytes, grantedBytes int64
	// wantedBytes is the need that the broker was last told of, until a message goes.
	wantedBytes int64
	blocked     line
	// piecing is the blocked call, always the first, of whose body the broker has pieces.
	piecing *Call
	outbox  outbox
	hold    hold

	// retired makes it close once it has nothing left to do.
	retired bool
	// lastShared is when [Conn.SharedProducer] last returned it, on Conn.sharedClock.
	lastShared uint64
}

// outgoing is a message that has passed the local checks.
type outgoing struct {
	frame.Content
	durable bool
	terms   frame.Terms
	tx      uint64
	// bodyBytes is the length of the whole body, or 0 if that is not known.
	bodyBytes int64
	// upload is set while more of the body may follow Body.
	upload *Upload
	// whole is all of the body, unless it is spent: some has gone, and was not kept.
	whole []byte
	spent bool
	// streamed says that the body comes from an [Upload].
	streamed bool
}

func (m *outgoing) costBytes() int64 { return int64(m.Len()) + frame.OverheadBytes }

// OpenProducer returns a producer that may be used at once. call, which may be
// nil, ends when the broker has accepted or refused the destination.
func (c *Conn) OpenProducer(destination string, config ProducerConfig, call *Call) *Producer {
	p := &Producer{destination: destination, config: config}
	if !config.transactional {
		p.identity = c.randomID()
	}
	p.blocked.cancelled, p.closers.cancelled = p.advance, p.abandon
	p.blocked.hold, p.ledger.waiting.hold, p.closers.hold = &p.hold, &p.hold, &p.hold
	p.open(c, p, destination, checkSettings(config.WindowMessages, config.WindowBytes, config.MaxRate), call)
	return p
}

// Send ends call when m is confirmed or has failed.
func (p *Producer) Send(m Message, call *Call) { p.send(m, call, true) }

// SendAsync ends call when m has its place in the window, and so its
// [Call.Number]. Messages that must wait for one go in the order of their calls.
func (p *Producer) SendAsync(m Message, call *Call) { p.send(m, call, false) }

func (p *Producer) send(m Message, call *Call, thorough bool) {
	if !p.prepare(m, int64(len(m.Body)), call) {
		return
	}
	call.thorough = thorough
	if p.blocked.count == 0 && !p.mustResend() && p.pieceBytes(&call.message) == 0 && p.admits(&call.message) {
		p.transmit(call)
	} else {
		p.block(call)
	}
}

// prepare starts call and puts m in it, or ends it with what is wrong.
// The head is good until the next message is prepared.
func (p *Producer) prepare(m Message, bodyBytes int64, call *Call) bool {
	call.start()
	if p.err != nil {
		call.finish(p.err)
		return false
	}
	c := p.conn
	head, err := c.writer.LabelledHead(c.headSpace[:0], m.Properties, m.Labels())
	c.headSpace = head
	call.message = outgoing{Content: frame.Content{Head: head, Body: m.Body}, durable: !m.Transient, bodyBytes: bodyBytes, whole: m.Body}
	if err == nil {
		call.message.terms, err = frame.NewTerms(m.Priority.Level(), m.TTL, m.Delay)
	}
	if err == nil {
		err = c.checkSize(len(head), bodyBytes)
	}
	if err != nil {
		call.finish(err)
	}
	return err == nil
}

func (c *Conn) checkSize(headBytes int, bodyBytes int64) *fault.Error {
	if err := frame.CheckSize(int64(headBytes)+min(bodyBytes, math.MaxInt64-frame.MaxHeadBytes), c.welcome.MaxMessageBytes); err != nil {
		return err
	}
	return frame.CheckCost(int64(headBytes), c.welcome.MaxCostBytes)
}

func (p *Producer) block(call *Call) {
	call.message.Head = bytes.Clone(call.message.Head)
	p.blocked.push(call)
	p.advance()
}

// pieceBytes is how much of m's body must go as a piece next, or 0 if none.
func (p *Producer) pieceBytes(m *outgoing) int {
	w := &p.conn.welcome
	if m.upload == nil && int64(len(m.Body)) <= w.PieceBytes && (w.MaxCostBytes == 0 || m.costBytes() <= w.MaxCostBytes) {
		return 0
	}
	return int(min(int64(len(m.Body)), w.PieceBytes))
}

// admits reports whether m may have the next number. A spent message waits for
// the confirms of those that could be resent, since a link has no way to skip a sequence number.
func (p *Producer) admits(m *outgoing) bool {
	return m.costBytes() <= p.grantedBytes-p.usedBytes && p.ledger.issued-p.ledger.answered < p.windowMessages &&
		(!m.spent || p.backlog.resendable == 0)
}

func (p *Producer) transmit(call *Call) {
	p.usedBytes += call.message.costBytes()
	p.wantedBytes, p.piecing = 0, nil
	p.ledger.issued++
	call.Number = p.ledger.issued
	p.record(&call.message)
	p.writeMessage(&call.message)
	if call.leave(); call.thorough {
		p.ledger.await(call, call.Number-1, call.Number)
	} else {
		call.finish(nil)
	}
}

// next is the message whose turn it is, if there is one, and its call unless it is being resent.
func (p *Producer) next() (*outgoing, *Call) {
	if p.mustResend() {
		return &p.resending, nil
	}
	if call := p.blocked.front; call != nil {
		return &call.message, call
	}
	return nil, nil
}

// step sends the next piece or message, if it can.
func (p *Producer) step() bool {
	m, call := p.next()
	if m == nil {
		return false
	}
	need := p.needBytes()
	switch n := p.pieceBytes(m); {
	case need == 0 || need > p.grantedBytes-p.usedBytes:
		return false
	case n > 0:
		p.usedBytes += need
		p.wantedBytes, p.piecing = 0, call
		p.writePiece(m.Body[:n], m.bodyBytes)
		m.spent = m.streamed
		if m.Body = m.Body[n:]; len(m.Body) == 0 && m.upload != nil {
			m.Body = nil
			m.upload.writing.finishAll(nil)
		}
	case call == nil && p.backlog.sent-p.backlog.confirmed < p.windowMessages:
		p.resend()
	case call != nil && p.admits(m):
		p.transmit(call)
	default:
		return false
	}
	return true
}

// advance does whatever has become possible or necessary.
func (p *Producer) advance() {
	if p.closeSent || p.gone {
		return
	}
	if p.piecing != nil && p.piecing != p.blocked.front { // Its sender has given up.
		p.piecing = nil
		tail := p.tail(0)
		*tail = p.conn.writer.Abort(*tail, frame.Abort{Link: p.id})
	}
	for more := true; more; {
		more = p.step()
	}
	if p.idleAndRetired() {
		p.abandon()
		return
	}
	need := p.needBytes()
	// The broker is told once of each need that the credit does not cover, and
	// told again if the sender has given up.
	short, withdrawn := need > p.grantedBytes-p.usedBytes, need == 0
	if (short || withdrawn) && need != p.wantedBytes && p.attached {
		p.want()
	}
}

func (p *Producer) idleAndRetired() bool {
	return p.retired && p.blocked.count == 0 && p.ledger.answered == p.ledger.issued
}

// needBytes is the cost of the next piece or message, or 0 if none is at hand.
func (p *Producer) needBytes() int64 {
	m, _ := p.next()
	if m == nil {
		return 0
	}
	if n := p.pieceBytes(m); n > 0 {
		return int64(n) + frame.OverheadBytes
	}
	if m.upload != nil {
		return 0
	}
	return m.costBytes()
}

func (p *Producer) want() {
	p.usedBytes, p.wantedBytes = p.grantedBytes, p.needBytes()
	tail := p.tail(0)
	*tail = p.conn.writer.Want(*tail, frame.Want{Link: p.id, UsedBytes: p.usedBytes, NeedBytes: p.wantedBytes})
}

// Await ends call when the message of that number is confirmed or has failed.
func (p *Producer) Await(number uint64, call *Call) {
	call.start()
	if number == 0 || number > p.ledger.issued {
		call.finish(fault.New(fault.InvalidValue, "message %d has not been sent", number))
		return
	}
	p.ledger.await(call, number-1, number)
}

// Flush ends call when all messages so far are confirmed or have failed.
// Its error is the first failure since the last Flush.
func (p *Producer) Flush(call *Call) {
	call.start()
	call.flushes = true
	p.ledger.await(call, p.ledger.reported, p.ledger.issued)
}

// Confirmed is the number up to which every message is confirmed or refused.
func (p *Producer) Confirmed() uint64 { return p.ledger.answered }

// close waits for the confirms first, since the broker drops what it has yet to admit.
func (p *Producer) close() {
	p.err, p.retired = ErrClosed, true
	p.blocked.finishAll(ErrClosed)
	p.advance()
}

// abandon closes the link without waiting for anything.
func (p *Producer) abandon() {
	if !p.closeSent && !p.gone {
		p.err = ErrClosed
		p.outbox.clear()
		p.writeClose(0)
	}
}

func (p *Producer) ended(error) bool {
	p.unshare()
	p.dropBacklog()
	p.outbox.clear()
	p.blocked.finishAll(p.err)
	p.hold.watchers.finishAll(p.err)
	return p.ledger.answered < p.ledger.issued
}

func (p *Producer) closeResult() error { return p.ledger.result(p.ledger.reported, p.ledger.issued) }

func (c *Conn) confirmed() *fault.Error {
	f, err := c.reader.Confirmed()
	p, err := roleFor[*Producer](c, f.Link, err)
	if p == nil {
		return err
	}
	b := &p.backlog
	if f.Through < b.confirmed || f.Through > b.sent || f.GrantedBytes < p.grantedBytes {
		return fault.New(fault.Protocol, "%d messages and %d bytes, after %d and %d, with %d sent",
			f.Through, f.GrantedBytes, b.confirmed, p.grantedBytes, b.sent)
	}
	if f.Through > b.confirmed {
		p.reopenings = 0
	}
	p.grantedBytes, b.confirmed = f.GrantedBytes, f.Through
	p.answer()
	p.advance()
	return nil
}

func (c *Conn) refused() *fault.Error {
	f, err := c.reader.Refused()
	p, err := roleFor[*Producer](c, f.Link, err)
	if p == nil {
		return err
	}
	b := &p.backlog
	if f.Number <= b.confirmed || f.Number > b.sent || b.find(f.Number).err != nil {
		return fault.New(fault.Protocol, "message %d is not awaiting an answer", f.Number)
	}
	b.find(f.Number).err = reason(f.Err)
	return nil
}

// recall has nothing to send first, because advance never leaves a message that the credit covers.
func (c *Conn) recall() *fault.Error {
	f, err := c.reader.Recall()
	p, err := roleFor[*Producer](c, f.Link, err)
	if p != nil && !p.closeSent {
		p.want()
	}
	return err
}
