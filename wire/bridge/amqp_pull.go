package bridge

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/amqp"
	"github.com/troupemq/troupe/wire/amqp/codec"
	"github.com/troupemq/troupe/wire/amqp/peer"
	"github.com/troupemq/troupe/wire/protocol"
)

// An amqpPull takes messages from the far side, and accepts each once this broker has confirmed it.
// AMQP's credit counts no bytes, so it is the connection's pause that bounds those.
type amqpPull struct {
	*amqpLine
	producers protocol.Producers[receipt]
	producer  *protocol.Producer[receipt]

	intake   amqp.Intake
	arriving receipt
	// dropping is set while the rest comes of a message that is not wanted. flaw says why, if that is its own fault.
	dropping bool
	flaw     *fault.Error
	// owedCredit is for messages that are settled. It goes back in large steps.
	owedCredit uint32
	held       *fault.Error
	failure    error
}

type receipt struct {
	id         uint32
	presettled bool
	sizeBytes  int64
}

func newAMQPPull(l *amqpLine) *amqpPull {
	p := &amqpPull{amqpLine: l}
	p.producers.Init(&l.Conn, p.onOutcome)
	return p
}

func (p *amqpPull) attach() (*peer.Link, error) {
	b := &p.pump.bridge
	source := codec.Source{
		Terminus: terminusOf(b.Queue), DefaultOutcome: codec.State{Outcome: codec.Released},
		Outcomes: []string{"amqp:accepted:list", "amqp:rejected:list", "amqp:released:list"},
	}
	if bridgeinfo.HasSubscription(*b) {
		const unsettledState = 2
		source.Durable, source.ExpiryPolicy = unsettledState, "never"
	}
	if b.Filter != "" {
		source.Filters = codec.MapOf(codec.Symbol("jms-selector"), codec.Value(codec.AppendDescribed(nil, codec.SelectorFilter, b.Filter)))
	}
	return p.peer.NewReceiver(source)
}

func (p *amqpPull) onPeer(e *peer.Event) error {
	switch {
	case e.Kind == peer.Delivered:
		p.take(e)
	case e.Kind == peer.Aborted:
		p.forget()
	case p.pump.bridge.Filter != "" && !p.link.Filtered():
		return errors.New("the far side does not apply the filter to this source; remove the filter")
	default:
		p.producer = p.producers.Open(p.pump.bridge.To, nil)
		p.forget()
	}
	return p.failure
}

// forget makes ready for the next message.
func (p *amqpPull) forget() {
	p.producer.Abort()
	p.intake = amqp.Intake{Body: p.producer, MaxBytes: p.Config.MaxMessageBytes, Scope: p.pump.bridge.ID}
	p.arriving, p.dropping, p.flaw = receipt{}, false, nil
}

func (p *amqpPull) take(e *peer.Event) {
	p.arriving = receipt{e.ID, e.Presettled, p.arriving.sizeBytes + int64(len(e.Message))}
	var m *actors.Message
	if !p.dropping {
		m, p.flaw = p.intake.Add(e.Message, !e.More)
	}
	// One that comes during the wind-up is left unsettled, for the far side to keep.
	if p.dropping = p.dropping || p.flaw != nil || p.windingUp && !e.Presettled; p.dropping {
		p.producer.Abort()
	} else if m != nil {
		p.flaw = p.producer.Send(m, 0, p.arriving, 0)
	}
	if !e.More {
		if p.flaw != nil {
			p.onOutcome(p.arriving, p.flaw)
		}
		p.forget()
	}
}

// onOutcome rejects only a message that this broker would never take, since the far side may just drop it.
func (p *amqpPull) onOutcome(r receipt, err *fault.Error) {
	state := codec.State{Outcome: codec.Accepted}
	switch {
	case err == nil:
		p.pump.moved(1, r.sizeBytes)
	case isFlaw(err):
		p.pump.refused(fmt.Errorf("this broker refused a message: %w", err))
		state = codec.State{Outcome: codec.Rejected, Error: &codec.Error{Condition: amqp.ConditionOf(err), Description: fmt.Sprintf("%.80s", err)}}
	default:
		p.failure = cmp.Or(p.failure, error(err))
		return
	}
	p.progress()
	if p.owedCredit++; !r.presettled {
		_ = p.peer.Settle(r.id, state) // If the connection has ended, the line is about to.
	}
}

func isFlaw(err *fault.Error) bool {
	switch err.Code {
	case fault.TooLarge, fault.Protocol, fault.InvalidValue, fault.LimitExceeded:
		return true
	}
	return false
}

func (p *amqpPull) onCore(event any) error {
	switch e := event.(type) {
	case actors.LinkOpened:
		p.link.Grant(amqpWindow)
		p.run()
	case actors.LinkClosed: // Its error is no message's fault, so the producers must not hand it out.
		return cmp.Or(e.Err, &fault.Error{Code: fault.Internal})
	case actors.Held:
		p.held = e.Err
	}
	p.producers.Handle(event)
	return p.failure
}

func (p *amqpPull) advance() (bool, error) {
	if p.owedCredit >= amqpWindow/8 && !p.windingUp {
		p.link.Grant(p.owedCredit)
		p.owedCredit = 0
	}
	return false, nil
}

func (p *amqpPull) idle() bool { return p.producer == nil || p.producer.Unconfirmed() == 0 }

func (p *amqpPull) heldBytes() int64 {
	return int64(p.intake.HeldBytes()) + p.producers.ArrivingBytes()
}

func (p *amqpPull) waiting() error {
	switch {
	case p.idle() && !p.Paused():
		return nil
	case p.held != nil:
		return p.held
	}
	return fmt.Errorf("%q takes no more for now", p.pump.bridge.To)
}

func (p *amqpPull) stop() {
	if p.producer != nil {
		p.producer.Close()
	}
}
