package actors

import (
	"slices"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// An order is a request about one queue.
type order struct {
	queue string
	verb  verb
	// client is set if it is no operator's, and then it is about a subscription that a consumer has named.
	client *Login
	asSeen *Queue
	// deferred says that it has waited for pooled producers once.
	deferred bool
	tries    int // see [fellowship.mayRetry]
	replyTo  supervision.Recipient
}

type verb uint8

const (
	purgeQueue verb = iota
	deleteQueue
	describeQueue // is answered with a *Subscription
	pauseQueue
	resumeQueue
)

type addressDeletion struct {
	name     string
	deferred bool
	replyTo  supervision.Recipient
}

func turnAwayOrder(message any) {
	var replyTo supervision.Recipient
	switch m := message.(type) {
	case order:
		replyTo = m.replyTo
	case inquiry:
		replyTo = m.replyTo
	case declaration:
		replyTo = m.replyTo
	case addressDeletion:
		replyTo = m.replyTo
	case dropping:
		replyTo = m.replyTo
	case answerAwaits:
		m()
		return
	default:
		return
	}
	replyTo.Post(Done{Err: errShuttingDown})
}

func (d *directory) manage(ctx *supervision.Context, message any) {
	if d.stopping {
		turnAwayOrder(message)
		return
	}
	switch m := message.(type) {
	case order:
		if err := d.obey(ctx, m); d.cluster.mayRetry(&m.tries) {
			ctx.After(hindranceRetry, m)
		} else if err != nil {
			m.replyTo.Post(Done{Err: err})
		}
	case inquiry:
		if m.addresses {
			m.replyTo.Post(d.listAddresses(m.Query))
		} else {
			m.replyTo.Post(d.listQueues(m.Query))
		}
	case declaration:
		d.declare(ctx, m)
	case addressDeletion:
		d.deleteAddress(ctx, m)
	case dropping:
		d.drop(m)
	}
}

func (d *directory) obey(ctx *supervision.Context, o order) *fault.Error {
	q := d.queues[o.queue]
	switch {
	case o.client != nil && (q == nil || q.naming == byDestination):
		return fault.New(fault.NotFound, "there is no durable subscription %.300q", o.queue)
	case q == nil:
		return fault.New(fault.NotFound, "there is no queue %.300q", o.queue)
	}
	switch o.verb {
	case describeQueue:
		if err := d.permit(o.client, Read, q.address); err != nil {
			return err
		}
		o.replyTo.Post(&Subscription{Source: q.address, Filter: q.filter.String(), Shared: q.naming == shared, NoLocal: q.noLocal != 0})
	case purgeQueue:
		q.ref.Post(&purge{replyTo: o.replyTo})
	case pauseQueue, resumeQueue:
		d.pause(ctx, q, o.verb == pauseQueue, o.replyTo)
	case deleteQueue:
		if err := d.permit(o.client, Create, q.address); err != nil {
			return err
		}
		if rule := d.ruleNeeding(q); rule != "" {
			return errRuled(q.name, rule)
		}
		if q.clients == 0 {
			if err := d.mayEnd(q); err != nil {
				return err
			}
		}
		if o.client == nil && o.asSeen == nil && !o.deferred && !isTemporary(q.name) {
			if o.deferred = true; d.deferDeletion(ctx, o, d.users[q], func(u *use) bool { return u.queue == q }) {
				return nil
			}
		}
		if seen := o.asSeen; d.users[q] > 0 || isTemporary(q.name) || seen != nil && d.usedSince(q, seen) {
			return fault.New(fault.InUse, "the queue %q has producers or consumers; close them first", q.name)
		}
		d.buryAs(ctx, queueAt(q.name), o.asSeen != nil)
		d.deleteQueue(ctx, q, d.afterPeers(o.replyTo))
		d.keepInStep(ctx) // Before the name can be used again.
	}
	return nil
}

// usedSince reports whether q may have got a message since it was seen, also by way of a topic.
func (d *directory) usedSince(q *queueInfo, seen *Queue) bool {
	return seen.info != q || seen.inUse || seen.uses != q.uses ||
		slices.ContainsFunc(d.addressesOf(q), func(n *name) bool { return n.isFedSince(seen.producersEnded) })
}

// pause reaches the queue through the journal, and so before whatever is sent once it is answered.
func (d *directory) pause(ctx *supervision.Context, q *queueInfo, paused bool, replyTo supervision.Recipient) {
	q.paused = paused
	d.storeQueue(q)
	d.journal.Post(&journal.Append{Entries: d.entries, Token: pausing(paused), Notify: []supervision.Recipient{q.ref, answering(replyTo, Done{})}})
	if d.entries = nil; !q.isSubscription() {
		d.names[q.name].disturb()
		d.awaitIdleness(ctx, d.names[q.name])
	}
}

// deleteQueue takes the address along, if that exists only for q.
func (d *directory) deleteQueue(ctx *supervision.Context, q *queueInfo, replyTo supervision.Recipient) {
	n := d.names[q.address]
	switch {
	case q.isSubscription():
		d.deleteSubscription(ctx, q, replyTo)
	case n.declared:
		n.queue = nil
		n.addUser()
		d.deleteSubscription(ctx, q, replyTo)
	default:
		d.deleteName(n, replyTo)
	}
}

func (d *directory) deleteAddress(ctx *supervision.Context, m addressDeletion) {
	found := d.listAddresses(Query{Name: m.name})
	var err *fault.Error
	switch n := d.names[m.name]; {
	case len(found) == 0:
		err = fault.New(fault.NotFound, "there is no address %.300q", m.name)
	case d.Definitions().RuleNaming(m.name) != "":
		err = errRuled(m.name, d.Definitions().RuleNaming(m.name))
	case slices.ContainsFunc(found[0].Queues, func(q Queue) bool { return q.Address == m.name }):
		err = fault.New(fault.InUse, "the address %q has queues or subscribers; delete them first", m.name)
	case n.users > 0:
		if !m.deferred && d.deferDeletion(ctx, addressDeletion{m.name, true, m.replyTo}, n.users, func(u *use) bool { return u.name == n }) {
			return
		}
		err = fault.New(fault.InUse, "the address %q has producers; close them first", m.name)
	default:
		d.bury(ctx, addressAt(n.name))
		d.deleteName(n, nil)
		d.keepInStep(ctx)
		d.confirm(d.afterPeers(m.replyTo), &outbox{})
		return
	}
	m.replyTo.Post(Done{Err: err})
}

func (d *directory) deleteSubscription(ctx *supervision.Context, q *queueInfo, replyTo supervision.Recipient) {
	if q.id != 0 {
		d.journal.Post(&journal.Append{Entries: deletionEntries(q, d.lastID), Lazy: true})
	}
	d.unsubscribe(q, replyTo)
	if n := d.homeOf(q); n != nil {
		n.users--
		d.awaitIdleness(ctx, n)
	}
}

func (d *directory) unsubscribe(q *queueInfo, replyTo supervision.Recipient) {
	for _, a := range d.addressesOf(q) {
		a.rebind(unbind{q})
		a.subscribers = slices.DeleteFunc(a.subscribers, func(other *queueInfo) bool { return other == q })
	}
	d.wildcards = slices.DeleteFunc(d.wildcards, func(other *queueInfo) bool { return other == q })
	d.forgetQueue(q)
	q.ref.Post(retire{replyTo})
}

func (d *directory) onShortage(ctx *supervision.Context, s journal.Shortage) {
	if d.held = nil; s.Reason != "" {
		d.held = &fault.Error{Code: fault.DiskLow, Detail: s.Reason}
		ctx.Log().Warn("holding producers back", "reason", s.Reason)
		d.Notify(Notice{Type: DiskLow, Detail: s.Reason})
	} else {
		d.Notify(Notice{Type: DiskCleared})
		ctx.Log().Info("the disk has room again, so producers go on")
	}
	d.diskShort.Store(d.held != nil)
	d.tellGate(shortage{d.held})
	for _, n := range d.inOrder.All() {
		if !isBuiltIn((*n).name) || isInbox((*n).name) {
			(*n).ref.Post(shortage{d.held})
		}
	}
}
