package actors

import "github.com/troupemq/troupe/supervision"

// unpassed has the holds on one consumer's deliveries, from when their entries
// give up the messages until the protocol does. See [Credit.PassedTag].
type unpassed struct {
	loans       supervision.FIFO[loan]
	weightBytes int64
}

type loan struct {
	tag uint64
	msg *Message
}

// weightOf lets nothing queue up behind a long body, where it would take the memory that its pieces need.
func (q *queue) weightOf(m *Message) int64 {
	if m.LongBytes > 0 {
		return q.sizes.unpassedBytes
	}
	return m.CostBytes()
}

// mayLend gives each consumer a part of what the others have left, so that
// stalled ones cannot fill the memory between them. One that is refused has
// something to pass on, and so will be heard from.
func (q *queue) mayLend(a *attachment) bool {
	leftBytes := q.sizes.lentBytes - q.lent.Load() - q.newlyLentBytes
	return a.unpassed.weightBytes < max(min(leftBytes/3, q.sizes.unpassedBytes), 1)
}

func (q *queue) reportLoans() {
	if q.newlyLentBytes != 0 {
		q.lent.Add(q.newlyLentBytes)
		q.newlyLentBytes = 0
	}
}

// lend takes over a hold on a's latest delivery.
func (q *queue) lend(a *attachment, m *Message) {
	a.unpassed.loans.Push(loan{a.sentMessages, m})
	a.unpassed.weightBytes += q.weightOf(m)
	q.newlyLentBytes += m.CostBytes()
}

func (q *queue) pass(u *unpassed, through uint64) {
	for u.loans.Len() > 0 && u.loans.At(0).tag <= through {
		m := u.loans.Pop().msg
		u.weightBytes -= q.weightOf(m)
		q.newlyLentBytes -= m.CostBytes()
		q.store.freedBytes += q.letGo(m)
	}
}
