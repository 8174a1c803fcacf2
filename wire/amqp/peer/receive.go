package peer

import (
	"math"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/amqp/codec"
)

// An arrival is a message of which more frames are due.
type arrival struct {
	begun, presettled bool
	id                uint32
}

// Grant lets the broker send a receiver that many more messages. It may be called before the link is attached.
func (l *Link) Grant(messages uint32) {
	if l.receives && messages > 0 {
		l.credit += min(messages, math.MaxInt32-l.credit)
		l.planFlow()
	}
}

func (c *Conn) onTransfer(t *codec.Transfer, payload []byte) *fault.Error {
	l, err := c.linkOf(t.Handle)
	switch {
	case err != nil:
		return err
	case !l.receives || l.state == refused:
		return violation("a transfer on a link that takes none")
	case c.incomingLeft == 0:
		return violation("a transfer beyond the session's window")
	}
	c.nextIncomingID, c.incomingLeft = c.nextIncomingID+1, c.incomingLeft-1
	if c.flowDue = c.flowDue || c.incomingLeft < windowFrames/2; l.state != attached {
		return nil // It crossed the detach.
	}
	if err := l.begin(t); err != nil {
		return err
	}
	if a := &l.arriving; t.Aborted {
		*a, c.events = arrival{}, append(c.events, Event{Kind: Aborted, Link: l})
		l.Grant(1) // The owner has nothing to settle, and so would not make up for it.
	} else {
		a.begun, c.events = t.More, append(c.events, Event{Kind: Delivered, Link: l, Message: payload, ID: a.id, Presettled: a.presettled, More: t.More})
	}
	return nil
}

// begin starts an arrival, or checks that t goes on with the one that has begun.
func (l *Link) begin(t *codec.Transfer) *fault.Error {
	switch a := &l.arriving; {
	case a.begun && t.ID.Set && t.ID.Value != a.id:
		return violation("delivery %d in the middle of delivery %d", t.ID.Value, a.id)
	case a.begun:
		a.presettled = a.presettled || t.Settled
	case !t.ID.Set:
		return violation("a delivery with no id")
	case t.Format.Value != 0:
		return violation("a message in the format 0x%x, which is not AMQP's own", t.Format.Value)
	case l.credit == 0:
		return violation("a message beyond the link's credit")
	default:
		l.count, l.credit, *a = l.count+1, l.credit-1, arrival{begun: true, presettled: t.Settled, id: t.ID.Value}
	}
	return nil
}

// A settledRun is consecutive deliveries that have the same outcome, and are to share a frame.
type settledRun struct {
	first, count uint32
	outcome      codec.Descriptor
}

// Settle gives a delivery its outcome. Those that are accepted or released in the
// order of their ids, outside a transaction, take one frame for each Output.
func (c *Conn) Settle(id uint32, state codec.State) error {
	switch r := &c.settled; {
	case c.phase != opened:
		return ErrNotReady
	case state.Tx != nil || state.Outcome != codec.Accepted && state.Outcome != codec.Released:
		return c.write(&codec.Disposition{Receiver: true, First: id, Settled: true, State: state})
	case r.outcome == state.Outcome && id == r.first+r.count:
		r.count++
	default:
		c.flushSettled()
		*r = settledRun{id, 1, state.Outcome}
	}
	return nil
}

func (c *Conn) flushSettled() {
	if r := c.settled; r.count > 0 {
		frame := codec.Disposition{Receiver: true, First: r.first, Last: codec.Some(r.first + r.count - 1), Settled: true, State: codec.State{Outcome: r.outcome}}
		c.out, c.settled = codec.EndFrame(frame.Append(codec.StartFrame(c.out, 0)), len(c.out)), settledRun{}
	}
}
