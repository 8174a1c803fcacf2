package actors

import (
	"cmp"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// MaxDestinations bounds a broker's addresses and durable queues together.
const MaxDestinations = 200_000

var errTooManyDestinations = fault.New(fault.LimitExceeded, "the broker has its limit of %d addresses and queues", MaxDestinations)

// A search is a resolve with its destination taken apart.
type search struct {
	resolve
	destination
}

// find fills in the answer to request. If it fails, it has created nothing.
//
// One name means one thing: a topic, a plain queue with its address, or a
// durable subscription.
func (d *directory) find(ctx *supervision.Context, request resolve, answer *resolved) *fault.Error {
	if request.linked != "" {
		return d.findForLink(ctx, request, answer)
	}
	if request.role >= queueOwnerRole {
		return d.createTemporary(ctx, request, answer)
	}
	to, err := parseDestination(request.destination)
	if err != nil {
		return err
	}
	if to.wildcard && request.role == producerRole {
		return fault.New(fault.InvalidName, "%q: a message goes to one destination, so it cannot be sent to a wildcard", request.destination)
	}
	if isCourier(to.name) || isCourier(to.queue) || request.forwards {
		return d.findInbox(ctx, request, to, answer)
	}
	w, err := d.permitLink(request, to)
	if err != nil {
		return err
	}
	if d.openBuiltIn(ctx, to.name); request.role == producerRole {
		d.openProxy(ctx, to)
	}
	known := d.names[to.name]
	isTopic := to.wildcard || to.kind == topicKind || known != nil && known.topic
	switch wholeTopic := isTopic && to.queue == "" && to.kind != queueKind; {
	case !request.adapt:
	case !wholeTopic:
		request.named = nil
	case request.role == browserRole:
		request.role = consumerRole
	}
	if request.named != nil && request.named.problem != nil {
		return request.named.problem
	}
	if err := d.filterMemory.refusal(request.filter); err != nil && request.named == nil {
		return err
	}
	s := search{request, to}
	answer.named, answer.browsing = request.named != nil, request.role == browserRole
	switch {
	case known != nil && isTemporary(to.name) && request.role != producerRole && (known.owner == nil || request.session != known.owner):
		err = fault.New(fault.InUse, "only the connection that created the temporary destination %q can consume from it", to.name)
	case to.name == ManagementAddress, known != nil && known.outbox != nil:
	case request.named != nil:
		answer.queue, err = d.findNamed(ctx, s)
	case to.queue == to.name && !isTopic, to.queue == "" && (to.kind == queueKind || !isTopic):
		answer.queue, err = d.findQueue(ctx, s)
	case to.queue != "":
		answer.queue, err = d.findSubscription(ctx, s)
	case request.role == browserRole || request.role == moverRole:
		err = fault.New(fault.WrongKind, "%q is a topic, which holds no messages; name a queue or a durable subscription", to.name)
	default:
		if err = d.filterMemory.refusal(s.queueFilter); err == nil {
			err = d.findTopic(ctx, s)
		}
	}
	if err != nil {
		return err
	}

	q := answer.queue
	if q != nil && q.naming == unshared && request.role == consumerRole && d.users[q] > 0 {
		return fault.New(fault.InUse, "the subscription %q has a consumer, and is not shared", q.name)
	}
	n := d.names[to.name]
	if q != nil {
		if err := d.mayConsume(q, request); err != nil {
			return err
		}
		if q.isShadow() && request.role == producerRole {
			return errShadow(q)
		}
		if wanted := request.queueFilter.text; request.named == nil && wanted != "" && wanted != q.filter.String() {
			return fault.New(fault.InvalidFilter, "the queue %q exists with the filter %.200q; give that one or none, or use another name", q.name, q.filter)
		}
		n = d.homeOf(q)
	}
	if n == nil && request.role == producerRole {
		return fault.New(fault.WrongKind, "%q subscribes to %q; send to a topic that matches", q.name, q.address)
	}
	answer.use = d.beginUse(ctx, n, request.replyTo)
	if answer.use.account = request.account; q != nil {
		answer.use.queue = q
		d.users[q]++
		q.uses, q.consumed = q.uses+1, q.consumed || request.role == consumerRole
	}
	// A consumer applies its filter itself, unless that is its subscription's.
	if request.named == nil && (q != nil || request.queueFilter.text != "") {
		answer.use.filter = request.filter.compiled
		d.filterMemory.charge(answer.use.filter)
	}
	switch {
	case request.role == producerRole:
		d.createTargets(ctx, n.name)
		answer.use.sends, answer.use.pooled, n.producers = true, request.pooled, n.producers+1
		if answer.address = n.addressInfo; !n.topic && s.name == n.name && (s.queue == "" || len(n.subscribers) == 0) {
			answer.queue = nil // The address picks, and so all producers can share batches.
		}
	case q == nil:
		answer.queue = &queueInfo{address: to.name, filter: cmp.Or(request.queueFilter.compiled, request.filter.compiled), noLocal: request.noLocal, clientID: request.clientID}
		if answer.use.subscription = answer.queue; n != nil && n.owner != nil {
			n.subscribers = append(n.subscribers, answer.queue)
		}
		d.addQueue(ctx, d.newQueueHome(answer.queue))
	}
	answer.limits = d.watchOver(answer.use, w)
	d.noteConsumer(ConsumerCreated, answer.use)
	return nil
}

func (d *directory) findQueue(ctx *supervision.Context, s search) (*queueInfo, *fault.Error) {
	if q := d.queues[s.name]; q != nil {
		if s.queue != "" && q.isSubscription() {
			return nil, belongsElsewhere(q)
		}
		return q, nil
	}
	n := d.names[s.name]
	switch {
	case n != nil && n.topic:
		return nil, fault.New(fault.WrongKind, "%q is a topic, not a queue; use %s%s or another name", s.name, TopicPrefix, s.name)
	case n == nil || len(n.subscribers) == 0 || s.role == moverRole:
	case s.queue == "" && (s.role == producerRole || len(n.subscribers) == 1):
		return n.subscribers[0], nil
	default:
		return nil, fault.New(fault.WrongKind, "the address %q has no queue of that name; name one of those that it has", s.name)
	}
	if err := cmp.Or(d.mayCreate(s), d.mayOwnQueue(s.login), d.filterMemory.refusal(s.queueFilter)); err != nil {
		return nil, err
	}
	if n == nil {
		d.addAddress(ctx, s.name, false)
	}
	return d.createQueue(ctx, &queueInfo{name: s.name, address: s.name, filter: s.queueFilter.compiled, creator: s.login.name()}), nil
}

func (d *directory) findSubscription(ctx *supervision.Context, s search) (*queueInfo, *fault.Error) {
	if q := d.queues[s.queue]; q != nil {
		if q.address != s.name || !q.isSubscription() {
			return nil, belongsElsewhere(q)
		}
		return q, nil
	}
	if err := d.checkUnreserved(s.queue); err != nil {
		return nil, err
	}
	if d.names[s.queue] != nil || s.queue == s.name {
		return nil, fault.New(fault.WrongKind, "%q is a topic, so a queue cannot have that name", s.queue)
	}
	if err := cmp.Or(d.mayCreate(s), d.mayOwnQueue(s.login), d.filterMemory.refusal(s.queueFilter)); err != nil {
		return nil, err
	}
	if err := d.maySubscribeAs(s, s.queue); err != nil {
		return nil, err
	}
	if err := d.findTopic(ctx, s); err != nil {
		return nil, err
	}
	return d.createQueue(ctx, &queueInfo{name: s.queue, address: s.name, filter: s.queueFilter.compiled, creator: s.login.name()}), nil
}

func (d *directory) findTopic(ctx *supervision.Context, s search) *fault.Error {
	if n := d.names[s.name]; d.queues[s.name] != nil || n != nil && !n.topic {
		return fault.New(fault.WrongKind, "%q is a queue, not a topic; use the bare name or another one", s.name)
	}
	if s.wildcard || d.names[s.name] != nil {
		return nil
	}
	if err := cmp.Or(d.checkUnreserved(s.name), d.mayCreate(s)); err != nil {
		return err
	}
	d.createTopic(ctx, s.name)
	return nil
}

// checkUnreserved keeps the names that messages may have to move to free for plain queues.
func (d *directory) checkUnreserved(name string) *fault.Error {
	if isTemporary(name) {
		return fault.New(fault.NotFound, "%q does not exist, and a temporary name is never created on first use", name)
	}
	if isBuiltIn(name) {
		return checkDeclarable(name)
	}
	if d.settings().reserves(name) {
		return errReserved(name)
	}
	return nil
}

func errReserved(name string) *fault.Error {
	return fault.New(fault.WrongKind, "%q is a plain queue, for dead or expired messages; use another name", name)
}

func (d *directory) mayCreate(s search) *fault.Error {
	switch {
	case isTemporary(s.name):
		return fault.New(fault.NotFound, "a temporary destination is never created on first use, and has no durable subscription: %q", s.resolve.destination)
	case s.role == moverRole:
	case s.role == browserRole && (!s.adapt || s.queue != "" && s.queue != s.name): // A subscription would fill up for good.
		return fault.New(fault.NotFound, "there is no queue %q to browse", s.resolve.destination)
	case !d.settings().policy(s.name).autoCreate:
		return fault.New(fault.NotFound, "%q does not exist, and auto_create is off for it", s.resolve.destination)
	case len(d.names)+len(d.queues) >= MaxDestinations:
		return errTooManyDestinations
	}
	return d.permit(s.login, Create, s.name)
}

// belongsElsewhere does not say where, since its reader may have no right there.
func belongsElsewhere(q *queueInfo) *fault.Error {
	if !q.isSubscription() {
		return fault.New(fault.WrongKind, "%q is a plain queue; a subscription needs a name of its own", q.name)
	}
	return fault.New(fault.WrongKind, "the queue %q belongs to another address; queue names are unique across addresses", q.name)
}
