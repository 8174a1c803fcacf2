package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/troupemq/troupe/wire/amqp/codec"
	"github.com/troupemq/troupe/wire/amqp/peer"
	"github.com/troupemq/troupe/wire/client"
)

// partBytes is the most of a body that is given to the connection at once. It fits the usual frame.
const partBytes = 120 << 10

// An amqpLink is a sender, a receiver or a coordinator.
type amqpLink struct {
	conn *amqpConn
	core *peer.Link

	encoded []byte // belongs to the link's goroutine

	// The connection's lock guards the rest.
	waiters
	attached, detached bool
	starved            bool
	sent, confirmed    uint64
	declared           []byte
	amqpReceiving
}

func terminus(d destination) codec.Terminus {
	if d.topic {
		return codec.Terminus{Address: d.name, Capabilities: []string{"topic"}}
	}
	return codec.Terminus{Address: d.name, Capabilities: []string{"queue"}}
}

func (c *amqpConn) attach(ctx context.Context, start func() (*peer.Link, error), prefetch uint32) (*amqpLink, error) {
	l := &amqpLink{conn: c, amqpReceiving: amqpReceiving{prefetch: prefetch}}
	l.changed.L = &c.mutex
	err := c.when(ctx, &l.waiters, nil, func() (err error) {
		if l.core, err = start(); err == nil {
			l.core.Owner, c.links = l, append(c.links, l)
			l.core.Grant(prefetch)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return l, l.when(ctx, func() bool { return l.attached }, nil)
}

func explainRefusal(d destination, err error) error {
	if err == nil {
		return nil
	}
	if cause, refused := errors.AsType[*codec.Error](err); refused && (cause.Condition == codec.NotFound || cause.Condition == codec.InvalidField) {
		return fmt.Errorf("cannot use %q: %w; for a broker that creates no destinations, or spells them its own way, give --queue, or --topic and --subscription", d.name, err)
	}
	return fmt.Errorf("cannot use %q: %w", d.name, err)
}

func (c *amqpConn) attachSender(ctx context.Context, to destination) (*amqpLink, error) {
	l, err := c.attach(ctx, func() (*peer.Link, error) { return c.core.NewSender(codec.Target{Terminus: terminus(to)}) }, 0)
	return l, explainRefusal(to, err)
}

func (c *amqpConn) newSender(ctx context.Context, to destination) (sender, error) {
	return c.attachSender(ctx, to)
}

func (c *amqpConn) send(ctx context.Context, to destination, m client.Message) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	if c.senders[to] == nil {
		link, err := c.newSender(ctx, to)
		if err != nil {
			return err
		}
		c.senders[to] = link
	}
	return c.senders[to].Send(ctx, m)
}

func (l *amqpLink) take(e *peer.Event) {
	if e.Kind == peer.Delivered || e.Kind == peer.Aborted {
		l.takePart(e)
		return
	}
	l.changed.Broadcast()
	switch e.Kind {
	case peer.Attached:
		l.attached = true
	case peer.Detached:
		l.detached, l.err = true, cmp.Or(l.err, e.Err)
	case peer.Settled:
		l.confirmed += e.Count
		switch state := e.State; {
		case state.Outcome == codec.Accepted || l.err != nil:
		case state.Outcome == codec.Declared:
			l.declared = slices.Clone(state.Tx)
		case state.Error != nil:
			l.err = fmt.Errorf("the broker rejected a message: %s", state.Error.Error())
		default:
			l.err = fmt.Errorf("the broker did not accept a message, and gave only the outcome 0x%x", uint64(state.Outcome))
		}
	}
}

// when is the connection's, but also ends at the link's first failure.
func (l *amqpLink) when(ctx context.Context, ready func() bool, act func() error) error {
	return l.conn.when(ctx, &l.waiters, ready, act)
}

// hasRoom is for the start of a message, or for the next part of one.
func (l *amqpLink) hasRoom() bool {
	room := l.core.Ready() || l.core.Hungry()
	if !room && !l.starved {
		l.starved, l.conn.starved = true, append(l.conn.starved, l)
	}
	return room
}

// transfer sends l.encoded, and then the rest of the message.
func (l *amqpLink) transfer(ctx context.Context, rest, tx []byte) error {
	err := l.when(ctx, func() bool { return l.hasRoom() && l.sent-l.confirmed < windowMessages }, func() error {
		_, err := l.core.Start(l.encoded, int64(len(rest)), tx)
		l.sent++
		return err
	})
	for part := range slices.Chunk(rest, partBytes) {
		if err == nil {
			err = l.when(ctx, l.hasRoom, func() error { return l.core.Continue(part) })
		}
	}
	return err
}

func (l *amqpLink) sendIn(ctx context.Context, m *client.Message, tx []byte) error {
	first := min(len(m.Body), partBytes)
	l.encoded = append(appendHead(l.encoded[:0], m), m.Body[:first]...)
	return l.transfer(ctx, m.Body[first:], tx)
}

func (l *amqpLink) sendAsync(ctx context.Context, m client.Message) error {
	return l.sendIn(ctx, &m, nil)
}

func (l *amqpLink) Send(ctx context.Context, m client.Message) error {
	if err := l.sendAsync(ctx, m); err != nil {
		return err
	}
	return l.Flush(ctx)
}

// An amqpReceipt waits for a count of confirms, which is exact as long as they come in order.
type amqpReceipt struct {
	link  *amqpLink
	count uint64
}

func (r amqpReceipt) Wait(ctx context.Context) error {
	return r.link.when(ctx, func() bool { return r.link.confirmed >= r.count }, nil)
}

func (l *amqpLink) lastReceipt() receipt { return amqpReceipt{l, l.sent} }

func (l *amqpLink) Flush(ctx context.Context) error { return amqpReceipt{l, l.sent}.Wait(ctx) }

func (l *amqpLink) Close(ctx context.Context) error {
	err := l.when(ctx, func() bool { return l.confirmed == l.sent }, func() error {
		l.core.Detach()
		return nil
	})
	if err != nil {
		return err
	}
	return l.when(ctx, func() bool { return l.detached }, nil)
}
