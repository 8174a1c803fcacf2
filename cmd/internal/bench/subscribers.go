package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/troupemq/troupe/cmd/internal/child"
	"github.com/troupemq/troupe/wire/client"
)

const (
	idleSubscribers = 10_000
	longestQuiet    = 30 * time.Second
)

// An idler is a connection with one subscriber.
type idler interface {
	receive(ctx context.Context) (body []byte, err error)
	leave() error
}

type linkIdler struct {
	receiver
	conn connection
}

func (i linkIdler) leave() error { return i.conn.Close() }

// A crowd is the idle subscribers of one topic, on a broker of their own.
type crowd struct {
	options Options
	broker  *child.Broker
	topic   destination
	idlers  []idler
}

// A footprint is what the broker holds. A figure that cannot be had is nil.
type footprint struct{ rssMiB, heapMiB, descriptors, seconds *float64 }

func measureCrowd(ctx context.Context, options Options, dataDir string) (result Result, err error) {
	// The broker says at this level how much of its heap is live.
	broker, err := child.Start(ctx, dataDir, append([]string{"--log-level=debug"}, options.ServeFlags...)...)
	if err != nil {
		return result, err
	}
	c := &crowd{options: options, broker: broker, topic: destination{"troupe-bench.idle", true}}
	result, err = c.measure(ctx, int(cmp.Or(options.Count, idleSubscribers)))
	err = errors.Join(err, broker.Stop())
	for _, left := range c.idlers {
		if left != nil {
			_ = left.leave() // The run has failed already.
		}
	}
	return result, err
}

func (c *crowd) measure(ctx context.Context, count int) (r Result, err error) {
	var before, during, after footprint
	// One goes first, so that the code and the topic are not counted among the subscribers' costs.
	for _, step := range []func() error{
		func() error { return c.arrive(ctx, 1) },
		func() error { return c.depart(ctx) },
		func() error { return c.settle(ctx, &before) },
		func() error { return c.arrive(ctx, count) },
		func() error { return c.settle(ctx, &during) },
		func() error { return c.depart(ctx) },
		func() error { return c.settle(ctx, &after) },
	} {
		if err := step(); err != nil {
			return r, err
		}
	}
	kibEach := func(from, to *float64) *float64 {
		if from == nil || to == nil {
			return nil
		}
		return figure((*to-*from)*1024/float64(count), 1)
	}
	r = Result{
		Subscribers: count, RSSKiBEach: kibEach(before.rssMiB, during.rssMiB), HeapKiBEach: kibEach(before.heapMiB, during.heapMiB),
		RSSBeforeMiB: before.rssMiB, RSSDuringMiB: during.rssMiB, RSSAfterMiB: after.rssMiB,
		HeapBeforeMiB: before.heapMiB, HeapDuringMiB: during.heapMiB, HeapAfterMiB: after.heapMiB,
		DescriptorsBefore: before.descriptors, DescriptorsDuring: during.descriptors, DescriptorsAfter: after.descriptors,
		ReturnedAfterS: after.seconds,
	}
	_, r.PeakRSSMiB = readMemory(c.broker.PID())
	return r, nil
}

// each does the work for every subscriber, a few at a time.
func (c *crowd) each(ctx context.Context, phase string, work func(ctx context.Context, i int) error) error {
	c.options.reporter(phase)(uint64(len(c.idlers)))
	return forEach(ctx, len(c.idlers), func(ctx context.Context, i int) error {
		if err := work(ctx, i); err != nil {
			return fmt.Errorf("subscriber %d of %d, while %s: %w", i+1, len(c.idlers), phase, err)
		}
		return nil
	})
}

func (c *crowd) arrive(ctx context.Context, count int) error {
	c.idlers = make([]idler, count)
	err := c.each(ctx, "subscribing", func(ctx context.Context, i int) (err error) {
		c.idlers[i], err = c.subscribe(ctx)
		return err
	})
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w; if descriptors have run out, raise the limit (ulimit -n) or lower --count", err)
	}
	return err
}

func (c *crowd) subscribe(ctx context.Context) (idler, error) {
	if c.options.Protocol == STOMP {
		return subscribeSTOMP(ctx, childAddress(c.broker), "/topic/"+c.topic.name)
	}
	conn, err := c.options.childEndpoint(c.broker).dial(ctx, client.NoReconnect())
	if err != nil {
		return nil, err
	}
	link, err := conn.newReceiver(ctx, c.topic, windowMessages, "")
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return linkIdler{link, conn}, nil
}

// depart first proves, with one message, that every subscriber was still one.
func (c *crowd) depart(ctx context.Context) error {
	bodies := newPattern(c.options.SizeBytes)
	message := client.Message{Body: make([]byte, bodies.sizeBytes), Transient: true}
	bodies.fill(message.Body, stamp{})
	limited, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	conn, err := c.options.childEndpoint(c.broker).dial(limited, client.NoReconnect())
	if err != nil {
		return err
	}
	if err := errors.Join(conn.send(limited, c.topic, message), conn.Close()); err != nil {
		return err
	}
	return c.each(ctx, "leaving", func(ctx context.Context, i int) error {
		body, err := c.idlers[i].receive(ctx)
		if err == nil {
			_, err = newChecker(bodies, 1).check(body)
		}
		err, c.idlers[i] = errors.Join(err, c.idlers[i].leave()), nil
		return err
	})
}

// settle leaves the broker alone until it has given its spare memory back, or
// the time is up, and then measures it.
func (c *crowd) settle(ctx context.Context, f *footprint) error {
	began := time.Now()
	for f.heapMiB == nil && time.Since(began) < cmp.Or(c.options.Time, longestQuiet) {
		c.options.reporter("settling")(uint64(len(c.idlers)))
		select {
		case <-time.After(progressInterval):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if liveBytes, at := c.broker.LiveHeap(); at.After(began) {
			f.heapMiB, f.seconds = figure(float64(liveBytes)/(1<<20), 1), figure(at.Sub(began).Seconds(), 1)
		}
	}
	f.rssMiB, _ = readMemory(c.broker.PID())
	f.descriptors = countDescriptors(c.broker.PID())
	return nil
}
