package bench

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/amqp/peer"
	"github.com/troupemq/troupe/wire/transport"
)

// closeWait is how long a broker has to answer a close.
const closeWait = time.Second

var errClosed = errors.New("the connection is closed")

// CheckAMQPURL finds the mistakes in one.
func CheckAMQPURL(text string) error {
	_, _, err := parseAMQPURL(text)
	return err
}

// parseAMQPURL never quotes the URL, which may hold a password.
func parseAMQPURL(text string) (u *url.URL, address string, err error) {
	if u, err = url.Parse(text); err == nil && u.Hostname() != "" && strings.Trim(u.Path, "/") == "" && !strings.ContainsAny(text, "?#") && !strings.Contains(u.Host, ",") {
		port := cmp.Or(u.Port(), map[string]string{"amqp": "5672", "amqps": "5671"}[u.Scheme])
		if n, err := strconv.ParseUint(port, 10, 16); err == nil && n > 0 {
			return u, net.JoinHostPort(u.Hostname(), port), nil
		}
	}
	return nil, "", errors.New("write amqp[s]://[USER:PASSWORD@]HOST[:PORT], with one host, no path, and %-escapes for punctuation in the user and password")
}

// An amqpConn is the blocking shell around a [peer.Conn], and its [supervision.Handler].
type amqpConn struct {
	stream       supervision.Stream
	largestBytes int
	gone         chan struct{} // closed with the socket

	mutex sync.Mutex
	waiters
	core   *peer.Conn
	ticker *time.Timer
	opened bool
	links  []*amqpLink
	// starved are the senders for whose message the core was not ready.
	starved []*amqpLink
	// followed are the receivers whose followers have had messages in this read.
	followed []*amqpLink

	sending sync.Mutex // held during send, and guards what follows
	senders map[destination]sender
}

func dialAMQP(ctx context.Context, e endpoint) (connection, error) {
	u, address, err := parseAMQPURL(e.url)
	if err != nil {
		return nil, err
	}
	password, _ := u.User.Password()
	c := &amqpConn{largestBytes: e.largestBytes, gone: make(chan struct{}), senders: map[destination]sender{}}
	c.core = peer.New(peer.Config{ContainerID: "troupe-bench-" + rand.Text(), Hostname: u.Hostname(), User: u.User.Username(), Password: password})
	c.changed.L = &c.mutex
	accept := func(stream supervision.Stream) supervision.Handler {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.stream, c.ticker = stream, time.AfterFunc(0, c.tick)
		return c
	}
	if u.Scheme == "amqps" {
		transport.DialTLS(address, cmp.Or(e.tls, &tls.Config{}), accept)
	} else {
		transport.Dial(address, accept)
	}
	if err := c.when(ctx, &c.waiters, func() bool { return c.opened }, nil); err != nil {
		c.stream.Abort()
		return nil, fmt.Errorf("cannot connect to %s: %w", address, err)
	}
	return c, nil
}

// when waits until ready says so, once, and then acts. Both run under the lock, and
// either may be nil. It gives up when w or the connection has ended.
func (c *amqpConn) when(ctx context.Context, w *waiters, ready func() bool, act func() error) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if err := w.await(ctx, &c.waiters, ready); err != nil || act == nil {
		return err
	}
	defer c.stream.Wake()
	return act()
}

func (c *amqpConn) tick() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.err == nil {
		c.ticker.Reset(c.core.Tick(time.Now()))
		c.noteChange()
		c.stream.Wake()
	}
}

func (c *amqpConn) noteChange() {
	if c.core.Done() && c.err == nil {
		c.end(c.core.Err())
	}
	c.wakeStarved()
}

func (c *amqpConn) end(cause error) {
	c.err = cmp.Or(c.err, cause, errClosed)
	c.changed.Broadcast()
	for _, l := range c.links {
		l.changed.Broadcast()
	}
}

func (c *amqpConn) wakeStarved() {
	c.starved = slices.DeleteFunc(c.starved, func(l *amqpLink) bool {
		if l.starved = !l.core.Ready() && !l.core.Hungry(); !l.starved {
			l.changed.Broadcast()
		}
		return !l.starved
	})
}

func (c *amqpConn) Input(data []byte) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	events := c.core.Input(data)
	for i := range events {
		if e := &events[i]; e.Kind == peer.Opened {
			c.opened = true
			c.ticker.Reset(0)
			c.changed.Broadcast()
		} else {
			e.Link.Owner.(*amqpLink).take(e)
		}
	}
	c.endRuns()
	c.noteChange()
}

func (c *amqpConn) Output(scratch []byte, room int) (data []byte, last bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	data = c.core.Output(scratch, room)
	c.wakeStarved() // There may be room now.
	return data, c.core.Done() && len(data) < room
}

func (c *amqpConn) Closed(cause error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if cause != nil && c.opened {
		cause = fmt.Errorf("connection lost: %w", cause)
	}
	c.end(cause)
	c.ticker.Stop()
	close(c.gone)
}

func (c *amqpConn) watch(ctx context.Context, lost func(error)) {
	select {
	case <-c.gone:
		lost(c.err) // It no longer changes.
	case <-ctx.Done():
	}
}

func (c *amqpConn) Close() error {
	err := c.when(context.Background(), &c.waiters, nil, func() error {
		c.core.Close()
		return nil
	})
	defer time.AfterFunc(closeWait, c.stream.Abort).Stop()
	<-c.gone
	return err
}
