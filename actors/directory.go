package actors

import (
	"slices"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// resolve asks the directory for a destination, which it creates if need be.
type resolve struct {
	destination string
	consumer    bool // replyTo wants a queue, and not an address to send to
	replyTo     *supervision.Ref
	link        LinkID
}

// resolved answers resolve, by pointer.
type resolved struct {
	link    LinkID
	address *addressInfo // for a producer
	// queue is a consumer's, or the only one that a producer sends to.
	queue *queueInfo
	err   *fault.Error
}

// shutDown has an actor stop its children in good order, and then itself.
type shutDown struct{}

// The directory owns the names. It creates addresses and queues, binds them to
// each other, and supervises them.
type directory struct {
	*services
	settings  settings
	recovered *recovered // until Started

	addresses map[string]*addressInfo
	queues    map[string]*queueInfo // the durable ones
	topics    []*addressInfo
	wildcards []*queueInfo
	lastID    journal.Holder

	entries []journal.Entry // for the names just created
	// children are those that a shutdown waits for.
	children []*supervision.Ref
	stopping int
}

func (d *directory) spec() supervision.Spec {
	return supervision.Spec{Kind: "directory", New: func() supervision.Actor { return d }}
}

func (d *directory) Receive(ctx *supervision.Context, message any) {
	switch m := message.(type) {
	case supervision.Started:
		d.restore(ctx)
	case resolve:
		d.resolve(ctx, m)
	case shutDown:
		for _, child := range d.children {
			ctx.Watch(child, shutDown{})
			child.Stop()
		}
		if d.stopping = len(d.children); d.stopping == 0 {
			ctx.Stop()
		}
	case supervision.Down:
		if subscription, ok := m.Tag.(*queueInfo); ok {
			d.unsubscribe(subscription)
		} else if m.Final {
			if d.stopping--; d.stopping == 0 {
				ctx.Stop()
			}
		}
	}
}

func (d *directory) Flush(*supervision.Context) {}

// resolve answers through the journal, so that what it names is on disk by
// then, even if it was created for someone else a moment ago.
func (d *directory) resolve(ctx *supervision.Context, request resolve) {
	answer := &resolved{link: request.link}
	if answer.err = d.find(ctx, request, answer); answer.err != nil {
		request.replyTo.Post(answer)
		return
	}
	reply := supervision.RecipientFunc(func(any) { request.replyTo.Post(answer) })
	d.journal.Post(&journal.Append{Entries: d.entries, Notify: []supervision.Recipient{reply}})
	d.entries = nil
}

func (d *directory) restore(ctx *supervision.Context) {
	d.addresses, d.queues = map[string]*addressInfo{}, map[string]*queueInfo{}
	d.lastID = d.recovered.lastID
	for _, name := range d.recovered.topics {
		d.addAddress(ctx, name, true)
	}
	for _, home := range d.recovered.queues {
		if info := home.info; d.addresses[info.address] == nil && !isPattern(info.address) {
			d.addAddress(ctx, info.address, info.isSubscription())
		}
		d.addQueue(ctx, home)
	}
	if entries := d.recovered.repairs; len(entries) > 0 {
		d.journal.Post(&journal.Append{Entries: entries})
	}
	d.recovered = nil
}

func (d *directory) createTopic(ctx *supervision.Context, name string) *addressInfo {
	d.entries = append(d.entries, topicEntry(name))
	return d.addAddress(ctx, name, true)
}

// createQueue makes a durable queue. Its entry reaches the journal before it is
// bound, and so before any record that names it.
func (d *directory) createQueue(ctx *supervision.Context, name, address string) *queueInfo {
	d.lastID++
	info := &queueInfo{id: d.lastID, name: name, address: address}
	d.journal.Post(&journal.Append{Entries: append(d.entries, queueEntry(info)), Lazy: true})
	d.entries = nil
	d.addQueue(ctx, &queueHome{info: info})
	return info
}

// subscribe makes a queue that lasts as long as consumer.
func (d *directory) subscribe(ctx *supervision.Context, address string, consumer *supervision.Ref) *queueInfo {
	info := &queueInfo{address: address}
	d.addQueue(ctx, &queueHome{info: info})
	ctx.Watch(consumer, info)
	return info
}

func (d *directory) unsubscribe(q *queueInfo) {
	for _, a := range d.addressesOf(q) {
		a.ref.Post(unbind{q})
	}
	d.wildcards = slices.DeleteFunc(d.wildcards, func(other *queueInfo) bool { return other == q })
	q.ref.Post(retire{})
}

func (d *directory) addAddress(ctx *supervision.Context, name string, topic bool) *addressInfo {
	info := &addressInfo{name: name, topic: topic, limit: d.settings.limit(name)}
	home := &addressHome{services: d.services, info: info}
	if topic {
		d.topics = append(d.topics, info)
		for _, q := range d.wildcards {
			if matches(q.address, name) {
				home.bound = append(home.bound, q)
			}
		}
	}
	info.ref = d.runtime.NewRef(home.spec())
	ctx.Adopt(info.ref)
	d.addresses[name] = info
	d.children = append(d.children, info.ref)
	return info
}

func (d *directory) addQueue(ctx *supervision.Context, home *queueHome) {
	info := home.info
	home.services, info.journalled = d.services, info.id != 0 && !d.volatile
	info.ref = d.runtime.NewRef(home.spec())
	ctx.Adopt(info.ref)
	if info.id != 0 {
		d.queues[info.name] = info
		d.children = append(d.children, info.ref)
	}
	if isPattern(info.address) {
		d.wildcards = append(d.wildcards, info)
	}
	for _, a := range d.addressesOf(info) {
		a.ref.Post(bind{info})
	}
}

func (d *directory) addressesOf(q *queueInfo) (found []*addressInfo) {
	if !isPattern(q.address) {
		return []*addressInfo{d.addresses[q.address]}
	}
	for _, topic := range d.topics {
		if matches(q.address, topic.name) {
			found = append(found, topic)
		}
	}
	return found
}
