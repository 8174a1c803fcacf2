package actors

import (
	"time"

	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/paging"
	"github.com/troupemq/troupe/supervision"
)

// A name is the directory's own record of an address.
type name struct {
	*addressInfo
	key   uint64
	queue *queueInfo // a plain queue's
	traits
	deleteAfter time.Duration

	owner *supervision.Ref // a temporary one's session
	// subscribers are a temporary topic's queues, or the further ones of an address that is no topic.
	subscribers []*queueInfo

	// On a member: clustered is as its settings say, and borrowed that it exists only because other members use it.
	clustered, borrowed bool
	// outbox is set for a proxy.
	outbox *queueInfo

	// feeders are the addresses whose rules lead here.
	feeders []*name

	// users counts links, subscriptions, and queues that move messages here.
	users int
	// producers counts those of the links that send. fedUntil is the directory's producersEnded when the last one ended.
	producers int
	fedUntil  uint64
	// generation changes with every use, which voids a check under way.
	generation uint64
	timer      supervision.Timer
}

// A use keeps a name from being deleted. A session posts it back when its link
// ends; any other user's ends with the user.
type use struct {
	name  *name
	watch *supervision.Watch
	ended bool
	owns  bool // its name ends with it
	sends bool
	// deletions wait for it to end, which they do only if it is pooled.
	pooled    bool
	deletions []*deferredDeletion
	// subscription, if set, ends with it.
	subscription *queueInfo
	queue        *queueInfo // the one that its user named, if any
	target       *queueInfo // the one that a change moves messages to, if any
	// account, if set, closes with it.
	account *paging.Account
	// filter is the one that a consumer applies itself. It is charged until the use ends.
	filter *filter.Filter
	// A link's has these two.
	warrant
	key uint64
	// On a member: joins says that it is a link between members, and consumes that it counts among a subscription's consumers.
	joins, consumes bool
	unanswered      *waiter
	// dropped, if set, is the operator who waits for subscription to end.
	dropped supervision.Recipient
}

// idleCheck goes from the directory's timer to the address and on to a plain
// queue, and so behind all that was sent. If both are unused it returns as idle.
type (
	idleCheck struct {
		address    *addressInfo
		generation uint64
		after      time.Duration
	}
	idle idleCheck
)

// beginUse takes a nil n for a subscription to a pattern, which keeps no topic alive.
func (d *directory) beginUse(ctx *supervision.Context, n *name, user *supervision.Ref) *use {
	u := &use{name: n}
	u.watch = ctx.Watch(user, u)
	n.addUser()
	return u
}

func (n *name) addUser() {
	if n.disturb(); n != nil {
		n.users++
	}
}

// disturb ends the wait for n to fall idle.
func (n *name) disturb() {
	if n == nil {
		return
	}
	if n.generation++; n.timer != nil {
		n.timer.Stop()
	}
}

func (d *directory) endUse(ctx *supervision.Context, u *use) {
	if u.ended {
		return
	}
	u.ended = true
	u.watch.Cancel()
	d.filterMemory.free(u.filter)
	d.noteEndOfUse(u)
	if u.key != 0 {
		d.links.Remove(u.key)
		d.noteConsumer(ConsumerClosed, u)
	}
	if u.subscription != nil {
		d.unsubscribe(u.subscription, u.dropped)
	}
	if u.account != nil {
		d.budget.Post(paging.CloseAccount{Account: u.account})
	}
	if u.queue != nil {
		if d.users[u.queue]--; d.users[u.queue] == 0 {
			delete(d.users, u.queue)
			if q := u.queue; q.id == 0 && q.naming == shared && !d.isShared(q) || q.temporary && q.consumed && d.ruleNeeding(q) == "" {
				d.deleteQueue(ctx, q, nil)
			}
		}
	}
	if u.target != nil {
		u.target.movers--
	}
	if u.sends {
		d.producersEnded++
		u.name.producers, u.name.fedUntil = u.name.producers-1, d.producersEnded
	}
	if u.owns {
		d.deleteTemporary(u.name)
	}
	if u.name != nil {
		u.name.users--
		d.awaitIdleness(ctx, u.name)
	}
	d.resumeDeletionsAfter(ctx, u)
}

func (d *directory) awaitIdleness(ctx *supervision.Context, n *name) {
	kept := n.declared || n.queue != nil && (n.queue.declared || n.queue.paused) || d.Definitions().RuleNaming(n.name) != ""
	if n.users == 0 && n.deleteAfter > 0 && !kept && d.names[n.name] == n {
		n.timer = ctx.After(n.deleteAfter, idleCheck{n.addressInfo, n.generation, n.deleteAfter})
	}
}

// unchanged returns the name that check is about, if nobody has used it since.
func (d *directory) unchanged(check idleCheck) *name {
	if n := d.names[check.address.name]; n != nil && n.addressInfo == check.address && n.generation == check.generation && !d.stopping {
		return n
	}
	return nil
}

func (d *directory) checkIdleness(ctx *supervision.Context, check idleCheck) {
	if n := d.unchanged(check); n != nil {
		n.ref.Post(check)
		d.awaitIdleness(ctx, n) // No answer comes while it holds messages.
	}
}

func (d *directory) deleteIdle(check idleCheck) {
	if n := d.unchanged(check); n != nil && !d.Definitions().isBridged(n.name) && !d.isUsedElsewhere(n) {
		d.deleteName(n, nil)
	}
}

// deleteName leaves a plain queue to delete its other entries, since it may yet write them.
func (d *directory) deleteName(n *name, replyTo supervision.Recipient) {
	d.forgetName(n)
	q := n.queue
	if q == nil {
		d.journal.Post(&journal.Append{Entries: []journal.Entry{{Key: historyKey + n.name}, {Key: topicKey + n.name}}, Lazy: true})
		return
	}
	d.forgetQueue(q)
	d.journal.Post(&journal.Append{Entries: append(deletionEntries(q, d.lastID), journal.Entry{Key: historyKey + n.name}), Lazy: true})
	q.ref.Post(retire{replyTo})
}
