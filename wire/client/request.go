package client

import (
	"context"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/clientcore"
)

// A Temporary is a queue or topic that lasts until it or its connection is closed.
// Anybody may send to it, and only that connection may subscribe.
type Temporary struct {
	conn *Conn
	core *clientcore.Temporary
}

// TemporaryQueue creates a queue with a new name.
func (c *Conn) TemporaryQueue(ctx context.Context) (*Temporary, error) {
	return c.temporary(ctx, false)
}

// TemporaryTopic creates a topic with a new name.
func (c *Conn) TemporaryTopic(ctx context.Context) (*Temporary, error) { return c.temporary(ctx, true) }

func (c *Conn) temporary(ctx context.Context, topic bool) (*Temporary, error) {
	core, err := openLink(ctx, c, func(call *clientcore.Call) *clientcore.Temporary { return c.core.OpenTemporary(topic, call) })
	if err != nil {
		return nil, err
	}
	return &Temporary{conn: c, core: core}, nil
}

// Name is a destination to send or subscribe to, or to give as a [Message.ReplyTo].
func (t *Temporary) Name() string {
	t.conn.mu.Lock()
	defer t.conn.mu.Unlock()
	return t.core.Destination()
}

// Close deletes it with its messages. Its producers and subscriptions end with [ErrNotFound].
func (t *Temporary) Close(ctx context.Context) error { return t.conn.run(ctx, t.core.Close).free() }

// Request sends a message and waits for the reply, which needs no ack. It fills
// in ReplyTo, and CorrelationID unless that is set. A reply that comes after ctx
// has ended is dropped. The request stays in its queue then, unless it has a TTL.
func (c *Conn) Request(ctx context.Context, destination string, message Message) (*Delivery, error) {
	m, err := c.prepare(ctx, message)
	if err == nil {
		err = c.run(ctx, c.core.OpenReplies).free()
	}
	if err != nil {
		return nil, err
	}
	w := c.run(ctx, func(call *clientcore.Call) { c.core.Request(destination, m, call) })
	var reply *Delivery
	if w.Err == nil {
		reply = newDelivery(&w.Delivery, nil)
	}
	return reply, w.free()
}

// Reply sends message to the request's ReplyTo with its CorrelationID, as
// [Conn.Send] does. It does not acknowledge the request. If the requester's
// connection has gone, it returns [ErrNotFound].
func (c *Conn) Reply(ctx context.Context, request *Delivery, message Message) error {
	if request.ReplyTo == "" {
		return fault.New(fault.InvalidValue, "the message has no ReplyTo, so there is nowhere to reply to")
	}
	message.CorrelationID = request.CorrelationID
	return c.Send(ctx, request.ReplyTo, message)
}
