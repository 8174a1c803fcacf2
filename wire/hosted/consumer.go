package hosted

import (
	"bytes"
	"math"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/client"
	"github.com/troupemq/troupe/wire/formats"
	"github.com/troupemq/troupe/wire/native"
)

type consumer struct {
	source           string
	limit, delivered uint64
	acks             supervision.FIFO[uint64] // the tags of the unanswered
	answered         uint64
	unsettled        map[uint64]struct{}

	// waiting is empty, or starts with a long delivery of which body has come and one piece is being fetched.
	waiting supervision.FIFO[actors.Delivery]
	body    []byte
}

func (c *consumer) open() actors.Command { return actors.OpenConsumer{Source: c.source} }

func (c *consumer) receive(ctx actor.Context, l *link) {
	switch m := ctx.Message().(type) {
	case actors.LinkOpened:
		ctx.Request(l.owner, Subscribed{})
	case Credit:
		c.limit += uint64(min(max(m.Messages, 0), math.MaxInt32))
		c.report(l)
	case actors.Deliveries:
		fetching := c.waiting.Len() > 0
		for _, item := range m.Items {
			c.waiting.Push(item)
		}
		if !fetching {
			c.advance(ctx, l)
		}
	case actors.Piece:
		if c.body == nil {
			c.body = make([]byte, 0, c.waiting.At(0).Message.LongBytes)
		}
		c.body = append(c.body, m.Data...)
		c.advance(ctx, l)
	case Ack:
		c.settle(ctx, l, m.Tag, actors.Accepted)
	case Fail:
		c.settle(ctx, l, m.Tag, actors.Failed)
	case Reject:
		c.settle(ctx, l, m.Tag, actors.Rejected)
	case actors.Settled:
		for ; c.answered < m.Request; c.answered++ {
			acked := Acked{Tag: c.acks.Pop()}
			if m.Err != nil {
				acked.Err = m.Err
			}
			ctx.Request(l.owner, acked)
		}
	}
}

func (c *consumer) settle(ctx actor.Context, l *link, tag uint64, outcome actors.Outcome) {
	if _, held := c.unsettled[tag]; !held {
		ctx.Request(l.owner, Acked{tag, fault.New(fault.NotHeld, "no unsettled delivery has the tag %d", tag)})
		return
	}
	delete(c.unsettled, tag)
	c.acks.Push(tag)
	l.post(actors.Settle{First: tag, Last: tag, Outcome: outcome, Request: c.answered + uint64(c.acks.Len())})
}

// advance hands over the deliveries that are whole, and fetches a piece of the next.
func (c *consumer) advance(ctx actor.Context, l *link) {
	before := c.delivered
	for c.waiting.Len() > 0 && int64(len(c.body)) == c.waiting.At(0).Message.LongBytes {
		c.hand(ctx, l, c.waiting.Pop())
	}
	if c.delivered > before {
		c.report(l)
	}
	if c.waiting.Len() > 0 {
		l.post(actors.Fetch{})
	}
}

func (c *consumer) hand(ctx actor.Context, l *link, item actors.Delivery) {
	got, _ := native.Decode(native.Convert(item.Message, formats.ContentOf)) // It was checked on its way in.
	body := c.body
	if body == nil || len(got.Body) > 0 {
		body = append(bytes.Clone(got.Body), body...)
	}
	c.delivered, c.body = c.delivered+1, nil
	c.unsettled[c.delivered] = struct{}{}
	var dead *client.DeadLetter
	if d := item.Message.DeadLetter; d != nil {
		dead = &client.DeadLetter{Queue: d.Queue, Reason: client.Reason(d.Reason), Time: time.UnixMilli(d.TimeMillis), Failures: int(d.Failures)}
	}
	ctx.Request(l.owner, Delivery{
		Message: client.Message{
			Body: body, Properties: got.Properties, Transient: got.Transient,
			Priority: client.PriorityOf(got.Priority.Level()), TTL: got.TTL, Delay: got.Delay,
			ReplyTo: got.ReplyTo, CorrelationID: got.CorrelationID, DuplicateID: got.DuplicateID,
		},
		Tag: c.delivered, Destination: item.Message.Destination(),
		Timestamp: time.UnixMilli(item.Message.TimeMillis), Redelivered: item.Failures > 0, Count: int(item.Failures) + 1, DeadLetter: dead,
	})
}

// report counts as passed all that the owner has been handed, since those are its own copies.
func (c *consumer) report(l *link) {
	l.post(actors.Credit{LimitMessages: c.limit, LimitBytes: math.MaxInt64, PassedTag: c.delivered})
}

func (c *consumer) unanswered() int { return c.acks.Len() }

func (c *consumer) abandon(ctx actor.Context, l *link, err error) {
	for c.acks.Len() > 0 {
		ctx.Request(l.owner, Acked{c.acks.Pop(), err})
	}
}
