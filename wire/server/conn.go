package server

import (
	"container/list"
	"sync/atomic"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// Signals reach a connection from other goroutines.
const (
	deadlinePassed uint32 = 1 << iota
	shuttingDown
	dismissed
	sentAway
	lastCall
)

// A way is how a stream has come.
type way uint8

const (
	inClear way = iota
	overTLS
	inProcess
	fromMember
)

// A conn is the handler that the transport sees.
type conn struct {
	detector
	entry    *list.Element // in the registry; nil if it came too late, or has closed
	deadline supervision.Timer
	signals  atomic.Uint32
	way      way
	trusted  bool
	isBridge bool
	member   string   // its id, if the way is fromMember
	parting  *parting // nil unless it is being sent to another member
	// record is set by a login, under the registry's lock.
	record *actors.Connection
	// dismissal is why an operator has ended it.
	dismissal atomic.Pointer[fault.Error]
}

func (c *conn) raise(signal uint32) {
	c.signals.Or(signal)
	c.stream.Wake()
}

// Output implements [supervision.Handler].
func (c *conn) Output(scratch []byte, room int) (data []byte, last bool) {
	if c.signals.Load() != 0 {
		// What the core has posted by now, such as a confirm, goes ahead of the dismissal.
		if _, last := c.detector.Output(scratch, 0); last {
			return nil, true
		}
		c.obey(c.signals.Swap(0))
	}
	data, last = c.detector.Output(scratch, room)
	if c.parting != nil && !last {
		c.part()
	}
	if c.deadline != nil && c.Greeted() {
		c.stopDeadline()
	}
	return data, last
}

func (c *conn) obey(signals uint32) {
	if signals&(sentAway|lastCall) != 0 {
		c.beginParting(signals&lastCall != 0)
	}
	switch {
	case signals&shuttingDown != 0:
		c.stopDeadline()
		c.Dismiss(&fault.Error{Code: fault.ShuttingDown})
	case signals&dismissed != 0:
		c.stopDeadline()
		c.Dismiss(c.dismissal.Load())
	case signals&deadlinePassed != 0 && c.deadline != nil && !c.Greeted():
		c.fail(fault.New(fault.Timeout, "no handshake within %v", handshakeTimeout))
	}
}

func (c *conn) stopDeadline() {
	if c.deadline != nil {
		c.deadline.Stop()
		c.deadline = nil
	}
}

// Closed implements [supervision.Handler].
func (c *conn) Closed(cause error) {
	if c.stopDeadline(); c.parting != nil {
		c.parting.timer.Stop()
	}
	c.detector.Closed(cause)
	c.notify(actors.ConnectionClosed)
	for _, done := range c.server.open.remove(c) {
		done()
	}
}
