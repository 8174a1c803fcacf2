package ops

import (
	"cmp"
	"context"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
	"github.com/troupemq/troupe/supervision"
)

// Queues asks the directory.
func (m *Manager) Queues(ctx context.Context, query actors.Query) ([]actors.Queue, error) {
	return Await[[]actors.Queue](ctx, m, func(replyTo supervision.Recipient) { m.Core.Queues(query, replyTo) })
}

// Counts asks each queue. That of one which has gone meanwhile has an error.
func (m *Manager) Counts(ctx context.Context, queues []actors.Queue, oldest bool) ([]actors.Counts, error) {
	return Gather[actors.Counts](ctx, m, len(queues), func(i int, replyTo supervision.Recipient) { queues[i].Count(oldest, replyTo) })
}

func (c *call) findQueue(name string) (actors.Queue, error) {
	found, err := c.Queues(c.ctx, actors.Query{Name: name})
	if len(found) == 0 {
		return actors.Queue{}, cmp.Or(err, notFound("queue", name))
	}
	return found[0], nil
}

func routingOf(topic bool) string {
	if topic {
		return admin.Multicast
	}
	return admin.Anycast
}

func (c *call) describeQueues(queues []actors.Queue) ([]admin.Queue, error) {
	counts, err := c.Counts(c.ctx, queues, false)
	described, definitions := make([]admin.Queue, 0, len(queues)), c.Core.Definitions()
	for i, q := range queues {
		n, bounds := counts[i], definitions.BoundsOfQueue(q)
		if n.Err != nil {
			continue
		}
		one := admin.Queue{
			Name: q.Name, Address: q.Address, Routing: routingOf(q.Topic), PersistenceID: -1, Durable: q.Durable, Temporary: q.Temporary, Clustered: q.Clustered,
			AutoCreated: !q.Declared, Paused: q.Paused, Filter: q.Filter, User: q.Creator, JNDI: copied(q.JNDI), Shadow: FormatShadow(q.Shadow),
			MessageCount: n.Messages, DurableMessageCount: n.DurableMessages, ScheduledCount: n.Scheduled, DeliveringCount: n.Delivering,
			UncommittedCount: n.Uncommitted, ConsumerCount: n.Consumers, SizeBytes: n.SizeBytes, MemoryBytes: n.MemoryBytes, DiskBytes: n.DiskBytes,
			MessagesAdded: n.Added, MessagesAcknowledged: n.Acknowledged, MessagesExpired: n.Expired, MessagesDeadLettered: n.DeadLettered,
			MaxSizeBytes: cmp.Or(bounds.MaxSizeBytes, admin.Unlimited), MaxMessages: cmp.Or(bounds.MaxMessages, admin.Unlimited),
			WhenFull: string(bounds.WhenFull), DeadLetterAddress: bounds.DeadLetterAddress, ExpiryAddress: bounds.ExpiryAddress,
		}
		if q.Durable {
			one.PersistenceID = int64(q.Number)
		}
		described = append(described, one)
	}
	return described, err
}

func (c *call) describeQueue(name string) (admin.Queue, error) {
	q, err := c.findQueue(name)
	if err != nil {
		return admin.Queue{}, err
	}
	described, err := c.describeQueues([]actors.Queue{q})
	if len(described) == 0 {
		return admin.Queue{}, cmp.Or(err, notFound("queue", name))
	}
	return described[0], err
}

func (c *call) queryOf(search admin.Search, onlyTopics bool) (actors.Query, window, error) {
	w, err := windowOf(search.Page)
	keep, matchErr := c.visible(search.Match, onlyTopics)
	return actors.Query{After: w.after, Limit: w.limit + 1, Keep: keep}, w, cmp.Or(err, matchErr)
}

func listQueues(c *call, in admin.Search) (out admin.Queues, err error) {
	query, w, err := c.queryOf(in, false)
	if err != nil {
		return out, err
	}
	found, err := c.Queues(c.ctx, query)
	if err != nil {
		return out, err
	}
	found, out.Next = cut(w, found, actors.Queue.Key)
	out.Queues, err = c.describeQueues(found)
	return out, err
}

func showQueue(c *call, in bare.Name) (admin.Queue, error) { return c.describeQueue(in.Name) }

func compile(text string) (*filter.Filter, error) {
	compiled, err := filter.Compile(text)
	if err != nil {
		return nil, fault.New(fault.InvalidFilter, "%v", err)
	}
	return compiled, nil
}

func coreQueue(in admin.QueueSpec) (spec actors.QueueSpec, err error) {
	spec = actors.QueueSpec{
		Name: in.Name, Address: cmp.Or(in.Address, in.Name), Durable: *cmp.Or(in.Durable, new(!in.Temporary)), Temporary: in.Temporary, JNDI: copied(in.JNDI),
	}
	if spec.Durable && spec.Temporary {
		return spec, invalid("the queue %.300q cannot be both durable and temporary", in.Name)
	}
	if spec.Shadow, err = ParseShadow(in.Shadow, in.ShadowSize); err == nil {
		spec.Filter, err = compile(in.Filter)
	}
	return spec, err
}

func specOf(q actors.Queue) admin.QueueSpec {
	spec := admin.QueueSpec{Name: q.Name, Filter: q.Filter, Temporary: q.Temporary, JNDI: q.JNDI, Shadow: FormatShadow(q.Shadow), ShadowSize: q.Shadow.SizeBytes}
	if q.Address != q.Name {
		spec.Address = q.Address
	}
	if !q.Durable && !q.Temporary {
		spec.Durable = new(false)
	}
	return spec
}

func (c *call) declareQueue(in admin.QueueSpec, adopt bool) error {
	spec, err := coreQueue(in)
	if err != nil {
		return err
	}
	return c.declare(actors.Declaration{Queues: []actors.QueueSpec{spec}, Adopt: adopt})
}

func createQueue(c *call, in admin.QueueSpec) (admin.Queue, error) {
	if err := c.declareQueue(in, false); err != nil {
		return admin.Queue{}, err
	}
	return c.describeQueue(in.Name)
}

func updateQueue(c *call, in admin.QueueChange) (admin.Queue, error) {
	spec := specOf(c.queue)
	set(&spec.Filter, in.Filter)
	set(&spec.JNDI, in.JNDI)
	set(&spec.Shadow, in.Shadow)
	set(&spec.ShadowSize, in.ShadowSize)
	if err := c.declareQueue(spec, true); err != nil {
		return admin.Queue{}, err
	}
	return c.describeQueue(in.Name)
}

// set leaves *to as it is if there is no value.
func set[T any](to, value *T) {
	if value != nil {
		*to = *value
	}
}

func deleteQueue(c *call, in bare.Name) (admin.Removal, error) {
	removed, err := c.done(func(replyTo supervision.Recipient) { c.Core.DeleteQueue(in.Name, replyTo) })
	return admin.Removal{Queue: in.Name, Removed: removed}, err
}

func purgeQueue(c *call, in bare.Name) (admin.Removal, error) {
	removed, err := c.done(func(replyTo supervision.Recipient) { c.Core.Purge(in.Name, replyTo) })
	return admin.Removal{Queue: in.Name, Removed: removed}, err
}

func pauseQueue(paused bool) func(*call, bare.Name) (admin.Queue, error) {
	notice := map[bool]actors.NoticeType{true: QueuePaused, false: QueueResumed}[paused]
	return func(c *call, in bare.Name) (admin.Queue, error) {
		if _, err := c.done(func(replyTo supervision.Recipient) { c.Core.Pause(in.Name, paused, replyTo) }); err != nil {
			return admin.Queue{}, err
		}
		if c.queue.Paused != paused {
			c.Core.Notify(actors.Notice{Type: notice, Address: c.queue.Address, Queue: in.Name, User: c.User})
		}
		return c.describeQueue(in.Name)
	}
}
