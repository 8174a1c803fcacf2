package actors

import (
	"slices"
	"strings"

	"github.com/troupemq/troupe/supervision"
)

// keptTopics bounds those whose settings and patterns an inbox remembers.
const keptTopics = 4096

// An inbox makes an address take what other members forward from their outboxes. It sends each message to the
// plain subscribers or the temporary destination that it was meant for, and so never onward, nor by any rule.
//
// Their own addresses send to those queues too, so it keeps to hard limits as rules do, by each queue's [pool].
type inbox struct {
	// outlets has the queues by their addresses, and patterns those of them that are no single topic's.
	outlets  map[string]*outlet
	patterns []*outlet
	topics   map[string]*inboundTopic
}

type inboundTopic struct {
	policy
	closed   bool
	patterns []*outlet
}

func (h *addressHome) becomeInbox() {
	h.inbox = &inbox{outlets: map[string]*outlet{}}
	h.wiring = &wiring{limited: true, blocks: true}
}

func (x *inbox) bind(b bind) {
	address := b.queue.address
	o := x.outlets[address]
	if o == nil {
		o = &outlet{name: address}
		if x.outlets[address] = o; isPattern(address) {
			x.patterns, x.topics = append(x.patterns, o), nil
		}
	}
	o.bind(b.queue, b.filter)
}

func (x *inbox) unbind(q *queueInfo) {
	o := x.outlets[q.address]
	if o == nil {
		return
	}
	if o.unbind(q); len(o.bound) > 0 {
		return
	}
	if delete(x.outlets, q.address); isPattern(q.address) {
		x.patterns, x.topics = slices.DeleteFunc(x.patterns, func(other *outlet) bool { return other == o }), nil
	}
}

func (a *address) inboundTopic(name string) *inboundTopic {
	x := a.inbox
	if t := x.topics[name]; t != nil {
		return t
	}
	t := &inboundTopic{policy: a.settings().policy(name), closed: a.info.name == topicsInbox && !a.settings().clusters(name)}
	if t.whenFull == Fail { // Its sender has been told that it arrived.
		t.whenFull = Block
	}
	for _, o := range x.patterns {
		if matches(o.name, name) {
			t.patterns = append(t.patterns, o)
		}
	}
	if x.topics == nil || len(x.topics) >= keptTopics {
		x.topics = map[string]*inboundTopic{}
	}
	x.topics[name] = t
	return t
}

// admitForwarded drops a message that nobody wants any more.
func (a *address) admitForwarded(ctx *supervision.Context, p *producer, m *Message, tx txNumber) bool {
	a.findStops(m)
	if reserved, _ := a.reserveStops(ctx, m); !reserved { // No policy here refuses.
		return false
	}
	if len(a.wiring.trip.queues) == 0 {
		a.pass(p, nil)
	} else {
		a.batchMoved(p, a.routeOfTrip(m.Address), m, tx)
	}
	return true
}

func (a *address) findStops(m *Message) {
	t, topics := &a.wiring.trip, m.Address
	if t.stops, t.queues, t.pooled = t.stops[:0], t.queues[:0], t.pooled[:0]; m.Rules != nil && m.Rules.Topics != "" {
		topics = m.Rules.Topics
	}
	for name := range strings.SplitSeq(topics, topicSeparator) {
		topic, earlier := a.inboundTopic(name), len(t.stops)
		if topic.closed || m.SizeBytes() > topic.limit.sizeBytes {
			continue
		}
		a.picked = a.picked[:0]
		if o := a.inbox.outlets[name]; o != nil {
			a.picked = o.filters.Match(a.subject.of(m), a.picked)
		}
		for _, o := range topic.patterns {
			a.picked = o.filters.Match(a.subject.of(m), a.picked)
		}
		for _, q := range a.picked {
			s := stop{queue: q}
			if topic.isGauged() {
				s.policy = &topic.policy
			}
			if !slices.ContainsFunc(t.stops[:earlier], func(other stop) bool { return other.queue == q }) {
				t.stops = append(t.stops, s)
			}
		}
		a.wiring.lastValue = a.wiring.lastValue || topic.lastValue
	}
}

const (
	// topicSeparator is in no name.
	topicSeparator = "\n"
	// maxTopicsBytes has room for 256 of the longest names, and fits into a frame.
	maxTopicsBytes = 64 << 10
)

// noteTopics says in a message that rules have led to an outbox which topics it has reached, since no other member knows those rules.
func (a *address) noteTopics(m *Message) {
	w, t := a.wiring, &a.wiring.trip
	if len(t.via) == 0 || !slices.ContainsFunc(t.queues, func(q *queueInfo) bool { return q.peer != nil }) {
		return
	}
	var topics []string
	if a.info.topic && !w.origin.movedOn && a.policy.clustered {
		topics = append(topics, a.info.name)
	}
	for _, o := range t.via {
		if o.topic && !o.movedOn && o.policy.clustered {
			topics = append(topics, o.name)
		}
	}
	joined := strings.Join(topics, topicSeparator)
	if len(joined) > maxTopicsBytes {
		joined = joined[:strings.LastIndex(joined[:maxTopicsBytes], topicSeparator)]
	}
	if joined != m.Address {
		if m.Rules == nil {
			m.Rules = new(Rules)
		}
		m.Rules.Topics = joined
	}
}

// noteForwarded tells the gauge of the address that they were sent to, which has not counted them.
func (q *queue) noteForwarded(b *batch, from *source) {
	if q.info.forwarded && b.from != nil && b.from.inbox != nil {
		for _, m := range b.messages {
			q.quotas.free(from, amount{-1, -m.SizeBytes()})
		}
	}
}
