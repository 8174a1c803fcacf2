package troupetest_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/sim/troupetest"
	"github.com/troupemq/troupe/wire/client"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const queue = "orders"

// A rig is a broker, with calls that must succeed. Its context only ends a hang.
type rig struct {
	*troupetest.Broker
	t   *testing.T
	ctx context.Context
	log *recorder
}

func start(t *testing.T, options ...troupetest.Option) *rig {
	r := startMayFail(t, options...)
	t.Cleanup(func() {
		if failures := r.log.failed(); failures != "" {
			t.Error(failures)
		}
	})
	return r
}

func startMayFail(t *testing.T, options ...troupetest.Option) *rig {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	t.Cleanup(cancel)
	log := &recorder{TB: t}
	return &rig{troupetest.Start(log, options...), t, ctx, log}
}

func holding(messages int64) troupetest.Option {
	return troupetest.WithConfig(troupe.Config{Settings: []troupe.Setting{{Match: queue, MaxMessages: messages}}})
}

func message(body string) client.Message { return client.Message{Body: []byte(body)} }

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) fails(err, kind error, words string) {
	r.t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		r.t.Fatalf("got %v, want %v with %q", err, kind, words)
	}
}

func (r *rig) connect() *client.Conn {
	r.t.Helper()
	conn, err := r.Connect(r.ctx)
	r.ok(err)
	return conn
}

func (r *rig) send(conn *client.Conn, bodies ...string) {
	r.t.Helper()
	for _, body := range bodies {
		r.ok(conn.Send(r.ctx, queue, message(body)))
	}
}

func (r *rig) sendAsync(conn *client.Conn, count int, m client.Message, options ...client.ProducerOption) (last client.Receipt) {
	r.t.Helper()
	producer, err := conn.NewProducer(r.ctx, queue, options...)
	r.ok(err)
	for range count {
		last, err = producer.SendAsync(r.ctx, m)
		r.ok(err)
	}
	return last
}

func (r *rig) subscribe(conn *client.Conn, options ...client.SubscribeOption) *client.Subscription {
	r.t.Helper()
	sub, err := conn.Subscribe(r.ctx, queue, options...)
	r.ok(err)
	return sub
}

func (r *rig) receive(sub *client.Subscription) *client.Delivery {
	r.t.Helper()
	d, err := sub.Receive(r.ctx)
	r.ok(err)
	return d
}

func (r *rig) buffered(sub *client.Subscription, want int) {
	r.t.Helper()
	if now, got := r.Now(), sub.Buffered(); got != want {
		r.t.Fatalf("%d messages have come by %v, want %d", got, now, want)
	}
}

func (r *rig) contents() (bodies []string) {
	r.t.Helper()
	conn := r.connect()
	defer conn.Close()
	sub := r.subscribe(conn, client.Prefetch(10000, 0))
	for r.Advance(0); sub.Buffered() > 0; r.Advance(0) {
		bodies = append(bodies, string(r.receive(sub).Body))
	}
	return bodies
}

func (r *rig) holds(want ...string) {
	r.t.Helper()
	if got := r.contents(); !slices.Equal(got, want) {
		r.t.Fatalf("the queue holds %q, want %q", got, want)
	}
}

// A recorder keeps what a test would be told.
type recorder struct {
	testing.TB
	mu              sync.Mutex
	lines, failures string
}

func (r *recorder) Log(args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lines += fmt.Sprintln(args...)
}

func (r *recorder) Errorf(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures += fmt.Sprintf(format+"\n", args...)
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	runtime.Goexit()
}

func (r *recorder) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lines
}

func (r *recorder) failed() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failures
}

func contains(t *testing.T, text, words string) {
	t.Helper()
	if !strings.Contains(text, words) {
		t.Fatalf("%q is not in %q", words, text)
	}
}
