package client

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/clientcore"
)

// A Subscription receives from a queue, whose messages it shares with other
// subscribers, or from a topic, of whose messages it gets its own copies.
type Subscription struct {
	conn    *Conn
	core    *clientcore.Subscription
	autoAck bool
}

// A Delivery is a message that has been received. The program owns its body and properties.
type Delivery struct {
	Message
	// ID is unique within the broker's data, and the same on each redelivery.
	ID uint64
	// Destination is where the message was sent, such as "orders" or "topic://prices.eu".
	Destination string
	// Timestamp is when the broker admitted the message, to the millisecond.
	Timestamp time.Time
	// Redelivered says that a program may have seen the message before.
	Redelivered bool
	// Count is 1, plus the earlier deliveries that a program may have seen.
	Count int
	// DeadLetter is nil unless the broker has moved the message here, as dead or expired.
	DeadLetter *DeadLetter

	subscription *Subscription
	tag          uint64
	download     *clientcore.Download
}

// Subscribe opens a subscription, and creates the source if it is new. A topic's
// name may have wildcards: "*" is one word and "#" is any number of them.
// Unless an option says otherwise, the program must acknowledge each delivery.
func (c *Conn) Subscribe(ctx context.Context, source string, options ...SubscribeOption) (*Subscription, error) {
	settings := c.profile.subscribeSettings(options)
	core, err := openLink(ctx, c, func(call *clientcore.Call) *clientcore.Subscription {
		return c.core.Subscribe(source, settings.SubscriptionConfig, call)
	})
	if err != nil {
		return nil, err
	}
	return &Subscription{conn: c, core: core, autoAck: settings.AutoAckBatch > 0}, nil
}

// Receive waits for the next message. If ctx ends first, no message is lost and
// the subscription carries on.
func (s *Subscription) Receive(ctx context.Context) (*Delivery, error) {
	return s.next(ctx, s.core.Receive)
}

func (s *Subscription) next(ctx context.Context, start func(*clientcore.Call)) (*Delivery, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var buffered clientcore.Delivery
	s.conn.mu.Lock()
	atHand := s.core.ReceiveBuffered(&buffered)
	s.conn.mu.Unlock()
	if atHand {
		return newDelivery(&buffered, s), nil
	}
	w := s.conn.run(ctx, start)
	var d *Delivery
	if w.Err == nil {
		d = newDelivery(&w.Delivery, s)
	}
	return d, w.free()
}

func newDelivery(got *clientcore.Delivery, s *Subscription) *Delivery {
	return &Delivery{
		Message: fromCore(&got.Message), ID: got.ID, Destination: got.Destination,
		Timestamp: got.Timestamp(), Redelivered: got.Failures > 0, Count: int(got.Failures) + 1, DeadLetter: deadLetterFromCore(got.DeadLetter),
		subscription: s, tag: got.Tag, download: got.Download,
	}
}

// All yields messages until ctx or the subscription ends, and then that error, once.
// With [Browse] it stops after the last message, and yields no error.
//
// With [AutoAck] or [LazyAck], a message is acknowledged after the loop's body,
// also when that leaves by break or return, but not when it panics or closes the subscription.
// What the loop's body leaves unread of a streamed body is discarded.
func (s *Subscription) All(ctx context.Context) iter.Seq2[*Delivery, error] {
	return func(yield func(*Delivery, error) bool) {
		for more := true; more; {
			d, err := s.next(ctx, s.core.Take)
			if err != nil {
				if !errors.Is(err, ErrBrowseEnded) {
					yield(nil, err)
				}
				return
			}
			tag, download := d.tag, d.download
			if more = yield(d, nil); download != nil {
				s.conn.locked(download.Discard)
			}
			if s.autoAck {
				_ = s.conn.run(ctx, func(call *clientcore.Call) { s.core.Handled(tag, call) }).free() // It never fails.
			}
		}
	}
}

// Buffered is the number of messages that have arrived and wait to be received.
func (s *Subscription) Buffered() int {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	return s.core.Buffered()
}

// Close ends the subscription, and returns once its acks are on disk. Messages
// that were received and not acknowledged go back marked as redelivered, and
// those that were only buffered go back unmarked.
func (s *Subscription) Close(ctx context.Context) error { return s.conn.run(ctx, s.core.Close).free() }

// Ack removes the message from its queue, and waits until that is on disk
// unless the subscription has [UnconfirmedAcks]. The ack is made even if ctx
// has ended, which only stops the wait. A second Ack changes nothing, and with
// explicit acks returns [ErrNotHeld].
// It discards what has not been read of a streamed body. If the connection has
// been lost since the delivery, it fails with [ErrConnectionLost].
func (d *Delivery) Ack(ctx context.Context) error { return d.ack(ctx, (*clientcore.Subscription).Ack) }

// AckThrough is [Delivery.Ack] for this message and all that its subscription
// received before it, passing over those that are settled or in a transaction.
func (d *Delivery) AckThrough(ctx context.Context) error {
	return d.ack(ctx, (*clientcore.Subscription).AckThrough)
}

func (d *Delivery) ack(ctx context.Context, how func(*clientcore.Subscription, uint64, *clientcore.Call)) error {
	s := d.subscription
	if s == nil {
		return fault.New(fault.InvalidValue, "the delivery did not come from a subscription")
	}
	if d.download != nil {
		s.conn.locked(d.download.Discard)
	}
	return s.conn.run(ctx, func(call *clientcore.Call) { how(s.core, d.tag, call) }).free()
}
