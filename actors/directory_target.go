package actors

import (
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// findTarget asks for the queue that an operator's change sends messages to. It is answered as [resolve] is.
type findTarget struct {
	targetKey
	by      *Login // as in [Change]
	replyTo *supervision.Ref
	tag     any
}

// findTarget keeps the queue from falling idle and from being taken for unused, but is no link: it bars neither a subscriber nor a deletion.
func (d *directory) findTarget(ctx *supervision.Context, f findTarget) {
	q, address := d.queues[f.name], f.name
	if q != nil {
		address = q.address
	}
	var err *fault.Error
	if f.by != nil {
		err = d.Definitions().Check(f.by, Manage, address)
	}
	switch {
	case err != nil:
		f.replyTo.Post(&resolved{tag: f.tag, err: err})
	case isCourier(f.name):
		f.replyTo.Post(&resolved{tag: f.tag, err: errCourier(f.name)})
	case q != nil && q.isShadow():
		f.replyTo.Post(&resolved{tag: f.tag, err: errShadow(q)})
	case q != nil:
		u := d.beginUse(ctx, d.names[address], f.replyTo)
		u.target, q.uses, q.movers = q, q.uses+1, q.movers+1
		f.replyTo.Post(&resolved{tag: f.tag, queue: q, use: u})
	case f.create:
		d.resolve(ctx, resolve{destination: f.name, role: moverRole, replyTo: f.replyTo, tag: f.tag})
	default:
		f.replyTo.Post(&resolved{tag: f.tag, err: fault.New(fault.NotFound, "there is no queue %.300q", f.name)})
	}
}
