package bench

import (
	"context"
	"crypto/rand"
	"strconv"
	"time"

	"github.com/troupemq/troupe/wire/client"
)

type producer struct {
	run      *run
	lane     *lane
	conn     connection
	number   uint32 // within its lane
	link     sender
	sent     uint64
	confirms latencies
	consumed chan struct{} // wakes it when it is too far ahead
}

// A sample is a pipelined message whose confirm is timed.
type sample struct {
	receipt receipt
	sent    time.Duration
}

func (p *producer) attach(ctx context.Context) (err error) {
	p.link, err = p.conn.newSender(ctx, p.lane.destination)
	return err
}

// produce returns once all that it sent is confirmed.
func (p *producer) produce(ctx context.Context) error {
	if p.run.blocking {
		return p.send(ctx, nil)
	}
	samples, timed := make(chan sample, windowMessages), make(chan struct{})
	go func() {
		defer close(timed)
		for s := range samples {
			if s.receipt.Wait(ctx) == nil { // Flush reports a failure.
				p.confirms.record(p.run.now() - s.sent)
			}
		}
	}()
	err := p.send(ctx, samples)
	close(samples)
	if err != nil {
		return err
	}
	<-timed
	return p.link.Flush(ctx)
}

func (p *producer) send(ctx context.Context, samples chan<- sample) error {
	r := p.run
	message := client.Message{Body: make([]byte, r.bodies.sizeBytes), Transient: r.transient, Properties: p.lane.properties}
	// About as long as a UUID, and new for each run, since the warm-up has used the same address.
	idPrefix := append(make([]byte, 0, 64), rand.Text()+"-"...)
	var clock alarm
	defer clock.close()
	for {
		first, count := r.claim()
		if count == 0 {
			return nil
		}
		if err := p.keepLead(ctx, count); err != nil {
			return err
		}
		start := r.now()
		if r.rate > 0 {
			// A message that goes late is still timed from when it was due, so a stall counts against all that it delays.
			due := r.due(first)
			if err := clock.sleep(ctx, due-start); err != nil {
				return err
			}
			start = due
		}
		// Only the first message of a stride is timed.
		for sent := max(start, 1); count > 0; count, sent = count-1, 0 {
			r.bodies.fill(message.Body, stamp{producer: p.number, sequence: p.sent, sent: sent})
			if r.unique {
				message.DuplicateID = string(strconv.AppendUint(idPrefix, p.sent, 10))
			}
			if r.correlated {
				message.CorrelationID = string(strconv.AppendUint(idPrefix, p.sent, 10))
			}
			p.sent++
			if r.blocking {
				if err := p.link.Send(ctx, message); err != nil {
					return err
				}
				p.confirms.record(r.now() - sent)
				continue
			}
			if err := p.link.sendAsync(ctx, message); err != nil {
				return err
			}
			if sent != 0 {
				samples <- sample{p.link.lastReceipt(), sent}
			}
		}
	}
}

// claim returns the number of the next message to send and how many, or a count of 0 at the end.
func (r *run) claim() (first, count uint64) {
	first, elapsed := r.claimed.Add(r.stride)-r.stride, r.now()
	if r.rate > 0 {
		elapsed = max(r.due(first), elapsed-latestSend)
	}
	if first > 0 && r.until.reached(first, elapsed) {
		return 0, 0
	}
	if r.until.count > 0 {
		return first, min(r.stride, r.until.count-first)
	}
	return first, r.stride
}

// keepLead waits while count more messages would put the lane's producers too far ahead.
func (p *producer) keepLead(ctx context.Context, count uint64) error {
	l := p.lane
	end := l.claimed.Add(count)
	ahead := func() bool { return end > l.slowest()+p.run.lead }
	if p.run.kind == backlog || !ahead() {
		return nil
	}
	l.waiting.Add(1)
	defer l.waiting.Add(-1)
	for ahead() {
		select {
		case <-p.consumed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
