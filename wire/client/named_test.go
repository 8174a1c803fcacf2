package client_test

import (
	"testing"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/client"
)

func TestADurableSubscriptionBelongsToItsClientID(t *testing.T) {
	r := newRig(t, troupe.Config{})
	anonymous := r.conn
	named, err := r.broker.Connect(r.ctx, client.ClientID("shop"))
	r.must(err)
	defer named.Close()
	_, err = r.broker.Connect(r.ctx, client.ClientID("shop"))
	r.fails(err, client.ErrClientIDInUse)
	_, err = named.Subscribe(r.ctx, "topic://t", client.Durable(""))
	r.fails(err, client.ErrInvalidName)

	r.conn = named
	s := r.subscribe("topic://t", client.Durable("d"), client.NoLocal())
	r.fails(named.Unsubscribe(r.ctx, "d"), client.ErrInUse)
	r.must(s.Close(r.ctx))
	r.send("topic://t", "own")
	r.must(anonymous.Send(r.ctx, "topic://t", text("other's")))
	s = r.subscribe("topic://t", client.Durable("d"), client.NoLocal())
	r.receive(s, "other's")
	r.must(s.Close(r.ctx))
	r.fails(anonymous.Unsubscribe(r.ctx, "d"), client.ErrNotFound)
	r.must(named.Unsubscribe(r.ctx, "d"))
	r.fails(named.Unsubscribe(r.ctx, "d"), client.ErrNotFound)
}

func TestASharedSubscriptionGivesEachMessageOnce(t *testing.T) {
	for _, shared := range []client.SubscribeOption{client.Shared("s"), client.SharedDurable("s")} {
		r := newRig(t, troupe.Config{})
		first := r.subscribe("topic://t", shared, client.Prefetch(0, 0))
		r.conn = r.connect()
		second := r.subscribe("topic://t", shared, client.Prefetch(0, 0))
		r.send("topic://t", "a", "b")
		r.receive(first, "a")
		r.receive(second, "b")
	}
}
