package peer

import (
	"math"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/amqp/codec"
)

const (
	// windowFrames is renewed as it is used. Link credit is what bounds the memory.
	windowFrames = 1 << 14
)

// session is the part of a Conn that is its one session, on channel 0.
type session struct {
	brokerChannel uint16
	handleMax     uint32
	links         []*Link // by own handle, with nil for one that is free
	byHandle      map[uint32]*Link
	linksMade     uint64

	nextIncomingID, incomingLeft uint32
	nextOutgoingID, outgoingLeft uint32
	// Flows wait for Output, so that many causes, or a flood of echoes, make one.
	flowDue  bool
	flowsDue []*Link

	sending
	settled settledRun
}

func (c *Conn) onBegin(channel uint16, v codec.Value) *fault.Error {
	var begin codec.Begin
	if err := codec.Decode(v, &begin); err != nil {
		return err
	}
	if begin.RemoteChannel != codec.Some(0) {
		return violation("a begin that answers none")
	}
	c.session = session{
		brokerChannel: channel, handleMax: math.MaxUint32, byHandle: map[uint32]*Link{},
		nextIncomingID: begin.NextOutgoingID, incomingLeft: windowFrames,
		outgoingLeft: begin.IncomingWindow,
	}
	if begin.HandleMax.Set {
		c.handleMax = begin.HandleMax.Value
	}
	c.phase, c.events = opened, append(c.events, Event{Kind: Opened})
	return nil
}

func (c *Conn) onSessionFrame(d codec.Descriptor, v codec.Value, payload []byte) *fault.Error {
	switch d {
	case codec.DescribesTransfer:
		var t codec.Transfer
		if err := t.Decode(v); err != nil {
			return err
		}
		return c.onTransfer(&t, payload)
	case codec.DescribesDisposition:
		return c.onDisposition(v)
	case codec.DescribesFlow:
		return c.onFlow(v)
	case codec.DescribesAttach:
		return c.onAttach(v)
	case codec.DescribesDetach:
		return c.onDetach(v)
	case codec.DescribesEnd:
		return c.onEnd(v)
	}
	return violation("a frame with the descriptor 0x%x in a session", uint64(d))
}

// onEnd ends the connection too, which is of no use without its session.
func (c *Conn) onEnd(v codec.Value) *fault.Error {
	var frame codec.End
	if err := codec.Decode(v, &frame); err != nil {
		return err
	}
	c.mustWrite(&codec.End{})
	c.end(ended("session", frame.Error), nil)
	return nil
}

// left is how much remains of an allowance that was given at the count from, now that the count is at now.
func left(allowance, from, now uint32) uint32 { return allowance - min(now-from, allowance) }

func (c *Conn) onFlow(v codec.Value) *fault.Error {
	var flow codec.Flow
	if err := codec.Decode(v, &flow); err != nil {
		return err
	}
	// A count that is null reads as 0, which is also where the counts start.
	c.outgoingLeft = left(flow.IncomingWindow, flow.NextIncomingID.Value, c.nextOutgoingID)
	if !flow.Handle.Set {
		c.flowDue = c.flowDue || flow.Echo
		return nil
	}
	l, err := c.linkOf(flow.Handle.Value)
	if err != nil {
		return err
	}
	if !l.receives && flow.Credit.Set {
		l.credit, l.drain = left(flow.Credit.Value, flow.DeliveryCount.Value, l.count), flow.Drain
	}
	if flow.Echo || l.drain {
		l.planFlow()
	}
	return nil
}

func (l *Link) planFlow() {
	if !l.flowDue {
		l.flowDue, l.conn.flowsDue = true, append(l.conn.flowsDue, l)
	}
}

func (c *Conn) writeFlows() {
	for _, l := range c.flowsDue {
		if l.flowDue = false; l.state != attached {
			continue
		}
		if l.drain { // The owner has had its chance to send.
			l.count, l.credit = l.count+l.credit, 0
		}
		c.writeFlow(codec.Flow{Handle: codec.Some(l.handle), DeliveryCount: codec.Some(l.count), Credit: codec.Some(l.credit), Drain: l.drain})
	}
	clear(c.flowsDue)
	if c.flowsDue = c.flowsDue[:0]; c.flowDue {
		c.writeFlow(codec.Flow{})
	}
}

func (c *Conn) writeFlow(flow codec.Flow) {
	c.flowDue, c.incomingLeft = false, windowFrames
	flow.NextIncomingID, flow.IncomingWindow = codec.Some(c.nextIncomingID), windowFrames
	flow.NextOutgoingID, flow.OutgoingWindow = c.nextOutgoingID, math.MaxInt32
	c.mustWrite(&flow)
}
