// Package faultproxy is a network for tests: a TCP proxy on loopback that fails when it is told to.
package faultproxy

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// A Proxy stands between clients and one server.
type Proxy struct {
	// Address is what clients dial.
	Address string
	// Out leads to the server, and Back from it.
	Out, Back Lane
	// Down ends each connection before it carries more, new ones included.
	Down atomic.Bool

	mu      sync.Mutex
	sockets []net.Conn
}

// A Lane is one direction of all connections.
type Lane struct {
	// Losing has it lose all that comes, until [Proxy.Cut].
	Losing atomic.Bool
	// Bytes counts what has come, lost or not.
	Bytes atomic.Int64
	trap  atomic.Pointer[trap]
}

// A Fault is how a connection fails at a request.
type Fault int

// The faults.
const (
	none Fault = iota
	// LoseRequest also ends the connection.
	LoseRequest
	// LoseReply ends the client's side, and then delivers the request.
	LoseReply
	// StopHalfway delivers all but the end of the request, and neither side hears any more.
	StopHalfway
)

type trap struct {
	marker []byte
	fault  Fault
	then   func()
}

// Start leads to a server, as [net.Dial] names it, until the test ends.
func Start(t testing.TB, network, server string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p, accepting := &Proxy{Address: listener.Addr().String()}, make(chan struct{})
	go func() {
		defer close(accepting)
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial(network, server)
			if err != nil {
				near.Close()
				continue
			}
			p.mu.Lock()
			p.sockets = append(p.sockets, near, far)
			p.mu.Unlock()
			silent := new(atomic.Bool)
			go p.carry(&p.Out, near, far, silent)
			go p.carry(&p.Back, far, near, silent)
		}
	}()
	t.Cleanup(func() {
		listener.Close()
		<-accepting
		p.Cut()
	})
	return p
}

// carry leaves a silent connection open, for [Proxy.Cut] to end.
func (p *Proxy) carry(l *Lane, from, to net.Conn, silent *atomic.Bool) {
	for buffer := make([]byte, 64<<10); !p.Down.Load(); {
		n, err := from.Read(buffer)
		if l.Bytes.Add(int64(n)); err != nil || p.Down.Load() {
			break
		}
		if l.Losing.Load() {
			continue
		}
		fault := l.spring(buffer[:n])
		switch fault {
		case none:
			_, err = to.Write(buffer[:n])
		case LoseReply:
			from.Close()
			_, _ = to.Write(buffer[:n])
			return
		case StopHalfway:
			silent.Store(true)
			_, _ = to.Write(buffer[:n-1])
		case LoseRequest:
		}
		if fault != none || err != nil {
			break
		}
	}
	if !silent.Load() {
		from.Close()
		to.Close()
	}
}

func (l *Lane) spring(data []byte) Fault {
	t := l.trap.Load()
	if t == nil || !bytes.Contains(data, t.marker) || !l.trap.CompareAndSwap(t, nil) {
		return none
	}
	t.then()
	return t.fault
}

// FailOnce calls then at the first request that has the marker, and then fails its connection.
func (p *Proxy) FailOnce(marker string, fault Fault, then func()) {
	p.Out.trap.Store(&trap{[]byte(marker), fault, then})
}

// Cut ends the connections, and mends the lanes for the next.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, socket := range p.sockets {
		socket.Close()
	}
	p.sockets = nil
	p.Out.Losing.Store(false)
	p.Back.Losing.Store(false)
}
