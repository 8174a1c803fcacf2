package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

const (
	maxWindowBytes   = 4 << 20
	leastWindowBytes = 16 << 10
	// heldPatience is how long the sink may take nothing before the bridge counts as blocked.
	heldPatience = time.Second
	// finishPatience bounds the wait for the batches ahead of one that is given up.
	finishPatience = 10 * time.Second
)

// A nativePump moves messages between two Troupes, each exactly once. It is a
// transaction manager with no log of its own: see [batch] and [nativePump.recover].
//
// It works in rounds, each with a new session at either end. A round ends when a
// batch cannot be finished, and closing its sessions rolls back what is left.
type nativePump struct {
	*attempt
	ctx    *supervision.Context
	remote *remote
	// windowBytes bounds what the source has delivered and is not sent, and what is sent and not confirmed.
	windowBytes int64
	sinkLimits  sinkLimits
	// lastID numbers sessions, links, requests and transactions alike.
	lastID uint64
	pace
	*round
	windingUp, ended bool
	state            bridgeinfo.State
}

type round struct {
	source, sink end
	awaited      map[uint64]func(actors.Answer)
	opened       int // links
	batches      []*batch
	// finishing takes no more messages, and ends the round when no batch is left.
	finishing bool
	// resting waits for the next round.
	resting bool
	held    *fault.Error
	carrier
	appetite
}

const sourceRole, sinkRole = "source", "sink"

// An end is a session at the source or the sink.
type end struct {
	role     string
	number   uint64
	session  supervision.Recipient
	link     actors.LinkID
	identity string
	commands actors.Commands // this turn's
}

// Timers.
type (
	roundDue  struct{ after *round }
	stillHeld struct{ by *fault.Error }
)

func newNativePump(a *attempt) supervision.Actor {
	return &nativePump{
		attempt: a, windowBytes: min(max(a.MemoryLimitBytes/16, leastWindowBytes), maxWindowBytes), pace: pace{batchMessages: maxBatchMessages},
	}
}

func (p *nativePump) Receive(ctx *supervision.Context, message any) {
	if p.ctx = ctx; p.ended {
		return
	}
	switch m := message.(type) {
	case supervision.Started:
		p.remote = newRemote(p.attempt, ctx.Self(), p.windowBytes)
		p.dial(p.remote.accept)
	case welcomed:
		p.sinkLimits = sinkLimits{m.MaxMessageBytes, m.PieceBytes, m.MaxCostBytes, uint64(min(m.MaxWindowMessages, actors.MaxWindowMessages))}
		if p.bridge.Pull {
			p.sinkLimits = sinkLimits{p.MaxMessageBytes, p.PieceBytes, p.MaxCostBytes, actors.MaxWindowMessages}
		}
		p.beginRound()
	case members:
		p.redirect(m.likeliestFirst())
	case hungUp:
		p.stop(m.err)
	case windUp:
		if p.windingUp = true; p.round == nil || p.opened < 2 || p.resting {
			p.stop(nil)
		} else {
			p.finish(p.firstUnsealed())
		}
	case roundDue:
		if m.after == p.round {
			p.beginRound()
		}
	default:
		if p.round != nil && !p.resting {
			p.onEvent(message)
		}
	}
}

func (list members) likeliestFirst() (addresses []string) {
	for _, active := range []bool{true, false} {
		for _, m := range list {
			if m.Active == active {
				addresses = append(addresses, m.Address)
			}
		}
	}
	return addresses
}

// onEvent ignores those of earlier rounds.
func (p *nativePump) onEvent(event any) {
	switch e := event.(type) {
	case actors.Deliveries:
		if e.Link == p.source.link {
			p.onDeliveries(e)
		}
	case actors.Piece:
		if e.Link == p.source.link {
			p.onPiece(e.Data)
		}
	case actors.Confirmed:
		if e.Link == p.sink.link {
			p.confirmed, p.grantedBytes = e.Through, e.GrantedBytes
		}
	case actors.Recall:
		p.recalled = p.recalled || e.Link == p.sink.link
	case actors.Refused:
		switch e.Link {
		case p.sink.link:
			p.onRefused(e.Number, e.Err)
		case p.source.link:
			p.failAt(&p.source, e.Err)
		}
	case actors.Held:
		if e.Link == p.sink.link {
			p.onHeld(e.Err)
		}
	case stillHeld:
		if e.by == p.held {
			p.enter(bridgeinfo.Blocked, p.errorAt(&p.sink, e.by))
			p.giveBack()
		}
	case actors.Appetite:
		if e.Link == p.sink.link {
			p.onAppetite(e)
		}
	case actors.Answer:
		if then := p.awaited[e.Request]; then != nil {
			delete(p.awaited, e.Request)
			then(e)
		}
	case actors.LinkOpened:
		if e.Link == p.source.link || e.Link == p.sink.link {
			if p.opened++; p.opened == 2 && p.state == "" {
				p.enter(bridgeinfo.Running, nil)
			}
		}
	case actors.LinkClosed:
		p.onClosed(e.Err, func(at *end) bool { return at.link == e.Link })
	case actors.SessionClosed:
		p.onClosed(e.Err, func(at *end) bool { return at.number == e.Session })
	}
}

func (p *nativePump) onClosed(err *fault.Error, isOf func(*end) bool) {
	for _, at := range p.ends() {
		if isOf(at) {
			p.failAt(at, cmp.Or(err, fault.New(fault.Closed, "no reason was given")))
		}
	}
}

func (p *nativePump) ends() [2]*end { return [2]*end{&p.source, &p.sink} }

func (p *nativePump) isHere(at *end) bool { return p.bridge.Pull == (at == &p.sink) }

func (p *nativePump) enter(state bridgeinfo.State, why error) {
	if state == bridgeinfo.Blocked {
		p.blocked(why)
	} else if p.state != bridgeinfo.Running {
		p.running()
	}
	p.state = state
}

func (p *nativePump) errorAt(at *end, err *fault.Error) error {
	if p.isHere(at) {
		return fmt.Errorf("this broker: %w", err)
	}
	return fmt.Errorf("the other broker: %w", err)
}

func (p *nativePump) failAt(at *end, err *fault.Error) { p.stop(p.errorAt(at, err)) }

func (p *nativePump) stop(err error) {
	p.ended = true
	p.end(p.ctx, err)
}

func (p *nativePump) nextID() uint64 {
	p.lastID++
	return p.lastID
}

// ask has then take the answer to the command that make returns.
func (p *nativePump) ask(at *end, command func(request uint64) actors.Command, then func(actors.Answer)) {
	request := p.nextID()
	p.awaited[request] = then
	at.commands = append(at.commands, command(request))
}

func (p *nativePump) xa(at *end, step actors.XA, then func(actors.Answer)) {
	p.ask(at, func(request uint64) actors.Command {
		step.Request = request
		return step
	}, then)
}

func (p *nativePump) closeRound() {
	if p.round == nil || p.resting {
		return
	}
	for _, at := range p.ends() {
		at.session.Post(append(at.commands, actors.CloseSession{}))
	}
	p.round = &round{resting: true}
}

func (p *nativePump) beginRound() {
	if p.closeRound(); p.windingUp {
		p.stop(nil)
		return
	}
	p.round = &round{source: end{role: sourceRole}, sink: end{role: sinkRole}, awaited: map[uint64]func(actors.Answer){}}
	for _, at := range p.ends() {
		if at.number = p.nextID(); p.isHere(at) {
			at.session = p.openSession(at.number, p.ctx.Self())
		} else {
			at.session = p.remote.session(at.number)
		}
	}
	p.recover(p.afterRecovery)
}

var errLoop = errors.New("the URL leads back to this broker, where the bridge would feed its own queue; change the URL or one of the ends")

func (p *nativePump) afterRecovery() {
	switch {
	case p.leaving && p.bridge.Pull && bridgeinfo.HasSubscription(p.bridge):
		unsubscribe := func(request uint64) actors.Command {
			return actors.Unsubscribe{Request: request, Name: bridgeinfo.SubscriptionOf(p.bridge)}
		}
		p.ask(&p.source, unsubscribe, func(a actors.Answer) {
			if a.Err != nil && a.Err.Code != fault.NotFound {
				p.failAt(&p.source, a.Err)
			}
			p.stop(nil)
		})
	case p.leaving:
		p.stop(nil)
	case p.link == nil && p.source.identity == p.sink.identity && feeds(p.bridge.To, p.bridge.Queue):
		p.tellFromCopy()
	default:
		p.openLinks()
	}
}

// tellFromCopy starts one branch at both ends, which fails if they are one broker, and not if one began as a copy of the other's data.
func (p *nativePump) tellFromCopy() {
	xid := p.xidAt(&p.source, p.newGlobal())
	p.xa(&p.source, actors.XA{Op: actors.XAStart, Xid: xid, Tx: actors.TxID(p.nextID()), Timeout: -1}, p.checked(&p.source, func(actors.Answer) {
		opened := p.checked(&p.sink, func(actors.Answer) { p.openLinks() })
		p.xa(&p.sink, actors.XA{Op: actors.XAStart, Xid: xid, Tx: actors.TxID(p.nextID()), Timeout: -1}, func(a actors.Answer) {
			if a.Err != nil && a.Err.Code == fault.DuplicateTransaction {
				p.stop(errLoop)
			} else {
				opened(a)
			}
		})
	}))
}

// checked ends the pump at an error.
func (p *nativePump) checked(at *end, then func(actors.Answer)) func(actors.Answer) {
	return func(a actors.Answer) {
		if a.Err != nil {
			p.failAt(at, a.Err)
		} else {
			then(a)
		}
	}
}

func (p *nativePump) openLinks() {
	consumer, producer := consumerOf(p.bridge), actors.OpenProducer{Destination: p.bridge.To, WindowBytes: p.windowBytes, Relay: true}
	if l := p.link; l != nil {
		consumer = actors.OpenConsumer{Source: l.Queue, For: l.Sink, Relay: true}
		if producer.Transfer = l.Transfer; l.Transfer.IsToQueue() {
			producer.Into = l.Queue
		}
	}
	p.source.link, p.sink.link = actors.LinkID(p.nextID()), actors.LinkID(p.nextID())
	consumer.Link, producer.Link = p.source.link, p.sink.link
	p.source.commands = append(p.source.commands, consumer)
	p.sink.commands = append(p.sink.commands, producer)
	for range maxBatches {
		p.startBatch()
	}
}

func (p *nativePump) Flush(ctx *supervision.Context) {
	if p.ctx = ctx; p.ended || p.round == nil || p.resting {
		return
	}
	if p.opened >= 2 {
		p.advance()
		p.carry()
		p.avoidDeadlock()
	}
	if p.finishing && len(p.batches) == 0 {
		p.rest()
	}
	if p.resting || p.ended {
		return
	}
	for _, at := range p.ends() {
		if len(at.commands) > 0 {
			at.session.Post(at.commands)
			at.commands = nil
		}
	}
}
