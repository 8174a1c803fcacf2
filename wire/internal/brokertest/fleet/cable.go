package fleet

import (
	"bytes"
	"io"

	"github.com/troupemq/troupe/supervision"
)

// A CableEnd is one end of a connection.
type CableEnd struct {
	At *Node
	// Other is nil if nobody has answered.
	Other           *CableEnd
	Handler         supervision.Handler
	Aborted, Closed bool
	// Lost drops what is written from now on, and its closing too. Stalled neither reads nor writes.
	Lost, Stalled bool

	inbox [][]byte // nil is the end
	woken bool
}

// Plug returns the end of a connection that leads nowhere until [CableEnd.Connect].
func (n *Node) Plug(accept supervision.Acceptor) *CableEnd {
	c := &CableEnd{At: n, woken: true}
	c.Handler = accept(c)
	n.fleet.Cables = append(n.fleet.Cables, c)
	return c
}

// Connect gives the connection its other end.
func (c *CableEnd) Connect(far *Node, accept supervision.Acceptor) {
	c.Other = far.Plug(accept)
	c.Other.Other = c
}

// Cut breaks every connection. Each end may hear of that at once, or only from the silence.
func (f *Fleet) Cut() {
	for _, c := range f.Cables {
		c.Lost, c.Aborted = true, f.Random.IntN(2) == 0
	}
}

// Wake implements [supervision.Stream].
func (c *CableEnd) Wake() { c.woken = true }

// Abort implements [supervision.Stream].
func (c *CableEnd) Abort() { c.Aborted = true }

// Pause implements [supervision.Stream].
func (c *CableEnd) Pause(bool) {}

// Subject implements [supervision.Stream].
func (c *CableEnd) Subject() string { return "" }

// Remote implements [supervision.Stream].
func (c *CableEnd) Remote() string { return "127.0.0.1:1" }

// Arrive makes data this end's next input. Nil is the end of the stream.
func (c *CableEnd) Arrive(data []byte) { c.inbox = append(c.inbox, data) }

// Write has data arrive at the other end, after the fleet's latency.
func (c *CableEnd) Write(data []byte) {
	if f := c.At.fleet; !c.Lost && c.Other != nil {
		f.Clock.AfterFunc(f.Latency, func() { c.Other.Arrive(data) })
	}
}

// Close tells the handler the cause, and the other end that the stream has ended.
func (c *CableEnd) Close(cause error) {
	c.Closed = true
	c.Handler.Closed(cause)
	c.Write(nil)
}

func (c *CableEnd) drive() (busy bool) {
	switch {
	case c.Closed:
		return false
	case c.Aborted:
		c.Close(nil)
	case c.Stalled:
		return false
	case len(c.inbox) > 0 && c.inbox[0] == nil:
		c.Close(io.EOF)
	case len(c.inbox) > 0:
		c.Handler.Input(c.inbox[0])
		c.inbox, c.woken = c.inbox[1:], true
	case c.woken:
		c.woken = false
		data, last := c.Handler.Output(nil, 64<<10)
		if len(data) > 0 {
			cut := 1 + c.At.fleet.Random.IntN(len(data))
			for _, part := range [][]byte{data[:cut], data[cut:]} {
				if len(part) > 0 {
					c.Write(bytes.Clone(part))
				}
			}
			c.woken = true
		}
		if last {
			c.Close(nil)
		}
	default:
		return false
	}
	return true
}
