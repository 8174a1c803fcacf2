package peer

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/amqp/codec"
)

// maxTxBytes leaves room for a payload in the smallest frame. The specification
// allows a transaction's id 32 bytes, but Artemis gives 36.
const maxTxBytes = 256

// sending is the part of a session that its senders share.
type sending struct {
	// deliveries counts them. The low half is the next one's id, and the whole never wraps.
	deliveries int64
	unsettled  []sentRun // in the order of their ids
	rest       remainder
	tag        [4]byte
}

// A sentRun is one link's messages with the ids from first up to, but not including, end.
type sentRun struct {
	link       *Link
	first, end int64
	number     uint64 // of the first, as Send gave it
}

// A remainder is the end of a message that the window or the backlog has cut short.
type remainder struct {
	link    *Link
	payload []byte
	tx      []byte
	// dueBytes have yet to be given to [Link.Continue].
	dueBytes int64
}

// Ready reports whether [Link.Send] would take a message: the link has credit, the
// session has room, and no message is partly sent. Input and Output can make it true.
func (l *Link) Ready() bool {
	c := l.conn
	return c.phase == opened && l.state == attached && !l.receives && l.credit > 0 && c.hasRoom() && c.rest.link == nil
}

func (c *Conn) hasRoom() bool { return c.outgoingLeft > 0 && !c.backlogged() }

// Send copies an encoded message, which belongs to the transaction tx unless that is nil.
// It numbers the link's messages from 0.
func (l *Link) Send(message, tx []byte) (number uint64, err error) { return l.Start(message, 0, tx) }

// Start is [Link.Send] for a message of which dueBytes more follow, with [Link.Continue].
func (l *Link) Start(message []byte, dueBytes int64, tx []byte) (number uint64, err error) {
	c, sizeBytes := l.conn, uint64(len(message))+uint64(dueBytes)
	switch {
	case !l.Ready():
		return 0, ErrNotReady
	case l.maxMessageBytes > 0 && sizeBytes > l.maxMessageBytes:
		return 0, fault.New(fault.TooLarge, "a message of %d bytes, when the broker's max-message-size is %d", sizeBytes, l.maxMessageBytes)
	case len(tx) > maxTxBytes:
		return 0, fault.New(fault.TooLarge, "a transaction's id of %d bytes, when the limit is %d", len(tx), maxTxBytes)
	}
	id, number := c.deliveries, l.sent
	c.deliveries, l.sent, l.count, l.credit = id+1, number+1, l.count+1, l.credit-1
	if last := len(c.unsettled) - 1; last >= 0 && c.unsettled[last].link == l && c.unsettled[last].end == id {
		c.unsettled[last].end++
	} else {
		c.unsettled = append(c.unsettled, sentRun{l, id, id + 1, number})
	}
	binary.BigEndian.PutUint32(c.tag[:], uint32(id))
	first := codec.Transfer{Handle: l.handle, ID: codec.Some(uint32(id)), Tag: c.tag[:], Format: codec.Some(0), State: codec.State{Tx: tx}, More: dueBytes > 0}
	if message = c.writeTransfer(&first, message); len(message) > 0 || dueBytes > 0 {
		c.keep(remainder{l, message, slices.Clone(tx), dueBytes})
	}
	return number, nil
}

// Hungry reports whether [Link.Continue] would take a part. Input and Output can make it true.
func (l *Link) Hungry() bool {
	c := l.conn
	return c.phase == opened && c.rest.link == l && len(c.rest.payload) == 0 && c.hasRoom()
}

// Continue copies the next part of the message that was started.
func (l *Link) Continue(part []byte) error {
	r := l.conn.rest
	if !l.Hungry() || int64(len(part)) > r.dueBytes {
		return ErrNotReady
	}
	l.conn.keep(remainder{l, part, r.tx, r.dueBytes - int64(len(part))})
	return nil
}

// keep writes what it can of a remainder, and copies the rest.
func (c *Conn) keep(r remainder) {
	c.rest = r
	c.resume()
	c.rest.payload = slices.Clone(c.rest.payload)
}

// resume writes as much of the remainder as there is room for.
func (c *Conn) resume() {
	for r := &c.rest; len(r.payload) > 0 && c.hasRoom(); {
		next := codec.Transfer{Handle: r.link.handle, State: codec.State{Tx: r.tx}, More: r.dueBytes > 0}
		if r.payload = c.writeTransfer(&next, r.payload); len(r.payload) == 0 && r.dueBytes == 0 {
			*r = remainder{}
		}
	}
}

// writeTransfer writes one frame, and returns what did not fit.
func (c *Conn) writeTransfer(t *codec.Transfer, payload []byte) (rest []byte) {
	start := len(c.out)
	out := codec.StartFrame(c.out, 0)
	if t.ID.Set && !t.More && t.State.Tx == nil {
		out = codec.AppendWholeTransfer(out, t.Handle, t.ID.Value, t.Tag)
	} else {
		out = t.Append(out)
	}
	if len(out)-start+len(payload) > c.frameBytes {
		t.More = true
		out = t.Append(codec.StartFrame(out[:start], 0))
		fits := c.frameBytes - (len(out) - start)
		payload, rest = payload[:fits], payload[fits:]
	}
	c.out = codec.EndFrame(append(out, payload...), start)
	c.nextOutgoingID, c.outgoingLeft = c.nextOutgoingID+1, c.outgoingLeft-1
	return rest
}

func (c *Conn) onDisposition(v codec.Value) *fault.Error {
	var frame codec.Disposition
	if err := frame.Decode(v); err != nil {
		return err
	}
	if !frame.Receiver || !frame.Settled && frame.State.Outcome == codec.Undescribed {
		return nil // It is about a delivery of the broker's, or decides nothing yet.
	}
	first := c.deliveries + int64(int32(frame.First-uint32(c.deliveries)))
	end := first + 1
	if frame.Last.Set {
		span := int32(frame.Last.Value - frame.First)
		if span < 0 {
			return violation("a disposition from %d back to %d", frame.First, frame.Last.Value)
		}
		end += int64(span)
	}
	c.takeOutcome(first, end, &frame)
	return nil
}

// takeOutcome ignores the ids that have had an outcome, or were never used.
func (c *Conn) takeOutcome(first, end int64, frame *codec.Disposition) {
	from := sort.Search(len(c.unsettled), func(i int) bool { return c.unsettled[i].end > first })
	to, kept := from, make([]sentRun, 0, 2)
	for ; to < len(c.unsettled) && c.unsettled[to].first < end; to++ {
		r := c.unsettled[to]
		low, high := max(r.first, first), min(r.end, end)
		if low > r.first {
			kept = append(kept, sentRun{r.link, r.first, low, r.number})
		}
		if high < r.end {
			kept = append(kept, sentRun{r.link, high, r.end, r.number + uint64(high-r.first)})
		}
		c.events = append(c.events, Event{Kind: Settled, Link: r.link, First: r.number + uint64(low-r.first), Count: uint64(high - low), State: frame.State})
		if !frame.Settled {
			c.mustWrite(&codec.Disposition{First: uint32(low), Last: codec.Some(uint32(high - 1)), Settled: true})
		}
	}
	c.unsettled = slices.Replace(c.unsettled, from, to, kept...)
}
