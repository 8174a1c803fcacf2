package actors

import (
	"slices"

	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/supervision"
)

// routing is the part of an address that knows which queues get a message.
type routing struct {
	filters  filter.Index[*queueInfo] // every bound queue
	filtered int                      // those of them that do not get everything
	subject  subject

	everyQueue *route // nil when the bindings have changed
	// Routes are reused, since only messages of one route can share a batch.
	toOne  map[*queueInfo]*route
	latest *route
	picked []*queueInfo // scratch
	// dealt counts messages, for an address that is no topic and has several queues.
	dealt uint
}

func (h *addressHome) noteBinding(b bind) {
	if b.queue.isShadow() {
		h.shadows = append(h.shadows, b.queue)
	} else {
		h.bound = append(h.bound, b.queue)
	}
	if delete(h.filterOf, b.queue); b.filter == nil {
		return
	}
	if h.filterOf == nil {
		h.filterOf = map[*queueInfo]*filter.Filter{}
	}
	h.filterOf[b.queue] = b.filter
}

func (a *address) onBind(ctx *supervision.Context, b bind) {
	if a.inbox != nil {
		a.inbox.bind(b)
		return
	}
	if !a.info.topic && len(a.bound) > 0 && a.bound[0].peer != nil { // A proxy leads to one place, and always to one.
		a.onUnbind(a.bound[0])
	}
	if b.again {
		a.onUnbind(b.queue)
	}
	if a.noteBinding(b); !b.queue.isShadow() {
		a.connect(ctx, b.queue)
	}
}

func (a *address) onUnbind(q *queueInfo) {
	if a.inbox != nil {
		a.inbox.unbind(q)
		a.forgetPool(q)
	}
	if i := slices.Index(a.bound, q); i >= 0 {
		a.bound = slices.Delete(a.bound, i, i+1)
		a.disconnect(q)
	}
	a.shadows = slices.DeleteFunc(a.shadows, func(other *queueInfo) bool { return other == q })
	delete(a.filterOf, q)
}

func (a *address) connect(ctx *supervision.Context, q *queueInfo) {
	a.everyQueue = nil
	if a.filters.Add(a.filterOf[q], q); a.filterOf[q] != nil || q.noLocal != 0 {
		a.filtered++
	}
	a.addGauge(ctx, q)
}

func (a *address) disconnect(q *queueInfo) {
	a.everyQueue, a.latest = nil, nil
	if a.filters.Remove(a.filterOf[q], q); a.filterOf[q] != nil || q.noLocal != 0 {
		a.filtered--
	}
	delete(a.toOne, q)
	a.forgetPool(q)
	if g := a.gauges[q]; g != nil {
		g.watch.Cancel()
		delete(a.gauges, q)
	}
}

func (a *address) routeOf(p *producer, m *Message) *route {
	switch {
	case p.oneQueue != nil && a.filterOf[p.oneQueue].Matches(a.subject.of(m)):
		return a.routeTo(append(a.picked[:0], p.oneQueue))
	case p.oneQueue != nil:
		return a.routeTo(nil)
	case !a.info.topic && len(a.bound) > 1:
		queues := a.filters.Match(a.subject.of(m), a.picked[:0])
		if len(queues) > 1 {
			queues = append(queues[:0], queues[a.dealt%uint(len(queues))])
		}
		return a.routeTo(queues)
	case a.filtered > 0:
		queues := a.filters.Match(a.subject.of(m), a.picked[:0])
		return a.routeTo(slices.DeleteFunc(queues, func(q *queueInfo) bool { return q.noLocal == p.origin }))
	case a.everyQueue == nil:
		a.everyQueue = newRoute(slices.Clone(a.bound), a.info.name, a.party())
	}
	return a.everyQueue
}

func (a *address) party() party { return party{a.info.ref, a.history.holder} }

// routeTo keeps queues as the next scratch.
func (a *address) routeTo(queues []*queueInfo) *route {
	a.picked = queues
	if len(queues) != 1 {
		if a.latest == nil || !slices.Equal(a.latest.queues, queues) {
			a.latest = newRoute(slices.Clone(queues), a.info.name, a.party())
		}
		return a.latest
	}
	r := a.toOne[queues[0]]
	if r == nil {
		if r = newRoute(slices.Clone(queues), a.info.name, a.party()); a.toOne == nil {
			a.toOne = map[*queueInfo]*route{}
		}
		a.toOne[queues[0]] = r
	}
	return r
}
