package actors

import "slices"

// drainer is the part of a queue that tells consumers when it has nothing more for them. See [Credit.Drain].
type drainer struct {
	draining []*attachment
}

func (q *queue) noteDrain(a *attachment) {
	if a.credit.Drain == 0 || a.credit.Drain == a.drain {
		return
	}
	a.drain, q.awaited = a.credit.Drain, q.store.places
	a.sentAtDrain, a.drainMillis = a.sentMessages, 0
	if !slices.Contains(q.draining, a) {
		q.draining = append(q.draining, a)
	}
}

// answerDrains follows a deal. It needs no turn of its own: whatever a drain waits for ends in one.
func (q *queue) answerDrains() {
	if len(q.overdue) > 0 || len(q.store.decided) > 0 {
		return // Deals go on beside a long round, which may yet make messages ready.
	}
	q.draining = slices.DeleteFunc(q.draining, func(a *attachment) bool {
		switch {
		case a.gone || a.credit.Drain == 0:
		case !q.mayReceive(a), a.benched, a.brimming,
			a.view.isSpent() && (a.owned == nil || a.owned.isSpent()) && !q.awaitsPull(a):
			q.handoverFor(a, 0).drained, a.drained = a.drain, a.drain
			a.forfeitIfDrained()
		default:
			return false
		}
		return true
	})
}

// forfeitIfDrained ends the credit that came with an answered drain. The protocol would have
// to give back what was dealt under it, and later messages could then pass those.
func (a *attachment) forfeitIfDrained() {
	if a.drained != 0 && a.drained == a.credit.Drain {
		a.credit.LimitMessages = a.sentMessages
	}
}

func (v *view) isSpent() bool { return v.ranks.len() == 0 && v.cursor == endRank }
