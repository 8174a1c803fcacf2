package actors

import (
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

var errNoMember = fault.New(fault.Forbidden, "only a member of the cluster may move messages")

// findForLink is [directory.find] for either end of a link between members, whose queue is request.linked.
func (d *directory) findForLink(ctx *supervision.Context, request resolve, answer *resolved) *fault.Error {
	name, isSink := request.linked, request.role == producerRole
	if isSink && d.queues[name] == nil && d.names[name] == nil && name == request.destination && nameProblem(name) == "" && !isPattern(name) && d.settings().clusters(name) {
		if _, err := d.findQueue(ctx, search{request, destination{name: name}}); err != nil {
			return err
		}
	}
	q := d.queues[name]
	switch {
	case q == nil:
		return fault.New(fault.NotFound, "there is no queue %.80q", name)
	case !isSink: // It is no user of the queue, and keeps nothing alive.
		answer.queue, answer.use = q, d.beginUse(ctx, nil, request.replyTo)
		answer.use.account, answer.use.login = request.account, request.login
		return nil
	case q.address != request.destination || !q.isClustered():
		return fault.New(fault.WrongKind, "the queue %q is not clustered here, or belongs to another address", name)
	}
	n := d.homeOf(q)
	answer.queue, answer.use = q, d.beginUse(ctx, n, request.replyTo)
	if q.uses++; !q.isSubscription() { // A subscription must be free to end, and to have its one consumer.
		answer.use.queue = q
		d.users[q]++
	} else {
		answer.use.target = q
		q.movers++
	}
	if n != nil {
		answer.address = n.addressInfo
	} else {
		answer.address = d.openGate(ctx)
	}
	return nil
}

// openGate returns the address that admits what is moved to a subscription to a pattern, which has none of its own. No name leads to it.
func (d *directory) openGate(ctx *supervision.Context) *addressInfo {
	if d.gate == nil {
		d.gate = &addressInfo{name: "#", topic: true, isGate: true}
		home := &addressHome{services: d.services, info: d.gate, held: d.held, history: d.newHistory(d.gate.name)}
		d.gate.ref = d.runtime.NewRef(home.spec())
		home.history.ref = d.gate.ref
		d.journal.Post(journal.Enrol{Holder: home.history.holder, To: d.gate.ref})
		ctx.Adopt(d.gate.ref)
	}
	return d.gate
}

func (d *directory) tellGate(news any) {
	if d.gate != nil {
		d.gate.ref.Post(news)
	}
}

func (d *directory) passPlanning(p planning) {
	if q := d.queues[p.queue]; q != nil {
		q.ref.Post(p)
	}
}
