package transport

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"

	"github.com/troupemq/troupe/supervision"
)

// A Pipe is a [supervision.Network] within one process, where any name is an
// address. It has no goroutines: its handlers are called in scheduler turns.
type Pipe struct {
	scheduler supervision.Scheduler

	mu        sync.Mutex
	listeners map[string]*pipeListener
	conns     map[uint64]*pipeConn // by serial number
	serial    uint64
	closed    bool
}

// NewPipe returns a network with no listeners. Close it before its scheduler.
func NewPipe(scheduler supervision.Scheduler) *Pipe {
	return &Pipe{scheduler: scheduler, listeners: map[string]*pipeListener{}, conns: map[uint64]*pipeConn{}}
}

// Listen implements [supervision.Network].
func (p *Pipe) Listen(address string, accept supervision.Acceptor) (supervision.Listener, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, fmt.Errorf("cannot listen on %s: %w", address, net.ErrClosed)
	}
	if p.listeners[address] != nil {
		return nil, fmt.Errorf("cannot listen on %s: address already in use", address)
	}
	l := &pipeListener{pipe: p, address: address, accept: accept}
	p.listeners[address] = l
	return l, nil
}

// Dial implements [supervision.Network]. It calls accept before it returns.
// After Close it calls Closed too, since the scheduler may be gone by then.
func (p *Pipe) Dial(address string, accept supervision.Acceptor) {
	c := newPipeConn(p, address)
	c.dialer.handler = accept(&c.dialer)

	p.mu.Lock()
	closed := p.closed
	if !closed {
		p.serial++
		c.serial = p.serial
		p.conns[c.serial] = c
	}
	p.mu.Unlock()

	if closed {
		c.dialer.handler.Closed(fmt.Errorf("cannot connect to %s: %w", address, net.ErrClosed))
		return
	}
	p.scheduler.Schedule(c)
}

// Close ends every connection with the cause [net.ErrClosed]. It needs no turn
// of the scheduler, and when it returns every handler has had its Closed. So
// the caller must not be a handler, nor hold a lock that one takes.
func (p *Pipe) Close() {
	p.mu.Lock()
	p.closed = true
	clear(p.listeners)
	conns := maps.Clone(p.conns)
	p.mu.Unlock()

	for _, serial := range slices.Sorted(maps.Keys(conns)) {
		conns[serial].close()
	}
}

func (p *Pipe) listener(address string) *pipeListener {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.listeners[address]
}

func (p *Pipe) forget(c *pipeConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, c.serial)
}

type pipeListener struct {
	pipe    *Pipe
	address string
	accept  supervision.Acceptor
}

func (l *pipeListener) Address() string { return l.address }

func (l *pipeListener) Close() error {
	l.pipe.mu.Lock()
	defer l.pipe.mu.Unlock()
	if l.pipe.listeners[l.address] == l {
		delete(l.pipe.listeners, l.address)
	}
	return nil
}
