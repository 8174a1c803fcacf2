package client_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/client"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience only turns a hang into a failure.
const patience = time.Minute

// A rig is a real broker and a connection to it.
type rig struct {
	testing.TB
	ctx    context.Context
	config troupe.Config
	broker *troupe.Broker
	conn   *client.Conn
}

func newRig(tb testing.TB, config troupe.Config) *rig {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	tb.Cleanup(cancel)
	if config.DataDir == "" {
		config.Journal = "memory"
	}
	r := &rig{TB: tb, ctx: ctx, config: config}
	r.start()
	return r
}

var onTCP = []string{"127.0.0.1:0"}

// eachTransport runs test in process and over TCP.
func eachTransport(t *testing.T, config troupe.Config, test func(*rig)) {
	t.Run("pipe", func(t *testing.T) { test(newRig(t, config)) })
	config.Listen = onTCP
	t.Run("tcp", func(t *testing.T) { test(newRig(t, config)) })
}

func (r *rig) start() {
	broker, err := troupe.Start(r.ctx, r.config)
	r.must(err)
	r.Cleanup(func() { r.must(broker.Close()) })
	r.broker = broker
	r.conn = r.connect()
}

func (r *rig) connect(options ...client.DialOption) (conn *client.Conn) {
	var err error
	if addresses := r.broker.Addresses(); len(addresses) > 0 {
		conn, err = client.Dial(r.ctx, "troupe://"+addresses[0], options...)
	} else {
		conn, err = r.broker.Connect(r.ctx)
	}
	r.must(err)
	r.Cleanup(func() { conn.Close() })
	return conn
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) fails(err, want error) {
	r.Helper()
	if !errors.Is(err, want) {
		r.Fatalf("got the error %v, want %v", err, want)
	}
}

// briefly is for a call that is expected to block.
func (r *rig) briefly() context.Context {
	ctx, cancel := context.WithTimeout(r.ctx, 20*time.Millisecond)
	r.Cleanup(cancel)
	return ctx
}

func text(body string) client.Message { return client.Message{Body: []byte(body)} }

func (r *rig) send(destination string, bodies ...string) {
	r.Helper()
	for _, body := range bodies {
		r.must(r.conn.Send(r.ctx, destination, text(body)))
	}
}

func (r *rig) producer(destination string, options ...client.ProducerOption) *client.Producer {
	r.Helper()
	p, err := r.conn.NewProducer(r.ctx, destination, options...)
	r.must(err)
	return p
}

func (r *rig) subscribe(source string, options ...client.SubscribeOption) *client.Subscription {
	r.Helper()
	s, err := r.conn.Subscribe(r.ctx, source, options...)
	r.must(err)
	return s
}

func (r *rig) receive(s *client.Subscription, want string) *client.Delivery {
	r.Helper()
	d, err := s.Receive(r.ctx)
	if r.must(err); string(d.Body) != want {
		r.Fatalf("received %.20q, want %.20q", d.Body, want)
	}
	return d
}

// drain empties a queue and checks what it held. A "*" marks a redelivery.
func (r *rig) drain(queue string, want ...string) {
	r.Helper()
	r.send(queue, "end")
	s := r.subscribe(queue, client.AutoAck())
	var got []string
	for d, err := range s.All(r.ctx) {
		r.must(err)
		body := string(d.Body)
		if body == "end" {
			break
		}
		if d.Redelivered {
			body += "*"
		}
		got = append(got, body)
	}
	if r.must(s.Close(r.ctx)); !slices.Equal(got, want) {
		r.Fatalf("%s held %q, want %q", queue, got, want)
	}
}
