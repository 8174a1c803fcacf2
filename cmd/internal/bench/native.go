package bench

import (
	"context"

	"github.com/troupemq/troupe/wire/client"
)

type nativeConn struct{ *client.Conn }

func nativeName(d destination) string {
	if d.topic {
		return "topic://" + d.name
	}
	return d.name
}

func (c nativeConn) send(ctx context.Context, to destination, m client.Message) error {
	return c.Send(ctx, nativeName(to), m)
}

func (c nativeConn) newSender(ctx context.Context, to destination) (sender, error) {
	link, err := c.NewProducer(ctx, nativeName(to), client.SendWindow(windowMessages, 0))
	return &nativeSender{Producer: link}, err
}

func (c nativeConn) newReceiver(ctx context.Context, from destination, prefetch int, filter string) (receiver, error) {
	link, err := c.Subscribe(ctx, nativeName(from), client.Prefetch(prefetch, 0), client.UnconfirmedAcks(), client.Filter(filter))
	return &nativeReceiver{Subscription: link}, err
}

func (c nativeConn) newForwarder(_ context.Context, from receiver, to destination) (func(context.Context, []byte) error, error) {
	return func(ctx context.Context, body []byte) error {
		tx, err := c.Begin(ctx)
		if err != nil {
			return err
		}
		// A failure ends the run, and the connection's end rolls back.
		if err := tx.Ack(from.(*nativeReceiver).last); err != nil {
			return err
		}
		if err := tx.Send(ctx, nativeName(to), client.Message{Body: body}); err != nil {
			return err
		}
		return tx.Commit(ctx)
	}, nil
}

func (c nativeConn) watch(ctx context.Context, lost func(error)) {
	for event := range c.Events(ctx) {
		lost(event.Cause)
	}
}

type nativeSender struct {
	*client.Producer
	last client.Receipt
}

func (s *nativeSender) sendAsync(ctx context.Context, m client.Message) (err error) {
	s.last, err = s.SendAsync(ctx, m)
	return err
}

func (s *nativeSender) lastReceipt() receipt { return s.last }

type nativeReceiver struct {
	*client.Subscription
	last *client.Delivery
}

func (r *nativeReceiver) receive(ctx context.Context) (body []byte, err error) {
	if r.last, err = r.Receive(ctx); err != nil {
		return nil, err
	}
	return r.last.Body, nil
}

func (r *nativeReceiver) acknowledge(ctx context.Context) error { return r.last.AckThrough(ctx) }

// follow acknowledges together the messages that it finds buffered, up to a limit.
func (r *nativeReceiver) follow(ctx context.Context, f *follower) error {
	const runMessages, runBytes = 256, 256 << 10
	for !f.ended {
		for taken, length, sizeBytes := 0, 1, 0; taken < length && sizeBytes < runBytes && !f.ended; taken++ {
			body, err := r.receive(ctx)
			if err == nil {
				err = f.take(body)
			}
			if err != nil {
				return err
			}
			if sizeBytes += len(body); taken == 0 {
				length = min(1+r.Buffered(), runMessages)
			}
		}
		if err := r.acknowledge(ctx); err != nil {
			return err
		}
		f.endRun()
	}
	return nil
}
