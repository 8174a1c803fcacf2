package peer_test

import (
	"bytes"
	"errors"
	"math"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/amqp/codec"
	"github.com/troupemq/troupe/wire/amqp/peer"
)

// A live is a connection to a real broker, driven by the test's goroutine.
type live struct {
	t *testing.T
	*peer.Conn
	broker *troupe.Broker
	socket net.Conn
	events []peer.Event
}

func connect(t *testing.T) *live {
	broker, err := troupe.Start(t.Context(), troupe.Config{Journal: "memory", Listen: []string{"127.0.0.1:0"}, MaxMessageSize: 8 << 20})
	check(t, err)
	t.Cleanup(func() { broker.Close() })
	socket, err := net.Dial("tcp", broker.Addresses()[0])
	check(t, err)
	t.Cleanup(func() { socket.Close() })
	check(t, socket.SetDeadline(time.Now().Add(time.Minute)))
	c := &live{t: t, Conn: peer.New(peer.Config{ContainerID: "test", User: "ann", Password: "secret"}), broker: broker, socket: socket}
	c.next(peer.Opened)
	return c
}

func (c *live) until(ready func() bool) {
	c.t.Helper()
	for !ready() {
		if out := c.Output(nil, math.MaxInt); len(out) > 0 {
			_, err := c.socket.Write(out)
			check(c.t, err)
			continue
		}
		check(c.t, c.Err())
		data := make([]byte, 64<<10) // The events keep it.
		n, err := c.socket.Read(data)
		check(c.t, err)
		for _, e := range c.Input(data[:n]) {
			e.Message = slices.Clone(e.Message)
			c.events = append(c.events, e)
		}
	}
}

// next takes the first event of a kind.
func (c *live) next(kind peer.Kind) peer.Event {
	c.t.Helper()
	var i int
	c.until(func() bool {
		i = slices.IndexFunc(c.events, func(e peer.Event) bool { return e.Kind == kind })
		return i >= 0
	})
	e := c.events[i]
	c.events = slices.Delete(c.events, i, i+1)
	return e
}

func (c *live) links(address string) (sender, receiver *peer.Link) {
	sender, err := c.NewSender(codec.Target{Terminus: codec.Terminus{Address: address}})
	check(c.t, err)
	receiver, err = c.NewReceiver(codec.Source{Terminus: codec.Terminus{Address: address}})
	check(c.t, err)
	receiver.Grant(10)
	return sender, receiver
}

func (c *live) send(l *peer.Link, message, tx []byte, want codec.Descriptor) codec.State {
	c.t.Helper()
	c.until(l.Ready)
	number, err := l.Send(message, tx)
	check(c.t, err)
	e := c.next(peer.Settled)
	if e.Link != l || e.First != number || e.Count != 1 || e.State.Outcome != want {
		c.t.Fatalf("message %d got %+v", number, e)
	}
	return e.State
}

func (c *live) receive(want []byte, state codec.State) {
	c.t.Helper()
	e := c.next(peer.Delivered)
	got := slices.Clone(e.Message)
	for e.More {
		e = c.next(peer.Delivered)
		got = append(got, e.Message...)
	}
	if !bytes.HasSuffix(got, want) {
		c.t.Fatalf("got %.40q, want %.40q", got, want)
	}
	check(c.t, c.Settle(e.ID, state))
}

func data(payload []byte) []byte { return codec.AppendDescribed(nil, codec.DataSection, payload) }

func TestMessagesOfAnySizeGoThroughTheBroker(t *testing.T) {
	c := connect(t)
	sender, receiver := c.links("orders")
	for _, size := range []int{0, 1, 20_000, 1 << 20} {
		message := data(bytes.Repeat([]byte("12345"), size))
		c.send(sender, message, nil, codec.Accepted)
		c.receive(message, codec.State{Outcome: codec.Released})
		c.receive(message, accepted)
	}
	c.until(sender.Ready)
	_, err := sender.Send(make([]byte, 16<<20), nil)
	wantError(t, err, "max-message-size")

	receiver.Detach()
	check(t, c.next(peer.Detached).Err)
	c.links("orders")
	c.send(sender, data([]byte("nothing was left")), nil, codec.Accepted)
	c.receive([]byte("nothing was left"), accepted)
	c.Close()
	c.until(c.Done)
	check(t, c.Err())
}

func TestARefusedLinkIsNeverAttached(t *testing.T) {
	c := connect(t)
	c.links("a..b")
	for range 2 {
		if _, ok := errors.AsType[*codec.Error](c.next(peer.Detached).Err); !ok || slices.ContainsFunc(c.events, func(e peer.Event) bool { return e.Kind == peer.Attached }) {
			t.Errorf("got %+v", c.events)
		}
	}
	sender, _ := c.links("orders")
	c.send(sender, data(nil), nil, codec.Accepted)
}

func TestATransactionTakesEffectOnlyIfItCommits(t *testing.T) {
	c := connect(t)
	sender, _ := c.links("orders")
	coordinator, err := c.NewCoordinator()
	check(t, err)
	control := func(body codec.Composite, want codec.Descriptor) []byte {
		return c.send(coordinator, codec.AppendDescribed(nil, codec.ValueSection, codec.Value(codec.AppendComposite(nil, body))), nil, want).Tx
	}
	c.send(sender, data([]byte("first")), nil, codec.Accepted)
	for _, end := range []string{"rollback", "commit"} {
		tx := control(&codec.Declare{}, codec.Declared)
		c.receive([]byte("first"), codec.State{Outcome: codec.Accepted, Tx: tx})
		c.send(sender, data(bytes.Repeat([]byte(end), 30_000)), tx, codec.Accepted)
		control(&codec.Discharge{Tx: tx, Fail: end == "rollback"}, codec.Accepted)
	}
	c.receive([]byte("commit"), accepted)
}

func TestTheBrokersShutdownIsReported(t *testing.T) {
	c := connect(t)
	go c.broker.Close()
	c.until(c.Done)
	wantError(t, c.Err(), codec.ConnectionForced)
}
