package actors

import "github.com/troupemq/troupe/supervision"

// Stopping tells an actor of [Broker.Employ] that the broker has begun to stop.
type Stopping struct{}

type employee struct{ ref *supervision.Ref }

// Employ runs an actor of another package among the broker's own. It stops when they do, at the latest.
func (b *Broker) Employ(spec supervision.Spec) *supervision.Ref {
	ref := b.runtime.NewRef(spec)
	b.EmployAt(ref)
	return ref
}

// EmployAt is Employ for an actor whose address was needed before the broker had started.
func (b *Broker) EmployAt(ref *supervision.Ref) { b.top.Post(employee{ref}) }

func (t *top) employ(ctx *supervision.Context, e employee) {
	if !t.stopping {
		t.employees = append(t.employees, e.ref)
		ctx.Adopt(e.ref)
	}
}
