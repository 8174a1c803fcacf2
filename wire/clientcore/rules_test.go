package clientcore_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/wire/clientcore"
	"github.com/troupemq/troupe/wire/internal/frame"
)

func TestPriorityAndTimesAreCheckedAndRoundedUp(t *testing.T) {
	b := connect(t)
	p := b.producer(clientcore.ProducerConfig{}, 1e6)
	for _, m := range []clientcore.Message{
		{Priority: clientcore.PriorityOf(-1)}, {Priority: clientcore.PriorityOf(10)}, {Priority: clientcore.PriorityOf(256 + 4)},
		{TTL: -1}, {Delay: -1}, {TTL: math.MaxInt64}, {Delay: math.MaxInt64},
	} {
		b.ended(fault.InvalidValue, with(p.Send, m))
	}
	with(p.Send, clientcore.Message{Priority: clientcore.PriorityOf(4)})
	with(p.Send, clientcore.Message{Priority: clientcore.PriorityOf(0), TTL: 1, Delay: time.Second})
	b.expect(`send 1 true 0 0 ""`, `send 1 true 0 0 "" 0 1 1000`)
}

func TestALongFilterFailsLocally(t *testing.T) {
	b, long := connect(t), strings.Repeat(" ", filter.MaxBytes+1)
	for _, c := range []config{{Filter: long}, {QueueFilter: long}} {
		b.ended(fault.InvalidFilter, start(func(call *clientcore.Call) { b.conn.Subscribe("q", c, call) }))
	}
	b.expect()
}

func TestABrowserEndsAfterItsBufferAndSendsNoAcks(t *testing.T) {
	b := connect(t)
	s := b.subscription(config{PrefetchMessages: 10, Browse: true, AutoAckBatch: 1}, 2)
	b.Write(f(frame.TypeBrowseEnded, 1))
	b.receive(s, 2)
	b.ended(clientcore.ErrBrowseEnded, start(s.Receive), start(s.Take))
	b.ended(fault.InvalidValue, with(s.Ack, 1), with(s.AckThrough, 2))
	s.Close(nil)
	b.expect("close-link 1 2")
}

func TestABrowserKeepsADeliveryThatCrossedItsCancellation(t *testing.T) {
	b := connect(t)
	s := b.subscription(config{Browse: true}, 0)
	cancelled := start(s.Receive)
	b.Read()
	cancelled.Cancel(errGaveUp)
	b.Read()
	b.Write(deliver(1))
	b.expect()
	b.receive(s, 1)
	last := start(s.Receive)
	b.waiting(last)
	b.Write(f(frame.TypeBrowseEnded, 1))
	b.ended(clientcore.ErrBrowseEnded, last)
}

func TestOnlyABrowserEnds(t *testing.T) {
	b := connect(t)
	receive := start(b.subscription(config{}, 0).Receive)
	b.Write(f(frame.TypeBrowseEnded, 1))
	b.ended(fault.Protocol, receive)
}
