package amqp

import (
	"encoding/binary"
	"math/bits"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/amqp/codec"
)

const (
	// turnBytes is about what one link writes before the next has its turn, and the most that a frame has.
	turnBytes = 64 << 10
	// transferOverheadBytes is more than a frame needs besides its payload.
	transferOverheadBytes = 48
)

// outgoing is the part of a session that sends transfers.
type outgoing struct {
	nextOutgoingID, peerWindow uint32
	// nextDelivery does not wrap. Its low 32 bits are the delivery-id.
	nextDelivery uint64
	unsettled    runs
	// These span the deliveries that went back because their link ended.
	forgottenFirst, forgottenEnd uint64

	// current has a delivery under way. No other link's frames come between, since not every client can take that.
	current   *outlet
	waiting   supervision.FIFO[*outlet]
	scheduled bool
}

func (s *session) schedule() {
	if s.scheduled || s.peerWindow == 0 {
		return
	}
	if s.current != nil && s.current.writable() || s.current == nil && s.waiting.Len() > 0 {
		s.scheduled = true
		s.conn.delivering.Push(s)
	}
}

// unschedule is for a link that is closing, whose turn might never come.
func (s *session) unschedule(o *outlet) {
	if s.current == o {
		s.current = nil
		s.schedule()
	}
	for n := s.waiting.Len(); n > 0 && o.scheduled; n-- {
		if other := s.waiting.Pop(); other != o {
			s.waiting.Push(other)
		}
	}
}

// writeTurn gives one link its turn.
func (s *session) writeTurn(out []byte, room int) []byte {
	s.scheduled = false
	o := s.current
	if o == nil {
		if s.waiting.Len() == 0 {
			return out
		}
		o = s.waiting.Pop()
		o.scheduled = false
	}
	passed := o.PassedTag
	for until := min(room, len(out)+turnBytes); len(out) < until && s.peerWindow > 0 && o.writable() && len(s.conn.Replies) == 0; {
		if o.Begun() {
			out = o.writeStretch(out)
		} else if d := o.Peek(); d != nil {
			out = o.writeFirst(out, d)
		} else {
			break // A mark, which is for tend.
		}
	}
	if o.PassedTag > passed {
		o.grant()
	}
	o.tend()
	s.schedule()
	return out
}

func (o *outlet) payloadBytes() int {
	return min(o.conn().peerFrameBytes, turnBytes) - transferOverheadBytes
}

func (o *outlet) writeFirst(out []byte, d *actors.Delivery) []byte {
	s := o.session
	head, body := render(d, o.conn().Config.ContentOf, o.namesKinds)
	sizeBytes := int64(len(head)+len(body)) + d.Message.LongBytes
	if o.maxMessageBytes > 0 && uint64(sizeBytes) > o.maxMessageBytes {
		o.fail(fault.New(fault.TooLarge, "the next message has %d bytes, and the link's max-message-size is %d", sizeBytes, o.maxMessageBytes))
		return out
	}
	if !o.presettled {
		s.noteUnsettled(o, o.PassedTag+1)
	}
	o.count++
	o.credit--
	s.nextDelivery++
	if d.Message.LongBytes > 0 || sizeBytes > int64(o.payloadBytes()) {
		s.current = o
		o.Begin(head, body)
		return o.writeStretch(out)
	}
	start := len(out)
	out = codec.EndFrame(append(append(o.startTransfer(out, false), head...), body...), start)
	o.finishDelivery()
	return out
}

func (o *outlet) writeStretch(out []byte) []byte {
	atHandBytes, allBytes := o.Left()
	start, n := len(out), min(atHandBytes, o.payloadBytes())
	more := int64(n) < allBytes
	if out = codec.EndFrame(o.Append(o.startTransfer(out, more), n), start); !more {
		o.session.current = nil
		o.finishDelivery()
	}
	return out
}

func (o *outlet) startTransfer(out []byte, more bool) []byte {
	s := o.session
	s.nextOutgoingID++
	s.peerWindow--
	var number [8]byte
	binary.BigEndian.PutUint64(number[:], o.PassedTag+1)
	id, tag := uint32(s.nextDelivery-1), number[bits.LeadingZeros64(o.PassedTag+1)/8:]
	if out = codec.StartFrame(out, s.channel); !more && !o.presettled {
		return codec.AppendWholeTransfer(out, o.handle, id, tag)
	}
	t := codec.Transfer{Handle: o.handle, ID: codec.Some(id), Tag: tag, Format: codec.Some(0), Settled: o.presettled, More: more}
	return t.Append(out)
}

func (o *outlet) finishDelivery() {
	tag := o.Pass()
	if o.presettled && !o.browsing {
		o.Settle(actors.Settle{First: tag, Last: tag})
	}
}
