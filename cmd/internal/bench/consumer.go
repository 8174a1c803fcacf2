package bench

import (
	"context"
	"sync/atomic"

	"github.com/troupemq/troupe/wire/client"
)

const ackRunMessages = 256

type consumer struct {
	run        *run
	conn       *client.Conn
	link       *client.Subscription
	checker    *checker
	deliveries latencies
	received   atomic.Uint64
}

func (c *consumer) subscribe(ctx context.Context) (err error) {
	c.link, err = c.conn.Subscribe(ctx, c.run.destination, client.Prefetch(windowMessages, 0), client.UnconfirmedAcks())
	return err
}

// consume returns when the end marker has come and every ack is on disk.
func (c *consumer) consume(ctx context.Context) error {
	if c.link == nil {
		<-c.run.draining
		if err := c.subscribe(ctx); err != nil {
			return err
		}
	}
	for {
		ended, err := c.takeRun(ctx)
		if err != nil {
			return err
		}
		if ended {
			return c.link.Close(ctx)
		}
		for _, p := range c.run.senders {
			select {
			case p.consumed <- struct{}{}:
			default:
			}
		}
	}
}

// takeRun waits for a message, takes those that are buffered behind it, and
// acknowledges them together.
func (c *consumer) takeRun(ctx context.Context) (ended bool, err error) {
	for taken, length := 1, 1; ; taken++ {
		d, err := c.link.Receive(ctx)
		if err != nil {
			return false, err
		}
		if string(d.Body) == endMarker {
			return true, d.AckThrough(ctx)
		}
		s, err := c.checker.check(d.Body)
		if err != nil {
			return false, err
		}
		if s.sent != 0 {
			c.deliveries.record(c.run.now() - s.sent)
		}
		if taken == 1 {
			length = min(1+c.link.Buffered(), ackRunMessages)
		}
		if taken == length {
			c.received.Add(uint64(taken))
			return false, d.AckThrough(ctx)
		}
	}
}
