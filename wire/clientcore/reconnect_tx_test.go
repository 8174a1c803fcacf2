package clientcore_test

import (
	"errors"
	"testing"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/clientcore"
	"github.com/troupemq/troupe/wire/internal/frame"
)

func TestTemporariesComeBackBeforeAllElse(t *testing.T) {
	r := reconnecting(t)
	r.conn.OpenTemporary(false, nil)
	r.Write(f(frame.TypeLinkOpened, 1, "temp.x"))
	r.conn.Subscribe("temp.x", clientcore.SubscriptionConfig{}, nil)
	r.cut()
	r.reconnect(welcome)
	r.conn.OpenProducer("temp.x", clientcore.ProducerConfig{}, nil)
	begin := start(r.conn.AwaitStream)
	r.expect(`open-temporary 1 3 false "temp.x"`)
	r.waiting(begin)
	r.Write(f(frame.TypeLinkOpened, 3, "temp.x"))
	r.expect(`open-consumer 1 5 "temp.x" 0`, `open-producer 1 6 "temp.x" 1000 0 0 3 1`, "credit 5 0 4194304 0")
	r.ended(nil, begin)
}

func TestTransactionsEndWithTheirStream(t *testing.T) {
	r := reconnecting(t)
	s := r.subscription(clientcore.SubscriptionConfig{PrefetchMessages: 9}, 1)
	r.receive(s, 1)
	open, asked, unwritten := r.conn.Begin(0), r.conn.Begin(0), r.conn.Begin(0)
	send := func(tx *clientcore.Tx) *clientcore.Call {
		return start(func(call *clientcore.Call) { tx.Send("q", text("a"), call) })
	}
	send(open)
	r.Write(confirmed(2, 0, 2*257))
	send(asked)
	blocked, inFlight, unsubscribe := send(open), start(asked.Commit), with(r.conn.Unsubscribe, "old")
	r.Read()
	neverAsked := start(unwritten.Commit)
	r.cut()
	r.ended(fault.RolledBack, blocked, neverAsked, send(open), start(open.Commit))
	r.ended(fault.OutcomeUnknown, inFlight)
	r.ended(clientcore.ErrConnectionLost, inFlight, unsubscribe)

	r.waiting(with(r.conn.Unsubscribe, "new"))
	r.reconnect(welcome)
	r.Write(confirmed(4, 0, 9000))
	r.expect(`open-consumer 1 3 "q" 0`, `open-producer 1 4 "q" 1000 0 0`, "credit 3 9 4194304 0", `unsubscribe 1 1 "new"`)

	r.Write(deliverOn(3, 1))
	again, stale, fresh := start(s.Receive), r.conn.Begin(0), r.conn.Begin(0)
	if err := stale.Ack(s, 1); !errors.Is(err, clientcore.ErrConnectionLost) || !errors.Is(stale.Err(), fault.RolledBack) {
		t.Fatalf("an old delivery's ack gave %v", err)
	}
	if err := fresh.Ack(s, again.Delivery.Tag); err != nil {
		t.Fatal(err)
	}
	send(fresh)
	start(fresh.Commit)
	r.expect("begin 1 1 0", "begin 1 2 0", "settle 3 1 1 0 0 2", "credit 3 10 4194305 1", `send 4 true 0 1 "a" 4 0 0 2`, "commit 1 2 2")
}
