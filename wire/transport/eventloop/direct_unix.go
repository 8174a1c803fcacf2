//go:build unix

package eventloop

import (
	"bytes"
	"sync"
	"syscall"
)

var scratches = sync.Pool{New: func() any { return new([scratchBytes]byte) }}

// A shortcut is the turn that writes a connection's output while its loop is
// asleep. Waking the loop for it cost a waiting producer a sixth of its rate.
//
// It handles only the plain case. A full socket, an error and a close are the loop's.
type shortcut conn

func (s *shortcut) Run() {
	c := (*conn)(s)
	c.mu.Lock()
	done := c.socket == nil || c.writeDirectly()
	c.mu.Unlock()
	if !done {
		c.woken.Store(true)
		c.loop.wake(c)
	}
}

// writeDirectly reports whether nothing is left for the loop to do.
func (c *conn) writeDirectly() bool {
	if c.backlogged || c.leftover != nil || !c.wantsInput() {
		return false
	}
	scratch := scratches.Get().(*[scratchBytes]byte)
	defer scratches.Put(scratch)
	for range outputsPerPass {
		c.woken.Store(false)
		data, last := c.handler.Output(scratch[:0], roomBytes)
		if len(data) == 0 && !last {
			return true
		}
		// The descriptor is still the socket's: gnet closes it after OnClose, which takes the lock.
		n, _ := syscall.Write(c.fd, data)
		if n < len(data) || last {
			c.leftover = &leftover{bytes.Clone(data[max(n, 0):]), last}
			return false
		}
	}
	return false
}

// A leftover is output that the shortcut took and could not finish.
type leftover struct {
	data []byte
	last bool
}
