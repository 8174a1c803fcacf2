package bench

import (
	"context"
	"fmt"
	"sync"

	"github.com/troupemq/troupe/wire/client"
)

const (
	relayBytes    = 16 << 20 // of all the batons together, unless that is less than one for each worker
	relayBatons   = 1024
	relayPrefetch = 16
)

// A relay is the traffic of a transacted run. Batons go back and forth between
// two queues, with half of the workers carrying them each way. A baton is stamped
// as a producer of its own, and its sequence grows with each transaction. So a
// send without its ack shows as a repeat, and an ack without its send as a loss.
type relay struct {
	*run
	queues [2]string
	batons int

	mutex   sync.Mutex
	checker *checker
	retired int // batons that were taken for good
}

func (r *run) measureRelay(ctx context.Context, fail func(error)) (Result, error) {
	y := &relay{run: r, queues: [2]string{r.destination, r.destination + ".back"}}
	y.batons = max(min(relayBytes/r.bodies.sizeBytes, relayBatons), len(r.senders))
	y.checker = newChecker(r.bodies, y.batons)
	if err := y.handOut(ctx); err != nil {
		return Result{}, err
	}
	subs := make([]*client.Subscription, len(r.senders))
	for i := range subs {
		var err error
		if subs[i], err = r.conns[i].Subscribe(ctx, y.queues[i%2], client.Prefetch(min(relayPrefetch, y.batons/len(subs)), 0)); err != nil {
			return Result{}, err
		}
	}

	// Once one half has stopped, the other may get no more batons.
	receiving, stop := context.WithCancel(ctx)
	defer stop()
	before := r.begin()
	var workers sync.WaitGroup
	for i, p := range r.senders {
		workers.Go(func() {
			defer stop()
			if err := y.carry(ctx, receiving, p, subs[i]); err != nil {
				fail(err)
			}
		})
	}
	workers.Wait()
	elapsed, after := r.now(), readUsage(r.pid)
	for _, sub := range subs {
		if err := sub.Close(ctx); err != nil {
			return Result{}, err
		}
	}
	if err := y.collect(ctx); err != nil {
		return Result{}, err
	}
	return r.figures(elapsed, before, after), nil
}

func (y *relay) handOut(ctx context.Context) error {
	body := make([]byte, y.bodies.sizeBytes)
	for side, queue := range y.queues {
		link, err := y.conns[0].NewProducer(ctx, queue)
		if err != nil {
			return err
		}
		for baton := side; baton < y.batons; baton += 2 {
			y.bodies.fill(body, stamp{producer: uint32(baton)})
			if _, err := link.SendAsync(ctx, client.Message{Body: body}); err != nil {
				return err
			}
		}
		if err := link.Close(ctx); err != nil {
			return err
		}
	}
	return nil
}

// carry is one worker's loop. It ends at the run's limit, or when receiving does.
func (y *relay) carry(ctx, receiving context.Context, p *producer, sub *client.Subscription) error {
	conn, to, body := y.conns[p.number], y.queues[1-p.number%2], make([]byte, y.bodies.sizeBytes)
	for {
		d, err := sub.Receive(receiving)
		if err != nil && receiving.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		began, earlier := y.now(), y.claimed.Add(1)-1
		finished := earlier > 0 && y.until.reached(earlier, began)
		s, err := y.take(d.Body, finished)
		if err != nil {
			return err
		}
		if finished {
			return d.Ack(ctx)
		}
		y.bodies.fill(body, stamp{producer: s.producer, sequence: s.sequence + 1})
		if err := passOn(ctx, conn, d, to, body); err != nil {
			return err
		}
		p.sent++
		p.confirms.record(y.now() - began)
	}
}

func passOn(ctx context.Context, conn *client.Conn, d *client.Delivery, to string, body []byte) error {
	tx, err := conn.Begin(ctx)
	if err != nil {
		return err
	}
	// A failure ends the run, and the connection's end rolls back.
	if err := tx.Ack(d); err != nil {
		return err
	}
	if err := tx.Send(ctx, to, client.Message{Body: body}); err != nil {
		return err
	}
	return tx.Commit(ctx)
}

func (y *relay) take(body []byte, forGood bool) (stamp, error) {
	y.mutex.Lock()
	defer y.mutex.Unlock()
	if forGood {
		y.retired++
	}
	return y.checker.check(body)
}

// collect empties the queues, and checks that each baton was left once.
func (y *relay) collect(ctx context.Context) error {
	for _, queue := range y.queues {
		if err := y.drain(ctx, y.conns[0], queue); err != nil {
			return err
		}
		if err := verifyEmpty(ctx, y.conns[0], queue, false); err != nil {
			return err
		}
	}
	if y.retired != y.batons {
		return fmt.Errorf("messages are lost or made up: %d went round, and %d were left at the end", y.batons, y.retired)
	}
	return nil
}

func (y *relay) drain(ctx context.Context, conn *client.Conn, queue string) error {
	sub, err := conn.Subscribe(ctx, queue, client.LazyAck(ackRunMessages))
	if err != nil {
		return err
	}
	if err := conn.Send(ctx, queue, client.Message{Body: []byte(endMarker)}); err != nil {
		return err
	}
	for {
		d, err := sub.Receive(ctx)
		if err != nil {
			return err
		}
		if string(d.Body) == endMarker {
			return sub.Close(ctx)
		}
		if _, err := y.take(d.Body, true); err != nil {
			return err
		}
	}
}
