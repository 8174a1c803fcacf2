package compressed

import (
	"errors"
	"slices"
	"sync"

	"github.com/troupemq/troupe/supervision"
)

// turnBytes is about the most that one call unpacks, however little it was packed into.
const turnBytes = 512 << 10

var plains = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// ErrUnsupported is the cause when the first bytes from the peer are not [Preamble].
var ErrUnsupported = errors.New("the far side does not take compression, as it is an older Troupe or no Troupe; upgrade it, or turn compression off")

// A Conn is the [supervision.Handler] of a stream, and its own handler's stream. Both ends are alike.
type Conn struct {
	supervision.Stream
	handler supervision.Handler

	// held is input that has yet to be unpacked. While it may have a whole block,
	// backlog is set and the stream is paused, so it is one read and one block at most.
	held            []byte
	paused, backlog bool
	heardBytes      int // of the preamble
	spoke           bool
	err             error
}

// Wrap puts the layer under the handlers that accept makes.
func Wrap(accept supervision.Acceptor) supervision.Acceptor {
	return func(stream supervision.Stream) supervision.Handler { return NewConn(stream, accept) }
}

// NewConn calls accept.
func NewConn(stream supervision.Stream, accept supervision.Acceptor) *Conn {
	c := &Conn{Stream: stream}
	c.handler = accept(c)
	return c
}

// Err is what was wrong with the peer's bytes, if anything. It ends the connection, and is the cause that the handler is told.
func (c *Conn) Err() error { return c.err }

// Pause implements [supervision.Stream].
func (c *Conn) Pause(paused bool) {
	if c.paused && !paused && c.backlog {
		c.Wake()
	}
	c.paused = paused
	c.Stream.Pause(paused || c.backlog)
}

// Input implements [supervision.Handler].
func (c *Conn) Input(data []byte) {
	for ; c.err == nil && c.heardBytes < len(Preamble) && len(data) > 0; c.heardBytes, data = c.heardBytes+1, data[1:] {
		if data[0] != Preamble[c.heardBytes] {
			c.err = ErrUnsupported
		}
	}
	switch {
	case c.err != nil:
	case len(c.held) == 0:
		c.held = append([]byte(nil), c.unpack(data)...)
	default:
		c.held = append(c.held, data...)
		c.unpackHeld()
	}
}

func (c *Conn) unpackHeld() {
	if c.held = c.unpack(c.held); !c.backlog && len(c.held) < cap(c.held)/4 || len(c.held) == 0 {
		c.held = append([]byte(nil), c.held...) // An idle connection must not keep a burst's memory.
	}
}

// unpack gives the handler a turn's worth of blocks, and returns what is left.
func (c *Conn) unpack(data []byte) []byte {
	u := unpackers.Get().(*unpacker)
	defer unpackers.Put(u)
	whole := true
	for doneBytes := 0; whole && !c.paused && doneBytes < turnBytes; {
		var plain []byte
		plain, data, c.err = u.next(data)
		if whole, doneBytes = plain != nil, doneBytes+len(plain); whole {
			c.handler.Input(plain)
		}
	}
	if c.backlog = whole && len(data) > 0; c.backlog && !c.paused {
		c.Wake()
	}
	c.Stream.Pause(c.paused || c.backlog)
	return data
}

// Output implements [supervision.Handler].
func (c *Conn) Output(scratch []byte, room int) (data []byte, last bool) {
	if c.backlog && !c.paused {
		c.unpackHeld()
	}
	if c.err != nil {
		return nil, true
	}
	if data = scratch; room > 0 && !c.spoke {
		data, c.spoke = append(data, Preamble...), true
	}
	buffer := plains.Get().(*[256 << 10]byte)
	defer plains.Put(buffer)
	plain, last := c.handler.Output(buffer[:0], room)
	for block := range slices.Chunk(plain, maxBlockBytes) {
		data = appendBlock(data, block)
	}
	return data, last
}

// Closed implements [supervision.Handler].
func (c *Conn) Closed(cause error) {
	if c.held = nil; c.err != nil {
		cause = c.err
	}
	c.handler.Closed(cause)
}
