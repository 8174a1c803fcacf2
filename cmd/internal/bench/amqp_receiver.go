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
)

const (
	// prefetchBytes stands in for a window in bytes, which AMQP lacks.
	prefetchBytes = 64 << 20
	// headBytes is room for what a broker puts around a body.
	headBytes = 1 << 20
)

// amqpReceiving is the part of an [amqpLink] that only a receiver uses.
type amqpReceiving struct {
	parts          []byte // of the message that is arriving
	follower       *follower
	inbox          supervision.FIFO[amqpDelivery] // unless it has a follower
	held           []uint32                       // received and not acknowledged
	prefetch, owed uint32                         // owed is credit that is yet to be granted again
}

type amqpDelivery struct {
	id   uint32
	body []byte
}

func (c *amqpConn) newReceiver(ctx context.Context, from destination, prefetch int, filter string) (receiver, error) {
	source := codec.Source{Terminus: terminus(from)}
	if filter != "" {
		source.Filters = codec.MapOf(codec.Symbol("jms-selector"), codec.Value(codec.AppendDescribed(nil, codec.SelectorFilter, filter)))
	}
	prefetch = max(min(prefetch, prefetchBytes/c.largestBytes), 1)
	l, err := c.attach(ctx, func() (*peer.Link, error) { return c.core.NewReceiver(source) }, uint32(prefetch))
	return l, explainRefusal(from, err)
}

func (l *amqpLink) takePart(e *peer.Event) {
	switch message := e.Message; {
	case l.err != nil || e.Kind == peer.Aborted:
		l.parts = nil
	case e.Presettled:
		l.err = errors.New("the broker sent a message as settled, though the link asked to acknowledge each")
	case len(l.parts)+len(message) > l.conn.largestBytes+headBytes:
		l.err = fmt.Errorf("the broker sent a message far longer than the %d bytes of any that was sent to it", l.conn.largestBytes)
	case e.More:
		l.parts = append(l.parts, message...)
	default:
		if len(l.parts) > 0 {
			message = append(l.parts, message...)
			l.parts = message[:0]
		}
		l.takeWhole(amqpDelivery{e.ID, payloadOf(message)})
	}
	if l.err != nil {
		l.changed.Broadcast()
	}
}

func (l *amqpLink) takeWhole(d amqpDelivery) {
	if l.follower == nil {
		l.inbox.Push(amqpDelivery{d.id, slices.Clone(d.body)})
		l.changed.Broadcast()
		return
	}
	if len(l.held) == 0 {
		l.conn.followed = append(l.conn.followed, l)
	}
	l.held, l.err = append(l.held, d.id), cmp.Or(l.err, l.follower.take(d.body))
}

// endRuns acknowledges what the followers have taken.
func (c *amqpConn) endRuns() {
	for _, l := range c.followed {
		l.follower.endRun()
		if l.err == nil {
			l.err = l.acceptHeld(nil)
		}
		if l.err != nil || l.follower.ended {
			l.changed.Broadcast()
		}
	}
	c.followed = c.followed[:0]
}

func (l *amqpLink) follow(ctx context.Context, f *follower) error {
	defer func() {
		l.conn.mutex.Lock()
		defer l.conn.mutex.Unlock()
		l.follower = nil
	}()
	err := l.when(ctx, nil, func() error {
		for l.follower = f; l.inbox.Len() > 0; {
			l.takeWhole(l.inbox.Pop())
		}
		l.conn.endRuns()
		return nil
	})
	return cmp.Or(err, l.when(ctx, func() bool { return f.ended }, nil))
}

func (l *amqpLink) receive(ctx context.Context) (body []byte, err error) {
	err = l.when(ctx, func() bool {
		if l.inbox.Len() == 0 {
			return false
		}
		// Taken here, since to act would wake the transport for nothing.
		d := l.inbox.Pop()
		body, l.held = d.body, append(l.held, d.id)
		return true
	}, nil)
	return body, err
}

func (l *amqpLink) acknowledge(ctx context.Context) error { return l.accept(ctx, nil) }

func (l *amqpLink) accept(ctx context.Context, tx []byte) error {
	return l.when(ctx, nil, func() error { return l.acceptHeld(tx) })
}

func (l *amqpLink) acceptHeld(tx []byte) error {
	for _, id := range l.held {
		if err := l.conn.core.Settle(id, codec.State{Outcome: codec.Accepted, Tx: tx}); err != nil {
			return err
		}
	}
	if l.owed, l.held = l.owed+uint32(len(l.held)), l.held[:0]; l.owed > l.prefetch/4 {
		l.core.Grant(l.owed)
		l.owed = 0
	}
	return nil
}
