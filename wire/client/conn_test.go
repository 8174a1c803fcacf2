package client_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/client"
)

func TestAMessageArrivesAsItWasSent(t *testing.T) {
	eachTransport(t, troupe.Config{}, func(r *rig) {
		properties := map[string]any{
			"nil": nil, "bool": true, "string": "é", "bytes": []byte{0, 255}, "time": time.Unix(1e9, 5).UTC(),
			"i8": int8(-1), "i16": int16(1), "i32": int32(1), "i64": int64(1), "f32": float32(1), "f64": 1.0,
			"u8": uint8(1), "u16": uint16(1), "u32": uint32(1), "u64": uint64(1), "large": strings.Repeat("p", 200<<10),
		}
		s := r.subscribe("topic://prices.*")
		before := time.Now().Truncate(time.Millisecond)
		sent := client.Message{Body: []byte("hi"), Properties: properties, Transient: true}
		r.must(r.conn.Send(r.ctx, "topic://prices.eu", sent))
		r.must(r.conn.Send(r.ctx, "topic://prices.us", client.Message{Properties: map[string]any{"int": 1}}))

		first, second := r.receive(s, "hi"), r.receive(s, "")
		if !reflect.DeepEqual(first.Message, sent) || second.Properties["int"] != int64(1) || second.Transient {
			r.Errorf("received %.200v and %v", first.Message, second.Message)
		}
		if first.Destination != "topic://prices.eu" || second.Destination != "topic://prices.us" || first.ID == second.ID ||
			first.Redelivered || first.Timestamp.Before(before) || first.Timestamp.After(time.Now()) {
			r.Errorf("the first has ID %d, went to %q at %v, and is redelivered: %v", first.ID, first.Destination, first.Timestamp, first.Redelivered)
		}
	})
}

func TestMessagesOfEverySizePassSmallWindows(t *testing.T) {
	eachTransport(t, troupe.Config{}, func(r *rig) {
		p, s := r.producer("q", client.SendWindow(2, 1000)), r.subscribe("q", client.Prefetch(10, 1000))
		sizes := []int{1, 999, 64<<10 - 1, 64 << 10, 64<<10 + 1, 0, 128 << 10, 128<<10 + 1, 5 << 20, 3}
		body := func(size int) []byte { return bytes.Repeat([]byte("abcdefg"), size/7+1)[:size] }
		for _, size := range sizes {
			m := client.Message{Body: body(size)}
			_, err := p.SendAsync(r.ctx, m)
			r.must(err)
			clear(m.Body)
		}
		for _, size := range sizes {
			r.receive(s, string(body(size)))
		}
	})
}

func TestConcurrentUseKeepsEachSendersOrder(t *testing.T) {
	const senders, each = 8, 150
	eachTransport(t, troupe.Config{MemoryLimit: 64 << 10}, func(r *rig) {
		var group sync.WaitGroup
		defer group.Wait()
		shared := r.producer("q", client.SendWindow(3, 0))
		for sender := range senders {
			group.Go(func() {
				for i := range each {
					var err error
					if m := text(fmt.Sprint(sender, i)); sender%2 == 0 {
						err = r.conn.Send(r.ctx, "q", m)
					} else {
						_, err = shared.SendAsync(r.ctx, m)
					}
					if err != nil {
						r.Error(err)
						return
					}
				}
			})
		}
		s := r.subscribe("q", client.Prefetch(7, 0))
		var next [senders]int
		for range senders * each {
			d, err := s.Receive(r.ctx)
			r.must(err)
			sender := d.Body[0] - '0'
			if want := fmt.Sprint(sender, next[sender]); string(d.Body) != want {
				r.Errorf("received %q, want %q", d.Body, want)
			}
			next[sender]++
			group.Go(func() {
				if err := d.Ack(r.ctx); err != nil {
					r.Error(err)
				}
			})
		}
	})
}

func TestSendReachesMoreDestinationsThanItKeepsOpen(t *testing.T) {
	r := newRig(t, troupe.Config{})
	for _, body := range []string{"a", "b"} {
		for i := range 100 {
			r.send(fmt.Sprint("q", i), body)
		}
	}
	r.drain("q0", "a", "b")
	r.drain("q99", "a", "b")
}

func TestErrorsLeaveTheConnectionUsable(t *testing.T) {
	r := newRig(t, troupe.Config{MaxMessageSize: 1000})
	r.send("q", "a")
	r.fails(r.conn.Send(r.ctx, "a..b", text("x")), client.ErrInvalidName)
	r.fails(r.conn.Send(r.ctx, "topic://q", text("x")), client.ErrWrongKind)
	r.fails(r.conn.Send(r.ctx, "q", client.Message{Body: make([]byte, 1001)}), client.ErrTooLarge)
	r.fails(r.conn.Send(r.ctx, "q", client.Message{Properties: map[string]any{"k": r}}), client.ErrInvalidValue)
	_, err := r.conn.NewProducer(r.ctx, "")
	r.fails(err, client.ErrInvalidName)
	_, err = r.conn.Subscribe(r.ctx, "topic://q")
	r.fails(err, client.ErrWrongKind)
	_, err = r.conn.Subscribe(r.ctx, "q", client.LazyAck(0))
	r.fails(err, client.ErrInvalidValue)
	r.fails(client.Receipt{}.Wait(r.ctx), client.ErrInvalidValue)
	r.fails(new(client.Delivery).Ack(r.ctx), client.ErrInvalidValue)

	cancelled, cancel := context.WithCancel(r.ctx)
	cancel()
	r.fails(r.conn.Send(cancelled, "q", text("x")), context.Canceled)
	r.send("q", strings.Repeat("b", 1000))
	r.drain("q", "a", strings.Repeat("b", 1000))
}

func TestABlockedProducerHoldsUpNothingElse(t *testing.T) {
	eachTransport(t, troupe.Config{Settings: []troupe.Setting{{Match: "q", MaxMessages: 1}}}, func(r *rig) {
		p := r.producer("q", client.SendWindow(1, 0))
		r.must(p.Send(r.ctx, text("a")))
		receipt, err := p.SendAsync(r.ctx, text("b"))
		r.must(err)
		r.fails(receipt.Wait(r.briefly()), context.DeadlineExceeded)
		r.fails(p.Flush(r.briefly()), context.DeadlineExceeded)
		_, err = p.SendAsync(r.briefly(), text("never"))
		r.fails(err, context.DeadlineExceeded)

		r.send("other", "x")
		s := r.subscribe("q", client.AutoAck())
		r.receive(s, "a")
		r.must(receipt.Wait(r.ctx))
		r.receive(s, "b")
		r.must(p.Send(r.ctx, text("c")))
		r.receive(s, "c")
		r.must(p.Close(r.ctx))
		r.fails(p.Send(r.ctx, text("d")), client.ErrClosed)
	})
}

func TestCloseLeavesNothingUndone(t *testing.T) {
	r := newRig(t, troupe.Config{DataDir: t.TempDir(), Listen: onTCP})
	r.send("in", "a", "b", "c")
	r.must(r.conn.Close())

	running := goleak.IgnoreCurrent()
	r.conn = r.connect()
	s, p := r.subscribe("in", client.LazyAck(100), client.UnconfirmedAcks()), r.producer("out")
	r.receive(s, "a")
	r.receive(s, "b")
	receipt, err := p.SendAsync(r.ctx, text("x"))
	r.must(err)
	idle, blocked := r.subscribe("idle"), make(chan error)
	go func() {
		_, err := idle.Receive(r.ctx)
		blocked <- err
	}()
	r.must(r.conn.Close())
	r.must(r.conn.Close())
	r.must(receipt.Wait(r.ctx))
	r.fails(<-blocked, client.ErrClosed)
	r.fails(r.conn.Send(r.ctx, "out", text("y")), client.ErrClosed)
	goleak.VerifyNone(t, running, goleak.IgnoreAnyFunction("github.com/panjf2000/ants/v2.(*goWorker).run.func1"))

	r.must(r.broker.Close())
	r.start()
	r.drain("out", "x")
	r.receive(r.subscribe("in"), "c")
}

func TestAStoppingBrokerSaysSo(t *testing.T) {
	eachTransport(t, troupe.Config{}, func(r *rig) {
		r.conn = r.connect(client.NoReconnect())
		s := r.subscribe("q")
		r.must(r.broker.Close())
		_, err := s.Receive(r.ctx)
		r.fails(err, client.ErrShuttingDown)
		r.fails(r.conn.Send(r.ctx, "q", text("a")), client.ErrConnectionLost)
		r.must(r.conn.Close())
	})
}

// serve returns the address of a server that writes answer, and then hangs up or only listens.
func (r *rig) serve(answer string, hangUp bool) string {
	listener, err := net.Listen("tcp", onTCP[0])
	r.must(err)
	r.Cleanup(func() { listener.Close() })
	go func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			if _, err := io.WriteString(socket, answer); err == nil && !hangUp {
				_, _ = io.Copy(io.Discard, socket) // It ends when the client leaves.
			}
			socket.Close()
		}
	}()
	return listener.Addr().String()
}

func TestDialTriesHostsInOrder(t *testing.T) {
	r := newRig(t, troupe.Config{Listen: onTCP})
	web, rude, silent := r.serve("HTTP/1.1 400 Bad Request\r\n", false), r.serve("", true), r.serve("", false)

	_, err := client.Dial(r.ctx, "troupe://"+web+","+rude)
	r.fails(err, client.ErrProtocol)
	for _, want := range []string{web + `: protocol error: the server is not a Troupe broker: it answered "HTTP/1.1 400`, rude + ": the server hung up"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q lacks %q", err, want)
		}
	}
	_, err = client.Dial(r.briefly(), "troupe://"+silent+","+r.broker.Addresses()[0])
	r.fails(err, context.DeadlineExceeded)

	conn, err := client.Dial(r.ctx, "troupe://ann:pw@"+web+","+rude+","+r.broker.Addresses()[0]+","+silent)
	r.must(err)
	r.must(conn.Send(r.ctx, "q", text("a")))
	r.must(conn.Close())
}
