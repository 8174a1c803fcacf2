package actors

// The least and the most messages that a lease runs ahead of delivery.
const (
	minLead = 16
	maxLead = 1 << 16
)

// leased is what the journal knows of a queue's deliveries: those that may have
// happened are its messages with ids up to through, and the next count. It
// passes over messages that are not [entry.inTurn] or that a claim names.
type leased struct{ through, count uint64 }

// A lease lets a queue mark what may have been delivered before a crash without
// a write for each delivery. The queue delivers a journalled message for the
// first time only under a lease that is on disk, and renews it well ahead.
type lease struct {
	through uint64 // the highest id that may have been delivered
	lead    uint64
	// Counts of first deliveries. Invariant: used <= synced <= written.
	used, synced, written uint64
	// term voids the renewals in flight when the lease is given up.
	term uint64
}

// A renewal is what a written lease allows once it is synced.
type renewal struct{ term, written uint64 }

// take reports whether the message id may be delivered now.
func (l *lease) take(id uint64) bool {
	if l.used == l.synced {
		return false
	}
	l.used++
	l.through = id
	return true
}

func (l *lease) left() uint64 { return l.synced - l.used }

// widen makes the lead enough for consumers that can take window messages at once.
func (l *lease) widen(window uint64) {
	l.lead = max(l.lead, min(max(4*min(window, maxLead), minLead), maxLead))
}

// revise returns what to write, if the lease needs renewing or giving up.
func (l *lease) revise(consumers bool) (_ leased, write bool) {
	switch {
	case !consumers && l.written > l.used:
		*l = lease{through: l.through, term: l.term + 1}
	case consumers && l.lead > 0 && l.written-l.used <= l.lead/2:
		l.written = l.used + l.lead
	default:
		return leased{}, false
	}
	return leased{l.through, l.written - l.used}, true
}

func (l *lease) renewal() renewal { return renewal{l.term, l.written} }

func (l *lease) confirm(r renewal) {
	if r.term == l.term {
		l.synced = r.written
	}
}
