package bench

import (
	"context"
	"sync/atomic"
	"time"
)

type consumer struct {
	run         *run
	lane        *lane
	conn        connection
	source      destination
	link        receiver
	checker     *checker
	deliveries  latencies
	lastReceipt time.Duration // of a timed message
	received    atomic.Uint64
}

func (c *consumer) subscribe(ctx context.Context) (err error) {
	c.link, err = c.conn.newReceiver(ctx, c.source, windowMessages, c.lane.filter)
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
	if err := c.link.follow(ctx, &follower{check: c.check, counted: c.count}); err != nil {
		return err
	}
	return c.link.Close(ctx)
}

func (c *consumer) check(body []byte) error {
	s, err := c.checker.check(body)
	if err == nil && s.sent != 0 {
		c.lastReceipt = c.run.now()
		c.deliveries.record(c.lastReceipt - s.sent)
	}
	return err
}

func (c *consumer) count(more uint64) {
	c.received.Add(more)
	c.lane.wakeProducers()
}
