package bench

import (
	"context"
	"errors"
	"fmt"

	"github.com/troupemq/troupe/wire/amqp/codec"
	"github.com/troupemq/troupe/wire/client"
)

type amqpForwarder struct {
	coordinator, from, to *amqpLink
}

func (c *amqpConn) newForwarder(ctx context.Context, from receiver, to destination) (func(context.Context, []byte) error, error) {
	coordinator, err := c.attach(ctx, c.core.NewCoordinator, 0)
	if err != nil {
		return nil, fmt.Errorf("this workload needs AMQP's transactions, and cannot have them: %w", err)
	}
	f := &amqpForwarder{coordinator: coordinator, from: from.(*amqpLink)}
	if f.to, err = c.attachSender(ctx, to); err != nil {
		return nil, err
	}
	return f.forward, f.control(ctx, nil)
}

// forward takes one round trip: as a JMS client does, it asks for the next transaction along with the commit.
func (f *amqpForwarder) forward(ctx context.Context, body []byte) error {
	tx := f.coordinator.declared // Nothing is in flight that could change it.
	if tx == nil {
		return errors.New("the broker did not declare a transaction")
	}
	if err := f.from.accept(ctx, tx); err != nil {
		return err
	}
	if err := f.to.sendIn(ctx, &client.Message{Body: body}, tx); err != nil {
		return err
	}
	if err := f.control(ctx, tx); err != nil {
		return err
	}
	return f.to.Flush(ctx)
}

// control commits tx unless that is nil, declares another, and waits for both.
func (f *amqpForwarder) control(ctx context.Context, tx []byte) error {
	if tx != nil {
		if err := f.request(ctx, &codec.Discharge{Tx: tx}); err != nil {
			return err
		}
	}
	if err := f.request(ctx, &codec.Declare{}); err != nil {
		return err
	}
	return f.coordinator.Flush(ctx)
}

func (f *amqpForwarder) request(ctx context.Context, body codec.Composite) error {
	l := f.coordinator
	l.encoded = codec.AppendDescribed(l.encoded[:0], codec.ValueSection, codec.Value(codec.AppendComposite(nil, body)))
	return l.transfer(ctx, nil, nil)
}
