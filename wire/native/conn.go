package native

import (
	"container/list"
	"runtime/debug"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/internal/frame"
)

type phase uint8

const (
	awaitingPreamble phase = iota
	awaitingHello
	serving
	// ending has closed the sessions, and only has its last replies to write.
	ending
)

// These reach a connection through its port, among the core's events.
type (
	tick     struct{}
	shutdown struct{}
)

// A conn is the handler of one connection.
type conn struct {
	server *Server
	entry  *list.Element // in the server's registry; nil if it came too late
	stream supervision.Stream
	port   *supervision.Port
	events []any // the last that the port gave, for reuse
	timer  supervision.Timer

	phase phase
	// silentTicks counts ticks since the last whole frame. Counting them, rather
	// than time, does not blame the peer for a pause of the broker's own.
	silentTicks int

	firstBytes []byte // until they name a protocol
	splitter   frame.Splitter
	reader     frame.Reader
	writer     frame.Writer

	sessions frame.Table[session]
	links    frame.Table[link]
	staged   []*session // with commands yet to be posted

	transactions frame.Table[transaction]
	// requests counts those whose answers have yet to be encoded, and recovers some of them.
	requests, recovers int
	listings           supervision.FIFO[listing]

	// replies is every encoded frame but deliveries, and goes out ahead of them.
	replies    []byte
	confirming []*link // whose totals have changed since they were written
	delivering supervision.FIFO[*session]
}

// Input implements [supervision.Handler].
func (c *conn) Input(data []byte) {
	defer func() {
		if cause := recover(); cause != nil {
			c.crashed(cause)
		}
	}()
	if c.phase == awaitingPreamble {
		data = c.greet(data)
	}
	if err := c.readFrames(data); err != nil {
		c.fail(err)
	}
	c.postStaged()
}

// Output implements [supervision.Handler].
func (c *conn) Output(scratch []byte, room int) (data []byte, last bool) {
	defer func() {
		if cause := recover(); cause != nil {
			c.crashed(cause)
			data, last = nil, true // Frames have been lost, so nothing may follow.
		}
	}()
	c.takeEvents()
	if room > 0 {
		c.writeConfirms()
		data = c.writeDeliveries(c.writeListings(c.writeReplies(scratch, room), room), room)
		c.postStaged()
	}
	return data, c.phase == ending && len(c.replies) == 0
}

// Closed implements [supervision.Handler].
func (c *conn) Closed(cause error) {
	if c.phase != ending && c.splitter.MidFrame() {
		c.server.config.Logger.Warn("connection ended in the middle of a frame", "remote", c.stream.Remote(), "cause", cause)
	} else {
		c.server.config.Logger.Debug("connection closed", "remote", c.stream.Remote(), "cause", cause)
	}
	c.release(nil)
	c.replies = nil
	if c.entry != nil {
		for _, done := range c.server.open.remove(c.entry) {
			done()
		}
	}
}

// greet reads the preamble and returns what follows it.
func (c *conn) greet(data []byte) []byte {
	had := len(c.firstBytes)
	c.firstBytes = append(c.firstBytes, data[:min(len(data), detectBytes-had)]...)
	switch match, undecided := detect(c.firstBytes); {
	case undecided:
	case match == nil:
		c.fail(fault.New(fault.Protocol, "the first bytes, %q, are of no known protocol", c.firstBytes))
	case match.name != nativeName:
		c.server.config.Logger.Warn("refused a client of another protocol", "remote", c.stream.Remote(), "protocol", match.name)
		c.replies = []byte(match.answer)
		c.end(nil)
	default:
		c.phase, c.firstBytes, c.replies = awaitingHello, nil, []byte(frame.Preamble)
		return data[len(frame.Preamble)-had:]
	}
	return nil
}

func (c *conn) tickAfter(d time.Duration) {
	if c.timer != nil {
		c.timer.Stop()
	}
	port := c.port
	c.timer = c.server.config.Clock.AfterFunc(d, func() { port.Post(tick{}) })
}

func (c *conn) tick() {
	if c.phase != serving {
		c.fail(fault.New(fault.Timeout, "no handshake within %v", handshakeTimeout))
		return
	}
	interval := c.server.config.Heartbeat
	patience := frame.MissedHeartbeats * interval
	if c.silentTicks++; c.silentTicks > frame.MissedHeartbeats {
		c.fail(fault.New(fault.Timeout, "no whole frame for %v; send a heartbeat every %v", patience, interval))
		return
	}
	for l := range c.links.All() {
		if l.producer != nil && l.producer.stalled() {
			c.fail(fault.New(fault.Timeout, "no chunk of the message on link %d for %v", l.id, patience))
			return
		}
		if l.consumer != nil {
			l.consumer.trim()
		}
	}
	if len(c.replies) == 0 {
		c.replies = c.writer.Heartbeat(nil)
	}
	c.tickAfter(interval)
}

// fail closes the connection for the peer's fault.
func (c *conn) fail(err *fault.Error) {
	c.server.config.Logger.Warn("closing connection", "remote", c.stream.Remote(), "error", err)
	c.dismiss(err)
}

func (c *conn) crashed(cause any) {
	c.server.config.Logger.Error("connection handler panicked",
		"remote", c.stream.Remote(), "panic", cause, "stack", string(debug.Stack()))
	c.confirming = nil
	c.dismiss(fault.New(fault.Internal, "the broker's log has the cause"))
}

// dismiss tells the peer why the connection ends, and ends it.
func (c *conn) dismiss(err *fault.Error) {
	if c.phase == ending {
		return
	}
	if c.phase == awaitingPreamble {
		c.replies = []byte(frame.Preamble)
	}
	c.writeConfirms()
	c.replies = c.writer.Close(c.replies, frame.Close{Err: err})
	c.end(err)
}

// end closes the stream once the replies are out, or the peer has had its time.
func (c *conn) end(err *fault.Error) {
	c.release(err)
	c.timer = c.server.config.Clock.AfterFunc(lingerTimeout, c.stream.Abort)
}

// release closes the sessions, after the commands already decoded, and drops all but the replies.
func (c *conn) release(err *fault.Error) {
	c.phase = ending
	c.timer.Stop()
	c.port.Close()
	for s := range c.sessions.All() {
		c.abandon(s, err)
	}
	c.sessions, c.links, c.splitter = frame.Table[session]{}, frame.Table[link]{}, frame.Splitter{}
	c.transactions, c.listings = frame.Table[transaction]{}, supervision.FIFO[listing]{}
	c.staged, c.confirming, c.delivering = nil, nil, supervision.FIFO[*session]{}
}

// abandon may run during recovery from a panic, so it lets no other escape.
func (c *conn) abandon(s *session, err *fault.Error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.server.config.Logger.Error("closing a session panicked", "remote", c.stream.Remote(), "panic", cause)
		}
	}()
	if s.identifying {
		s.dropWithheld()
	}
	s.close(err)
	s.post()
}
