package actors

import (
	"container/heap"
	"slices"

	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/supervision"
)

// A view is the messages that some consumers may have, and those consumers.
//
// All with the same filter and priority share one. A message that becomes ready
// is matched once against every filter, so no consumer searches for its next.
// A browser has a view of its own, and so has the owner of groups.
//
// A view lists only the first few thousand. Invariant: ranks has all of its
// messages that rank before cursor. A scan moves the cursor on as they are taken.
type view struct {
	viewKey
	filter *filter.Filter
	ranks  rankSet
	cursor rank // endRank once it lists them all
	// No scan need go beyond lastRank, or beyond lastPlace in any lane.
	lastRank  rank
	lastPlace uint64

	// rotation holds the members that may have credit, so stalled ones cost nothing.
	rotation supervision.FIFO[*attachment]
	members  int
	// At most one is set, in a view that is not shared.
	browser, owner *attachment
	clustered      *viewInCluster // nil for most

	active, hungry, riding bool
	passed                 bool   // it has given up a message to the owner of its group
	served, scanned        uint64 // when it last delivered, and last led a scan
}

type viewKey struct {
	text     string
	priority int32
	// shunned is its one member's, if that has any. See [queue.shun].
	shunned *shunList
	// link is its one member's, if that carries messages to another member of the cluster.
	link *outlink
}

// views is the part of a queue that keeps them.
type views struct {
	shared supervision.SmallMap[viewKey, view]
	// Each of shared is in listed, and in one of the other two.
	listed, unfiltered []*view
	filters            filter.Index[*view]
	matched            []*view // scratch
	ranked             int     // those of them that have a priority
	ranksPerView       int

	active activeViews
	turns  uint64
	scanner
	readAhead
}

// activeViews is a heap of the views that may be able to deliver, with the one
// whose turn it is on top.
type activeViews []*view

func (h activeViews) Len() int      { return len(h) }
func (h activeViews) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *activeViews) Push(v any)   { *h = append(*h, v.(*view)) }

func (h activeViews) Less(i, j int) bool {
	a, b := h[i], h[j]
	switch {
	case (a.owner == nil) != (b.owner == nil): // Owners first, or one of them would claim every group in a backlog.
		return a.owner != nil
	case a.priority != b.priority:
		return a.priority > b.priority
	}
	return a.served < b.served
}

func (h *activeViews) Pop() any {
	last := len(*h) - 1
	v := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return v
}

func (q *queue) activate(v *view) {
	if !v.active && (v.rotation.Len() > 0 && v.ranks.len() > 0 || v.browser != nil && v.isSpent()) {
		v.active = true
		heap.Push(&q.active, v)
	}
}

func (q *queue) join(a *attachment) {
	wishes := a.tie.wishes
	key := viewKey{wishes.filter.String(), wishes.priority, a.shunned, a.link}
	if a.view = q.shared.Get(key); a.view != nil && !wishes.browse {
		a.view.members++
		return
	}
	v := &view{viewKey: key, filter: wishes.filter, members: 1, lastRank: endRank, lastPlace: lastTag}
	a.view = v
	if q.noteHunger(v); wishes.browse {
		v.browser, v.lastPlace = a, q.store.places
		return
	}
	q.shared.Set(key, v)
	q.listed = append(q.listed, v)
	if q.shareRanks(); v.priority != 0 {
		q.ranked++
	}
	if v.filter == nil {
		q.unfiltered = append(q.unfiltered, v)
	} else {
		q.filters.Add(v.filter, v)
	}
}

func (q *queue) leave(a *attachment) {
	v := a.view
	if v.members--; v.members > 0 {
		// It drops out of the rotation when its turn comes, unless that is long in coming.
		if mostlyStale(v.rotation.Len(), v.members) {
			for range v.rotation.Len() {
				if other := v.rotation.Pop(); !other.gone {
					v.rotation.Push(other)
				}
			}
		}
		return
	}
	if v.close(); q.shared.Get(v.viewKey) != v {
		return
	}
	q.shared.Delete(v.viewKey)
	isThis := func(other *view) bool { return other == v }
	if q.listed = slices.DeleteFunc(q.listed, isThis); v.priority != 0 {
		q.ranked--
	}
	q.shareRanks()
	if v.filter == nil {
		q.unfiltered = slices.DeleteFunc(q.unfiltered, isThis)
	} else {
		q.filters.Remove(v.filter, v)
	}
}

func (v *view) close() { v.ranks, v.cursor, v.browser = rankSet{}, endRank, nil }

// makeReady reports false if the filters need the message, and it has to be read first.
func (q *queue) makeReady(ctx *supervision.Context, e *entry) bool {
	filtered := q.filters.Len() > 0
	if filtered && !q.store.useBody(e) {
		return false
	}
	if !q.mayHandle(ctx, e) {
		return true
	}
	e.until = 0
	q.store.set(e, ready)
	if q.cluster != nil {
		q.cluster.noteReady(e)
	}
	r := rankOf(e)
	for _, v := range q.unfiltered {
		q.show(v, r)
	}
	if filtered {
		q.matched = q.filters.Match(q.subject.ofEntry(e), emptied(q.matched))
		for _, v := range q.matched {
			q.show(v, r)
		}
	}
	q.inHand = 0
	return true
}

// shareRanks divides the room for ranks, within reason, among however many views there are.
func (q *queue) shareRanks() {
	q.ranksPerView = max(q.sizes.viewRanks/min(max(len(q.listed), 1), 32), 4)
}

func (q *queue) show(v *view, r rank) {
	if r >= v.cursor {
		return
	}
	if v.ranks.add(r); v.ranks.len() > q.ranksPerView {
		q.rewind(v, v.ranks.all()[q.ranksPerView*3/4])
	}
	q.activate(v)
}

// rewind has v forget what it knows from r on.
func (q *queue) rewind(v *view, r rank) {
	if r < v.cursor {
		v.ranks.cut(r)
		v.cursor = r
		q.noteHunger(v)
	}
}

// take removes the first of v's ranks.
func (q *queue) take(v *view) {
	if v.ranks.pop(); v.cursor != endRank {
		q.noteHunger(v)
	}
}

// head returns the first message that is still there for v, if it lists one.
// It reports false if a page or the message has to be read first.
func (q *queue) head(v *view) (_ *entry, known bool) {
	for ; v.ranks.len() > 0; q.take(v) {
		r := v.ranks.first()
		if p := q.store.pageOf(r.place()); p == nil || p.lanes&(1<<r.lane()) == 0 {
			continue
		}
		e, known := q.store.get(r.place())
		if !known {
			return nil, false
		}
		if e == nil || e.state != ready || e.lane() != r.lane() || v.shunned.has(e.place) || e.extra != nil && q.lapse(e) || v.owner != nil && q.ownerOf(e) != v.owner {
			continue
		}
		if q.cluster != nil && v.browser == nil {
			if may, known := q.mayDeal(v, e); !known {
				return nil, false
			} else if !may {
				continue
			}
		}
		// The count is the one thing that a filter sees which can have changed since v listed the message.
		if e.failures == 0 || !v.filter.Reads(deliveryCountProperty) {
			return e, true
		}
		if !q.store.useBody(e) {
			return nil, false
		}
		if v.filter.Matches(q.subject.ofEntry(e)) {
			return e, true
		}
	}
	return nil, true
}
