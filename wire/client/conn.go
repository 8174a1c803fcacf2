package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/clientcore"
	"github.com/troupemq/troupe/wire/transport"
)

// A Conn is a connection to a broker. One serves any number of producers and
// subscriptions, and none of them holds up another.
type Conn struct {
	maxMessageBytes int64
	done            chan struct{}

	mu   sync.Mutex // guards core, with its producers and subscriptions
	core *clientcore.Conn
}

// Dial connects to the first host that answers, of those in a URL such as
// "troupe://localhost" or "troupe://user:password@a:5672,b:5672".
// The default port is 5672.
func Dial(ctx context.Context, url string, options ...DialOption) (*Conn, error) {
	target, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	world := clientcore.WorldFrom(ctx)
	settings := dialSettings{Clock: world.Clock, User: target.user, Password: target.password}
	if settings.Clock == nil {
		settings.Clock = supervision.SystemClock()
	}
	for _, option := range options {
		option.dial(&settings)
	}
	dial := transport.Dial
	if world.Network != nil {
		dial = world.Network.Dial
	}
	var failures []error
	for _, address := range target.addresses {
		c := &Conn{core: clientcore.New(clientcore.Config(settings)), done: make(chan struct{})}
		if err = ctx.Err(); err == nil {
			dial(address, c.accept)
			if err = c.handshake(ctx); err == nil {
				return c, nil
			}
		}
		if !strings.Contains(err.Error(), address) {
			err = fmt.Errorf("cannot connect to %s: %w", address, err)
		}
		if failures = append(failures, err); ctx.Err() != nil {
			break
		}
	}
	return nil, errors.Join(failures...)
}

func (c *Conn) handshake(ctx context.Context) error {
	if err := c.run(ctx, c.core.Ready).free(); err != nil {
		_ = c.Close() // Nothing has been sent, so nothing can be in doubt.
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.maxMessageBytes = c.core.MaxMessageBytes()
	return nil
}

// Close closes every producer and subscription in good order, and then the
// connection. It waits up to five seconds for the sends and acks already made
// to reach the disk, and returns an error if any is left in doubt.
// Calling it again does no harm.
func (c *Conn) Close() error { return c.run(context.Background(), c.core.Close).free() }

// Done is closed when the connection has ended, by Close or otherwise.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Err is why the connection has ended or is closing, or nil.
func (c *Conn) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.core.Err()
}

// MaxMessageSize is the most bytes that the broker takes in a message's body and properties together.
func (c *Conn) MaxMessageSize() int64 { return c.maxMessageBytes }

// Send sends one message and waits for its confirm, which for a durable message
// means that it is on disk. Concurrent calls share their trips to the disk.
//
// If ctx ends or the connection is lost first, the message may or may not have arrived.
func (c *Conn) Send(ctx context.Context, destination string, message Message) error {
	m, err := c.prepare(ctx, message)
	if err != nil {
		return err
	}
	return c.run(ctx, func(call *clientcore.Call) { c.core.SharedProducer(destination).Send(m, call) }).free()
}

// prepare copies a body that the core would keep. That takes too long to do under the lock.
func (c *Conn) prepare(ctx context.Context, m Message) (clientcore.Message, error) {
	if err := ctx.Err(); err != nil {
		return clientcore.Message{}, err
	}
	if len(m.Body) > clientcore.CopiedBodyBytes && int64(len(m.Body)) <= c.maxMessageBytes {
		// One long copy cannot be preempted, so a garbage collection would stall every goroutine on it.
		body := make([]byte, 0, len(m.Body))
		for piece := range slices.Chunk(m.Body, clientcore.CopiedBodyBytes) {
			body = append(body, piece...)
		}
		m.Body = body
	}
	return m.forCore(), nil
}

// A link is a producer or subscription of the core.
type link interface{ Close(*clientcore.Call) }

// openLink waits for the broker's answer, and closes the link if ctx ends first.
func openLink[L link](ctx context.Context, c *Conn, open func(*clientcore.Call) L) (L, error) {
	var l L
	if err := ctx.Err(); err != nil {
		return l, err
	}
	err := c.run(ctx, func(call *clientcore.Call) { l = open(call) }).free()
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		l.Close(nil)
	}
	return l, err
}
