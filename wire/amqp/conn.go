package amqp

import (
	"cmp"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/amqp/codec"
	"github.com/troupemq/troupe/wire/protocol"
)

// maxFrameBytes leaves room for the longest filter, and is all that a connection holds of a frame.
const maxFrameBytes = 128 << 10

// A phase says what a connection waits for.
type phase uint8

const (
	firstHeader phase = iota
	saslInit
	saslResponse
	saslOutcome
	secondHeader
	openFrame
	// While the core looks at the client id, frames are read and nothing is written.
	identifying
	opened
)

// A conn is a [protocol.Codec].
type conn struct {
	protocol.Conn
	splitter codec.Splitter
	greeting
	// condition, if set, is the one with which to close in place of the error's own.
	condition string

	byPeerChannel supervision.SmallMap[uint16, session]
	sessions      numbered[session]
	linkCount     int
	// owners has the links that the core's events are about, but for producers'.
	owners   supervision.SmallMap[actors.LinkID, link]
	requests map[uint64]func(actors.Answer)

	producers     protocol.Producers[ticket]
	arrivingBytes int // of messages' heads
	confirms      confirmRun
	reviews       []*inlet
	transactions  map[actors.TxID]*transaction

	delivering supervision.FIFO[*session]
	runCount   int // of all sessions' unsettled deliveries
	effort     int // spent on those, and not yet paid for
}

// Accept is the [protocol.Acceptor].
func Accept(config *protocol.Config, stream supervision.Stream, door protocol.Door) protocol.Handler {
	c := &conn{greeting: greeting{peerFrameBytes: codec.MinFrameBytes}}
	c.Init(config, stream, door, c)
	c.producers.Init(&c.Conn, c.onOutcome)
	return c
}

// Greeted does not wait for the open after a login: Qpid JMS sends none until the application first uses the connection.
func (c *conn) Greeted() bool { return c.phase >= identifying || c.phase == openFrame && c.loggedIn }

func (c *conn) MidFrame() bool { return c.splitter.Held() > 0 && !c.closing }

func (c *conn) UnfinishedBytes() int64 {
	return int64(c.splitter.Held()+len(c.held)+c.arrivingBytes) + c.producers.ArrivingBytes()
}

func (c *conn) Heartbeat() { c.Replies = codec.AppendFrame(c.Replies, 0, nil) }

func (c *conn) Read(data []byte) (err *fault.Error) {
	for len(data) > 0 && err == nil && !c.closing && !c.Done() {
		if c.undecided {
			c.hold(data)
			break
		}
		if c.phase == firstHeader || c.phase == secondHeader {
			var header []byte
			if header, data = c.splitter.Header(data); header != nil {
				err = c.onHeader(string(header))
			}
			continue
		}
		f, rest, whole, problem := c.splitter.Frame(data, maxFrameBytes)
		if data = rest; problem != nil {
			return c.as(codec.FramingError, problem)
		}
		if whole && len(f.Body) > 0 {
			c.effort = max(c.effort-effortPerByte*len(f.Body), 0)
			err = cmp.Or(c.onFrame(f, len(data)), c.checkRuns())
		}
	}
	return err
}

// as has the connection close with a condition that no code of the core stands for.
func (c *conn) as(condition string, err *fault.Error) *fault.Error {
	c.condition = condition
	return err
}

func (c *conn) illegal(format string, args ...any) *fault.Error {
	return c.as(codec.IllegalState, fault.New(fault.Protocol, format, args...))
}

// onFrame is told how many bytes have come behind the frame.
func (c *conn) onFrame(f codec.Frame, behindBytes int) *fault.Error {
	s := c.byPeerChannel.Get(f.Channel)
	var transfer codec.Transfer
	if s != nil && !f.SASL { // With a session, the connection is open.
		if payload, ok := transfer.ReadUsual(f.Body); ok {
			return s.onTransfer(&transfer, payload, behindBytes/len(f.Body))
		}
	}
	d, v, payload, err := f.Performative()
	switch {
	case err != nil:
		return err
	case f.SASL != (c.phase < secondHeader):
		return c.as(codec.FramingError, fault.New(fault.Protocol, "a frame's type is not that of the protocol header"))
	case f.SASL:
		return c.onSASL(v)
	case len(payload) > 0 && d != codec.DescribesTransfer:
		return fault.New(fault.Protocol, "only a transfer has a payload")
	case (d == codec.DescribesOpen) != (c.phase == openFrame):
		return c.illegal("a connection has one open, before all other frames")
	case d == codec.DescribesOpen:
		return c.onOpen(v)
	case d == codec.DescribesClose:
		return c.onClose(v)
	case d == codec.DescribesBegin:
		return c.onBegin(f.Channel, v)
	case d < codec.DescribesAttach || d > codec.DescribesEnd:
		return fault.New(fault.Protocol, "0x%x describes no performative", uint64(d))
	case s == nil:
		return c.illegal("no session has begun on channel %d", f.Channel)
	case d == codec.DescribesEnd:
		return s.onEnd(v)
	case d == codec.DescribesTransfer:
		if err := transfer.Decode(v); err != nil {
			return err
		}
		return s.onTransfer(&transfer, payload, behindBytes/len(f.Body))
	case d == codec.DescribesDisposition:
		return s.onDisposition(v)
	case s.ending:
		return nil // It may have crossed the end.
	case d == codec.DescribesFlow:
		return s.onFlow(v)
	case d == codec.DescribesAttach:
		return s.onAttach(v)
	}
	return s.onDetach(v)
}

func (c *conn) onClose(v codec.Value) *fault.Error {
	var frame codec.Close
	if err := codec.Decode(v, &frame); err != nil {
		return err
	}
	if frame.Error != nil {
		c.Config.Logger.Info("an AMQP client closed with an error", "remote", c.Stream.Remote(), "error", clip(frame.Error.Error(), 256))
	}
	c.closing = true
	for s := range c.sessions.all() {
		s.shutLinks()
	}
	c.leaveIfIdle()
	return nil
}

// leaveIfIdle waits for the links, since the core's session takes no command once it is closing.
func (c *conn) leaveIfIdle() {
	if c.closing && c.linkCount == 0 && c.phase == opened {
		c.Leave()
	}
}

// send adds a frame to the replies.
func (c *conn) send(channel uint16, frame codec.Composite) {
	if c.Ending() {
		return
	}
	c.flushConfirms()
	start := len(c.Replies)
	c.Replies = codec.AppendFrame(c.Replies, channel, frame)
	if sizeBytes := len(c.Replies) - start; sizeBytes > c.peerFrameBytes {
		c.Replies = c.Replies[:start]
		c.Fail(c.as(codec.FrameSizeTooSmall, fault.New(fault.TooLarge, "an answer has %d bytes, and the client's max-frame-size is %d", sizeBytes, c.peerFrameBytes)))
	}
}

// ask numbers a request whose answer goes to then.
func (c *conn) ask(then func(actors.Answer)) uint64 {
	if c.requests == nil {
		c.requests = map[uint64]func(actors.Answer){}
	}
	request := c.NewID()
	c.requests[request] = then
	c.Owe(1)
	return request
}

func (c *conn) onAnswer(answer actors.Answer) {
	if then := c.requests[answer.Request]; then != nil {
		if delete(c.requests, answer.Request); len(c.requests) == 0 {
			c.requests = nil
		}
		c.Owe(-1)
		then(answer)
	}
}

func (c *conn) Handle(event any) {
	if p, handled := c.producers.Handle(event); handled {
		if p != nil {
			p.Owner.(*inlet).onProducer(p, event)
		}
		return
	}
	switch e := event.(type) {
	case protocol.Verdict:
		c.onVerdict(e)
	case actors.Answer:
		c.onAnswer(e)
	case actors.LinkOpened:
		if l := c.owners.Get(e.Link); l != nil {
			l.onOpened(e)
		}
	case actors.LinkClosed:
		if l := c.owners.Get(e.Link); l != nil {
			c.owners.Delete(e.Link)
			l.onClosed(e)
		}
	case actors.Settled:
		if l := c.owners.Get(e.Link); l != nil {
			l.out.onSettled(e.Request, e.Err)
		}
	case actors.Deliveries:
		c.toOutlet(e.Link, event)
	case actors.Piece:
		c.toOutlet(e.Link, event)
	case actors.Drained:
		c.toOutlet(e.Link, event)
	}
}

func (c *conn) toOutlet(id actors.LinkID, event any) {
	if l := c.owners.Get(id); l != nil {
		l.out.Take(event)
		l.out.tend()
	}
}

func (c *conn) Write(out []byte, room int) []byte {
	if c.phase == identifying {
		return out
	}
	c.reviewCredit()
	c.flushConfirms()
	// A flow among the replies counts the transfers so far, so no later one may pass it.
	for out = c.WriteReplies(out, room); len(out) < room && c.delivering.Len() > 0 && !c.Ending(); out = c.WriteReplies(out, room) {
		out = c.delivering.Pop().writeTurn(out, room)
		if err := c.checkRuns(); err != nil {
			c.Fail(err)
		}
	}
	return out
}

// Confirming reports whether the peer is owed the outcome of a send.
func (c *conn) Confirming() bool { return c.producers.Confirming() }
