package actors

import (
	"cmp"
	"slices"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// A Declaration is what an operator wants to exist. It is checked whole, and then carried out in one turn.
type Declaration struct {
	Addresses []AddressSpec
	Queues    []QueueSpec
	// Definitions, unless nil, replaces those in force. Links that it does not permit end.
	Definitions *Definitions
	// Adopt changes what exists to fit. Without it, that is [fault.Exists].
	Adopt  bool
	DryRun bool
}

// An AddressSpec describes a topic, or an address that gives each message to one of its queues.
type AddressSpec struct {
	Name  string
	Topic bool
	JNDI  []string
}

// A QueueSpec describes a queue. An Address other than its Name is created as a topic if need be.
type QueueSpec struct {
	Name, Address string
	Filter        *filter.Filter
	// A Temporary one is not Durable, and ends when it has had consumers and has no link left.
	Durable, Temporary bool
	JNDI               []string
	// A Shadow creates no address.
	Shadow Shadow
}

// Declare answers with [Done]. The caller lets no two with Definitions overlap.
func (b *Broker) Declare(what Declaration, replyTo supervision.Recipient) {
	b.directory.Post(declaration{what, replyTo})
}

type declaration struct {
	Declaration
	replyTo supervision.Recipient
}

// traits are what an operator may change of an address or a queue. Only the directory uses them.
type traits struct {
	declared, paused bool
	jndi             []string
}

// A draft is the names as they would be after the part of a declaration that has been checked.
type draft struct {
	*directory
	settings settings
	isTopic  map[string]bool // the new addresses
	isQueue  map[string]bool // the queues that it has named
}

func (d *directory) declare(ctx *supervision.Context, m declaration) {
	err := d.checkDeclaration(m.Declaration)
	if err != nil || m.DryRun {
		m.replyTo.Post(Done{Err: err})
		return
	}
	var reviews outbox
	before := d.Definitions()
	if m.Definitions != nil {
		d.define(ctx, m.Definitions, &reviews)
	}
	for _, spec := range m.Addresses {
		d.declareAddress(ctx, spec)
	}
	for _, spec := range m.Queues {
		d.declareQueue(ctx, spec)
	}
	d.adoptRules(ctx, before)
	d.wireRules()
	d.keepInStep(ctx)
	d.confirm(d.afterPeers(m.replyTo), &reviews)
}

// confirm writes the turn's entries, and then posts first and the answer. Those thus come
// behind every answer to a resolve that went before.
func (d *directory) confirm(replyTo supervision.Recipient, first *outbox) {
	d.journal.Post(&journal.Append{Entries: d.entries, Notify: []supervision.Recipient{
		supervision.RecipientFunc(func(any) { first.flush() }), answering(replyTo, Done{}),
	}})
	d.entries = nil
}

func (d *directory) checkDeclaration(what Declaration) *fault.Error {
	f := draft{d, cmp.Or(what.Definitions, d.Definitions()).settings, map[string]bool{}, map[string]bool{}}
	for _, spec := range what.Addresses {
		if err := f.checkAddress(spec, what.Adopt); err != nil {
			return err
		}
	}
	var filterBytes int64
	for _, spec := range what.Queues {
		if err := f.checkQueue(spec, what.Adopt); err != nil {
			return err
		}
		if q := d.queues[spec.Name]; q == nil || q.filter.String() != spec.Filter.String() {
			filterBytes += filterCostBytes(spec.Filter)
		}
	}
	if filterBytes > 0 && d.filterMemory.usedBytes.Load()+filterBytes > d.filterMemory.limitBytes {
		return d.filterMemory.refusal(wantedFilter{lacksBytes: filterBytes})
	}
	if err := f.checkRules(cmp.Or(what.Definitions, d.Definitions())); err != nil {
		return err
	}
	added := len(f.isTopic)
	for _, spec := range what.Queues {
		if d.queues[spec.Name] == nil {
			added++
		}
	}
	if added > 0 && len(d.names)+len(d.queues)+added > MaxDestinations {
		return errTooManyDestinations
	}
	return nil
}

func checkDeclarable(name string) *fault.Error {
	problem := nameProblem(name)
	switch {
	case problem != "":
	case isPattern(name):
		problem = `"*" and "#" are wildcards, which only a queue's address may use`
	case isTemporary(name) || isBuiltIn(name):
		problem = "the broker keeps that name for itself"
	default:
		return nil
	}
	return fault.New(fault.InvalidName, "%.80q: %s", name, problem)
}

func (f *draft) address(name string) (topic, exists bool) {
	if n := f.names[name]; n != nil {
		return n.topic, true
	}
	topic, exists = f.isTopic[name]
	return topic, exists
}

func (f *draft) checkAddress(spec AddressSpec, adopt bool) *fault.Error {
	if err := checkDeclarable(spec.Name); err != nil {
		return err
	}
	switch topic, exists := f.address(spec.Name); {
	case exists && !adopt:
		return fault.New(fault.Exists, "there is an address %q", spec.Name)
	case exists && topic != spec.Topic:
		return fault.New(fault.WrongKind, "the address %q exists with the other routing; delete it first", spec.Name)
	case exists:
		return nil
	case f.queues[spec.Name] != nil || f.isQueue[spec.Name]:
		return fault.New(fault.WrongKind, "%q is a queue of another address; use another name", spec.Name)
	case spec.Topic && f.settings.reserves(spec.Name):
		return errReserved(spec.Name)
	}
	f.isTopic[spec.Name] = spec.Topic
	return nil
}

func (f *draft) checkQueue(spec QueueSpec, adopt bool) *fault.Error {
	if err := checkDeclarable(spec.Name); err != nil {
		return err
	}
	if f.isQueue[spec.Name] {
		return fault.New(fault.InvalidValue, "the queue %q is given twice", spec.Name)
	}
	if err := f.checkShadow(spec, f.queues[spec.Name]); err != nil {
		return err
	}
	topic, isAddress := f.address(spec.Name)
	switch q := f.queues[spec.Name]; {
	case q != nil && !adopt:
		return fault.New(fault.Exists, "there is a queue %q", spec.Name)
	case q != nil && (q.address != spec.Address || (q.id != 0) != spec.Durable || q.temporary != spec.Temporary):
		return fault.New(fault.WrongKind, "the queue %q exists on %q, and neither its address nor its durability can change; delete it first", q.name, q.address)
	case q != nil && q.naming != byDestination && q.filter.String() != spec.Filter.String():
		return fault.New(fault.WrongKind, "the filter of the subscription %q is its client's, which would replace one that had another, and so drop its messages", q.name)
	case q != nil:
	case spec.Address == spec.Name && topic:
		return fault.New(fault.WrongKind, "%q is a topic, so a queue cannot have that name", spec.Name)
	case spec.Address == spec.Name:
		if !isAddress {
			f.isTopic[spec.Name] = false
		}
	case isAddress:
		return fault.New(fault.WrongKind, "%q is an address, so a queue of another cannot have that name", spec.Name)
	case f.settings.reserves(spec.Name):
		return errReserved(spec.Name)
	case !spec.Shadow.IsSet():
		if err := f.checkHome(spec.Address); err != nil {
			return err
		}
	}
	f.isQueue[spec.Name] = true
	return nil
}

// checkHome is for the address of a new queue that has another name.
func (f *draft) checkHome(address string) *fault.Error {
	if _, exists := f.address(address); address == NotificationAddress || exists && checkDeclarable(address) == nil || isPattern(address) && nameProblem(address) == "" {
		return nil
	}
	return f.checkAddress(AddressSpec{Name: address, Topic: true}, true)
}

func (d *directory) declareAddress(ctx *supervision.Context, spec AddressSpec) {
	if d.names[spec.Name] == nil {
		d.addAddress(ctx, spec.Name, spec.Topic)
	}
	if n := d.names[spec.Name]; !n.declared || !slices.Equal(n.jndi, spec.JNDI) {
		n.declared, n.jndi = true, spec.JNDI
		n.disturb()
		d.entries = append(d.entries, addressEntry(n))
		d.cluster.touch(addressAt(n.name))
	}
}

func (d *directory) declareQueue(ctx *supervision.Context, spec QueueSpec) {
	if q := d.queues[spec.Name]; q != nil {
		d.adoptQueue(q, spec)
		return
	}
	d.openBuiltIn(ctx, spec.Address)
	switch n := d.names[spec.Address]; {
	case isPattern(spec.Address) || spec.Shadow.IsSet():
	case n == nil && spec.Address == spec.Name:
		d.addAddress(ctx, spec.Name, false)
	case n == nil:
		d.createTopic(ctx, spec.Address)
	case !n.topic && !n.declared: // It no longer ends with its first queue.
		d.declareAddress(ctx, AddressSpec{Name: n.name})
	}
	q := &queueInfo{name: spec.Name, address: spec.Address, filter: spec.Filter, temporary: spec.Temporary, traits: traits{declared: true, jndi: spec.JNDI}}
	if q.setShadow(spec.Shadow); spec.Durable {
		d.createQueue(ctx, q)
	} else {
		d.addQueue(ctx, d.newQueueHome(q))
	}
}

// adoptQueue changes the filter only for what is sent from now on.
func (d *directory) adoptQueue(q *queueInfo, spec QueueSpec) {
	refilter := q.filter.String() != spec.Filter.String()
	if q.declared && !refilter && slices.Equal(q.jndi, spec.JNDI) && q.shadowing() == spec.Shadow {
		return
	}
	if q.setShadow(spec.Shadow); q.isShadow() {
		q.ref.Post(resume{}) // Its cap may be lower.
	}
	q.declared, q.jndi = true, spec.JNDI
	d.homeOf(q).disturb()
	if refilter {
		d.filterMemory.free(q.filter)
		q.filter = spec.Filter
		d.bindEverywhere(q, true)
	}
	d.storeQueue(q)
}

func (d *directory) storeQueue(q *queueInfo) {
	if d.cluster.touch(queueAt(q.name)); q.id != 0 {
		d.entries = append(d.entries, queueEntry(q))
	}
}
