package server

import (
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/internal/compressed"
)

const compressedName = "Troupe, compressed"

// A compression is the layer that a bridge may ask for, within which only the native protocol is spoken.
type compression struct {
	*compressed.Conn
	inner detector
}

func newCompression(outer *detector) *compression {
	c := &compression{}
	c.Conn = compressed.NewConn(outer.stream, func(stream supervision.Stream) supervision.Handler {
		c.inner = detector{server: outer.server, door: outer.door, stream: stream, nativeOnly: true}
		return &c.inner
	})
	return c
}

func (c *compression) Greeted() bool            { return c.inner.Greeted() }
func (c *compression) Dismiss(err *fault.Error) { c.inner.Dismiss(err) }

// Closed implements [supervision.Handler].
func (c *compression) Closed(cause error) {
	if err := c.Err(); err != nil {
		c.inner.logFault(fault.New(fault.Protocol, "%v", err))
	}
	c.Conn.Closed(cause)
}
