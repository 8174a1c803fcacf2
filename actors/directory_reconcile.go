package actors

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// The steps that bring an instance in line return "" if it is, or else a conflict in words, or waits for something that soon passes.
const waits = "…"

// unsettledRetry is how often those that are not in line are tried again.
const unsettledRetry = 5 * time.Second

type retryUnsettled struct{}

func (d *directory) reconcileAll(ctx *supervision.Context) {
	c := d.cluster
	for c.revisit || len(c.touched) > 0 {
		if c.revisit {
			for key := range c.unsettled { // Any order: they are sorted
				c.touched[key] = true
			}
		}
		keys := slices.Sorted(maps.Keys(c.touched))
		slices.SortStableFunc(keys, func(a, b string) int { return c.turnOf(a) - c.turnOf(b) })
		c.revisit, c.touched = false, map[string]bool{}
		for _, key := range keys {
			d.reconcile(ctx, key)
		}
		d.forgetTombstones()
	}
	if len(c.unsettled) > 0 && c.retry == nil {
		c.retry = ctx.After(unsettledRetry, retryUnsettled{})
	}
}

// turnOf has queues go before their addresses do, and come after them.
func (c *fellowship) turnOf(key string) int {
	switch r := c.records[key]; {
	case !isQueueKey(key):
		return 1
	case r != nil && r.Definition == nil:
		return 0
	}
	return 2
}

func (d *directory) reconcile(ctx *supervision.Context, key string) {
	c := d.cluster
	d.noteLocalChange(ctx, key)
	var problem string
	if r := c.records[key]; r != nil {
		if problem = d.followRecord(ctx, key, r); problem == "" {
			d.noteInStep(key, r)
		}
	}
	if problem == "" {
		problem = d.followUses(ctx, key)
	}
	if before := c.unsettled[key]; before != problem {
		if c.unsettled[key], c.conflictsChanged = problem, true; problem == "" {
			delete(c.unsettled, key)
		} else if problem != waits {
			ctx.Log().Warn("a name differs from the other members'", "name", nameAt(key), "problem", problem)
		}
	}
	d.tellOf(key)
}

func (d *directory) followRecord(ctx *supervision.Context, key string, r *record) string {
	local, _ := d.instanceAt(key)
	switch wanted := r.Definition; {
	case wanted == nil && (local == nil || r.Since == r.Version), local.equals(wanted):
		return ""
	case local == nil:
		return d.instantiate(ctx, key, wanted)
	case !isQueueKey(key):
		return d.reviseAddress(ctx, d.names[nameAt(key)], local, wanted)
	}
	q, wanted := d.queues[nameAt(key)], r.Definition
	hasEnded := r.Held != 0 && q.ofTopic && r.Since <= r.Ends
	switch {
	case wanted != nil && (local.isSame(wanted) || !hasEnded && local.isLike(wanted) && wanted.Declared && wanted.Naming == byDestination):
		d.retrait(q, wanted)
	case hasEnded && q.clients == 0:
		d.deleteQueue(ctx, q, nil)
		return d.followRecord(ctx, key, r)
	case hasEnded, wanted == nil && q.ofTopic && r.Held != 0 && !r.IfUnused: // Whoever ended it did not know of its use here.
		d.uphold(ctx, key)
	case d.tryRemoving(q):
		return waits
	case wanted != nil:
		return differs(key, local, wanted)
	case q.isSubscription() && r.Held != 0 || q.id == 0 && q.declared:
		d.uphold(ctx, key)
	case !q.isSubscription(): // It stays for its messages or its users, as if they had created it.
		d.retrait(q, &definition{Filter: local.Filter})
		d.lapse(ctx, d.names[q.name])
	}
	return ""
}

// lapse has a name that was deleted elsewhere told of only if it is in use, and lets it fall idle.
func (d *directory) lapse(ctx *supervision.Context, n *name) {
	n.borrowed = n.users == 0
	n.disturb()
	d.awaitIdleness(ctx, n)
}

func (d *directory) retrait(q *queueInfo, to *definition) {
	if q.declared, q.jndi = to.Declared, to.JNDI; q.filter.String() != to.Filter {
		compiled, _ := filter.Compile(to.Filter) // It was checked with its edition.
		d.refilter(q, compiled)
	}
	if q.declared {
		d.homeOf(q).disturb()
	}
	d.storeQueue(q)
}

func (d *directory) reviseAddress(ctx *supervision.Context, n *name, local, wanted *definition) string {
	key := addressAt(n.name)
	switch {
	case wanted != nil && wanted.Topic == n.topic:
		d.declareAddress(ctx, AddressSpec{Name: n.name, Topic: n.topic, JNDI: wanted.JNDI})
	case n.users == 0 && n.queue == nil && d.Definitions().RuleNaming(n.name) == "":
		if d.deleteName(n, nil); wanted != nil {
			return d.instantiate(ctx, key, wanted)
		}
	case len(d.cluster.counting) > 0:
		return waits
	case wanted != nil:
		return differs(key, local, wanted)
	case !n.topic && (n.queue == nil || len(n.subscribers) > 0): // Only a declaration keeps such a one.
		d.uphold(ctx, key)
	default:
		n.declared, n.jndi = false, nil
		entry := journal.Entry{Key: topicKey + n.name}
		if n.topic {
			entry = addressEntry(n)
		}
		d.entries = append(d.entries, entry)
		d.lapse(ctx, n)
	}
	return ""
}

// usesOf returns the definitions of key that other members use, but for those that have yet to hear of its deletion.
func (c *fellowship) usesOf(key string) (uses []*definition) {
	r, fact := c.records[key], useFact+key
	for _, p := range c.peers {
		if value := p.facts[fact]; value != "" {
			if l, valid := decodeEdition(key, value); valid && l.Definition != nil && (r == nil || r.Definition != nil || l.Version >= r.Version) {
				uses = append(uses, l.Definition)
			}
		}
	}
	return uses
}

func (d *directory) followUses(ctx *supervision.Context, key string) string {
	local, _ := d.instanceAt(key)
	uses := d.cluster.usesOf(key)
	if local != nil && local.Naming == shared && !local.Durable && !local.Declared {
		q := d.queues[nameAt(key)]
		if q.clients == 0 && !slices.ContainsFunc(uses, local.isSame) {
			d.deleteQueue(ctx, q, nil)
			local = nil
		}
	}
	for _, used := range uses {
		switch {
		case local == nil && !d.settings().policy(cmp.Or(used.Address, nameAt(key))).autoCreate:
		case local == nil:
			return d.instantiate(ctx, key, used)
		case local.Address != used.Address || local.Topic != used.Topic || used.Naming == shared && !local.isSame(used):
			return differs(key, local, used)
		}
	}
	return ""
}

func (d *directory) tellOf(key string) {
	c, r := d.cluster, d.cluster.records[key]
	var listed, used string
	if r != nil {
		listed = asJSON(r.edition)
	}
	if f, _ := d.instanceAt(key); f != nil && !f.isKept() && d.isUsedHere(key) {
		use := edition{Definition: f}
		if r != nil {
			use.Version = r.Since
		}
		used = asJSON(use)
	}
	c.tell(editionFact+key, listed)
	c.tell(useFact+key, used)
}

func (d *directory) isUsedHere(key string) bool {
	if q := d.queues[nameAt(key)]; q != nil && q.isSubscription() {
		return q.clients > 0
	}
	return !d.names[nameAt(key)].borrowed
}

// instantiate creates what other members have, unless the settings keep this one out of it.
func (d *directory) instantiate(ctx *supervision.Context, key string, f *definition) string {
	name := nameAt(key)
	home := cmp.Or(f.Address, name)
	n, q := d.names[name], d.queues[name]
	switch {
	case !d.settings().clusters(home):
		return ""
	case len(d.names)+len(d.queues) >= MaxDestinations:
		return errTooManyDestinations.Detail
	case q != nil && (isQueueKey(key) || f.Topic || n == nil):
		return fmt.Sprintf("it is %s on other members, and a queue of %q here", f.describe(name), q.address)
	case n != nil && (home != name || n.topic != f.Topic):
		return fmt.Sprintf("it is %s on other members, and %s here", f.describe(name), (&definition{Topic: n.topic}).describe(name))
	case d.settings().reserves(name) && (home != name || f.Topic), d.settings().reserves(home) && f.Topic:
		return fmt.Sprintf("it is %s on other members, and here that would take the name of a queue for dead or expired messages", f.describe(name))
	}
	switch a := d.names[home]; {
	case isPattern(home), a != nil && a.topic == f.Topic && (f.Topic || home == name || a.declared):
	case a != nil || d.queues[home] != nil || !f.Topic && home != name:
		return fmt.Sprintf("it is %s on other members, and here that address is of another kind or missing", f.describe(name))
	default:
		if a = d.addAddress(ctx, home, f.Topic); f.Topic {
			d.entries = append(d.entries, addressEntry(a))
		}
		a.borrowed = true
		d.awaitIdleness(ctx, a)
	}
	if !isQueueKey(key) {
		if f.Declared {
			d.declareAddress(ctx, AddressSpec{Name: name, Topic: f.Topic, JNDI: f.JNDI})
		}
		return ""
	}
	compiled, _ := filter.Compile(f.Filter) // It was checked with its edition.
	q = &queueInfo{name: name, address: home, filter: compiled, naming: f.Naming, noLocal: f.NoLocal, traits: traits{declared: f.Declared, jndi: f.JNDI}}
	if f.Durable {
		d.createQueue(ctx, q)
	} else {
		d.addQueue(ctx, d.newQueueHome(q))
	}
	if q.declared {
		d.homeOf(q).disturb()
	}
	return ""
}

func differs(key string, local, wanted *definition) string {
	return fmt.Sprintf("it is %s on other members, and %s here, which is in use or holds messages", wanted.describe(nameAt(key)), local.describe(nameAt(key)))
}

func (f *definition) describe(name string) string {
	var text string
	switch {
	case f.Address == "" && f.Topic:
		return "a topic"
	case f.Address == "":
		return "the address of a queue"
	case f.Address == name:
		text = "a queue"
	case f.Naming == shared:
		text = fmt.Sprintf("a shared subscription to %q", f.Address)
	case f.Topic:
		text = fmt.Sprintf("a subscription to %q", f.Address)
	default:
		text = fmt.Sprintf("a queue of %q", f.Address)
	}
	if f.Filter != "" {
		text += fmt.Sprintf(" with the filter %.80q", f.Filter)
	}
	if !f.Durable {
		text += " that is not durable"
	}
	return text
}
