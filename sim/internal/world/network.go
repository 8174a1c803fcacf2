package world

import (
	"errors"
	"net"
	"slices"

	"github.com/troupemq/troupe/supervision"
)

var (
	errRefused = errors.New("connection refused")
	errReset   = errors.New("connection reset")
)

type network struct {
	machines   map[string]*Machine
	endpoints  []*endpoint
	partitions []partition
}

// A partition holds back what a sends to b, and what b sends to a. A nil b is everybody.
type partition struct{ a, b *Machine }

// Listen implements [supervision.Network]. A process has one listener, which
// is reached by its machine's name and any port.
func (p *Process) Listen(_ string, accept supervision.Acceptor) (supervision.Listener, error) {
	p.accept = accept
	return (*listener)(p), nil
}

type listener Process

func (l *listener) Address() string { return l.machine.Name }

func (l *listener) Close() error {
	l.accept = nil
	return nil
}

// Dial implements [supervision.Network].
func (p *Process) Dial(address string, accept supervision.Acceptor) {
	w := p.world
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	to := w.machines[address]
	if to == nil {
		to = &Machine{Name: address, world: w}
	}
	near, far := &endpoint{world: w, machine: p.machine, process: p}, &endpoint{world: w, machine: to}
	near.peer, far.peer = far, near
	w.endpoints = append(slices.DeleteFunc(w.endpoints, (*endpoint).finished), near, far)
	near.send(packet{opens: true})
	near.open(accept)
}

// endpointsOn returns the open ends of connections on m.
func (w *World) endpointsOn(m *Machine) (found []*endpoint) {
	for _, e := range w.endpoints {
		if e.machine == m && e.process != nil && !e.closed {
			found = append(found, e)
		}
	}
	return found
}

// Cut resets the machine's connections: what is on its way is lost, and each
// end finds out in its own time.
func (m *Machine) Cut() {
	for _, e := range m.world.endpointsOn(m) {
		for _, end := range []*endpoint{e, e.peer} {
			end.silenced, end.cut = true, true
			m.world.Later(m.world.Vary(m.world.NetworkDelay), func() { end.close(errReset) })
		}
	}
}

// NoticeCuts has the machine find out at once about its connections that were cut.
func (m *Machine) NoticeCuts() {
	for _, e := range m.world.endpointsOn(m) {
		if e.cut {
			e.close(errReset)
		}
	}
}

// Disconnect tells the machine's own ends, at once, that their connections are gone.
func (m *Machine) Disconnect() {
	for _, e := range m.world.endpointsOn(m) {
		e.close(errReset)
	}
}

// Silence makes the machine's present connections half-open: from now on they
// lose what it sends, what it is sent, or both.
func (m *Machine) Silence(outgoing, incoming bool) {
	for _, e := range m.world.endpointsOn(m) {
		e.silenced = e.silenced || outgoing
		e.peer.silenced = e.peer.silenced || incoming
	}
}

// Partition holds back all traffic between a and b until [World.Heal].
// A nil b stands for every other machine.
func (w *World) Partition(a, b *Machine) { w.partitions = append(w.partitions, partition{a, b}) }

// Heal ends every partition. What was held back then arrives.
func (w *World) Heal() {
	w.partitions = nil
	for _, e := range w.endpoints {
		e.transmit()
	}
}

func (w *World) apart(a, b *Machine) bool {
	for _, p := range w.partitions {
		if p.a == a && (p.b == b || p.b == nil) || p.a == b && (p.b == a || p.b == nil) {
			return true
		}
	}
	return false
}
