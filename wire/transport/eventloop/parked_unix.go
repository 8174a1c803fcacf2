//go:build unix

package eventloop

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/panjf2000/gnet/v2"
	"golang.org/x/sys/unix"
)

// gnet cannot stop reading a socket, so a connection that pauses is parked: it
// keeps a duplicate of the descriptor, and has gnet close its own.
//
// When it resumes, the loop reads the duplicate itself, and enrolls the socket
// again only once that runs dry. So a peer that floods stays parked, and its
// pauses cost no system call.

const (
	// parkedRecheck is how often a parked connection looks whether its peer has gone.
	parkedRecheck = time.Second
	// hangUpGrace is how long a pause may last once the peer has closed. What a
	// sender wrote just before it left is thus still read after a short one.
	hangUpGrace = 3 * time.Second
	enrollRetry = 50 * time.Millisecond
)

// holdsInput is false once the connection is ending, when input is read and dropped.
func (c *conn) holdsInput() bool { return c.paused.Load() && c.wantsInput() }

func (c *conn) mayReadParked() bool { return c.socket == nil && !c.holdsInput() && !c.enrolling.Load() }

func duplicate(fd int) (int, error) {
	fd, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	return fd, os.NewSyscallError("dup", err)
}

func (c *conn) park() {
	fd, err := duplicate(c.fd)
	if err != nil && c.loop.gate.GiveUpSpare() {
		fd, err = duplicate(c.fd)
	}
	if err != nil {
		c.close(err) // To read on would take memory without bound.
		return
	}
	c.fd = fd
	c.leaveEngine()
	c.loop.parked[c] = struct{}{}
}

func (c *conn) dropParked() {
	delete(c.loop.parked, c)
	_ = syscall.Close(c.fd) // The descriptor is gone even if this fails.
}

func (c *conn) unpark(socket gnet.Conn) {
	c.enrolling.Store(false)
	if c.handler == nil {
		_ = socket.EventLoop().Close(socket)
		return
	}
	c.dropParked()
	c.socket, c.fd = socket, socket.Fd()
}

// readParked does for a parked connection what gnet does for the others.
func (l *loop) readParked(c *conn) {
	c.mu.Lock()
	data := c.read(l.scratch[:readBytes])
	c.mu.Unlock()
	if len(data) > 0 {
		l.deliver(c, data)
		l.runTurns()
	}
}

func (c *conn) read(buffer []byte) []byte {
	if !c.mayReadParked() {
		c.checkPeer()
		return nil
	}
	c.hungUpSince = time.Time{}
	n, err := syscall.Read(c.fd, buffer)
	switch {
	case n > 0:
		return buffer[:n]
	case err == nil:
		c.flush()
		c.dropParked()
		c.finish(io.EOF)
	case isTransient(err):
		c.loop.enrollLater(c)
	default:
		c.close(os.NewSyscallError("read", err))
	}
	return nil
}

// checkPeer ends a connection whose peer has gone, although input that it has not read hides that.
func (c *conn) checkPeer() {
	polled := []unix.PollFd{{Fd: int32(c.fd), Events: hangUpAsked}}
	_, _ = unix.Poll(polled, 0) // If it is interrupted, the next check will do.
	switch events := polled[0].Revents; {
	case events&unix.POLLERR != 0:
		c.breaks(io.EOF)
	case events&hangUpTold == 0:
	case c.hungUpSince.IsZero():
		c.hungUpSince = time.Now()
	case time.Since(c.hungUpSince) >= hangUpGrace:
		c.close(io.EOF)
	}
}

// enrollLater needs a goroutine, since enrolling waits for the loop.
func (l *loop) enrollLater(c *conn) {
	c.enrolling.Store(true)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopping {
		return
	}
	l.enrollers.Go(func() {
		l.enrollMu.Lock()
		defer l.enrollMu.Unlock()
		socket, err := c.reopen()
		if err == nil {
			err = l.enroll(socket, c)
		}
		if err != nil {
			time.AfterFunc(enrollRetry, func() {
				c.enrolling.Store(false)
				c.Wake()
			})
		}
	})
}

// reopen returns a parked socket in the only form that gnet takes.
func (c *conn) reopen() (net.Conn, error) {
	c.mu.Lock()
	fd, err := -1, net.ErrClosed
	if c.handler != nil {
		fd, err = duplicate(c.fd)
	}
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), c.remote)
	defer file.Close()
	socket, err := net.FileConn(file)
	if err == nil && socket.RemoteAddr() == nil {
		// It has been reset, and gnet would panic.
		return nil, errors.Join(syscall.ENOTCONN, socket.Close())
	}
	return socket, err
}

// closeParked is for a loop that has stopped.
func (l *loop) closeParked() {
	for c := range l.parked {
		c.mu.Lock()
		c.close(nil)
		c.mu.Unlock()
	}
}
