package world

import (
	"bytes"
	"io"
	"time"

	"github.com/troupemq/troupe/supervision"
)

// maxPieces keeps tiny packets from turning a large write into a million events.
const maxPieces = 24

// An endpoint is one end of a connection, and the bytes on their way from it.
type endpoint struct {
	world   *World
	machine *Machine
	process *Process // nil until the connection is accepted
	handler supervision.Handler
	peer    *endpoint
	port    string // that was dialled

	packets     supervision.FIFO[packet]
	unreadBytes int
	travelling  bool // an event will deliver the first packet
	silenced    bool // no packet will ever arrive

	woken, full bool
	paused      bool
	cut, closed bool
}

type packet struct {
	due           time.Duration
	data          []byte
	opens, closes bool
}

func (e *endpoint) finished() bool {
	return (e.closed || e.process == nil) && e.peer.closed && (e.silenced || e.packets.Len() == 0)
}

func (e *endpoint) open(accept supervision.Acceptor) {
	e.handler = accept(e)
	e.Wake()
}

// Wake implements [supervision.Stream].
func (e *endpoint) Wake() {
	if !e.woken && !e.closed {
		e.woken = true
		e.process.Schedule((*pull)(e))
	}
}

// Abort implements [supervision.Stream].
func (e *endpoint) Abort() { e.process.Schedule(call(func() { e.close(nil) })) }

// Pause implements [supervision.Stream].
func (e *endpoint) Pause(paused bool) {
	if e.paused != paused {
		e.paused = paused
		e.peer.transmit()
	}
}

// Subject implements [supervision.Stream].
func (e *endpoint) Subject() string { return "" }

// Remote implements [supervision.Stream].
func (e *endpoint) Remote() string { return e.peer.machine.Name }

// pull is the turn that takes a handler's output.
type pull endpoint

func (p *pull) Run() {
	e := (*endpoint)(p)
	e.woken = false
	for !e.closed {
		room := max(0, e.world.SocketBytes-e.unreadBytes)
		data, last := e.handler.Output(nil, room)
		e.write(bytes.Clone(data))
		if e.full = room == 0; last {
			e.close(nil)
		} else if len(data) == 0 {
			return
		}
	}
}

func (e *endpoint) write(data []byte) {
	w := e.world
	w.Witness(data)
	e.unreadBytes += len(data)
	e.machine.SentBytes += int64(len(data))
	for most := max(w.PacketBytes, len(data)/maxPieces); len(data) > 0; {
		n := min(len(data), 1+w.Rand.IntN(most))
		e.send(packet{data: data[:n]})
		data = data[n:]
	}
}

func (e *endpoint) send(p packet) {
	if !e.silenced {
		p.due = e.world.now + e.world.Vary(e.world.NetworkDelay)
		e.packets.Push(p)
		e.transmit()
	}
}

func (e *endpoint) transmit() {
	if !e.travelling && !e.silenced && e.packets.Len() > 0 {
		e.travelling = true
		e.world.push(e.packets.At(0).due-e.world.now, nil, (*arrival)(e))
	}
}

// arrival is the event that delivers an endpoint's first packet.
type arrival endpoint

func (a *arrival) Run() {
	e := (*endpoint)(a)
	e.travelling = false
	if e.silenced || e.peer.paused || e.peer.machine.isFrozen() || e.world.apart(e.machine, e.peer.machine) {
		return
	}
	p := e.packets.Pop()
	e.peer.receive(p)
	if e.unreadBytes -= len(p.data); e.full {
		e.Wake()
	}
	e.transmit()
}

func (e *endpoint) receive(p packet) {
	switch host := e.machine.process; {
	case p.opens && host.acceptor(e.port) == nil:
		e.closed = true
		e.peer.close(errRefused)
	case p.opens && !e.closed:
		e.process = host
		e.open(host.acceptor(e.port))
	case e.closed:
		// What it had sent is still read first, as long as it is on its way.
		if !e.machine.off && !e.silenced && e.packets.Len() == 0 {
			e.peer.close(errReset)
		}
	case p.closes:
		e.close(io.EOF)
	default:
		e.handler.Input(p.data)
		clear(p.data) // A handler that kept it finds out.
		e.Wake()
	}
}

func (e *endpoint) hangUp() {
	e.closed = true
	e.Pause(false)
	e.send(packet{closes: true})
}

func (e *endpoint) close(cause error) {
	if e.closed {
		return
	}
	switch e.hangUp(); {
	case e.handler == nil || e.process.dead:
	case e.process.frozen:
		e.process.Later(0, func() { e.handler.Closed(cause) })
	default:
		e.handler.Closed(cause)
	}
}
