//go:build unix

package eventloop

import (
	"bytes"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/panjf2000/gnet/v2"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/transport/internal/netconn"
)

const (
	roomBytes    = 128 << 10
	scratchBytes = 2 * roomBytes // The rest is for the frame that overshoots.
	// outputsPerPass bounds how long one connection keeps the loop.
	outputsPerPass = 3

	// gnet does not say when a full socket has room again, so a timer looks.
	firstRecheck = time.Millisecond
	maxRecheck   = 128 * time.Millisecond
)

// A conn is a [supervision.Stream]. gnet only reads for it: bytes in gnet's own
// output buffer could not be had back when the connection is parked.
type conn struct {
	loop      *loop
	remote    string
	woken     atomic.Bool // a pass is due; stays set once closed
	aborted   atomic.Bool
	paused    atomic.Bool
	enrolling atomic.Bool   // on its way back from being parked
	openings  atomic.Uint32 // of sockets that gnet has made for it
	listed    bool          // in loop.woken, and guarded by loop.mu

	// mu keeps the loop and the [shortcut] apart, and guards the rest.
	mu      sync.Mutex
	accept  supervision.Acceptor // nil once open
	handler supervision.Handler  // nil once closed; only the loop sets it
	socket  gnet.Conn            // nil while parked and once closed; only the loop sets it
	// fd is gnet's, or while parked the connection's own. Once closed, it may be another file's.
	fd int

	unsent       []byte // what a full socket did not take
	stalledSince time.Time
	recheck      *time.Timer

	hungUpSince time.Time // when a paused connection first saw that its peer has closed

	last       bool
	halfClosed bool
	broken     error     // why nothing more can be written
	closeBy    time.Time // set with last or broken
}

func (c *conn) Remote() string { return c.remote }

func (c *conn) Subject() string { return "" }

func (c *conn) Wake() {
	if !c.woken.Swap(true) && !c.loop.listIfAwake(c) {
		c.loop.scheduler.Schedule((*shortcut)(c))
	}
}

func (c *conn) Abort() {
	c.aborted.Store(true)
	c.Wake()
}

func (c *conn) Pause(paused bool) {
	if c.paused.Swap(paused) != paused {
		c.Wake()
	}
}

// open is told of each socket that gnet has made for the connection.
func (c *conn) open(socket gnet.Conn) {
	c.openings.Add(1)
	c.mu.Lock()
	if accept := c.accept; accept != nil {
		c.loop.connCount.Add(1)
		c.socket, c.fd, c.accept = socket, socket.Fd(), nil
		c.handler = accept(c)
	} else {
		c.unpark(socket)
	}
	c.mu.Unlock()
	c.pump()
}

func (c *conn) wantsInput() bool { return !c.last && !c.aborted.Load() }

func (c *conn) input(data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.wantsInput() {
		c.handler.Input(data)
	}
}

// pump is one pass.
func (c *conn) pump() {
	c.mu.Lock()
	defer c.mu.Unlock()
	more := c.handler != nil
	for i := 0; more && i < outputsPerPass; i++ {
		c.woken.Store(false)
		more = c.step()
	}
	if c.socket != nil && c.holdsInput() {
		c.park()
	}
	if c.handler == nil {
		return
	}
	c.planRecheck()
	if more || c.mayReadParked() {
		c.Wake()
	}
}

// step reports whether there is more to do at once.
func (c *conn) step() bool {
	if c.aborted.Load() || !c.closeBy.IsZero() && time.Until(c.closeBy) <= 0 {
		c.close(c.broken)
		return false
	}
	c.flush()
	if c.last {
		// The steps are those of [netconn.Linger]. If the peer closes first, the read ends the connection.
		if len(c.unsent) == 0 && !c.halfClosed {
			c.halfClosed = true
			_ = syscall.Shutdown(c.fd, syscall.SHUT_WR) // If it fails, so does the next read.
		}
		return false
	}
	return c.pull(c.loop.scratch) || c.last
}

// pull writes one Output, and reports whether it had any bytes.
func (c *conn) pull(scratch []byte) bool {
	room := 0
	if len(c.unsent) == 0 && c.broken == nil {
		room = roomBytes
	}
	data, last := c.handler.Output(scratch, room)
	if len(data) > 0 {
		if rest := c.write(data); len(rest) > 0 {
			c.unsent, c.stalledSince = bytes.Clone(rest), time.Now()
		}
	}
	if last {
		c.last, c.closeBy = true, time.Now().Add(netconn.Linger)
	}
	return len(data) > 0
}

func (c *conn) flush() {
	if len(c.unsent) == 0 {
		return
	}
	if rest := c.write(c.unsent); len(rest) < len(c.unsent) {
		c.unsent, c.stalledSince = rest, time.Now()
	}
}

// write returns what is left to write later.
func (c *conn) write(data []byte) (rest []byte) {
	n, err := syscall.Write(c.fd, data)
	switch {
	case n == len(data):
		return nil
	case err == nil || isTransient(err):
		return data[max(n, 0):]
	}
	c.breaks(os.NewSyscallError("write", err))
	return nil
}

func isTransient(err error) bool {
	return errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EINTR)
}

// breaks leaves a moment for the peer's final bytes, after which the read meets the same fault.
func (c *conn) breaks(cause error) {
	if c.broken = cause; c.closeBy.IsZero() {
		c.closeBy = time.Now().Add(netconn.Linger)
	}
}

// planRecheck sets a timer for what no event announces.
func (c *conn) planRecheck() {
	var wait time.Duration
	switch {
	case len(c.unsent) > 0:
		// The longer the peer has not read, the later.
		wait = min(max(time.Since(c.stalledSince)/2, firstRecheck), maxRecheck)
	case !c.closeBy.IsZero():
		wait = time.Until(c.closeBy)
	case c.socket == nil:
		wait = parkedRecheck
	default:
		c.stopRecheck()
		return
	}
	if c.recheck == nil {
		c.recheck = time.AfterFunc(wait, c.Wake)
	} else {
		c.recheck.Reset(wait)
	}
}

func (c *conn) stopRecheck() {
	if c.recheck != nil {
		c.recheck.Stop()
		c.recheck = nil
	}
}

// close ends the connection from this side.
func (c *conn) close(cause error) {
	if len(c.unsent) > 0 {
		// The peer is not reading. A reset frees what the kernel holds for it.
		_ = syscall.SetsockoptLinger(c.fd, syscall.SOL_SOCKET, syscall.SO_LINGER, &syscall.Linger{Onoff: 1})
	}
	if c.socket != nil {
		c.leaveEngine()
	} else {
		c.dropParked()
	}
	c.finish(cause)
}

// leaveEngine has gnet close its descriptor, which is gone even if that fails.
func (c *conn) leaveEngine() {
	socket := c.socket
	c.socket = nil
	_ = socket.EventLoop().Close(socket)
}

// closedByEngine is told of each socket that gnet is about to close.
func (c *conn) closedByEngine(socket gnet.Conn, cause error) {
	if c.socket != socket {
		return // The connection asked for it, and holds the lock.
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.flush()
	c.socket = nil
	c.finish(cause)
}

func (c *conn) finish(cause error) {
	switch {
	case !c.wantsInput():
		cause = nil
	case cause == nil:
		cause = net.ErrClosed // The loop is stopping.
	}
	handler := c.handler
	c.handler, c.unsent = nil, nil
	c.woken.Store(true)
	c.stopRecheck()
	c.loop.connCount.Add(-1)
	c.loop.gate.Release()
	handler.Closed(netconn.Cause(cause))
}
