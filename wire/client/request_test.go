package client_test

import (
	"context"
	"strconv"
	"sync"
	"testing"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/client"
)

func TestATemporaryDestinationIsItsConnections(t *testing.T) {
	r := newRig(t, troupe.Config{})
	other := r.connect()
	for _, create := range []func(context.Context) (*client.Temporary, error){r.conn.TemporaryQueue, r.conn.TemporaryTopic} {
		temporary, err := create(r.ctx)
		r.must(err)
		s := r.subscribe(temporary.Name())
		if _, err := other.Subscribe(r.ctx, temporary.Name()); err == nil {
			t.Fatalf("another connection subscribed to %s", temporary.Name())
		}
		r.must(other.Send(r.ctx, temporary.Name(), text("a")))
		r.receive(s, "a")
		r.must(temporary.Close(r.ctx))
		_, err = s.Receive(r.ctx)
		r.fails(err, client.ErrNotFound)
		r.fails(r.connect().Send(r.ctx, temporary.Name(), text("b")), client.ErrNotFound)
	}
}

func TestCloseFinishesWhatUsesATemporaryBeforeDeletingIt(t *testing.T) {
	r := newRig(t, troupe.Config{})
	temporary, err := r.conn.TemporaryQueue(r.ctx)
	r.must(err)
	r.send(temporary.Name(), "a")
	r.receive(r.subscribe(temporary.Name(), client.LazyAck(10), client.UnconfirmedAcks()), "a")
	_, err = r.producer(temporary.Name()).SendAsync(r.ctx, text("b"))
	r.must(err)
	r.must(r.conn.Close())
	r.fails(r.connect().Send(r.ctx, temporary.Name(), text("c")), client.ErrNotFound)
}

func TestConcurrentRequestsGetTheirOwnReplies(t *testing.T) {
	const count = 50
	eachTransport(t, troupe.Config{}, func(r *rig) {
		asker, s := r.connect(), r.subscribe("service", client.AutoAck())
		var group sync.WaitGroup
		defer group.Wait()
		for i := range count {
			group.Go(func() {
				want := strconv.Itoa(i)
				if reply, err := asker.Request(r.ctx, "service", text(want)); err != nil || string(reply.Body) != want {
					r.Errorf("request %s got %+v, %v", want, reply, err)
				}
			})
		}
		var requests []*client.Delivery
		for range count {
			d, err := s.Receive(r.ctx)
			r.must(err)
			if requests = append(requests, d); d.ReplyTo != requests[0].ReplyTo {
				r.Errorf("replies go to both %s and %s", d.ReplyTo, requests[0].ReplyTo)
			}
		}
		for i := range count {
			d := requests[count-1-i]
			r.must(r.conn.Reply(r.ctx, d, client.Message{Body: d.Body}))
		}
	})
}

func TestALateReplyIsDropped(t *testing.T) {
	r := newRig(t, troupe.Config{})
	s := r.subscribe("service")
	type result struct {
		reply *client.Delivery
		err   error
	}
	results := make(chan result)
	ask := func(ctx context.Context, body string) *client.Delivery {
		go func() {
			reply, err := r.conn.Request(ctx, "service", text(body))
			results <- result{reply, err}
		}()
		return r.receive(s, body)
	}
	impatient, cancel := context.WithCancel(r.ctx)
	first := ask(impatient, "first")
	cancel()
	r.fails((<-results).err, context.Canceled)
	second := ask(r.ctx, "second")
	r.must(r.conn.Reply(r.ctx, first, text("late")))
	r.must(r.conn.Reply(r.ctx, second, text("timely")))
	if got := <-results; got.err != nil || string(got.reply.Body) != "timely" {
		t.Fatalf("got %+v", got)
	}

	_, err := r.conn.Request(r.ctx, "bad name*", text("x"))
	r.fails(err, client.ErrInvalidName)
	r.fails(r.conn.Reply(r.ctx, &client.Delivery{}, text("x")), client.ErrInvalidValue)
	ask(r.ctx, "unanswered")
	r.must(r.conn.Close())
	r.fails((<-results).err, client.ErrClosed)
}

func TestLabelsArriveAndCanBeFilteredOn(t *testing.T) {
	r := newRig(t, troupe.Config{})
	r.must(r.conn.Send(r.ctx, "q", client.Message{Body: []byte("a"), CorrelationID: "1"}))
	r.must(r.conn.Send(r.ctx, "q", client.Message{Body: []byte("b"), CorrelationID: "2", ReplyTo: "topic://t", DuplicateID: "\xff", Properties: map[string]any{"k": "v"}}))
	d := r.receive(r.subscribe("q", client.Filter("JMSCorrelationID = '2' AND k = 'v'")), "b")
	if d.CorrelationID != "2" || d.ReplyTo != "topic://t" || d.DuplicateID != "\xff" || len(d.Properties) != 1 {
		t.Errorf("got %+v", d.Message)
	}
	r.fails(r.conn.Send(r.ctx, "q", client.Message{ReplyTo: "\xff"}), client.ErrInvalidValue)
}
