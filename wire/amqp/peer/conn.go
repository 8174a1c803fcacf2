package peer

import (
	"cmp"
	"errors"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/amqp/codec"
)

const (
	// maxFrameBytes is the most that is accepted, or sent whatever the broker allows.
	maxFrameBytes = 128 << 10
	// backlogBytes of output hold transfers back.
	backlogBytes = 256 << 10

	defaultIdleTimeout = time.Minute
)

// ErrNotReady refuses a call that comes too early or too late. It changes nothing.
var ErrNotReady = errors.New("the AMQP connection or link is not ready")

// A Config describes a connection.
type Config struct {
	// ContainerID names this client, and Hostname the broker or its virtual host.
	ContainerID, Hostname string
	// With a User the login is SASL PLAIN, and otherwise ANONYMOUS or, failing that, EXTERNAL.
	User, Password string
	// IdleTimeout is how long the broker may be silent, or take to open or close. 0 is a minute.
	IdleTimeout time.Duration
}

// A phase says what a connection waits for.
type phase uint8

const (
	saslHeader phase = iota
	saslMechanisms
	saslOutcome
	amqpHeader
	openFrame
	beginFrame
	opened
	closeFrame
	done
)

// A Conn is not safe for concurrent use.
type Conn struct {
	config   Config
	phase    phase
	closed   bool // close has been written
	err      error
	splitter codec.Splitter
	events   []Event

	out        []byte
	takenBytes int // of out, by Output
	frameBytes int // the most that may be sent

	keepAlive
	session
}

// New returns a connection whose first bytes are ready for [Conn.Output]. [Conn.Tick] is due at once.
func New(config Config) *Conn {
	config.IdleTimeout = cmp.Or(config.IdleTimeout, defaultIdleTimeout)
	return &Conn{config: config, out: []byte(codec.SASLHeader), frameBytes: maxFrameBytes, keepAlive: keepAlive{heard: true}}
}

// Done reports whether the connection has ended, and all its links with it.
func (c *Conn) Done() bool { return c.phase == done }

// Err is why it is done. It is nil only after [Conn.Close]. The broker's own wraps a [*codec.Error].
func (c *Conn) Err() error { return c.err }

// Close ends the connection, after what has been settled so far. A message that is only partly sent is given up.
func (c *Conn) Close() {
	switch {
	case c.phase < amqpHeader:
		c.phase = done
	case c.phase < closeFrame:
		c.mustWrite(&codec.Close{})
		c.closed, c.heard = true, true
		if c.phase == opened {
			c.phase = closeFrame
		} else {
			c.phase = done
		}
	}
}

// Input takes bytes from the broker. The events are valid until the next Input, and share the memory of data.
func (c *Conn) Input(data []byte) []Event {
	clear(c.events)
	c.events = c.events[:0]
	for len(data) > 0 && c.phase != done {
		var err *fault.Error
		if data, err = c.read(data); err != nil {
			c.fail(err)
		}
	}
	c.heard = c.heard || c.phase == opened
	return c.events
}

func (c *Conn) read(data []byte) (rest []byte, err *fault.Error) {
	if c.phase == saslHeader || c.phase == amqpHeader {
		header, rest := c.splitter.Header(data)
		if header == nil {
			return nil, nil
		}
		return rest, c.onHeader(string(header))
	}
	f, rest, whole, err := c.splitter.Frame(data, maxFrameBytes)
	if !whole || len(f.Body) == 0 {
		return rest, err
	}
	if c.phase == opened && !f.SASL && f.Channel == c.brokerChannel {
		var t codec.Transfer
		if payload, ok := t.ReadUsual(f.Body); ok {
			return rest, c.onTransfer(&t, payload)
		}
	}
	d, v, payload, err := f.Performative()
	switch {
	case err != nil:
		return nil, err
	case f.SASL != (c.phase < amqpHeader):
		return nil, violation("a frame whose type is not that of its protocol header")
	case d == codec.DescribesClose && !f.SASL:
		return rest, c.onClose(v)
	case c.phase < opened:
		return rest, c.onHandshake(f.Channel, v)
	case c.phase == closeFrame:
		return rest, nil // It crossed the close.
	case f.Channel != c.brokerChannel:
		return nil, violation("a frame on channel %d, which has no session", f.Channel)
	}
	return rest, c.onSessionFrame(d, v, payload)
}

func violation(format string, args ...any) *fault.Error {
	return fault.New(fault.Protocol, "the broker sent "+format, args...)
}

func (c *Conn) onClose(v codec.Value) *fault.Error {
	var frame codec.Close
	if err := codec.Decode(v, &frame); err != nil {
		return err
	}
	if c.phase == closeFrame && frame.Error == nil {
		c.phase = done
	} else {
		c.end(ended("connection", frame.Error), nil)
	}
	return nil
}

// fail tells the broker why the connection ends.
func (c *Conn) fail(err *fault.Error) {
	condition := codec.IllegalState
	if err.Code == fault.Timeout {
		condition = codec.ResourceLimitExceeded
	}
	c.end(err, describe(condition, err))
}

func (c *Conn) end(err error, tell *codec.Error) {
	if c.phase >= amqpHeader && !c.closed {
		c.mustWrite(&codec.Close{Error: tell})
	}
	c.phase, c.err, c.closed = done, err, true
}

// write adds a frame to the output, unless it is more than the broker takes.
func (c *Conn) write(frame codec.Composite) error {
	c.flushSettled()
	start := len(c.out)
	c.out = codec.AppendFrame(c.out, 0, frame)
	if sizeBytes := len(c.out) - start; sizeBytes > c.frameBytes {
		c.out = c.out[:start]
		return fault.New(fault.TooLarge, "a frame of %d bytes, when the broker's max-frame-size is %d", sizeBytes, c.frameBytes)
	}
	return nil
}

// mustWrite is for a frame that is within [codec.MinFrameBytes], or comes before the broker's limit is known.
func (c *Conn) mustWrite(frame codec.Composite) {
	c.flushSettled()
	c.out = codec.AppendFrame(c.out, 0, frame)
}

func (c *Conn) backlogged() bool { return len(c.out)-c.takenBytes >= backlogBytes }

// Output appends up to room bytes for the broker.
func (c *Conn) Output(out []byte, room int) []byte {
	if c.phase == opened && !c.backlogged() {
		c.flushSettled()
		c.writeFlows()
		c.resume()
	}
	taken := c.out[c.takenBytes:]
	taken = taken[:min(len(taken), room)]
	out, c.spoke = append(out, taken...), c.spoke || len(taken) > 0
	if c.takenBytes += len(taken); c.takenBytes >= len(c.out)/2 {
		c.out, c.takenBytes = append(c.out[:0], c.out[c.takenBytes:]...), 0
	}
	return out
}
