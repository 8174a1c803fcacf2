package supervision

import (
	"maps"
	"slices"
)

// A Watch is a standing request for [Down] messages.
type Watch struct {
	target  *Ref
	seq     uint64
	tag     any
	watcher *Context
}

type notice struct {
	watch *Watch
	down  Down
}

// Watch asks for a [Down] whenever an incarnation of target stops, and at once
// if it has stopped for good. The watch ends with the watcher's incarnation.
func (c *Context) Watch(target *Ref, tag any) *Watch {
	w := &Watch{target: target, tag: tag, watcher: c}
	if c.watching == nil {
		c.watching = map[*Watch]struct{}{}
	}
	c.watching[w] = struct{}{}

	target.mu.Lock()
	dead, cause := target.dead, target.cause
	if !dead {
		if target.watches == nil {
			target.watches = map[uint64]*Watch{}
		}
		target.watchSeq++
		w.seq = target.watchSeq
		target.watches[w.seq] = w
	}
	target.mu.Unlock()
	if dead {
		w.notify(cause, true)
	}
	return w
}

// Cancel ends the watch: no further Down arrives, even one already on its way.
// Only the watcher may call it.
func (w *Watch) Cancel() {
	delete(w.watcher.watching, w)
	w.target.mu.Lock()
	delete(w.target.watches, w.seq)
	w.target.mu.Unlock()
}

func (w *Watch) notify(cause error, final bool) {
	w.watcher.ref.Post(notice{w, Down{Ref: w.target, Tag: w.tag, Cause: cause, Final: final}})
}

// announce tells the watchers that an incarnation has stopped.
func (r *Ref) announce(cause error, final bool) {
	r.mu.Lock()
	// Posts keep queueing until the mailbox is empty, so that none overtakes it.
	for final && r.user.Len() > 0 {
		unread := r.user
		r.user = FIFO[any]{}
		r.mu.Unlock()
		for unread.Len() > 0 {
			r.undelivered(unread.Pop())
		}
		r.mu.Lock()
	}
	watches := make([]*Watch, 0, len(r.watches))
	for _, seq := range slices.Sorted(maps.Keys(r.watches)) {
		watches = append(watches, r.watches[seq])
	}
	if final {
		r.dead, r.cause, r.watches = true, cause, nil
	}
	r.mu.Unlock()

	for _, w := range watches {
		w.notify(cause, final)
	}
}
