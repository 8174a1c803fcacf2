package client_test

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/client"
)

// A proxy carries connections to whichever broker its rig has now, until it cuts them.
type proxy struct {
	listener net.Listener
	running  sync.WaitGroup
	// deaf drops what the broker says.
	deaf atomic.Bool

	mu               sync.Mutex
	target           string
	clients, brokers []net.Conn
}

// behindProxy makes r.conn one that reconnects quickly, through a proxy.
func (r *rig) behindProxy(options ...client.DialOption) *proxy {
	listener, err := net.Listen("tcp", onTCP[0])
	r.must(err)
	p := &proxy{listener: listener, target: r.broker.Addresses()[0]}
	p.running.Go(func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			p.carry(socket)
		}
	})
	r.Cleanup(func() {
		listener.Close()
		p.aim("")
		p.cut(false)
		p.running.Wait()
	})
	conn, err := client.Dial(r.ctx, "troupe://"+listener.Addr().String(), append(options, client.ReconnectBackoff(time.Millisecond, 5*time.Millisecond))...)
	r.must(err)
	r.Cleanup(func() { conn.Close() })
	r.conn = conn
	return p
}

func (p *proxy) carry(socket net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var broker net.Conn
	if p.target != "" {
		broker, _ = net.Dial("tcp", p.target)
	}
	if broker == nil {
		socket.Close()
		return
	}
	p.clients, p.brokers = append(p.clients, socket), append(p.brokers, broker)
	p.running.Go(func() { _, _ = io.Copy(broker, socket) })
	p.running.Go(func() {
		defer socket.Close()
		defer broker.Close()
		buffer := make([]byte, 32<<10)
		for n, err := broker.Read(buffer); err == nil; n, err = broker.Read(buffer) {
			if !p.deaf.Load() {
				_, _ = socket.Write(buffer[:n]) // A client that has gone leaves the broker's side open.
			}
		}
	})
}

// aim takes an empty target to turn clients away.
func (p *proxy) aim(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
}

// cut ends every connection. With halfOpen, the broker is not told.
func (p *proxy) cut(halfOpen bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	sockets := p.clients
	if p.clients = nil; !halfOpen {
		sockets, p.brokers = append(sockets, p.brokers...), nil
	}
	for _, socket := range sockets {
		socket.Close()
	}
	p.deaf.Store(false)
}

// restart starts another broker on the same data, and leaves r.conn as it is.
func (r *rig) restart(p *proxy) {
	p.aim("")
	r.must(r.broker.Close())
	conn := r.conn
	r.start()
	r.must(r.conn.Close())
	r.conn = conn
	p.aim(r.broker.Addresses()[0])
}

// across runs do, and waits for the outage that it causes to end.
func (r *rig) across(do func()) {
	r.Helper()
	next, stop := iter.Pull(r.conn.Events(r.ctx))
	defer stop()
	do()
	for _, want := range []client.EventKind{client.Disconnected, client.Reconnected} {
		if e, _ := next(); e.Kind != want || !errors.Is(e.Cause, client.ErrConnectionLost) {
			r.Fatalf("got the event %v, want %v; the connection's error is %v", e, want, r.conn.Err())
		}
	}
}

func durableRig(t *testing.T) *rig {
	r := newRig(t, troupe.Config{DataDir: t.TempDir(), Listen: onTCP})
	r.must(r.conn.Close())
	return r
}

func TestEveryMessageArrivesOnceAndInOrder(t *testing.T) {
	const count, outages = 6000, 30
	r := durableRig(t)
	p := r.behindProxy(client.ClientID("app"))
	random := rand.New(rand.NewPCG(1, 2))
	padding := func(i int) int { return i%7*100 + 600_000*(i%500/499) }
	producer := r.producer("q")
	body := make([]byte, 0, 1<<20)
	for i := range count {
		body = append(strconv.AppendInt(body[:0], int64(i), 10), bytes.Repeat([]byte(" "), padding(i))...)
		_, err := producer.SendAsync(r.ctx, client.Message{Body: body})
		if r.must(err); i%(count/outages) != 99 {
			continue
		}
		if kind := random.IntN(5); kind == 0 {
			r.restart(p)
		} else {
			p.cut(kind%2 == 0)
		}
	}
	r.must(producer.Close(r.ctx))

	// An ack that is cut off may bring a message again, but only marked, and never out of order.
	s := r.subscribe("q", client.LazyAck(10), client.Prefetch(50, 0))
	r.send("q", "end")
	ids := make([]uint64, count)
	for next := 0; ; {
		d, err := s.Receive(r.ctx)
		if r.must(err); string(d.Body) == "end" && next == count {
			break
		}
		i, err := strconv.Atoi(string(bytes.TrimSpace(d.Body)))
		switch {
		case err != nil || i > next || i < next && (!d.Redelivered || d.ID != ids[i]) || len(d.Body) != len(strconv.Itoa(i))+padding(i):
			t.Fatalf("got %.9q of %d bytes, redelivered %v; want %d", d.Body, len(d.Body), d.Redelivered, next)
		case i == next:
			ids[i] = d.ID
			if next++; next%1000 == 500 {
				p.cut(next%2000 == 500)
			}
		}
	}
}

func TestAMessageWhoseConfirmWasLostIsNotDuplicated(t *testing.T) {
	for _, restart := range []bool{false, true} {
		r := durableRig(t)
		witness := r.connect(client.NoReconnect())
		p := r.behindProxy()
		producer := r.producer("q")
		r.must(producer.Send(r.ctx, text("a")))
		p.deaf.Store(true)
		receipt, err := producer.SendAsync(r.ctx, text("b"))
		r.must(err)
		s, err := witness.Subscribe(r.ctx, "q")
		r.must(err)
		r.receive(s, "a")
		r.must(r.receive(s, "b").AckThrough(r.ctx))
		r.must(witness.Close())
		if restart {
			r.restart(p)
		}
		p.cut(true)
		r.must(receipt.Wait(r.ctx))
		r.must(producer.Send(r.ctx, text("c")))
		r.drain("q", "c")
	}
}

func TestASubscriptionIsRestoredWithItsOptions(t *testing.T) {
	r := durableRig(t)
	p := r.behindProxy()
	queue, topic := r.subscribe("q", client.Exclusive()), r.subscribe("topic://t.*", client.Filter("wanted"))
	r.send("q", "a", "b")
	old := r.receive(queue, "a")
	r.across(func() { p.cut(true) })

	r.fails(old.Ack(r.ctx), client.ErrConnectionLost)
	again := r.receive(queue, "a")
	if r.must(again.Ack(r.ctx)); !again.Redelivered {
		t.Error("it is not marked")
	}
	r.across(func() { r.restart(p) })
	r.receive(queue, "b")
	r.send("topic://t.x", "unwanted")
	r.must(r.conn.Send(r.ctx, "topic://t.x", client.Message{Body: []byte("wanted"), Properties: map[string]any{"wanted": true}}))
	r.receive(topic, "wanted")
}

func TestReconnectingMovesOnToTheNextHost(t *testing.T) {
	first, second := newRig(t, troupe.Config{Listen: onTCP}), newRig(t, troupe.Config{Listen: onTCP})
	conn, err := client.Dial(first.ctx, "troupe://"+first.broker.Addresses()[0]+","+second.broker.Addresses()[0])
	first.must(err)
	defer conn.Close()
	first.must(first.conn.Close())
	first.must(first.broker.Close())
	first.must(conn.Send(first.ctx, "q", text("a")))
	second.drain("q", "a")
}

func TestReconnectForEndsTheConnection(t *testing.T) {
	r := durableRig(t)
	p := r.behindProxy(client.ReconnectFor(10 * time.Millisecond))
	s := r.subscribe("q")
	p.aim("")
	p.cut(false)
	_, err := s.Receive(r.ctx)
	r.fails(err, client.ErrConnectionLost)
	<-r.conn.Done()
}

func TestBadReconnectOptions(t *testing.T) {
	r := newRig(t, troupe.Config{Listen: onTCP})
	for _, option := range []client.DialOption{client.ReconnectFor(-1), client.ReconnectBackoff(0, 1), client.ReconnectBackoff(2, 1)} {
		_, err := client.Dial(r.ctx, "troupe://"+r.broker.Addresses()[0], option)
		r.fails(err, client.ErrInvalidValue)
	}
}

func TestATransactionDoesNotOutlastItsConnection(t *testing.T) {
	r := durableRig(t)
	p := r.behindProxy()
	r.send("in", "a")
	s := r.subscribe("in")
	move := func() *client.Tx {
		tx, err := r.conn.Begin(r.ctx)
		r.must(err)
		r.must(tx.Ack(r.receive(s, "a")))
		r.must(tx.Send(r.ctx, "out", text("b")))
		return tx
	}
	tx := move()
	r.across(func() { p.cut(true) })
	r.fails(tx.Commit(r.ctx), client.ErrRolledBack)
	r.must(move().Commit(r.ctx))
	r.must(s.Close(r.ctx))
	r.drain("in")
	r.drain("out", "b")
}

func TestTemporaryAndDurableSubscriptionsComeBack(t *testing.T) {
	r := durableRig(t)
	p := r.behindProxy(client.ClientID("app"))
	temporary, err := r.conn.TemporaryQueue(r.ctx)
	r.must(err)
	name := temporary.Name()
	replies, durable := r.subscribe(name, client.AutoAck()), r.subscribe("topic://t", client.Durable("mine"))
	for _, outage := range []func(){func() { p.cut(true) }, func() { p.cut(false) }, func() { r.restart(p) }} {
		r.send("topic://t", "kept")
		r.across(outage)
		r.must(r.receive(durable, "kept").Ack(r.ctx))
		r.send(name, "reply")
		r.receive(replies, "reply")
	}
}
