package bench

import (
	"cmp"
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
	queues [2]destination
	batons int

	mutex   sync.Mutex
	checker *checker
	retired int // batons that were taken for good
}

type worker struct {
	*producer
	from    receiver
	forward func(ctx context.Context, body []byte) error
}

func (r *run) measureRelay(ctx context.Context, fail func(error)) (Result, error) {
	y := &relay{run: r, queues: [2]destination{r.destination, queue(r.destination.name + ".back")}}
	y.batons = max(min(relayBytes/r.bodies.sizeBytes, relayBatons), len(r.senders))
	y.checker = newChecker(r.bodies, y.batons)
	// A broker that has no transactions says so before it is given a message.
	workers := make([]worker, len(r.senders))
	for i, p := range r.senders {
		from, err := r.conns[i].newReceiver(ctx, y.queues[i%2], min(relayPrefetch, y.batons/len(workers)), "")
		if err != nil {
			return Result{}, err
		}
		workers[i] = worker{producer: p, from: from}
		if workers[i].forward, err = r.conns[i].newForwarder(ctx, from, y.queues[1-i%2]); err != nil {
			return Result{}, err
		}
	}
	if err := y.handOut(ctx); err != nil {
		return Result{}, err
	}

	// Once one half has stopped, the other may get no more batons.
	receiving, stop := context.WithCancel(ctx)
	defer stop()
	before := r.begin()
	var working sync.WaitGroup
	for _, w := range workers {
		working.Go(func() {
			defer stop()
			if err := y.carry(ctx, receiving, w); err != nil {
				fail(err)
			}
		})
	}
	working.Wait()
	elapsed, after := r.now(), readUsage(r.pids)
	for _, w := range workers {
		if err := w.from.Close(ctx); err != nil {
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
		link, err := y.conns[0].newSender(ctx, queue)
		if err != nil {
			return err
		}
		for baton := side; baton < y.batons; baton += 2 {
			y.bodies.fill(body, stamp{producer: uint32(baton)})
			if err := link.sendAsync(ctx, client.Message{Body: body}); err != nil {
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
func (y *relay) carry(ctx, receiving context.Context, w worker) error {
	body := make([]byte, y.bodies.sizeBytes)
	for {
		baton, err := w.from.receive(receiving)
		if err != nil && receiving.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		began, earlier := y.now(), y.claimed.Add(1)-1
		finished := earlier > 0 && y.until.reached(earlier, began)
		s, err := y.take(baton, finished)
		if err != nil {
			return err
		}
		if finished {
			return w.from.acknowledge(ctx)
		}
		y.bodies.fill(body, stamp{producer: s.producer, sequence: s.sequence + 1})
		if err := w.forward(ctx, body); err != nil {
			return err
		}
		w.sent++
		w.confirms.record(y.now() - began)
	}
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

func (y *relay) drain(ctx context.Context, conn connection, queue destination) error {
	sub, err := conn.newReceiver(ctx, queue, windowMessages, "")
	if err != nil {
		return err
	}
	if err := conn.send(ctx, queue, client.Message{Body: []byte(endMarker)}); err != nil {
		return err
	}
	for {
		body, err := sub.receive(ctx)
		if err != nil {
			return err
		}
		if string(body) == endMarker {
			return cmp.Or(sub.acknowledge(ctx), sub.Close(ctx))
		}
		if _, err := y.take(body, true); err != nil {
			return err
		}
		if err := sub.acknowledge(ctx); err != nil {
			return err
		}
	}
}
