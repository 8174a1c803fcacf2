package cost

import (
	"crypto/rand"
	"slices"
	"time"

	"github.com/troupemq/troupe/wire/amqp/codec"
	"github.com/troupemq/troupe/wire/amqp/peer"
)

type amqpClient struct {
	*progress
	conn                          *peer.Conn
	sender, receiver, coordinator *peer.Link
	opened                        bool
	opening, credited             int
	message                       []byte
	held                          []uint32
	// declared is a transaction that has not been begun.
	declared, tx []byte
	declaring    bool
}

func dialAMQP(p *progress) client {
	c := &amqpClient{progress: p, conn: peer.New(peer.Config{ContainerID: rand.Text()})}
	c.conn.Tick(time.Unix(0, 0))
	c.message = codec.AppendComposite(nil, &codec.Header{Durable: p.durable, Priority: codec.DefaultPriority})
	c.message = append(codec.AppendBodyStart(c.message, bodyBytes, false), body...)
	return c
}

func (c *amqpClient) check(err error) {
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *amqpClient) attach() {
	attaching := func(link *peer.Link, err error) *peer.Link {
		c.check(err)
		c.opening++
		return link
	}
	if c.to != "" {
		c.sender = attaching(c.conn.NewSender(codec.Target{Terminus: codec.Terminus{Address: c.to}}))
	}
	if c.from != "" {
		c.receiver = attaching(c.conn.NewReceiver(codec.Source{Terminus: codec.Terminus{Address: c.from}}))
		c.receiver.Grant(window)
	}
	if c.forwards() {
		c.coordinator = attaching(c.conn.NewCoordinator())
	}
}

func (c *amqpClient) ready() bool { return c.opened && c.opening == 0 }

func (c *amqpClient) speak() []byte {
	if c.ready() {
		if c.play(c); c.acked-c.credited >= window/2 {
			c.receiver.Grant(uint32(c.acked - c.credited))
			c.credited = c.acked
		}
	}
	return c.conn.Output(nil, 1<<30)
}

func (c *amqpClient) canSend() bool {
	if c.forwards() && c.declared == nil {
		if !c.declaring && c.coordinator.Ready() {
			c.declaring = true
			c.control(&codec.Declare{})
		}
		return false
	}
	return c.sender.Ready()
}

func (c *amqpClient) control(request codec.Composite) {
	_, err := c.coordinator.Send(codec.AppendDescribed(nil, codec.ValueSection, codec.Value(codec.AppendComposite(nil, request))), nil)
	c.check(err)
}

func (c *amqpClient) send() {
	_, err := c.sender.Send(c.message, c.tx)
	c.check(err)
}

func (c *amqpClient) ack(through int) {
	for range through - c.acked {
		c.check(c.conn.Settle(c.held[0], codec.State{Outcome: codec.Accepted, Tx: c.tx}))
		c.held = c.held[1:]
	}
}

func (c *amqpClient) begin()  { c.tx, c.declared, c.declaring = c.declared, nil, false }
func (c *amqpClient) commit() { c.control(&codec.Discharge{Tx: c.tx}) }

func (c *amqpClient) hear(data []byte) {
	for _, e := range c.conn.Input(data) {
		switch {
		case e.Kind == peer.Opened:
			c.opened = true
			c.attach()
		case e.Kind == peer.Attached:
			c.opening--
		case e.Kind == peer.Delivered:
			c.received++
			c.held = append(c.held, e.ID)
		case e.Kind == peer.Settled && e.State.Outcome == codec.Declared:
			c.declared = slices.Clone(e.State.Tx)
		case e.Kind != peer.Settled || e.State.Outcome != codec.Accepted:
			c.t.Fatalf("the broker sent %+v", e)
		case e.Link == c.coordinator:
			c.committed++
		default:
			c.confirmed += int(e.Count)
		}
	}
	c.check(c.conn.Err())
}
