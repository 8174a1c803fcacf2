package actors

import (
	"container/heap"

	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/supervision"
)

// A view is the messages that some consumers may have, and those consumers.
//
// All with the same filter and priority share one. A message that becomes ready
// is matched once against every filter, so no consumer ever searches for its next.
// A browser has a view of its own, and so has the owner of groups.
type view struct {
	viewKey
	filter *filter.Filter
	ranks  rankSet
	// wants is the state in which a message of ranks is still this view's.
	wants state

	// rotation holds the members that may have credit, so stalled ones cost nothing.
	rotation supervision.FIFO[*attachment]
	members  int
	browser  *attachment

	scanned, active bool
	served          uint64 // when it last delivered
}

type viewKey struct {
	text     string
	priority int32
}

// views is the part of a queue that keeps them.
type views struct {
	// plain is always there, so that the usual consumer needs no scan.
	plain   view
	shared  map[viewKey]*view
	filters filter.Index[*view] // those of shared
	matched []*view             // scratch

	active activeViews
	turns  uint64

	// New views learn of the backlog in passes, which they share.
	unscanned, scanning []*view
	scanFilters         filter.Index[*view]
	scanAt, scanEnd     uint64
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
	case a.wants != b.wants: // Owners first, or one of them would claim every group in a backlog.
		return a.wants == assigned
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
	if !v.active && v.scanned && (v.rotation.Len() > 0 && v.ranks.len() > 0 || v.browser != nil) {
		v.active = true
		heap.Push(&q.active, v)
	}
}

func (q *queue) join(a *attachment) {
	wishes := a.tie.wishes
	key := viewKey{wishes.filter.String(), wishes.priority}
	switch {
	case wishes.browse:
		a.view = &view{viewKey: key, filter: wishes.filter, wants: ready, browser: a}
		q.unscanned = append(q.unscanned, a.view)
	case key == viewKey{}:
		a.view = &q.plain
	case q.shared[key] != nil:
		a.view = q.shared[key]
	default:
		a.view = &view{viewKey: key, filter: wishes.filter, wants: ready}
		if q.shared == nil {
			q.shared = map[viewKey]*view{}
		}
		q.shared[key] = a.view
		q.filters.Add(wishes.filter, a.view)
		q.unscanned = append(q.unscanned, a.view)
	}
	a.view.members++
}

func (q *queue) leave(a *attachment) {
	v := a.view
	if v.members--; v.members > 0 || v == &q.plain {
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
	if q.shared[v.viewKey] == v {
		delete(q.shared, v.viewKey)
		q.filters.Remove(v.filter, v)
	}
	v.ranks, v.browser = rankSet{}, nil
}

func (q *queue) makeReady(place uint64, e *entry) {
	e.state = ready
	r := rankOf(place, e.msg)
	q.show(&q.plain, r)
	if q.filters.Len() > 0 {
		q.matched = q.filters.Match(q.subject.of(e.msg), emptied(q.matched))
		for _, v := range q.matched {
			q.show(v, r)
		}
	}
}

func (q *queue) show(v *view, r rank) {
	if v.ranks.add(r); mostlyStale(v.ranks.len(), q.store.entries.Len()) {
		v.ranks.prune(func(r rank) bool { return v.offers(q.store.entries.Get(r.place())) })
	}
	q.activate(v)
}

// offers reports whether e, which may be nil, is still there for v.
func (v *view) offers(e *entry) bool {
	return e != nil && (e.state == v.wants || v.browser != nil && e.state == assigned)
}

// scan shows the backlog to new views. Each delivers only once it has seen all
// of it, since the most urgent message may lie at the end.
func (q *queue) scan(ctx *supervision.Context) {
	if len(q.scanning) == 0 {
		if len(q.unscanned) == 0 {
			return
		}
		q.scanning, q.unscanned, q.scanAt, q.scanEnd = q.unscanned, nil, 0, q.filed
		for _, v := range q.scanning {
			q.scanFilters.Add(v.filter, v)
		}
	}
	for range workPerTurn {
		place, e := q.store.entries.Seek(q.scanAt)
		if e == nil || place > q.scanEnd {
			q.endScan()
			return
		}
		if q.scanAt = place + 1; e.state != ready && e.state != assigned {
			continue
		}
		q.handle(ctx, place, e.msg, func() { q.matched = q.scanFilters.Match(q.subject.of(e.msg), emptied(q.matched)) })
		for _, v := range q.matched {
			if v.members > 0 && v.offers(e) {
				v.ranks.add(rankOf(place, e.msg))
			}
		}
	}
	q.unfinished = true
}

func (q *queue) endScan() {
	for _, v := range q.scanning {
		v.scanned = true
		q.activate(v)
	}
	q.scanning, q.scanFilters = nil, filter.Index[*view]{}
	q.unfinished = q.unfinished || len(q.unscanned) > 0
}
