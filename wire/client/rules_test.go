package client_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/client"
)

func (r *rig) sendWith(destination, body, property string, value any) {
	r.Helper()
	r.must(r.conn.Send(r.ctx, destination, client.Message{Body: []byte(body), Properties: map[string]any{property: value}}))
}

func (r *rig) browse(queue string, want []string, options ...client.SubscribeOption) {
	r.Helper()
	s := r.subscribe(queue, append(options, client.Browse())...)
	var got []string
	for d, err := range s.All(r.ctx) {
		r.must(err)
		r.fails(d.Ack(r.ctx), client.ErrInvalidValue)
		got = append(got, string(d.Body))
	}
	_, err := s.Receive(r.ctx)
	r.fails(err, client.ErrBrowseEnded)
	if r.must(s.Close(r.ctx)); !slices.Equal(got, want) {
		r.Fatalf("browsed %q, want %q", got, want)
	}
}

func TestPriorityAndTimesComeBackAsSent(t *testing.T) {
	eachTransport(t, troupe.Config{}, func(r *rig) {
		urgent := client.Message{Body: []byte("urgent"), Priority: client.PriorityOf(9), TTL: time.Hour}
		late := client.Message{Body: []byte("late"), Priority: client.PriorityOf(0), Delay: time.Millisecond}
		for _, m := range []client.Message{{Body: []byte("tomorrow"), Delay: 24 * time.Hour}, late, text("plain"), urgent} {
			r.must(r.conn.Send(r.ctx, "q", m))
		}
		s := r.subscribe("q")
		for _, want := range []client.Message{urgent, text("plain"), late} {
			if got := r.receive(s, string(want.Body)).Message; !reflect.DeepEqual(got, want) {
				r.Errorf("got %+v, want %+v", got, want)
			}
		}
	})
}

func TestAnExpiredMessageGoesToItsExpiryAddress(t *testing.T) {
	r := newRig(t, troupe.Config{Settings: []troupe.Setting{{Match: "q", ExpiryAddress: "old"}}})
	r.must(r.conn.Send(r.ctx, "q", client.Message{Body: []byte("a"), TTL: time.Nanosecond}))
	r.receive(r.subscribe("old"), "a")
	r.drain("q")
}

func TestFilters(t *testing.T) {
	r := newRig(t, troupe.Config{})
	longest := func(expression string) string { return expression + strings.Repeat(" ", 64<<10-len(expression)) }
	s := r.subscribe("prices::audit", client.QueueFilter(longest("n > 1")), client.Filter(longest("n > 2")))
	for n, body := range []string{"0", "1", "2", "3"} {
		r.sendWith("topic://prices", body, "n", n)
	}
	r.must(r.receive(s, "3").Ack(r.ctx))
	r.browse("prices::audit", []string{"2"})
	for _, bad := range []string{"n >", longest("n > 1") + " "} {
		_, err := r.conn.Subscribe(r.ctx, "q", client.Filter(bad))
		r.fails(err, client.ErrInvalidFilter)
	}
}

func TestBrowsingRemovesNothing(t *testing.T) {
	for _, prefetch := range []int{0, 1, 1000} {
		r := newRig(t, troupe.Config{})
		r.send("q", "gone")
		r.drain("q", "gone")
		r.browse("q", nil, client.Prefetch(prefetch, 0))
		r.send("q", "a", "b")
		r.sendWith("q", "c", "k", true)
		r.browse("q", []string{"a", "b", "c"}, client.Prefetch(prefetch, 0), client.AutoAck())
		r.browse("q", []string{"c"}, client.Prefetch(prefetch, 0), client.Filter("k"))
		r.drain("q", "a", "b", "c")
	}
}

func TestAPreferredConsumerGetsEverything(t *testing.T) {
	for _, option := range []client.SubscribeOption{client.Exclusive(), client.ConsumerPriority(1)} {
		r := newRig(t, troupe.Config{})
		other, preferred := r.subscribe("q"), r.subscribe("q", option)
		// Its credit has reached the queue once it has had a message.
		for preferred.Buffered() == 0 {
			r.send("q", "probe")
		}
		for range 4 {
			r.send("q", "a")
		}
		for count := 0; count < 4; {
			d, err := preferred.Receive(r.ctx)
			if r.must(err); string(d.Body) == "a" {
				count++
			}
		}
		r.must(other.Close(r.ctx))
	}
}

func TestALongKeyFailsOnlyItsMessage(t *testing.T) {
	r := newRig(t, troupe.Config{Settings: []troupe.Setting{{Match: "q", LastValue: new(true)}}})
	r.sendWith("q", "old", "_AMQ_LVQ_NAME", "k")
	r.fails(r.conn.Send(r.ctx, "q", client.Message{Properties: map[string]any{"_AMQ_LVQ_NAME": strings.Repeat("k", 256)}}), client.ErrTooLarge)
	r.sendWith("q", "new", "_AMQ_LVQ_NAME", "k")
	r.drain("q", "new")
}

func TestAFullQueueRefusesEachMessage(t *testing.T) {
	const count = 3000
	r := newRig(t, troupe.Config{Settings: []troupe.Setting{{Match: "q", MaxMessages: 2, WhenFull: "fail"}}})
	p := r.producer("q")
	var receipts []client.Receipt
	for i := range count {
		receipt, err := p.SendAsync(r.ctx, text(strings.Repeat("x", 1+i%7)))
		r.must(err)
		receipts = append(receipts, receipt)
	}
	r.fails(p.Flush(r.ctx), client.ErrFull)
	r.must(receipts[0].Wait(r.ctx))
	r.must(receipts[1].Wait(r.ctx))
	for _, receipt := range receipts[2:] {
		r.fails(receipt.Wait(r.ctx), client.ErrFull)
	}
	r.must(r.receive(r.subscribe("q"), "x").Ack(r.ctx))
	r.must(p.Send(r.ctx, text("room")))
}
