package actors

import (
	"math/bits"

	"github.com/troupemq/troupe/paging"
	"github.com/troupemq/troupe/supervision"
)

// A settling is a settlement, or else a confirmation or a stage that follows some. They
// are applied in order, each when the pages that it touches are in memory.
type settling struct {
	by *attachment
	Settle
	confirmation *confirmation
	stage        *ackStage
}

func (q *queue) settle(a *attachment, s Settle) {
	q.settlings.Push(settling{by: a, Settle: s})
	if s.Outcome != Accepted {
		q.returning++
	}
}

// settleAll reports whether every message that has come back is in its place.
func (q *queue) settleAll(ctx *supervision.Context) bool {
	work := 32 * workPerTurn
	for q.settlings.Len() > 0 {
		s := q.settlings.At(0)
		switch {
		case s.confirmation != nil:
			q.confirmations = append(q.confirmations, *s.confirmation)
		case s.stage != nil:
			q.stageAcks(s.by, *s.stage)
		case !q.apply(ctx, s, &work):
			q.unfinished = q.unfinished || work < 0
			return q.returning == 0
		case s.Outcome != Accepted:
			q.returning--
		}
		q.settlings.Pop()
	}
	return true
}

func (q *queue) apply(ctx *supervision.Context, s *settling, work *int) bool {
	a := s.by
	if s.Tx != 0 && a.tie.sessionOver.Load() {
		// It cannot commit, and the coordinator no longer knows why. The detach gives these back.
		a.droppedAckTag = max(a.droppedAckTag, s.Last)
		return true
	}
	for tag, place := a.held.seek(s.First); place != 0 && tag <= s.Last; tag, place = a.held.seek(tag + 1) {
		if *work--; *work < 0 {
			return false
		}
		e, known := q.store.get(place)
		if !known {
			q.wantHeld(s, tag)
			return false
		}
		if s.Elsewhere && s.Outcome != Accepted {
			q.shun(a, place)
		}
		g, outcome := q.groupOf(e), s.Outcome
		if outcome == Released && tag <= a.droppedAckTag {
			outcome = interrupted
		}
		switch {
		case s.Outcome == Accepted && s.Tx != 0:
			q.traceBy(StepAcknowledgedInTx, e, a)
			q.consume(a, e, txNumber(s.Tx))
		case s.Outcome == Accepted:
			q.traceBy(StepAcknowledged, e, a)
			q.totals.acknowledged++
			q.remove(e)
		case !q.giveBack(ctx, a, e, outcome):
			q.wantHeld(s, tag)
			return false
		}
		a.holding--
		q.handedOut--
		if a.heldBytes -= e.sizeBytes; a.brimming && !a.gone {
			a.brimming = false
			q.enrol(a)
		}
		if q.noteProgress(ctx, a); !a.gone || s.Outcome == Accepted {
			a.activeMillis, q.settledMillis = q.nowMillis, q.nowMillis
		}
		if a.held.remove(tag); g != nil && g.owner == a && g.held > 0 {
			g.held--
		}
	}
	return true
}

// wantHeld reads ahead for the rest of s.
func (q *queue) wantHeld(s *settling, from uint64) {
	if !q.store.listening() {
		return
	}
	bodies := s.Outcome != Accepted && q.filters.Len() > 0
	roomBytes := q.sizes.readAheadBytes / 2
	for tag, place := s.by.held.seek(from); place != 0 && tag <= s.Last && roomBytes > 0; tag, place = s.by.held.seek(tag + 1) {
		wants := len(q.store.wants)
		if e, _ := q.store.get(place); e != nil && bodies {
			q.store.useBody(e)
		}
		if roomBytes -= entryBytes; len(q.store.wants) > wants {
			roomBytes -= q.store.wants[wants].costBytes
		}
	}
}

// A heldSet is the places of a consumer's unsettled deliveries, by tag. It takes
// about a byte for each while they are consecutive.
type heldSet struct {
	chunks paging.Index[heldChunk]
	last   uint64 // the key of the chunk that was last added to, which stays even if it is empty
}

const chunkTags = 64

type heldChunk struct {
	present uint64
	base    uint64 // the place of its first tag, unless places is set
	places  *[chunkTags]uint64
}

func (h *heldSet) add(tag, place uint64) {
	key, i := tag/chunkTags, tag%chunkTags
	c := h.chunks.Get(key)
	if c == nil {
		if old := h.chunks.Get(h.last); old != nil && old.present == 0 {
			h.chunks.Remove(h.last)
		}
		h.chunks.Add(key, heldChunk{})
		h.last, c = key, h.chunks.Get(key)
	}
	switch {
	case c.places != nil:
	case c.present == 0:
		c.base = place - i
	case c.base+i != place:
		c.places = new([chunkTags]uint64)
		for j := range c.places {
			c.places[j] = c.base + uint64(j)
		}
	}
	if c.present |= 1 << i; c.places != nil {
		c.places[i] = place
	}
}

// seek returns the first tag that is at least from, or a place of 0.
func (h *heldSet) seek(from uint64) (tag, place uint64) {
	for key, c := h.chunks.Seek(from / chunkTags); c != nil; key, c = h.chunks.Seek(key + 1) {
		present := c.present
		if key == from/chunkTags {
			present &^= 1<<(from%chunkTags) - 1
		}
		if present == 0 {
			continue
		}
		i := uint64(bits.TrailingZeros64(present))
		if c.places != nil {
			return key*chunkTags + i, c.places[i]
		}
		return key*chunkTags + i, c.base + i
	}
	return 0, 0
}

func (h *heldSet) remove(tag uint64) {
	key := tag / chunkTags
	c := h.chunks.Get(key)
	if c.present &^= 1 << (tag % chunkTags); c.present == 0 && key != h.last {
		h.chunks.Remove(key)
	}
}
