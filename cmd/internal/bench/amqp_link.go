package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/amqp/codec"
	"github.com/troupemq/troupe/wire/amqp/peer"
	"github.com/troupemq/troupe/wire/client"
)

const (
	// prefetchBytes stands in for a window in bytes, which AMQP lacks.
	prefetchBytes = 64 << 20
	// headBytes is room for what a broker puts around a body.
	headBytes = 1 << 20
)

// An amqpLink is a sender, a receiver or a coordinator.
type amqpLink struct {
	conn *amqpConn
	core *peer.Link

	// These belong to the link's goroutine.
	encoded []byte
	held    []amqpDelivery // received and not acknowledged

	// The connection's lock guards the rest.
	waiters
	attached, detached bool
	starved            bool
	sent, confirmed    uint64
	declared           []byte
	inbox              supervision.FIFO[amqpDelivery]
	prefetch, owed     uint32 // owed is credit that is yet to be granted again
}

type amqpDelivery struct {
	id         uint32
	presettled bool
	body       []byte
}

func terminus(d destination) codec.Terminus {
	if d.topic {
		return codec.Terminus{Address: d.name, Capabilities: []string{"topic"}}
	}
	return codec.Terminus{Address: d.name, Capabilities: []string{"queue"}}
}

func (c *amqpConn) attach(ctx context.Context, start func() (*peer.Link, error), prefetch uint32) (*amqpLink, error) {
	l := &amqpLink{conn: c, prefetch: prefetch}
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

func (c *amqpConn) newReceiver(ctx context.Context, from destination, prefetch int, filter string) (receiver, error) {
	source := codec.Source{Terminus: terminus(from)}
	if filter != "" {
		source.Filters = codec.MapOf(codec.Symbol("jms-selector"), codec.Value(codec.AppendDescribed(nil, codec.SelectorFilter, filter)))
	}
	prefetch = max(min(prefetch, prefetchBytes/c.largestBytes), 1)
	l, err := c.attach(ctx, func() (*peer.Link, error) { return c.core.NewReceiver(source, uint64(c.largestBytes)+headBytes) }, uint32(prefetch))
	return l, explainRefusal(from, err)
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
	l.changed.Broadcast()
	switch e.Kind {
	case peer.Attached:
		l.attached = true
	case peer.Detached:
		l.detached, l.err = true, cmp.Or(l.err, e.Err)
	case peer.Delivered:
		l.inbox.Push(amqpDelivery{e.ID, e.Presettled, slices.Clone(payloadOf(e.Message))})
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

// transfer sends l.encoded.
func (l *amqpLink) transfer(ctx context.Context, tx []byte) error {
	ready := func() bool {
		if !l.core.Ready() {
			if !l.starved {
				l.starved, l.conn.starved = true, append(l.conn.starved, l)
			}
			return false
		}
		return l.sent-l.confirmed < windowMessages
	}
	return l.when(ctx, ready, func() error {
		_, err := l.core.Send(l.encoded, tx)
		l.sent++
		return err
	})
}

func (l *amqpLink) sendAsync(ctx context.Context, m client.Message) error {
	l.encoded = appendMessage(l.encoded[:0], &m)
	return l.transfer(ctx, nil)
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

func (l *amqpLink) receive(ctx context.Context) (body []byte, err error) {
	err = l.when(ctx, func() bool {
		if l.inbox.Len() == 0 {
			return false
		}
		// Taken here, since to act would wake the transport for nothing.
		d := l.inbox.Pop()
		body, d.body = d.body, nil
		l.held = append(l.held, d)
		return true
	}, nil)
	return body, err
}

func (l *amqpLink) Buffered() int {
	l.conn.mutex.Lock()
	defer l.conn.mutex.Unlock()
	return l.inbox.Len()
}

func (l *amqpLink) acknowledge(ctx context.Context) error { return l.accept(ctx, nil) }

func (l *amqpLink) accept(ctx context.Context, tx []byte) error {
	return l.when(ctx, nil, func() error {
		for _, d := range l.held {
			if d.presettled {
				return errors.New("the broker sent a message as settled, though the link asked to acknowledge each")
			}
			if err := l.conn.core.Settle(d.id, codec.State{Outcome: codec.Accepted, Tx: tx}); err != nil {
				return err
			}
		}
		if l.owed, l.held = l.owed+uint32(len(l.held)), l.held[:0]; l.owed > l.prefetch/4 {
			l.core.Grant(l.owed)
			l.owed = 0
		}
		return nil
	})
}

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
