package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/amqp"
	"github.com/troupemq/troupe/wire/amqp/codec"
	"github.com/troupemq/troupe/wire/amqp/peer"
	"github.com/troupemq/troupe/wire/protocol"
)

const (
	// readAheadBytes is what the queue may deliver beyond what has been written.
	readAheadBytes = 1 << 20
	// partBytes of a message are copied at a time.
	partBytes = 64 << 10
)

// An amqpPush sends a queue's messages to the far side. It keeps nothing of one that is written but its tag.
type amqpPush struct {
	*amqpLine
	outlet protocol.Outlet
	window protocol.Window
	// flights has the messages from the link's number firstNumber on. The first has no outcome yet.
	flights     supervision.FIFO[flight]
	firstNumber uint64
	// refusal is that of the message that is being written, whose body the queue must keep until it has been.
	refusal error
	buffer  []byte
	// hasRefused says that the far side has refused a message, which may be why it then ends the link.
	hasRefused bool
}

type flight struct {
	tag       uint64
	sizeBytes int64
	// alone says that it was sent as a suspect.
	alone, settled bool
}

func (p *amqpPush) attach() (*peer.Link, error) {
	return p.peer.NewSender(codec.Target{Terminus: terminusOf(p.pump.bridge.To)})
}

func (p *amqpPush) onPeer(e *peer.Event) error {
	if e.Kind == peer.Attached {
		p.outlet.Open(&p.Conn, consumerOf(p.pump.bridge))
		return nil
	}
	refusal, err := judge(e.State)
	if err != nil {
		return err
	}
	for number := e.First; number < e.First+e.Count; number++ {
		switch f := p.flights.At(int(number - p.firstNumber)); {
		case f.tag <= p.outlet.PassedTag:
			p.settle(f, refusal)
		case refusal == nil:
			return errors.New("the far side accepted a message before it had all of it")
		default:
			p.refusal = refusal
		}
	}
	return nil
}

// judge tells a message's own fault, which dead-letters it, from the link's, after which it is sent again.
func judge(state codec.State) (refusal, err error) {
	switch {
	case state.Outcome == codec.Accepted:
		return nil, nil
	case state.Outcome == codec.Modified && state.Elsewhere:
		return errors.New("the far side will not take a message"), nil
	case state.Outcome != codec.Rejected:
		return nil, errors.New("the far side gave a message back, as it does if the address leads to no queue")
	case state.Error == nil:
		return errors.New("the far side rejected a message, and gave no reason"), nil
	}
	switch state.Error.Condition {
	case codec.ConnectionForced, codec.InternalError, codec.UnauthorizedAccess, codec.NotFound, codec.PreconditionFailed,
		"amqp:resource-deleted", "amqp:link:detach-forced":
		return nil, fmt.Errorf("the far side cannot take messages: %.300s", state.Error.Error())
	}
	return fmt.Errorf("the far side rejected a message: %.300s", state.Error.Error()), nil
}

func (p *amqpPush) settle(f *flight, refusal error) {
	outcome := actors.Accepted
	if refusal == nil {
		p.pump.moved(1, f.sizeBytes)
	} else {
		outcome, p.hasRefused = actors.Rejected, true
		p.pump.refused(refusal)
	}
	p.outlet.Settle(actors.Settle{First: f.tag, Last: f.tag, Outcome: outcome})
	if f.settled = true; f.alone {
		p.pump.gauge.suspects.Add(-1)
	}
	p.progress()
}

func (p *amqpPush) onCore(event any) error {
	switch e := event.(type) {
	case actors.LinkOpened:
		p.run()
	case actors.LinkClosed:
		p.outlet.Drop()
		return cmp.Or(e.Err, &fault.Error{Code: fault.Internal})
	case actors.Deliveries, actors.Piece:
		p.outlet.Take(event)
	}
	return nil
}

func (p *amqpPush) advance() (wrote bool, err error) {
	for ; p.flights.Len() > 0 && p.flights.At(0).settled; p.firstNumber++ {
		p.flights.Pop()
	}
	passed := p.outlet.PassedTag
	for err == nil && p.outlet.Ready() {
		begun := p.outlet.Begun()
		mayBegin := !p.windingUp && p.link.Ready() && (p.idle() || p.pump.gauge.suspects.Load() == 0)
		if begun && !p.link.Hungry() || !begun && !mayBegin {
			break
		}
		if begun {
			err = p.writePart()
		} else {
			err = p.writeNext(p.outlet.Peek())
		}
		wrote = true
		p.progress()
	}
	// The queue delivers no more than the far side has given credit for, so the rest stays for other consumers.
	room := min(int64(p.link.Credit()), int64(amqpWindow-p.flights.Len()))
	if p.outlet.Begun() {
		room++
	}
	window := protocol.Window{
		LimitMessages: p.outlet.PassedTag + uint64(max(room, 0)), LimitBytes: p.outlet.PassedBytes + readAheadBytes, TakenBytes: p.outlet.PassedBytes,
	}
	if window != p.window || p.outlet.PassedTag > passed {
		p.window = window
		p.outlet.Grant(window)
	}
	return wrote, err
}

func (p *amqpPush) writeNext(d *actors.Delivery) error {
	m := d.Message
	// The time keeps the key apart from that of a later message with the same id, after a backup has been restored.
	key := p.pump.bridge.ID + "-" + strconv.FormatUint(d.ID, 10) + "-" + strconv.FormatInt(m.TimeMillis, 10)
	head, body := amqp.Forward(d, p.Config.ContentOf, key)
	f, dueBytes := flight{tag: p.outlet.PassedTag + 1, sizeBytes: m.SizeBytes(), alone: p.pump.gauge.suspects.Load() > 0}, m.LongBytes+int64(len(body))
	if m.LongBytes == 0 && len(head)+len(body) <= partBytes {
		p.buffer = append(append(p.buffer[:0], head...), body...)
		head, dueBytes = p.buffer, 0
	}
	switch _, err := p.link.Start(head, dueBytes, nil); {
	case errors.Is(err, fault.TooLarge):
		p.outlet.Pass()
		p.settle(&f, fmt.Errorf("the far side cannot take a message: %w", err))
		return nil
	case err != nil:
		return err
	case dueBytes > 0:
		p.outlet.Begin(body)
	default:
		p.outlet.Pass()
	}
	p.flights.Push(f)
	return nil
}

func (p *amqpPush) writePart() error {
	p.buffer = p.outlet.Append(p.buffer[:0], partBytes)
	if _, leftBytes := p.outlet.Left(); leftBytes == 0 {
		p.outlet.Pass()
		p.settleRefused()
	}
	return p.link.Continue(p.buffer)
}

func (p *amqpPush) settleRefused() {
	if p.refusal != nil {
		p.settle(p.flights.At(p.flights.Len()-1), p.refusal)
		p.refusal = nil
	}
}

func (p *amqpPush) waiting() error {
	if p.flights.Len() > 0 || !p.link.Ready() {
		return errors.New("the far side gives no credit, or confirms nothing")
	}
	return nil
}

func (p *amqpPush) idle() bool     { return p.flights.Len() == 0 }
func (*amqpPush) heldBytes() int64 { return 0 }

// stop gives back what is unsettled as if it had never been delivered.
func (p *amqpPush) stop() {
	if p.outlet.Link != 0 {
		p.settleRefused()
		p.suspect()
		p.outlet.Close(0)
	}
}

// suspect is for a far side that ends the link over a message, rather than reject it. Those that were
// under way are sent again one at a time, and the one that then does it again is dead-lettered.
func (p *amqpPush) suspect() {
	cause, ok := errors.AsType[*codec.Error](p.err)
	if !ok || p.hasRefused || cause.Condition != codec.DecodeError && cause.Condition != codec.MessageSizeExceeded || p.idle() {
		return
	}
	if f := p.flights.At(0); !f.alone {
		p.pump.gauge.suspects.Store(int64(p.flights.Len()))
	} else if !f.settled {
		p.settle(f, p.err)
	}
}
