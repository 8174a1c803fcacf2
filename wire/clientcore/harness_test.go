package clientcore_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/supervision/stepped"
	"github.com/troupemq/troupe/wire/clientcore"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/internal/wiretest"
)

const (
	heartbeat       = 5 * time.Second
	maxMessageBytes = 1 << 20
)

var (
	f        = wiretest.Frame
	preamble = []byte(frame.Preamble)
	welcome  = f(frame.TypeWelcome, 1, "test", heartbeat.Milliseconds(), maxMessageBytes, 4096, 4096, 65536, 64<<20)

	errGaveUp = errors.New("gave up")
)

// A broker is the test's end of a client's connection.
type broker struct {
	wiretest.Stream
	tb    testing.TB
	clock stepped.Clock
	conn  *clientcore.Conn
}

func dial(tb testing.TB) *broker {
	b := &broker{tb: tb}
	b.conn = clientcore.New(clientcore.Config{Clock: &b.clock, User: "ann", Password: "pw"})
	b.Handler, b.Woken = b.conn.Accept(&b.Stream), true
	b.expect("preamble", `hello 1 1 "troupe-go" "ann" "pw"`, "open-session 1")
	return b
}

func connect(tb testing.TB) *broker {
	b := dial(tb)
	b.Write(preamble, welcome)
	b.expect()
	return b
}

func (b *broker) expect(frames ...string) {
	b.tb.Helper()
	b.Expect(b.tb, frames...)
}

func (b *broker) producer(config clientcore.ProducerConfig, grantedBytes int) *clientcore.Producer {
	p := b.conn.OpenProducer("q", config, nil)
	b.Write(f(frame.TypeConfirmed, 1, 0, grantedBytes))
	b.Read()
	return p
}

// subscription returns link 1 with its first deliveries, of one byte each.
func (b *broker) subscription(config clientcore.SubscriptionConfig, delivered int) *clientcore.Subscription {
	s := b.conn.Subscribe("q", config, nil)
	b.Read()
	for tag := range delivered {
		b.Write(deliver(tag + 1))
	}
	b.expect()
	return s
}

func deliver(tag int) []byte {
	return f(frame.TypeDeliver, 1, tag, 100+tag, 0, 0, "q", false, true, 0, 1, []byte("x"))
}

func start(operation func(*clientcore.Call)) *clientcore.Call {
	call := new(clientcore.Call)
	operation(call)
	return call
}

func with[A any](operation func(A, *clientcore.Call), argument A) *clientcore.Call {
	return start(func(call *clientcore.Call) { operation(argument, call) })
}

func text(body string) clientcore.Message { return clientcore.Message{Body: []byte(body)} }

func (b *broker) waiting(calls ...*clientcore.Call) {
	b.tb.Helper()
	for i, call := range calls {
		if call.Done() {
			b.tb.Fatalf("call %d has ended, with %v", i, call.Err)
		}
	}
}

// ended checks that the calls are done, with an error that is want.
func (b *broker) ended(want error, calls ...*clientcore.Call) {
	b.tb.Helper()
	for i, call := range calls {
		if !call.Done() || !errors.Is(call.Err, want) {
			b.tb.Fatalf("call %d: done is %v, with %v; want %v", i, call.Done(), call.Err, want)
		}
	}
}

func (b *broker) says(call *clientcore.Call, text string) {
	b.tb.Helper()
	if call.Err == nil || !strings.Contains(call.Err.Error(), text) {
		b.tb.Fatalf("the error %v lacks %q", call.Err, text)
	}
}

func (b *broker) receive(s *clientcore.Subscription, count int) {
	b.tb.Helper()
	for range count {
		b.ended(nil, start(s.Receive))
	}
}
