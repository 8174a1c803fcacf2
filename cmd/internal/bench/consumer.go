package bench

import (
	"context"
	"sync/atomic"
	"time"
)

const ackRunMessages = 256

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
	for {
		ended, err := c.takeRun(ctx)
		if err != nil {
			return err
		}
		if ended {
			return c.link.Close(ctx)
		}
		c.lane.wakeProducers()
	}
}

// takeRun waits for a message, takes those that are buffered behind it, and
// acknowledges them together.
func (c *consumer) takeRun(ctx context.Context) (ended bool, err error) {
	for taken, length := 1, 1; ; taken++ {
		body, err := c.link.receive(ctx)
		if err != nil {
			return false, err
		}
		if string(body) == endMarker {
			return true, c.link.acknowledge(ctx)
		}
		s, err := c.checker.check(body)
		if err != nil {
			return false, err
		}
		if s.sent != 0 {
			c.lastReceipt = c.run.now()
			c.deliveries.record(c.lastReceipt - s.sent)
		}
		if taken == 1 {
			length = min(1+c.link.Buffered(), ackRunMessages)
		}
		if taken == length {
			c.received.Add(uint64(taken))
			return false, c.link.acknowledge(ctx)
		}
	}
}
