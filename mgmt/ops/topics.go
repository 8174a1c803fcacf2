package ops

import (
	"cmp"
	"errors"
	"slices"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
	"github.com/troupemq/troupe/supervision"
)

func (c *call) findTopic(name string) (actors.Address, error) {
	a, err := c.findAddress(name)
	if errors.Is(err, fault.NotFound) || err == nil && !a.Topic {
		return actors.Address{}, notFound("topic", name)
	}
	return a, err
}

func (c *call) describeTopics(topics []actors.Address) ([]admin.Topic, error) {
	var queues []actors.Queue
	for _, a := range topics {
		queues = append(queues, a.Queues...)
	}
	counts, err := c.Counts(c.ctx, queues, false)
	return mapped(topics, func(a actors.Address) admin.Topic {
		t := admin.Topic{Name: a.Name, Temporary: a.Temporary, JNDI: copied(a.JNDI), SubscriptionCount: len(a.Queues)}
		for i, q := range a.Queues {
			if t.MessageCount += counts[i].Messages; q.Durable {
				t.DurableSubscriptionCount++
				t.DurableMessageCount += counts[i].Messages
			}
		}
		counts = counts[len(a.Queues):]
		t.NonDurableSubscriptionCount, t.NonDurableMessageCount = t.SubscriptionCount-t.DurableSubscriptionCount, t.MessageCount-t.DurableMessageCount
		return t
	}), err
}

func listTopics(c *call, in admin.Search) (out admin.Topics, err error) {
	found, next, err := c.searchAddresses(in, true)
	if out.Next = next; err == nil {
		out.Topics, err = c.describeTopics(found)
	}
	return out, err
}

func showTopic(c *call, in bare.Name) (admin.Topic, error) {
	a, err := c.findTopic(in.Name)
	if err != nil {
		return admin.Topic{}, err
	}
	described, err := c.describeTopics([]actors.Address{a})
	return described[0], err
}

func createTopic(c *call, in admin.TopicSpec) (admin.Topic, error) {
	if _, err := createAddress(c, admin.AddressSpec{Name: in.Name, JNDI: in.JNDI}); err != nil {
		return admin.Topic{}, err
	}
	return showTopic(c, bare.Name{Name: in.Name})
}

func deleteTopic(c *call, in bare.Name) (bare.Nothing, error) {
	if _, err := c.findTopic(in.Name); err != nil {
		return bare.Nothing{}, err
	}
	return deleteAddress(c, in)
}

// purgeTopic spares subscriptions by a wildcard, which hold other topics' messages too.
func purgeTopic(c *call, in bare.Name) (admin.TopicRemoval, error) {
	out := admin.TopicRemoval{Topic: in.Name}
	a, err := c.findTopic(in.Name)
	if err != nil {
		return out, err
	}
	own := slices.DeleteFunc(a.Queues, func(q actors.Queue) bool { return q.Address != a.Name })
	purged, err := Gather[actors.Done](c.ctx, c.Manager, len(own), func(i int, replyTo supervision.Recipient) { own[i].Purge(replyTo) })
	for _, done := range purged {
		out.Removed += done.Messages
	}
	if errors.Is(err, fault.NotFound) { // A subscription has ended meanwhile.
		err = nil
	}
	return out, err
}

func listSubscribers(c *call, in admin.SubscriberSearch) (admin.Subscribers, error) {
	out := admin.Subscribers{Subscribers: []admin.Subscriber{}}
	a, err := c.findTopic(in.Name)
	if err != nil {
		return out, err
	}
	queues := slices.DeleteFunc(a.Queues, func(q actors.Queue) bool { return in.Durable != nil && q.Durable != *in.Durable })
	if queues, out.Next, err = pageOf(in.Page, queues, actors.Queue.Key); err != nil {
		return out, err
	}
	counts, err := c.Counts(c.ctx, queues, false)
	maxSizeBytes := cmp.Or(c.Core.Definitions().BoundsOf(a.Name).MaxSizeBytes, admin.Unlimited)
	for i, q := range queues {
		if counts[i].Err == nil {
			out.Subscribers = append(out.Subscribers, admin.Subscriber{
				ID: q.Key(), Name: cmp.Or(q.Subscription, q.Name), ClientID: q.ClientID, Address: q.Address, Durable: q.Durable, Shared: q.Shared,
				Filter: q.Filter, MessageCount: counts[i].Messages, ConsumerCount: counts[i].Consumers, MaxSizeBytes: maxSizeBytes,
			})
		}
	}
	return out, err
}

func dropSubscriber(c *call, in admin.SubscriberID) (admin.Removal, error) {
	out := admin.Removal{Queue: in.ID}
	a, err := c.findTopic(in.Name)
	i := slices.IndexFunc(a.Queues, func(q actors.Queue) bool { return q.Key() == in.ID })
	if i < 0 {
		return out, cmp.Or(err, notFound("subscriber", in.ID))
	}
	if err = c.mayManage(a.Queues[i].Address); err == nil { // It may be a pattern.
		out.Removed, err = c.done(func(replyTo supervision.Recipient) { c.Core.Drop(a.Queues[i], replyTo) })
	}
	return out, err
}
