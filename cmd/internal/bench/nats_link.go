package bench

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/client"
)

// subject is also the name of a queue's stream, which may have no dots.
func (c *natsConn) subject(d destination) string {
	name := strings.ReplaceAll(d.name, ".", "_")
	switch {
	case d.topic:
		return "topic." + name
	case c.inMemory:
		return name + "_memory"
	}
	return name
}

type natsSender struct {
	*natsSubscription // for the confirms
	to                string
	core              bool // it gets none
	sent, confirmed   uint64
}

// newSender makes a queue's stream, unless that exists.
func (c *natsConn) newSender(ctx context.Context, to destination) (sender, error) {
	if name, storage := c.subject(to), "file"; !to.topic {
		if c.inMemory {
			storage = "memory"
		}
		if err := c.request(ctx, "$JS.API.STREAM.CREATE."+name, map[string]any{"name": name, "retention": "workqueue", "storage": storage}); err != nil {
			return nil, err
		}
	}
	return c.attachSender(ctx, to)
}

func (c *natsConn) attachSender(ctx context.Context, to destination) (s *natsSender, err error) {
	s = &natsSender{to: c.subject(to), core: to.topic}
	s.natsSubscription, err = c.subscribe(ctx, "", func(_, answer []byte) error {
		s.confirmed++
		return checkJetStream(answer)
	})
	return s, err
}

func (s *natsSender) sendAsync(ctx context.Context, m client.Message) error {
	return s.when(ctx, func() bool { return s.sent-s.confirmed < windowMessages }, func(out []byte) []byte {
		if s.core {
			return appendPublish(out, s.to, "", m.Body)
		}
		s.sent++
		return appendPublish(out, s.to, s.subject, m.Body)
	})
}

func (s *natsSender) Send(ctx context.Context, m client.Message) error {
	if err := s.sendAsync(ctx, m); err != nil {
		return err
	}
	return s.Flush(ctx)
}

type natsReceipt struct {
	link  *natsSender
	count uint64
}

func (r natsReceipt) Wait(ctx context.Context) error {
	return r.link.when(ctx, func() bool { return r.link.confirmed >= r.count }, nil)
}

func (s *natsSender) lastReceipt() receipt { return natsReceipt{s, s.sent} }

func (s *natsSender) Flush(ctx context.Context) error {
	if s.core {
		return s.conn.ping(ctx)
	}
	return natsReceipt{s, s.sent}.Wait(ctx)
}

func (s *natsSender) Close(ctx context.Context) error {
	return cmp.Or(s.Flush(ctx), s.when(ctx, nil, s.appendUnsubscribe))
}

type natsDelivery struct {
	reply, body []byte
}

type natsReceiver struct {
	*natsSubscription
	follower *follower
	inbox    supervision.FIFO[natsDelivery] // unless it has a follower

	// A subscriber to a topic has none of these.
	pull           string
	acks           []byte // the frames for what has been received
	lastAck        []byte // where the last of them goes
	prefetch, owed int
}

func (c *natsConn) newReceiver(ctx context.Context, from destination, prefetch int, filter string) (_ receiver, err error) {
	if filter != "" {
		return nil, errors.New("NATS has no filters on properties")
	}
	r, name := &natsReceiver{prefetch: max(min(prefetch, prefetchBytes/c.largestBytes), 1)}, c.subject(from)
	if from.topic {
		r.natsSubscription, err = c.subscribe(ctx, name, r.take)
		return r, cmp.Or(err, c.ping(ctx))
	}
	// The pulls bound what is unacknowledged, and a work queue takes only explicit acks.
	config := map[string]any{"durable_name": "bench", "ack_policy": "explicit", "max_ack_pending": -1}
	if err := c.request(ctx, "$JS.API.CONSUMER.CREATE."+name+".bench", map[string]any{"stream_name": name, "config": config}); err != nil {
		return nil, err
	}
	r.pull, r.owed = "$JS.API.CONSUMER.MSG.NEXT."+name+".bench", r.prefetch
	if r.natsSubscription, err = c.subscribe(ctx, "", r.take); err != nil {
		return nil, err
	}
	return r, r.acknowledge(ctx)
}

func (r *natsReceiver) take(reply, body []byte) error {
	if r.follower == nil {
		r.inbox.Push(natsDelivery{slices.Clone(reply), slices.Clone(body)})
		return nil
	}
	r.hold(reply)
	return r.follower.take(body)
}

func (r *natsReceiver) hold(reply []byte) {
	if r.pull != "" {
		r.acks = append(append(append(r.acks, "PUB "...), reply...), " 0\r\n\r\n"...)
		r.lastAck, r.owed = append(r.lastAck[:0], reply...), r.owed+1
	}
}

func (r *natsReceiver) follow(ctx context.Context, f *follower) error {
	r.conn.mutex.Lock()
	defer r.conn.mutex.Unlock()
	r.follower, r.endRun = f, r.endFollowedRun
	defer func() { r.follower, r.endRun = nil, r.changed.Broadcast }()
	for r.inbox.Len() > 0 {
		d := r.inbox.Pop()
		r.err = cmp.Or(r.err, r.take(d.reply, d.body))
	}
	r.endRun()
	return r.await(ctx, &r.conn.waiters, func() bool { return f.ended })
}

func (r *natsReceiver) endFollowedRun() {
	if r.follower.endRun(); len(r.acks) > 0 {
		r.conn.enqueue(r.appendAcks(r.conn.out))
	}
	if r.err != nil || r.follower.ended {
		r.changed.Broadcast()
	}
}

func (r *natsReceiver) receive(ctx context.Context) (body []byte, err error) {
	err = r.when(ctx, func() bool {
		if r.inbox.Len() == 0 {
			return false
		}
		d := r.inbox.Pop()
		body = d.body
		r.hold(d.reply)
		return true
	}, nil)
	return body, err
}

func (r *natsReceiver) acknowledge(ctx context.Context) error { return r.when(ctx, nil, r.appendAcks) }

func (r *natsReceiver) appendAcks(out []byte) []byte {
	if out, r.acks = append(out, r.acks...), r.acks[:0]; r.owed > r.prefetch/4 {
		out, r.owed = appendPublish(out, r.pull, r.subject, strconv.AppendInt(nil, int64(r.owed), 10)), 0
	}
	return out
}

// Close repeats the last ack as a request, which is answered when those before it are done.
func (r *natsReceiver) Close(ctx context.Context) error {
	if err := r.when(ctx, nil, r.appendUnsubscribe); err != nil || r.lastAck == nil {
		return err
	}
	return r.conn.request(ctx, string(r.lastAck), nil)
}
