package ops

import (
	"cmp"
	"slices"
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/supervision"
)

// queueAt returns the address and the queue that an end of a bridge names. A topic has no queue.
func queueAt(end string) (address, queue string) {
	end, isTopic := strings.CutPrefix(end, actors.TopicPrefix)
	address, queue, qualified := strings.Cut(strings.TrimPrefix(end, "queue://"), "::")
	if !qualified && !isTopic && !strings.ContainsAny(address, "*#") {
		queue = address
	}
	return address, queue
}

// sourceQueueOf returns the name of the queue that a bridge which pushes takes from.
func sourceQueueOf(b actors.Bridge) string {
	_, queue := queueAt(b.Queue)
	if bridgeinfo.HasSubscription(b) {
		return bridgeinfo.SubscriptionOf(b)
	}
	return cmp.Or(queue, b.Queue)
}

// provideForBridges adds what the new ends of bridges name, and neither the broker nor the declaration has.
// So messages gather from now on, also while the far broker is out of reach, and whatever auto_create says.
func (c *call) provideForBridges(what *actors.Declaration) error {
	before := c.Core.Definitions()
	fresh := slices.DeleteFunc(slices.Clone(what.Definitions.Bridges), func(b actors.Bridge) bool {
		old := before.Bridge(b.Name)
		return old != nil && old.Local() == b.Local()
	})
	if len(fresh) == 0 {
		return nil
	}
	addresses, queues, err := c.everything()
	isTopic := kindsOf(addresses, queues, what)
	taken := func(name string) bool {
		_, found := isTopic[name]
		return found
	}
	// Those that say what their end is come first, since a bare name becomes a queue only if it is nothing else.
	isBare := func(b actors.Bridge) bool { return !strings.Contains(b.Local(), ":") }
	bare := slices.DeleteFunc(slices.Clone(fresh), func(b actors.Bridge) bool { return !isBare(b) })
	for _, b := range append(slices.DeleteFunc(fresh, isBare), bare...) {
		switch address, queue := queueAt(b.Local()); {
		case !b.Pull && isTopic[b.Queue]: // A bare name keeps its kind.
			what.Definitions.Bridge(b.Name).Queue = actors.TopicPrefix + b.Queue
		case queue != "" && !taken(queue):
			what.Queues, what.Adopt = append(what.Queues, actors.QueueSpec{Name: queue, Address: address, Durable: true}), true
			isTopic[queue] = false
			isTopic[address] = isTopic[address] || !taken(address)
		case queue == "" && !taken(address) && !strings.ContainsAny(address, "*#"):
			what.Addresses, what.Adopt = append(what.Addresses, actors.AddressSpec{Name: address, Topic: true}), true
			isTopic[address] = true
		}
	}
	return err
}

// subscribeBridges returns once each bridge that now begins to push from a topic has its subscription, and so all that is published
// after the answer. The bridge's own actor opens it too, but nobody waits for that; it is also the one to report a failure.
func (c *call) subscribeBridges(before, now *actors.Definitions) error {
	fresh := slices.DeleteFunc(slices.Clone(now.Bridges), func(b actors.Bridge) bool {
		old := before.Bridge(b.Name)
		return b.Pull || !bridgeinfo.HasSubscription(b) || old != nil && old.ID == b.ID && bridgeinfo.HasSubscription(*old)
	})
	if len(fresh) == 0 {
		return nil
	}
	_, err := Gather[actors.SessionClosed](c.ctx, c.Manager, len(fresh), func(i int, replyTo supervision.Recipient) {
		var session supervision.Recipient
		session = c.Core.OpenSession(&actors.Login{Trusted: true, Local: true, Remote: "bridge " + fresh[i].Name}, 1, supervision.RecipientFunc(func(event any) {
			switch event.(type) {
			case actors.LinkOpened, actors.LinkClosed:
				session.Post(actors.Commands{actors.CloseSession{}})
			case actors.SessionClosed:
				replyTo.Post(event)
			}
		}))
		session.Post(actors.Commands{bridgeinfo.SubscriberOf(fresh[i])})
	})
	return err
}

// kindsOf has the name of every address and queue that there will be after what, and says which are topics.
func kindsOf(addresses []actors.Address, queues []actors.Queue, what *actors.Declaration) (isTopic map[string]bool) {
	isTopic = map[string]bool{actors.NotificationAddress: true}
	for _, q := range what.Queues {
		isTopic[q.Address] = true // Unless it turns out to be something else.
	}
	for _, q := range what.Queues {
		isTopic[q.Name] = false
	}
	for _, q := range queues {
		isTopic[q.Name] = false
	}
	for _, a := range addresses {
		isTopic[a.Name] = a.Topic
	}
	for _, a := range what.Addresses {
		isTopic[a.Name] = a.Topic
	}
	return isTopic
}

// keepBridged adds the ends of bridges to the names that pruning leaves.
func keepBridged(wanted claims, d *actors.Definitions) {
	for _, b := range d.Bridges {
		address, queue := queueAt(b.Local())
		wanted[[2]string{"address", address}], wanted[[2]string{"queue", queue}] = true, true
	}
}
