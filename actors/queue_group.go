package actors

import "slices"

// rememberedGroups is how many groups a queue knows before it forgets those
// that have no message in it.
const rememberedGroups = 1 << 16

// groups is the part of a queue that keeps each group with one consumer.
//
// A group's message leaves the shared views for its owner's own, and waits
// there if the owner has no room. So a stalled group holds up no other.
type groups struct {
	owners   map[string]*attachment
	forgetAt int
}

// An ownership is the messages that only one consumer may have.
type ownership struct {
	view
	// passed are those that other views have passed over, and get again when it leaves.
	passed []uint64
}

func (o *ownership) enrol(q *queue, a *attachment) {
	if o.rotation.Len() == 0 {
		o.rotation.Push(a)
	}
	q.activate(&o.view)
}

// ownerOf returns nil for a message whose group, if it has one, is free.
func (q *queue) ownerOf(m *Message) *attachment {
	if group := m.group(); group != "" {
		if owner := q.owners[group]; owner != nil && !owner.gone {
			return owner
		}
	}
	return nil
}

// claimGroup returns the owner of m's group, which becomes a if there is none.
func (q *queue) claimGroup(a *attachment, m *Message) *attachment {
	if owner := q.ownerOf(m); owner != nil {
		return owner
	}
	if q.owners == nil || len(q.owners) >= max(q.forgetAt, rememberedGroups) {
		q.forgetIdleGroups()
	}
	q.owners[m.group()] = a
	return a
}

func (q *queue) forgetIdleGroups() {
	busy := map[string]*attachment{}
	if q.owners != nil {
		for _, e := range q.store.entries.All() {
			if owner := q.ownerOf(e.msg); owner != nil {
				busy[e.msg.group()] = owner
			}
		}
	}
	// The next time is far enough off to pay for this look at every message.
	q.owners, q.forgetAt = busy, len(busy)+max(len(busy), q.store.entries.Len()/4)
}

func (a *attachment) ownership() *ownership {
	if a.owned == nil {
		a.owned = &ownership{view: view{viewKey: a.view.viewKey, wants: assigned, scanned: true}}
	}
	return a.owned
}

func (q *queue) assign(owner *attachment, place uint64, e *entry) {
	o := owner.ownership()
	e.state = assigned
	q.show(&o.view, rankOf(place, e.msg))
	o.enrol(q, owner)
}

// leaveTo notes a message that a view other than the owner's has met. Only the
// owner's may assign it, since only that one meets its group in order.
func (q *queue) leaveTo(owner *attachment, place uint64) {
	o := owner.ownership()
	if o.passed = append(o.passed, place); mostlyStale(len(o.passed), q.store.entries.Len()) {
		slices.Sort(o.passed)
		o.passed = slices.DeleteFunc(slices.Compact(o.passed), func(place uint64) bool { return q.store.entries.Get(place) == nil })
	}
}

// disown gives all that waits for a back to the shared views.
func (q *queue) disown(a *attachment) {
	o := a.owned
	if o == nil {
		return
	}
	a.owned = nil
	for _, place := range o.passed {
		if e := q.store.entries.Get(place); e != nil && e.state == ready {
			q.makeReady(place, e)
		}
	}
	for o.ranks.len() > 0 {
		place := o.ranks.pop().place()
		if e := q.store.entries.Get(place); o.offers(e) {
			q.makeReady(place, e)
		}
	}
}
