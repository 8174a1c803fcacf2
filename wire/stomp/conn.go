// Package stomp is the broker's side of STOMP 1.0, 1.1 and 1.2. It turns frames
// into the core's commands and its events into frames, and knows no queue rule.
//
// Start with [Accept]. [Property] and [Content] read the messages that it stores.
package stomp

import (
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/protocol"
	"github.com/troupemq/troupe/wire/stomp/stompframe"
)

// A conn is one connection, and one session of the core.
type conn struct {
	protocol.Conn
	input
	handshake
	receipts
	sender
	subscriptions
	temporaries
	transactions map[string]*transaction
}

// Accept is a [protocol.Acceptor].
func Accept(config *protocol.Config, stream supervision.Stream, door protocol.Door) protocol.Handler {
	c := &conn{}
	c.Init(config, stream, door, c)
	c.producers.Init(&c.Conn, c.finish)
	return c
}

func (c *conn) version() stompframe.Version { return c.decoder.Version }

func (c *conn) reply(command string, head stompframe.Head, body []byte) {
	c.Replies = stompframe.Frame{Command: command, Head: head, Body: body}.Append(c.Replies, c.version())
}

// Handle implements [protocol.Codec].
func (c *conn) Handle(event any) {
	switch e := event.(type) {
	case actors.Deliveries:
		c.enqueue(e.Link, event)
	case actors.Piece:
		c.enqueue(e.Link, event)
	case actors.BrowseEnded:
		c.enqueue(e.Link, event)
	case actors.Settled:
		c.settled(e)
	case actors.Answer:
		c.answered(e)
	case protocol.Verdict:
		c.decideLogin(e)
	case refusalOverdue:
		c.Fail(c.refusal.err)
	default:
		c.handleLink(event)
	}
	c.resume()
	c.advance()
}

func (c *conn) handleLink(event any) {
	producer, handled := c.producers.Handle(event)
	switch e := event.(type) {
	case actors.LinkOpened:
		if !handled && !c.temporaryOpened(e) {
			c.subscribed(e)
		}
	case actors.LinkClosed:
		switch {
		case e.Err != nil && (producer != nil && producer == c.arriving.producer || c.isOpeningTemporary(e.Link)):
			c.refuseFrame(e.Err)
		case !handled:
			c.unsubscribed(e)
		}
	}
}

// Farewell implements [protocol.Codec].
func (c *conn) Farewell(err *fault.Error) {
	switch {
	case c.underWay != nil:
		c.Replies = nil // They would pass for the rest of that message's body.
	case err != nil:
		head := stompframe.NewHead("message", err.Error())
		if c.refusal != nil && c.refusal.err == err && c.refusal.receipt != nil {
			head = head.WithEscaped("receipt-id", c.refusal.receipt)
		}
		if err.Code == fault.Version {
			head = head.With("version", supportedVersions)
		}
		body := []byte(err.Error())
		c.reply(stompframe.Error, head.With(contentTypeHeader, "text/plain").WithNumber(stompframe.ContentLength, uint64(len(body))), body)
	case c.partingReceipt != nil:
		c.writeReceipt(c.partingReceipt)
	}
}

// A client may write its frames and hang up. The connection then looks for the
// core's events by the clock, since no transport wakes it any more.
const (
	afterlifeStep  = 10 * time.Millisecond
	afterlifeSteps = 200
)

// Closed implements [supervision.Handler].
func (c *conn) Closed(cause error) {
	c.Stream = closedStream{c.Stream}
	c.outlive(cause, afterlifeSteps)
}

// outlive keeps the session until the frames that came whole are carried out. Its end would undo a COMMIT under way.
func (c *conn) outlive(cause error, steps int) {
	if steps == 0 || c.Done() || c.refusal != nil || !c.needsEvents() {
		c.Conn.Closed(cause)
		return
	}
	c.Config.Clock.AfterFunc(afterlifeStep, func() {
		c.Output(nil, 0)
		c.outlive(cause, steps-1)
	})
}

func (c *conn) needsEvents() bool {
	for s := range c.byLink.All() {
		if s.doomed != "" {
			return true
		}
	}
	return c.waiting != nil || c.requests > 0
}

type closedStream struct{ supervision.Stream }

func (closedStream) Pause(bool) {}

// Confirming reports whether the peer is owed the outcome of a send.
func (c *conn) Confirming() bool { return c.producers.Confirming() }
