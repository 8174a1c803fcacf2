package actors

import (
	"strconv"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// presence is what a member's directory knows of who uses a queue.
type presence struct {
	// clients counts the links that are not other members', and consumers those of them that take messages.
	clients, consumers int
	// lingers says that it was not empty when it was last to be removed.
	lingers bool
	// wanted says that it is a plain subscriber's, which the other members have been told of.
	wanted bool
}

// noteUse is for each link that has been resolved.
func (d *directory) noteUse(ctx *supervision.Context, request resolve, u *use) {
	c, q := d.cluster, u.queue
	if c == nil {
		return
	}
	if u.joins = request.linked != ""; u.joins {
		if q != nil { // It is in the way of a deletion, which has it closed.
			d.watchOver(u, warrant{login: request.login, right: Write, address: q.address, holder: request.replyTo, tag: request.tag})
		}
		return
	}
	if n := u.name; n != nil && n.borrowed {
		n.borrowed = false
		c.touch(addressAt(n.name))
		c.touch(queueAt(n.name))
	}
	if q == nil {
		return
	}
	if q.clients++; !q.isSubscription() {
		return
	}
	key := queueAt(q.name)
	if c.touch(key); request.role != consumerRole {
		return
	}
	if u.consumes, q.consumers = true, q.consumers+1; q.consumers > 1 || !q.isClustered() {
		return
	}
	c.tell(consumerFact+q.name, d.instanceOf(request.session))
	// This subscriber counts on what is kept from now on, even if somebody out of reach has unsubscribed.
	if r := c.records[key]; r != nil && r.Since == r.Version && r.Held == d.fingerprintAt(key) && r.Held != 0 && c.isParted() {
		d.uphold(ctx, key)
	}
}

const noInstance = "0"

func (d *directory) instanceOf(session *supervision.Ref) string {
	if t := d.bySession[session]; t != nil {
		return strconv.FormatUint(t.Instance, 10)
	}
	return noInstance
}

func (d *directory) noteEndOfUse(u *use) {
	c, q := d.cluster, u.queue
	if c == nil || q == nil {
		return
	}
	if !u.joins {
		q.clients--
	}
	if u.consumes {
		if q.consumers--; q.consumers == 0 {
			c.tell(consumerFact+q.name, "")
		}
	}
	if key := queueAt(q.name); q.isSubscription() || c.unsettled[key] != "" {
		c.touch(key)
	}
}

func (d *directory) noteEndOfName(n *name) {
	if c := d.cluster; c != nil {
		c.touch(addressAt(n.name))
		c.revisit = c.revisit || n.clustered
	}
}

// isShared reports whether other members have a say in when q ends.
func (d *directory) isShared(q *queueInfo) bool { return d.cluster != nil && q.isClustered() }

// mayConsume keeps a subscription that is not shared to one consumer. A client that has lost its connection may be on two members for a while.
func (d *directory) mayConsume(q *queueInfo, request resolve) *fault.Error {
	if !d.isShared(q) || request.role != consumerRole || q.naming != unshared {
		return nil
	}
	if other := d.cluster.consumerElsewhere(q); other != "" && (other == noInstance || other != d.instanceOf(request.session)) {
		return d.cluster.hinder("the subscription %q has a consumer on another member, and is not shared", q.name)
	}
	return nil
}

// mayEnd is asked before a client or an operator deletes or replaces q, which no client uses.
func (d *directory) mayEnd(q *queueInfo) *fault.Error {
	switch c := d.cluster; {
	case c == nil:
	case q.peer != nil:
		return fault.New(fault.InUse, "%q is the outbox for another member, and goes when that does; purge it to drop its messages", q.name)
	case q.isClustered() && q.ofTopic && c.consumerElsewhere(q) != "":
		return c.hinder("the subscription %q has a consumer on another member; close it first", q.name)
	case d.unlink(q):
		return c.hinder("messages of %q are on their way between members; try again", q.name)
	}
	return nil
}

// unlink has the links close that bring other members' messages to a plain queue, and reports whether there are any.
func (d *directory) unlink(q *queueInfo) bool {
	if d.users[q] == q.clients {
		return false
	}
	var reviews outbox
	for _, link := range d.links.All() {
		if u := *link; u.joins && u.queue == q {
			reviews.post(u.holder, review{tag: u.tag, err: fault.New(fault.NotFound, "the queue %q is being deleted", q.name)})
		}
	}
	d.confirm(supervision.RecipientFunc(func(any) {}), &reviews)
	return true
}

// counted says how many messages a queue had that is to go if it is empty.
type counted struct {
	seen   Queue
	counts Counts
}

// tryRemoving reports whether it has begun to find out if q is empty and unused, in which case q goes.
func (d *directory) tryRemoving(q *queueInfo) bool {
	c := d.cluster
	if c.counting[q] {
		return true
	}
	if lingers := q.lingers; lingers || q.clients+q.movers > 0 || d.ruleNeeding(q) != "" || d.Definitions().isBridged(q.name) {
		q.lingers = false
		return false
	}
	if d.unlink(q) {
		return true
	}
	c.counting[q] = true
	seen := d.describe(q)
	seen.Count(false, supervision.RecipientFunc(func(counts any) { d.directory.Post(counted{seen, counts.(Counts)}) }))
	return true
}

func (d *directory) onCounted(ctx *supervision.Context, m counted) {
	c, q, key := d.cluster, m.seen.info, queueAt(m.seen.Name)
	delete(c.counting, q)
	if c.revisit = c.revisit || len(c.counting) == 0; d.queues[q.name] != q {
		return
	}
	c.touch(key)
	local, _ := d.instanceAt(key)
	r := c.records[key]
	switch {
	case local == nil || r == nil || r.Since == r.Version || r.Held != d.fingerprintAt(key) || local.equals(r.Definition): // It is to stay after all.
	case m.counts.Err != nil || m.counts.Messages+m.counts.Uncommitted > 0 || d.usedSince(q, &m.seen):
		q.lingers = true
	default:
		d.deleteQueue(ctx, q, nil)
	}
}

// isUsedElsewhere is for a name that has fallen idle here.
func (d *directory) isUsedElsewhere(n *name) bool {
	c := d.cluster
	key := queueAt(n.name)
	if n.topic {
		key = addressAt(n.name)
	}
	if c == nil || !n.clustered || len(c.usesOf(key)) == 0 {
		return false
	}
	n.borrowed = true
	c.touch(key)
	return true
}

// reclassify follows a change of the settings, after the queues have been classified.
func (d *directory) reclassify() {
	c := d.cluster
	if c == nil {
		return
	}
	for _, entry := range d.inOrder.All() {
		if n := *entry; n.clustered != d.settings().clusters(n.name) {
			n.clustered = !n.clustered
			c.touch(addressAt(n.name))
			for _, p := range c.peers {
				n.rebindOutbox(p.topics)
			}
		}
	}
	for _, entry := range d.allQueues.All() {
		c.touch(queueAt((*entry).name))
		d.noteWant(*entry, true)
	}
	for key := range c.records { // Any order: it only marks them
		c.touch(key)
	}
	for _, p := range c.peers {
		for fact := range p.facts { // Any order: it only marks them
			if fact[:len(useFact)] == useFact {
				c.touch(fact[len(useFact):])
			}
		}
	}
}
