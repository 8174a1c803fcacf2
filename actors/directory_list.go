package actors

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/troupemq/troupe/supervision"
)

// A Query picks queues or addresses, in the order of their names.
type Query struct {
	// Name, unless empty, picks only that one. Otherwise it is the first Limit beyond After.
	Name, After string
	Limit       int
	// Keep, unless nil, picks by address. It runs in an actor's turn.
	Keep func(address string, topic bool) bool

	every bool // see [Broker.EveryQueue]
}

// An Address is what the directory knew of one when it was asked.
type Address struct {
	Name                       string
	Topic, Temporary, Declared bool
	HasProducers               bool
	JNDI                       []string
	// Queues has all that it sends to, those bound by a wildcard too, but for its Shadows.
	Queues, Shadows []Queue

	ref *supervision.Ref
}

// Queues posts a []Queue of those that have names, or [Done] with an error.
func (b *Broker) Queues(query Query, replyTo supervision.Recipient) {
	b.directory.Post(inquiry{query, false, replyTo})
}

// Addresses posts a []Address, or [Done] with an error.
func (b *Broker) Addresses(query Query, replyTo supervision.Recipient) {
	b.directory.Post(inquiry{query, true, replyTo})
}

// Key is a queue's name, or for one that has none, something that tells it from the others.
func (q Queue) Key() string {
	if q.Name != "" {
		return q.Name
	}
	return "$sub." + strconv.FormatUint(q.Number&^unjournalledBit, 36)
}

// InUse reports whether it had links or messages moving to it, or its address producers.
func (q Queue) InUse() bool { return q.inUse }

type inquiry struct {
	Query
	addresses bool
	replyTo   supervision.Recipient
}

func (q Query) admits(name, address string, topic bool) bool {
	return name > q.After && (q.Keep == nil || q.Keep(address, topic))
}

// A shortlist keeps the first few, by name, of any number that are offered.
type shortlist[T any] struct {
	limit  int
	nameOf func(T) string
	items  []T
	beyond string // no name from here on can make it
}

func (s *shortlist[T]) wants(name string) bool { return s.beyond == "" || name < s.beyond }

func (s *shortlist[T]) add(item T) {
	if s.items = append(s.items, item); len(s.items) > 2*s.limit {
		s.sorted()
	}
}

func (s *shortlist[T]) sorted() []T {
	slices.SortFunc(s.items, func(a, b T) int { return strings.Compare(s.nameOf(a), s.nameOf(b)) })
	if len(s.items) > s.limit {
		s.beyond, s.items = s.nameOf(s.items[s.limit]), s.items[:s.limit]
	}
	return s.items
}

func (d *directory) listQueues(query Query) []Queue {
	if query.every {
		return d.everyQueue()
	}
	list := shortlist[*queueInfo]{limit: max(query.Limit, 1), nameOf: func(q *queueInfo) string { return q.name }}
	offer := func(q *queueInfo) {
		if q != nil && list.wants(q.name) && query.admits(q.name, q.address, q.ofTopic) {
			list.add(q)
		}
	}
	if query.Name != "" {
		offer(d.queues[query.Name])
	} else {
		for _, q := range d.allQueues.All() {
			offer(*q)
		}
	}
	found := make([]Queue, 0, min(len(list.items), list.limit))
	for _, q := range list.sorted() {
		found = append(found, d.describe(q))
	}
	return found
}

func (d *directory) listAddresses(query Query) []Address {
	list := shortlist[*name]{limit: max(query.Limit, 1), nameOf: func(n *name) string { return n.name }}
	offer := func(n *name) {
		if n != nil && !isBuiltIn(n.name) && list.wants(n.name) && query.admits(n.name, n.name, n.topic) {
			list.add(n)
		}
	}
	if query.Name != "" {
		offer(d.names[query.Name])
	} else {
		for _, n := range d.inOrder.All() {
			offer(*n)
		}
	}
	found, indexes := []Address{}, map[string]int{}
	for i, n := range list.sorted() {
		a := Address{Name: n.name, Topic: n.topic, Temporary: isTemporary(n.name), Declared: n.declared, HasProducers: n.producers > 0, JNDI: n.jndi, ref: n.ref}
		for _, q := range d.wildcards {
			switch {
			case !n.meets(q):
			case q.isShadow():
				a.Shadows = append(a.Shadows, d.describe(q))
			default:
				a.Queues = append(a.Queues, d.describe(q))
			}
		}
		found, indexes[n.name] = append(found, a), i
	}
	for _, q := range d.allQueues.All() {
		if i, listed := indexes[(*q).address]; listed && !(*q).isShadow() {
			found[i].Queues = append(found[i].Queues, d.describe(*q))
		}
	}
	return found
}

func (d *directory) describe(q *queueInfo) Queue {
	out := Queue{
		Name: q.name, Address: q.address, Filter: q.filter.String(), Number: uint64(q.holder),
		Topic: q.ofTopic, Durable: q.id != 0, Temporary: q.temporary || q.name == "" || isTemporary(q.name), Paused: q.paused,
		Declared: q.declared, Creator: q.creator, JNDI: q.jndi, ClientID: q.clientID, Shared: q.naming == shared,
		Clustered: d.isShared(q), info: q, uses: q.uses, inUse: d.users[q]+q.movers > 0, producersEnded: d.producersEnded,
	}
	if n := d.names[q.address]; n != nil && n.isFedSince(d.producersEnded) {
		out.inUse = true
	}
	if out.Shadow = q.shadowing(); q.isShadow() {
		n := d.names[q.address]
		out.Topic = n != nil && n.topic
	}
	if q.naming != byDestination {
		client, name, scoped := strings.Cut(strings.TrimPrefix(q.name, "~"), ".")
		if !scoped {
			client, name = "", client
		}
		out.ClientID, _ = url.PathUnescape(client) // See subscriptionName.
		out.Subscription, _ = url.PathUnescape(name)
	}
	return out
}
