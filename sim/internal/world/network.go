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
	errInUse   = errors.New("address already in use")
)

type network struct {
	machines   map[string]*Machine
	endpoints  []*endpoint
	partitions []partition
}

// A partition holds back what one machine sends to another. Nil is everybody.
type partition struct{ from, to *Machine }

// Listen implements [supervision.Network]. A listener is reached by its
// machine's name and its port. One without a port takes any.
func (p *Process) Listen(address string, accept supervision.Acceptor) (supervision.Listener, error) {
	_, port, _ := net.SplitHostPort(address)
	if p.ports[port] != nil {
		return nil, errInUse
	}
	if p.ports == nil {
		p.ports = map[string]supervision.Acceptor{}
	}
	p.ports[port] = accept
	return &listener{process: p, port: port}, nil
}

// acceptor returns nil if nobody listens.
func (p *Process) acceptor(port string) supervision.Acceptor {
	if p == nil || p.dead {
		return nil
	}
	if accept := p.ports[port]; accept != nil {
		return accept
	}
	return p.ports[""]
}

type listener struct {
	process *Process
	port    string
	closed  bool
}

func (l *listener) Address() string { return net.JoinHostPort(l.process.machine.Name, l.port) }

func (l *listener) Close() error {
	if !l.closed {
		delete(l.process.ports, l.port)
	}
	l.closed = true
	return nil
}

// Dial implements [supervision.Network].
func (p *Process) Dial(address string, accept supervision.Acceptor) {
	w := p.world
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		address = host
	}
	to := w.machines[address]
	if to == nil {
		to = &Machine{Name: address, world: w}
	}
	near, far := &endpoint{world: w, machine: p.machine, process: p}, &endpoint{world: w, machine: to, port: port}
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

// Block holds back the traffic in one direction until [World.Heal]. A nil machine stands for every other.
func (w *World) Block(from, to *Machine) { w.partitions = append(w.partitions, partition{from, to}) }

// Heal ends every partition. What was held back then arrives.
func (w *World) Heal() {
	w.partitions = nil
	for _, e := range w.endpoints {
		e.transmit()
	}
}

// Reaches reports whether what from sends now would be read at to.
func (w *World) Reaches(from, to *Machine) bool {
	return !from.isFrozen() && !to.isFrozen() && !w.apart(from, to)
}

func (w *World) apart(from, to *Machine) bool {
	for _, p := range w.partitions {
		if (p.from == from || p.from == nil) && (p.to == to || p.to == nil) {
			return true
		}
	}
	return false
}
