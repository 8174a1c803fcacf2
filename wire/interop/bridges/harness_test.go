package bridges

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/wire/client"
	"github.com/troupemq/troupe/wire/interop/internal/rig"
)

const patience = time.Minute

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func soon(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func await[T any](t *testing.T, get func() (T, error), holds func(T) bool) T {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		value, err := get()
		if err == nil && holds(value) {
			return value
		}
		if time.Now().After(deadline) {
			t.Fatalf("it stayed at %+v, %v", value, err)
		}
	}
}

// A site is a Troupe, with at most one bridge.
type site struct {
	*rig.Broker
	t    *testing.T
	conn *client.Conn
}

func newSite(t *testing.T, options ...func(*troupe.Config)) *site {
	b := rig.Start(t, options...)
	conn, err := b.Connect(t.Context())
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return &site{b, t, conn}
}

func (s *site) bridge(spec admin.BridgeSpec) {
	s.t.Helper()
	spec.Name = "b"
	_, err := s.Admin().CreateBridge(s.t.Context(), spec)
	check(s.t, err)
}

func (s *site) awaitBridge(holds func(admin.Bridge) bool) admin.Bridge {
	s.t.Helper()
	return await(s.t, func() (admin.Bridge, error) { return s.Admin().Bridge(s.t.Context(), "b") }, holds)
}

func (s *site) awaitState(state, lastError string) admin.Bridge {
	s.t.Helper()
	return s.awaitBridge(func(b admin.Bridge) bool { return b.State == state && strings.Contains(b.LastError, lastError) })
}

func (s *site) awaitCount(queue string, count int) {
	s.t.Helper()
	await(s.t, func() (admin.Queue, error) { return s.Admin().Queue(s.t.Context(), queue) }, func(q admin.Queue) bool { return int(q.MessageCount) == count })
}

func (s *site) send(to string, bodies ...string) {
	s.t.Helper()
	for _, body := range bodies {
		check(s.t, s.conn.Send(soon(s.t), to, client.Message{Body: []byte(body)}))
	}
}

// expect takes the next messages of a queue.
func (s *site) expect(queue string, bodies ...string) {
	s.t.Helper()
	ctx := soon(s.t)
	sub, err := s.conn.Subscribe(ctx, queue)
	check(s.t, err)
	defer sub.Close(ctx)
	for i, want := range bodies {
		d, err := sub.Receive(ctx)
		if check(s.t, err); string(d.Body) != want {
			s.t.Fatalf("message %d of %s is %.40q (%d bytes), want %.40q", i, queue, d.Body, len(d.Body), want)
		}
		check(s.t, d.Ack(ctx))
	}
}

// A vendor is the far side of a bridge, which the tests reach with another AMQP client. Its user is shop, with the password secret.
type vendor struct {
	address string
	// prefix goes before a queue's name.
	prefix string
	// dropsDuplicates says that it knows the duplicate key.
	dropsDuplicates bool
}

func url(address string) string { return "amqp://shop:secret@" + address }

func (v vendor) session(t *testing.T) *amqp.Session {
	conn, err := amqp.Dial(soon(t), url(v.address), nil)
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	session, err := conn.NewSession(soon(t), nil)
	check(t, err)
	return session
}

func (v vendor) send(t *testing.T, queue string, messages ...*amqp.Message) {
	t.Helper()
	ctx := soon(t)
	sender, err := v.session(t).NewSender(ctx, v.prefix+queue, nil)
	check(t, err)
	var receipts []amqp.SendReceipt
	for _, m := range messages {
		receipt, err := sender.SendWithReceipt(ctx, m, nil)
		check(t, err)
		receipts = append(receipts, receipt)
	}
	for _, receipt := range receipts {
		state, err := receipt.Wait(ctx)
		if _, accepted := state.(*amqp.StateAccepted); !accepted {
			t.Fatalf("the outcome is %+v, %v", state, err)
		}
	}
}

// receiver returns what takes the queue's next messages.
func (v vendor) receiver(t *testing.T, queue string) func(bodies ...string) []*amqp.Message {
	receiver, err := v.session(t).NewReceiver(soon(t), v.prefix+queue, &amqp.ReceiverOptions{Credit: 500})
	check(t, err)
	return func(bodies ...string) (messages []*amqp.Message) {
		t.Helper()
		ctx := soon(t)
		for i, want := range bodies {
			m, err := receiver.Receive(ctx, nil)
			check(t, err)
			if body := bodyOf(m); body != want && want != anyBody {
				t.Fatalf("message %d of %s is %.40q (%d bytes), want %.40q", i, queue, body, len(body), want)
			}
			check(t, receiver.AcceptMessage(ctx, m))
			messages = append(messages, m)
		}
		return messages
	}
}

// anyBody matches every message.
const anyBody = "*"

func bodyOf(m *amqp.Message) string {
	if text, ok := m.Value.(string); ok {
		return text
	}
	return string(m.GetData())
}

func messages(bodies ...string) (all []*amqp.Message) {
	for _, body := range bodies {
		all = append(all, &amqp.Message{Header: &amqp.MessageHeader{Durable: true, Priority: 4}, Data: [][]byte{[]byte(body)}})
	}
	return all
}
