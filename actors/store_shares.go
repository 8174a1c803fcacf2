package actors

// A txShare is a store's part in one transaction: the entries from first to last
// that are pending or consumed, and have its number.
type txShare struct {
	// moved says that another member has sent its messages, for which nothing is dropped.
	moved bool

	tx          txNumber
	first, last uint64
	verdict     verdict
	// action is set if the consumed ones are taken by an operator's [Change].
	action   Action
	priority uint8

	// Who accepted the consumed ones. No later run knows.
	debts []debt
	// sinceMillis is when the queue first enlisted for it.
	sinceMillis int64
}

type debt struct {
	by    *attachment
	count int
}

// shares is the part of a store that knows of transactions.
type shares struct {
	byTx       map[txNumber]*txShare
	unenlisted []txNumber
	decided    []*txShare
	judged     uint64 // how many have left decided
}

// makeTentative puts e, which has its place, in a transaction.
func (s *store) makeTentative(e *entry, to state, tx txNumber) *txShare {
	share := s.byTx[tx]
	if share == nil {
		if s.byTx == nil {
			s.byTx = map[txNumber]*txShare{}
		}
		share = &txShare{tx: tx, first: e.place}
		s.byTx[tx], s.unenlisted = share, append(s.unenlisted, tx)
	}
	share.first, share.last, e.until = min(share.first, e.place), max(share.last, e.place), int64(tx)
	s.set(e, to)
	return share
}

func (s *store) shareOf(e *entry) *txShare { return s.byTx[txNumber(e.until)] }

// decide keeps the first verdict that it hears. See [enlist].
func (s *store) decide(d decision) {
	if share := s.byTx[d.tx]; share != nil && share.verdict == undecided {
		share.verdict, s.decided = d.verdict, append(s.decided, share)
	}
}

func isTentative(p *page) bool { return p.has(hasTentative) }

// walkShare visits the entries that are left of a share, as walk does.
func (s *store) walkShare(share *txShare, work *int, visit func(*entry) bool) bool {
	return s.walk(&share.first, share.last, isTentative, func(e *entry) bool {
		*work--
		return *work >= 0 && (!e.tentative() || txNumber(e.until) != share.tx || visit(e))
	})
}

// unfile has the queue take e in again, as if it had just arrived.
func (s *store) unfile(e *entry, dueMillis int64) {
	e.until, s.filed = dueMillis, min(s.filed, e.place-1)
	s.set(e, unfiled)
}
