package actors

import (
	"slices"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/supervision"
)

// A rule sends nothing to its target's actor. The source knows the target's
// queues and puts them into the message's own route, so one record names them
// all, and no crash can part a copy from its original.

// keptRoutes is how many of its latest routes an address with rules reuses.
const keptRoutes = 8

// A wiring is all that one address knows of rules. The directory makes it, and then leaves it to the address.
type wiring struct {
	// origin stands for the address itself, whose queues it leaves to [routing].
	origin  *outlet
	outlets []*outlet
	byName  map[string]*outlet
	// isTarget says that other addresses send to its queues too.
	isTarget bool
	// What the settings of any of the outlets ask for.
	limited, blocks, lastValue bool

	trips  uint64
	trip   trip // of the message in hand
	routes []*route
}

// An outlet is an address that rules lead to, as the source sees it.
type outlet struct {
	name  string
	topic bool
	ways  []way

	bound, shadows []*queueInfo
	filters        filter.Index[*queueInfo]
	filterOf       map[*queueInfo]*filter.Filter
	policy         policy
	dealt          uint
	// reachedIn is the last trip that has come here, and movedOn says that a rule took its message from these queues.
	reachedIn uint64
	movedOn   bool
}

type way struct {
	*liveRule
	to *outlet
}

// A trip is where one message goes. Its lists are scratch.
type trip struct {
	via   []*outlet
	rules []*liveRule
	stops []stop
	// As in a route.
	queues, pooled []*queueInfo
}

// A stop is a queue, with the settings that hold its [pool] to a limit, or nil.
type stop struct {
	queue  *queueInfo
	policy *policy
}

func (o *outlet) bind(q *queueInfo, f *filter.Filter) {
	if o.filterOf == nil {
		o.filterOf = map[*queueInfo]*filter.Filter{}
	}
	if o.filterOf[q] = f.ForManyIndexes(); q.isShadow() {
		o.shadows = append(o.shadows, q)
		return
	}
	o.bound = append(o.bound, q)
	o.filters.Add(o.filterOf[q], q)
}

func (o *outlet) unbind(q *queueInfo) {
	if i := slices.Index(o.bound, q); i >= 0 {
		o.bound = slices.Delete(o.bound, i, i+1)
		o.filters.Remove(o.filterOf[q], q)
	}
	o.shadows = slices.DeleteFunc(o.shadows, func(other *queueInfo) bool { return other == q })
	delete(o.filterOf, q)
}

func (a *address) onWiring(w *wiring) {
	a.wiring = w
	a.adoptTargetPolicies()
	for len(a.poolWaits) > 0 {
		a.forgetPool(a.poolWaits[0].queue)
	}
}

func (a *address) onRelayed(r relayed) {
	o := a.wiring.byName[r.address]
	switch change := r.change.(type) {
	case bind:
		if change.again {
			o.unbind(change.queue)
		}
		o.bind(change.queue, change.filter)
	case unbind:
		o.unbind(change.queue)
		a.forgetPool(change.queue)
	}
}

func (a *address) adoptTargetPolicies() {
	if a.inbox != nil {
		a.inbox.topics = nil
		return
	}
	// An inbox takes from the same room, so a member counts as if a rule led here.
	if a.wiring == nil && a.facts != nil && a.policy.isGauged() && (a.info.topic || isTemporary(a.info.name)) && !isPattern(a.info.name) {
		a.wiring = &wiring{origin: &outlet{name: a.info.name}}
	}
	w := a.wiring
	if w == nil {
		return
	}
	w.limited, w.blocks, w.lastValue = false, false, false
	for _, o := range w.outlets {
		if o.policy = a.settings().policy(o.name); o.policy.isGauged() {
			w.limited, w.blocks = true, w.blocks || o.policy.whenFull == Block
		}
		w.lastValue = w.lastValue || o.policy.lastValue
	}
}

// isGauged reports whether p has a hard limit that whoever sends must keep to.
func (p *policy) isGauged() bool { return p.limit != unlimited && p.whenFull != DropOldest }

// routeByRules is [address.routeOf], [address.reserve] and [address.withShadows] in one, for an address
// that a rule names. Wanted says that m had queues, whether or not they had room.
func (a *address) routeByRules(ctx *supervision.Context, p *producer, m *Message) (_ *route, wanted bool, err *fault.Error) {
	w, t := a.wiring, &a.wiring.trip
	w.trips++
	t.via, t.rules, t.stops, t.queues, t.pooled = t.via[:0], t.rules[:0], t.stops[:0], t.queues[:0], t.pooled[:0]
	a.follow(w.origin, m)
	if len(t.via) == 0 && len(a.bound) == 0 && !a.info.topic {
		return nil, false, errNoQueue(a.info.name)
	}
	if !w.origin.movedOn {
		a.dealt = w.origin.dealt
		for _, q := range a.routeOf(p, m).queues {
			s := stop{queue: q}
			if (w.isTarget || q.forwarded) && a.policy.isGauged() && !isPattern(q.address) {
				s.policy = &a.policy
			}
			t.stops = append(t.stops, s)
		}
	}
	for _, o := range t.via {
		if err := a.addStops(o, p, m); err != nil {
			return nil, false, err
		}
	}
	wanted = len(t.stops) > 0
	if reserved, err := a.reserveStops(ctx, m); !reserved {
		return nil, wanted, err
	}
	for _, r := range t.rules {
		r.messages.Add(1)
	}
	w.origin.deal()
	a.addShadows(a.shadows, a.filterOf, m)
	for _, o := range t.via {
		o.deal()
		a.addShadows(o.shadows, o.filterOf, m)
	}
	if a.facts != nil {
		a.noteTopics(m)
	}
	return a.routeOfTrip(a.info.name), wanted, nil
}

// follow comes to each address once, however many ways lead there.
func (a *address) follow(from *outlet, m *Message) {
	t := &a.wiring.trip
	from.reachedIn, from.movedOn = a.wiring.trips, false
	for _, w := range from.ways {
		if !w.filter.Matches(a.subject.of(m)) {
			continue
		}
		t.rules, from.movedOn = append(t.rules, w.liveRule), from.movedOn || w.move
		if w.to.reachedIn != a.wiring.trips {
			t.via = append(t.via, w.to)
			a.follow(w.to, m)
		}
	}
}

func (o *outlet) deal() {
	if !o.movedOn {
		o.dealt++
	}
}

// addStops picks among o's queues as its own address would.
func (a *address) addStops(o *outlet, p *producer, m *Message) *fault.Error {
	switch {
	case o.movedOn:
		return nil
	case len(o.bound) == 0 && !o.topic && !slices.ContainsFunc(o.ways, func(w way) bool { return w.filter.Matches(a.subject.of(m)) }):
		return fault.New(fault.NotFound, "a rule takes the message to the address %q, which has no queue", o.name)
	case m.SizeBytes() > o.policy.limit.sizeBytes:
		return errNeverFits(m, o.name, o.policy.limit.sizeBytes)
	}
	a.picked = o.filters.Match(a.subject.of(m), a.picked[:0])
	queues, t := a.picked, &a.wiring.trip
	if !o.topic && len(queues) > 1 {
		queues = queues[o.dealt%uint(len(queues)):][:1]
	}
	for _, q := range queues {
		// Only a subscription to a pattern belongs to several addresses.
		if q.noLocal != 0 && q.noLocal == p.origin || isPattern(q.address) && slices.ContainsFunc(t.stops, func(s stop) bool { return s.queue == q }) {
			continue
		}
		s := stop{queue: q}
		if o.policy.isGauged() {
			s.policy = &o.policy
		}
		t.stops = append(t.stops, s)
	}
	return nil
}

func (a *address) addShadows(shadows []*queueInfo, filterOf map[*queueInfo]*filter.Filter, m *Message) {
	t := &a.wiring.trip
	for _, q := range shadows {
		if a.isShadowed(q, filterOf[q], m) && !slices.Contains(t.queues, q) {
			t.queues = append(t.queues, q)
		}
	}
}

func (a *address) routeOfTrip(address string) *route {
	w, t := a.wiring, &a.wiring.trip
	for _, r := range slices.Backward(w.routes) {
		if r.address == address && slices.Equal(r.queues, t.queues) && slices.Equal(r.via, t.via) && slices.Equal(r.pooled, t.pooled) {
			return r
		}
	}
	r := newRoute(slices.Clone(t.queues), address, a.party())
	r.address = address
	r.via, r.pooled, r.onlyShadows = slices.Clone(t.via), slices.Clone(t.pooled), len(t.queues) > 0 && t.queues[0].isShadow()
	if w.routes = append(w.routes, r); len(w.routes) > keptRoutes {
		w.routes = slices.Delete(w.routes, 0, 1)
	}
	return r
}
