//go:build unix

package eventloop

import (
	"errors"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/panjf2000/gnet/v2"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/transport/gate"
)

// errUnwatched is inferred from a missing OnOpen: when the poller refuses a socket, gnet closes it and reports success.
var errUnwatched = errors.New("the system refused to watch another socket; on Linux, see fs.epoll.max_user_watches")

// A loop is one event loop, and its list of connections that have been woken.
//
// It is called to that list by a bell: a byte on a socket pair that it polls
// like any connection. gnet's own Wake will not do. Its tasks run until none is
// left, so a connection that kept asking for another pass would stop all
// reading; and after Stop it writes to a descriptor that may have been reused.
type loop struct {
	gnet.BuiltinEventEngine

	engine    *gnet.Client
	scheduler *supervision.Pool
	bell      *os.File
	hearsBell bool // set before startLoop returns
	connCount atomic.Int64
	errands   atomic.Int64 // see [loop.beginErrand]
	gate      *gate.Gate

	enrollers sync.WaitGroup
	enrollMu  sync.Mutex // one at a time, since each takes descriptors

	// Only the loop's goroutine uses these.
	scratch []byte
	spare   []*conn
	parked  map[*conn]struct{}
	round

	mu sync.Mutex
	// Invariant: if woken is not empty, then awake or rung.
	woken    []*conn
	awake    bool // in a callback that ends with leave
	rung     bool // the bell's byte is on its way
	stopping bool
}

func startLoop(config Config) (*loop, error) {
	l := &loop{scheduler: config.Scheduler, scratch: make([]byte, 0, max(scratchBytes, readBytes)), parked: map[*conn]struct{}{}}

	bell, ear, err := newBell()
	if err != nil {
		return nil, err
	}
	l.bell = bell
	if l.engine, err = startEngine(l, config.Logger); err != nil {
		return nil, errors.Join(err, bell.Close(), ear.Close())
	}
	if _, err = l.engine.Enroll(ear); err == nil && !l.hearsBell {
		err = errUnwatched
	}
	if err != nil {
		return nil, errors.Join(err, l.stop())
	}
	return l, nil
}

// newBell returns a socket pair. The bell stays a blocking file, which keeps it
// out of Go's poller; with one byte at most on its way, it never does block.
func newBell() (bell *os.File, ear net.Conn, err error) {
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	bell, other := os.NewFile(uintptr(pair[0]), "bell"), os.NewFile(uintptr(pair[1]), "ear")
	defer other.Close()
	if ear, err = net.FileConn(other); err != nil {
		return nil, nil, errors.Join(err, bell.Close())
	}
	return bell, ear, nil
}

func (l *loop) stop() error {
	l.mu.Lock()
	l.stopping = true
	l.mu.Unlock()
	l.enrollers.Wait() // Enrolling in a loop that has stopped would never return.
	defer l.closeParked()
	defer l.runTurns()
	l.beginErrand()
	return errors.Join(l.bell.Close(), l.engine.Stop())
}

// enroll hands socket to gnet, or else closes it.
func (l *loop) enroll(socket net.Conn, c *conn) error {
	// gnet recycles the bytes of an IPv6 zone as a buffer, and the net package
	// shares that string between all sockets of an interface.
	for _, address := range []net.Addr{socket.LocalAddr(), socket.RemoteAddr()} {
		if tcp, ok := address.(*net.TCPAddr); ok && tcp.Zone != "" {
			tcp.Zone = strings.Clone(tcp.Zone)
		}
	}
	l.beginErrand()
	defer l.errands.Add(-1)
	before := c.openings.Load()
	_, err := l.engine.EnrollContext(socket, c)
	if err == nil && c.openings.Load() == before {
		return errUnwatched
	}
	return err
}

// OnOpen implements gnet.EventHandler. The bell is the socket with no context.
func (l *loop) OnOpen(socket gnet.Conn) ([]byte, gnet.Action) {
	if c, ok := socket.Context().(*conn); ok {
		l.enter(false)
		c.open(socket)
		l.leave()
	} else {
		l.poller, l.hearsBell = pollerOf(socket.EventLoop()), true
	}
	return nil, gnet.None
}

// OnTraffic implements gnet.EventHandler.
func (l *loop) OnTraffic(socket gnet.Conn) gnet.Action {
	received, _ := socket.Next(-1) // Asking for all there is cannot fail.
	c, isConn := socket.Context().(*conn)
	l.enter(!isConn)
	if isConn {
		l.deliver(c, received)
	}
	goesOn := isConn && len(received) < batchBytes && l.prolongRound()
	if !goesOn {
		l.runTurns()
	}
	if isConn {
		c.pump()
	}
	if l.leave(); !goesOn {
		l.rest()
	}
	return gnet.None
}

// OnClose implements gnet.EventHandler.
func (l *loop) OnClose(socket gnet.Conn, err error) gnet.Action {
	if c, ok := socket.Context().(*conn); ok {
		// A peer that has closed only its sending half can still be answered,
		// also if its turns have run already, and the answer waits for the bell.
		if c.socket == socket {
			if l.runTurns(); c.woken.Load() {
				(*shortcut)(c).Run()
			}
		}
		c.closedByEngine(socket, err)
	}
	return gnet.None
}

// enter makes every Wake on this loop free of system calls, until leave.
func (l *loop) enter(byBell bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.awake = true
	l.rung = l.rung && !byBell
}

// leave gives each woken connection one pass. Those that are woken meanwhile
// wait for the bell, and so for the other sockets' turn.
func (l *loop) leave() {
	l.mu.Lock()
	if !l.rung && len(l.woken) > 0 {
		batch := l.woken
		l.woken = l.spare
		for _, c := range batch {
			c.listed = false
		}
		l.mu.Unlock()

		for _, c := range batch {
			if !c.woken.Load() {
				continue
			}
			if c.socket == nil && c.handler != nil {
				l.readParked(c)
			}
			c.pump()
		}
		clear(batch)
		l.spare = batch[:0]
		l.mu.Lock()
	}
	l.awake = false
	l.unlockAndRing()
}

// wake may be called from any goroutine.
func (l *loop) wake(c *conn) {
	l.mu.Lock()
	l.list(c)
	l.unlockAndRing()
}

// listIfAwake is wake, unless that would take a system call.
func (l *loop) listIfAwake(c *conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.awake || l.rung {
		l.list(c)
	}
	return l.awake || l.rung
}

func (l *loop) list(c *conn) {
	if !c.listed {
		c.listed = true
		l.woken = append(l.woken, c)
	}
}

var ding = []byte{0}

func (l *loop) unlockAndRing() { l.unlockAndRingIf(len(l.woken) > 0 && !l.awake) }

func (l *loop) unlockAndRingIf(wanted bool) {
	ring := wanted && !l.rung
	l.rung = l.rung || ring
	l.mu.Unlock()
	if ring {
		_, _ = l.bell.Write(ding) // It fails only after stop, when no one is left to call.
	}
}
