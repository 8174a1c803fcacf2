package actors

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/supervision"
)

// A liveRule is a [Rule] as addresses apply it. They share it, so only its count changes.
type liveRule struct {
	filter   *filter.Filter
	move     bool
	messages *atomic.Int64
}

// relayed tells an address of a [bind] or an [unbind] at one that its rules lead to.
type relayed struct {
	address string
	change  any
}

func (f *draft) checkRules(next *Definitions) *fault.Error {
	before := f.Definitions()
	if err := checkGraph(before, next); err != nil {
		return err
	}
	var filterBytes int64
	for _, r := range next.Rules {
		isNew := !before.hasRule(r)
		for _, end := range r.ends() {
			// A rule that is in force bars only what this declaration adds.
			if isNew || f.names[end.name] == nil && f.queues[end.name] == nil {
				if err := f.checkEnd(r, end); err != nil {
					return err
				}
			}
		}
		if isNew {
			compiled, _ := filter.Compile(r.Filter) // It was checked with its rule.
			filterBytes += filterCostBytes(compiled)
		}
	}
	if filterBytes > 0 && f.filterMemory.usedBytes.Load()+filterBytes > f.filterMemory.limitBytes {
		return f.filterMemory.refusal(wantedFilter{lacksBytes: filterBytes})
	}
	return nil
}

// checkGraph takes the new rules last, so that it is one of those that a refusal names.
func checkGraph(before, next *Definitions) *fault.Error {
	if slices.Equal(before.Rules, next.Rules) {
		return nil
	}
	var graph RuleGraph
	for _, old := range []bool{true, false} {
		for _, r := range next.Rules {
			if before.hasRule(r) != old {
				continue
			}
			if err := graph.add(r); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Definitions) hasRule(r Rule) bool {
	i, found := slices.BinarySearchFunc(d.Rules, r.Name, func(other Rule, name string) int { return strings.Compare(other.Name, name) })
	if found {
		r.Configured = d.Rules[i].Configured
	}
	return found && d.Rules[i] == r
}

func (f *draft) checkEnd(r Rule, end destination) *fault.Error {
	switch topic, exists := f.address(end.name); {
	case exists && end.kind != eitherKind && topic != (end.kind == topicKind):
		return fault.New(fault.WrongKind, "the rule %q names %q, which exists with the other routing; use the bare name", r.Name, end.name)
	case exists:
	case f.queues[end.name] != nil || f.isQueue[end.name]:
		return fault.New(fault.WrongKind, "the rule %q names %q, which is a queue of another address; name that address", r.Name, end.name)
	case end.kind == topicKind && f.settings.reserves(end.name):
		return errReserved(end.name)
	}
	return nil
}

// adoptRules follows the declaration's own addresses and queues, so that it creates only what those lack.
func (d *directory) adoptRules(ctx *supervision.Context, before *Definitions) {
	next := d.Definitions()
	if slices.Equal(before.Rules, next.Rules) {
		return
	}
	for _, r := range next.Rules {
		if before.hasRule(r) {
			continue
		}
		if next.rules.kinds[r.Source()] != eitherKind { // Otherwise its first user says what it is.
			d.createForRule(ctx, r.Source())
		}
		d.createTargets(ctx, r.Source())
	}
	for _, r := range slices.Concat(before.Rules, next.Rules) {
		for _, end := range r.ends() {
			if n := d.names[end.name]; n != nil {
				n.disturb()
				d.awaitIdleness(ctx, n)
			}
		}
	}
	d.wiringIsStale = true
}

// createTargets is also for each producer of source, since a target that was not durable is gone after a restart.
func (d *directory) createTargets(ctx *supervision.Context, source string) {
	for _, target := range d.Definitions().rules.reach(source) {
		d.createForRule(ctx, target)
	}
}

// createForRule may fail to, and then what a rule would take there is refused.
func (d *directory) createForRule(ctx *supervision.Context, address string) {
	switch {
	case d.names[address] != nil || d.queues[address] != nil || len(d.names)+len(d.queues) >= MaxDestinations:
	case d.Definitions().rules.kinds[address] == topicKind:
		d.createTopic(ctx, address)
	default:
		d.addAddress(ctx, address, false)
		d.createQueue(ctx, &queueInfo{name: address, address: address})
	}
}

// wireRules gives each address that a rule names its [wiring]. It comes before the turn's answer, which so vouches for it.
func (d *directory) wireRules() {
	if !d.wiringIsStale {
		return
	}
	d.wiringIsStale = false
	graph, live, bindings := &d.Definitions().rules, d.compileRules(), d.bindingsOfTargets()
	for _, n := range d.wired {
		if n.feeders = nil; graph.naming[n.name] == "" {
			n.ref.Post((*wiring)(nil))
		}
	}
	d.wired = nil
	for _, source := range slices.Sorted(maps.Keys(graph.naming)) {
		n := d.names[source]
		if n == nil {
			continue
		}
		w := &wiring{isTarget: graph.into[source] != "", origin: &outlet{name: source}, byName: map[string]*outlet{}}
		for _, address := range graph.reach(source) {
			o := &outlet{name: address}
			if target := d.names[address]; target != nil {
				o.topic, target.feeders = target.topic, append(target.feeders, n)
			}
			for _, q := range bindings[address] {
				o.bind(q, d.names[address].filterOf(q))
			}
			w.outlets, w.byName[address] = append(w.outlets, o), o
		}
		for _, o := range append([]*outlet{w.origin}, w.outlets...) {
			for _, e := range graph.from[o.name] {
				o.ways = append(o.ways, way{live[e.rule], w.byName[e.to]})
			}
		}
		d.wired = append(d.wired, n)
		n.ref.Post(w)
	}
}

// compileRules keeps the count of a rule that has changed.
func (d *directory) compileRules() map[string]*liveRule {
	var before map[string]*liveRule
	if last := d.liveRules.Load(); last != nil {
		before = *last
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		d.filterMemory.free(before[name].filter)
	}
	live := map[string]*liveRule{}
	for _, r := range d.Definitions().Rules {
		one := &liveRule{move: r.Move, messages: new(atomic.Int64)}
		if old := before[r.Name]; old != nil {
			one.filter, one.messages = old.filter, old.messages
		}
		if one.filter.String() != r.Filter {
			one.filter, _ = filter.Compile(r.Filter) // It was checked with its rule.
		}
		d.filterMemory.charge(one.filter)
		live[r.Name] = one
	}
	d.liveRules.Store(&live)
	return live
}

func (d *directory) bindingsOfTargets() map[string][]*queueInfo {
	into, bindings := d.Definitions().rules.into, map[string][]*queueInfo{}
	targets := slices.Sorted(maps.Keys(into))
	for _, entry := range d.allQueues.All() {
		q := *entry
		if !isPattern(q.address) {
			if into[q.address] != "" && d.names[q.address] != nil {
				bindings[q.address] = append(bindings[q.address], q)
			}
			continue
		}
		for _, target := range targets {
			if n := d.names[target]; n != nil && n.meets(q) {
				bindings[target] = append(bindings[target], q)
			}
		}
	}
	return bindings
}

// rebind posts a [bind] or an [unbind] to n, and to the addresses whose rules lead there.
func (n *name) rebind(change any) {
	n.ref.Post(change)
	for _, feeder := range n.feeders {
		feeder.ref.Post(relayed{n.name, change})
	}
}

// isFedSince reports whether n, or an address whose rules lead there, has had a producer since so many had ended.
func (n *name) isFedSince(producersEnded uint64) bool {
	isFed := func(n *name) bool { return n.producers > 0 || n.fedUntil > producersEnded }
	return isFed(n) || slices.ContainsFunc(n.feeders, isFed)
}

// ruleNeeding returns the name of a rule that would lose an end with q, or "".
func (d *directory) ruleNeeding(q *queueInfo) string {
	switch definitions := d.Definitions(); {
	case q.isSubscription():
		return ""
	case d.names[q.name].declared: // The address stays, and a source needs no queue.
		return definitions.rules.into[q.name]
	default:
		return definitions.RuleNaming(q.name)
	}
}

func errRuled(name, rule string) *fault.Error {
	return fault.New(fault.InUse, "the rule %q names %q; delete the rule first", rule, name)
}
