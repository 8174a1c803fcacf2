package client

import (
	"context"

	"github.com/troupemq/troupe/wire/clientcore"
)

// Durable names a subscription to a topic that keeps messages while nobody is
// subscribed, until [Conn.Unsubscribe]. It has one subscriber at a time, and needs a [ClientID].
func Durable(name string) SubscribeOption { return named(name, true, false) }

// Shared names a subscription to a topic whose subscribers share its messages.
// It ends with the last of them.
func Shared(name string) SubscribeOption { return named(name, false, true) }

// SharedDurable is both [Shared] and [Durable], and needs no client id.
func SharedDurable(name string) SubscribeOption { return named(name, true, true) }

func named(name string, durable, shared bool) SubscribeOption {
	return subscribeOption(func(s *subscribeSettings) { s.Name, s.Durable, s.Shared = name, durable, shared })
}

// NoLocal keeps out of a subscription to a topic what was sent under the same
// client id, or without one on the same connection.
func NoLocal() SubscribeOption {
	return subscribeOption(func(s *subscribeSettings) { s.NoLocal = true })
}

// Unsubscribe deletes a durable subscription of the connection's client id, with
// its messages. It returns [ErrNotFound] if there is none, and [ErrInUse] if it has subscribers.
func (c *Conn) Unsubscribe(ctx context.Context, name string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return c.run(ctx, func(call *clientcore.Call) { c.core.Unsubscribe(name, call) }).free()
}
