package bench

import (
	"context"
	"math"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/troupemq/troupe/wire/client"
)

// A lane is some producers, and the consumers that each get all that those send.
type lane struct {
	transient   bool
	destination destination
	// The messages' properties, and the filter that picks them, if lanes share a topic.
	properties map[string]any
	filter     string

	senders   []*producer
	receivers []*consumer
	claimed   atomic.Uint64 // messages that its producers have sent or are about to
	waiting   atomic.Int32  // producers that are too far ahead
}

// layLanes spreads producers and consumers over the connections, the producers' being the first.
func (r *run) layLanes() {
	producers, consumers := r.producers, r.consumers
	if r.lanes > 0 {
		producers, consumers = 1, 1
	}
	for number := range max(r.lanes, 1) {
		l := &lane{transient: r.transient, destination: r.destination}
		if suffix := strconv.Itoa(number); r.lanes > 0 && r.topic {
			l.properties, l.filter = map[string]any{"lane": int32(number)}, "lane = "+suffix
		} else if r.lanes > 0 {
			l.destination.name += "." + suffix
		}
		for i := range producers {
			l.senders = append(l.senders, &producer{
				run: r, lane: l, conn: r.conns[(number+i)%r.producers], number: uint32(i),
				confirms: newLatencies(), consumed: make(chan struct{}, 1),
			})
		}
		for i := range consumers {
			c := &consumer{
				run: r, lane: l, conn: r.conns[r.producers+(number+i)%r.consumers], source: l.destination,
				checker: newChecker(r.bodies, producers), deliveries: newLatencies(),
			}
			if r.topic && r.subscription != "" {
				c.source = queue(strings.ReplaceAll(r.subscription, "{n}", strconv.Itoa(number+i)))
			}
			l.receivers = append(l.receivers, c)
		}
		r.traffic, r.senders, r.receivers = append(r.traffic, l), append(r.senders, l.senders...), append(r.receivers, l.receivers...)
	}
}

// slowest is how many messages every consumer has had.
func (l *lane) slowest() uint64 {
	if len(l.receivers) == 0 {
		return l.senders[0].run.claimed.Load() // The workers of a relay are its consumers too.
	}
	least := uint64(math.MaxUint64)
	for _, c := range l.receivers {
		least = min(least, c.received.Load())
	}
	return least
}

// wakeProducers misses none, since a producer counts itself as waiting before its last look at slowest.
func (l *lane) wakeProducers() {
	if l.waiting.Load() == 0 {
		return
	}
	for _, p := range l.senders {
		select {
		case p.consumed <- struct{}{}:
		default:
		}
	}
}

func (l *lane) sendEnd(ctx context.Context) error {
	return l.senders[0].link.Send(ctx, client.Message{Body: []byte(endMarker), Transient: l.transient, Properties: l.properties})
}

// verify checks the totals, and that nothing is left.
func (l *lane) verify(ctx context.Context) error {
	var sent []uint64
	for _, p := range l.senders {
		sent = append(sent, p.sent)
	}
	for _, c := range l.receivers {
		if err := c.checker.finish(sent); err != nil {
			return err
		}
	}
	if l.destination.topic {
		return nil // Its subscriptions are gone, and it keeps nothing itself.
	}
	return verifyEmpty(ctx, l.receivers[0].conn, l.destination, l.transient)
}
