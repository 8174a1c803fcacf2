package actors

import (
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// MaxDestinations bounds a broker's addresses and durable queues together.
const MaxDestinations = 200_000

// find fills in the answer to request. If it fails, it has created nothing.
//
// One name means one thing: a topic, a plain queue with its address, or a
// durable subscription.
func (d *directory) find(ctx *supervision.Context, request resolve, answer *resolved) *fault.Error {
	to, err := parseDestination(request.destination)
	if err != nil {
		return err
	}
	if to.wildcard && !request.consumer {
		return fault.New(fault.InvalidName, "%q: a message goes to one destination, so it cannot be sent to a wildcard", request.destination)
	}
	address := d.addresses[to.name]
	isTopic := to.wildcard || to.kind == topicKind || address != nil && address.topic
	switch {
	case to.queue == to.name && !isTopic, to.queue == "" && (to.kind == queueKind || !isTopic):
		answer.queue, err = d.findQueue(ctx, to)
	case to.queue != "":
		answer.queue, err = d.findSubscription(ctx, to)
	default:
		if err = d.findTopic(ctx, to); err == nil && request.consumer {
			answer.queue = d.subscribe(ctx, to.name, request.replyTo)
		}
	}
	if err != nil || request.consumer {
		return err
	}

	if answer.queue == nil {
		answer.address = d.addresses[to.name]
		return nil
	}
	if answer.address = d.addresses[answer.queue.address]; answer.address == nil {
		return fault.New(fault.WrongKind, "%q subscribes to %q; send to a topic that matches", answer.queue.name, answer.queue.address)
	}
	if !answer.address.topic {
		answer.queue = nil // It is the only one, and so all producers can share batches.
	}
	return nil
}

func (d *directory) findQueue(ctx *supervision.Context, to destination) (*queueInfo, *fault.Error) {
	if q := d.queues[to.name]; q != nil {
		if to.queue != "" && q.isSubscription() {
			return nil, belongsElsewhere(q)
		}
		return q, nil
	}
	if d.addresses[to.name] != nil {
		return nil, fault.New(fault.WrongKind, "%q is a topic, not a queue; use %s%s or another name", to.name, TopicPrefix, to.name)
	}
	if err := d.checkRoom(); err != nil {
		return nil, err
	}
	d.addAddress(ctx, to.name, false)
	return d.createQueue(ctx, to.name, to.name), nil
}

func (d *directory) findSubscription(ctx *supervision.Context, to destination) (*queueInfo, *fault.Error) {
	if q := d.queues[to.queue]; q != nil {
		if q.address != to.name || !q.isSubscription() {
			return nil, belongsElsewhere(q)
		}
		return q, nil
	}
	if d.addresses[to.queue] != nil || to.queue == to.name {
		return nil, fault.New(fault.WrongKind, "%q is a topic, so a queue cannot have that name", to.queue)
	}
	if err := d.checkRoom(); err != nil {
		return nil, err
	}
	if err := d.findTopic(ctx, to); err != nil {
		return nil, err
	}
	return d.createQueue(ctx, to.queue, to.name), nil
}

func (d *directory) findTopic(ctx *supervision.Context, to destination) *fault.Error {
	if d.queues[to.name] != nil {
		return fault.New(fault.WrongKind, "%q is a queue, not a topic; use the bare name or another one", to.name)
	}
	if to.wildcard || d.addresses[to.name] != nil {
		return nil
	}
	if err := d.checkRoom(); err != nil {
		return err
	}
	d.createTopic(ctx, to.name)
	return nil
}

func (d *directory) checkRoom() *fault.Error {
	if len(d.addresses)+len(d.queues) >= MaxDestinations {
		return fault.New(fault.LimitExceeded, "the broker has its limit of %d addresses and queues", MaxDestinations)
	}
	return nil
}

func belongsElsewhere(q *queueInfo) *fault.Error {
	if !q.isSubscription() {
		return fault.New(fault.WrongKind, "%q is a plain queue; a subscription needs a name of its own", q.name)
	}
	return fault.New(fault.WrongKind, "the queue %q belongs to %q; queue names are unique across addresses", q.name, q.address)
}
