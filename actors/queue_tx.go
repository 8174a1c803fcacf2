package actors

import (
	"cmp"
	"maps"
	"slices"

	"github.com/troupemq/troupe/supervision"
)

// ackStage is a [stage] on its way to a queue and back. The queue counts the
// acks that it has applied, so none can be lost unnoticed.
type ackStage struct {
	tie  *tie
	tx   txNumber
	acks uint64

	whole, durable bool
}

// ackWork is what an attachment has accepted in a transaction, and not yet staged.
type ackWork struct {
	acks    uint64
	durable bool
}

// A txAck is a consumed message that the journal has yet to hear of.
type txAck struct {
	tx txNumber
	id uint64
}

// consume accepts e, which a held, in a transaction.
func (q *queue) consume(a *attachment, e *entry, tx txNumber) {
	share := q.store.makeTentative(e, consumed, tx)
	if n := len(share.debts); n == 0 || share.debts[n-1].by != a {
		share.debts = append(share.debts, debt{by: a})
	}
	share.debts[len(share.debts)-1].count++
	a.tentative++

	if a.work == nil {
		a.work = map[txNumber]ackWork{}
	}
	w := a.work[tx]
	if w.acks++; q.inJournal(e) {
		w.durable, q.txAcks = true, append(q.txAcks, txAck{tx, e.id})
	}
	a.work[tx] = w
}

func (q *queue) stageAcks(a *attachment, s ackStage) {
	w := a.work[s.tx]
	s.whole, s.durable = w.acks >= s.acks, w.durable
	if w.acks > s.acks {
		w.acks -= s.acks
		a.work[s.tx] = w
	} else {
		delete(a.work, s.tx)
	}
	q.stages = append(q.stages, s)
}

// startShares enlists again, since the last incarnation's word may have been lost.
func (q *queue) startShares() {
	s := &q.store
	s.unenlisted = slices.Sorted(maps.Keys(s.byTx))
	for _, tx := range s.unenlisted {
		s.byTx[tx].debts = nil
	}
}

func (q *queue) enlistShares() {
	s := &q.store
	for _, tx := range s.unenlisted {
		if share := s.byTx[tx]; share != nil && share.verdict == undecided {
			share.sinceMillis = cmp.Or(share.sinceMillis, q.nowMillis)
			q.out.post(q.coordinator, enlist{tx, q.info.ref})
		}
	}
	s.unenlisted = s.unenlisted[:0]
}

// applyVerdicts reports whether consumers may go ahead.
func (q *queue) applyVerdicts(ctx *supervision.Context) bool {
	s := &q.store
	for work := 8 * workPerTurn; len(s.decided) > 0 && (!q.owed || q.judging || s.decided[0].action != 0 || len(q.purges) > 0); {
		share := s.decided[0]
		if !s.walkShare(share, &work, func(e *entry) bool { return q.applyVerdict(ctx, share, e) }) {
			s.wantPages(share.first, func(p *page) bool { return isTentative(p) && p.first <= share.last })
			q.unfinished, q.judging = q.unfinished || work < 0, true
			return false
		}
		for _, d := range share.debts {
			d.by.tentative -= d.count
		}
		delete(s.byTx, share.tx)
		s.judged++
		q.judgedMillis = q.nowMillis
		s.decided[0], s.decided = nil, s.decided[1:]
		q.owed, q.judging = q.owed || q.judging, false
	}
	return true
}

func (q *queue) applyVerdict(ctx *supervision.Context, share *txShare, e *entry) bool {
	switch {
	case e.state == pending && (share.verdict == committed || share.verdict == salvaged):
		q.trace(StepSendCommitted, e)
		q.store.unfile(e, 0)
		q.rekey(e.place)
		q.arrivals++
		if e.source.dropFrom = min(e.source.dropFrom, e.place); !share.moved {
			q.checkRoom(e.source)
		}
	case e.state == pending:
		q.trace(StepSendRolledBack, e)
		q.remove(e)
	case share.keeps(share.verdict):
		if share.verdict == committed {
			q.traceCommitted(e, share)
		}
		q.store.restore(e, share, share.verdict)
		q.arrivals++
		e.source.dropFrom = min(e.source.dropFrom, e.place)
		q.checkRoom(e.source)
	case share.verdict == committed:
		q.traceCommitted(e, share)
		q.totals.note(share.action)
		q.remove(e)
	default:
		var by *attachment
		if len(share.debts) == 1 {
			by = share.debts[0].by
		}
		if !q.giveBack(ctx, by, e, share.verdict.outcome()) {
			q.store.wantBodies(e.place, share.last, isTentative, func(other *entry) bool { return other.state == consumed && other.until == e.until })
			return false
		}
	}
	return true
}
