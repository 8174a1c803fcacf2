package actors

import (
	"cmp"
	"maps"
	"slices"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// filing is the part of a queue that takes in arrivals, and drops the oldest to make room for them.
type filing struct {
	arrivals int       // this turn
	overfull []*source // those that may have to drop some
}

func (q *queue) startFiling() {
	for _, address := range slices.Sorted(maps.Keys(q.store.sources)) {
		from := q.store.sources[address]
		from.dropFrom = 0
		q.checkRoom(from)
	}
	q.occupied = q.store.messages > 0
}

func (q *queue) add(ctx *supervision.Context, b *batch, first journal.ID) {
	from := q.store.addBatch(b, first)
	q.notePooled(b)
	q.noteForwarded(b, from)
	q.traceAdded(b, first, from)
	if b.tx == 0 {
		q.checkRoom(from)
	}
	if b.from == nil { // They come from a queue, so no gauge has counted them.
		q.showMoved(b, first)
		for _, m := range b.messages {
			q.quotas.free(from, amount{-1, -m.SizeBytes()})
		}
		if b.tx != 0 && !slices.Contains(q.copiesIn, b.tx) {
			q.forgetDecidedCopies()
			q.copiesIn = append(q.copiesIn, b.tx)
		}
	} else if b.route.intake != nil {
		q.noteMoved(b, from, ctx.Now().UnixMilli())
	}
	q.arrivals += len(b.messages)
	q.occupied = true
}

func (s *store) isOverfull(from *source) bool {
	return from.whenFull == DropOldest && !s.heldWith(from).within(from.limit)
}

func (q *queue) checkRoom(from *source) {
	if q.store.isOverfull(from) && !slices.Contains(q.overfull, from) {
		q.overfull = append(q.overfull, from)
	}
}

func isUnfiled(p *page) bool { return p.has(hasUnfiled) }

// file reports whether it has done all that it may.
func (q *queue) file(ctx *supervision.Context) bool {
	s := &q.store
	work, at := workPerTurn+q.arrivals, s.filed+1
	q.arrivals = 0
	done := at > q.replacedThrough || s.walk(&at, q.replacedThrough, isUnfiled, func(e *entry) bool {
		if work--; work < 0 || len(q.condemned) > 0 {
			return false
		}
		switch due := cmp.Or(e.until, e.more().dueMillis); {
		case e.state != unfiled:
		case due != 0 && due > q.nowMillis:
			e.until = due
			s.set(e, scheduled)
			q.traceWith(StepScheduled, e, uint64(due), "")
		case !q.makeReady(ctx, e):
			s.wantBodies(e.place, s.places, isUnfiled, func(e *entry) bool { return e.state == unfiled })
			return false
		}
		s.filed = e.place
		return true
	})
	s.filed = at - 1
	// Later arrivals may yet replace values, and so make room.
	for done && len(q.overfull) > 0 && s.filed == s.places && !q.mayLoseCopies() {
		if done = q.dropOldest(q.overfull[0], &work); done {
			q.overfull = q.overfull[1:]
		}
	}
	q.unfinished = q.unfinished || work < 0
	return done
}

// mayLoseCopies reports whether a rollback may yet make room, so that a move which fails for want of it costs no message.
func (q *queue) mayLoseCopies() bool {
	q.forgetDecidedCopies()
	return len(q.copiesIn) > 0 || q.judging
}

func (q *queue) forgetDecidedCopies() {
	q.copiesIn = slices.DeleteFunc(q.copiesIn, func(tx txNumber) bool { return q.store.byTx[tx] == nil })
}

// dropOldest spares what consumers hold, so it may come to the newest message.
func (q *queue) dropOldest(from *source, work *int) (done bool) {
	*work += workPerTurn
	s, sharing := &q.store, []*source{from}
	if from.isPooled {
		sharing = slices.Clone(s.pooled)
	}
	if s.isOverfull(from) {
		for _, other := range sharing {
			from.dropFrom = min(from.dropFrom, other.dropFrom)
		}
		done = s.walk(&from.dropFrom, s.filed, everyPage, func(e *entry) bool {
			if *work--; *work >= 0 && e.waits() && (e.source == from || from.isPooled && e.source.isPooled) {
				q.trace(StepDroppedOldest, e)
				q.remove(e)
			}
			return *work >= 0 && s.isOverfull(from)
		})
		for _, other := range sharing {
			other.dropFrom = from.dropFrom
		}
	}
	return done || !s.isOverfull(from)
}

// putBack returns a message that a held to its place. It reports false if that has to be read first.
func (q *queue) putBack(ctx *supervision.Context, a *attachment, e *entry) bool {
	if !q.makeReady(ctx, e) {
		return false
	}
	if g := q.groupOf(e); g != nil && g.owner == a {
		q.assign(g, e)
	}
	return true
}
