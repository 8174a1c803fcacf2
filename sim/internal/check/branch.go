package check

import (
	"fmt"
	"slices"
	"time"
)

// branch is the part of a [Transaction] that has two phases.
type branch struct {
	// When its prepare, an operator's decision, and its last step were answered.
	prepared, forced, closed time.Duration
	// deciding: somebody has asked for an outcome. closings counts the requests after which it may be unknown.
	deciding bool
	closings int
	ordered  [rolledBack + 1]bool // by an operator
}

// A Listing is a branch as a recovery lists it.
type Listing struct {
	Name                           string
	ForcedCommit, ForcedToRollBack bool
}

func (t *Transaction) misrecovered(format string, args ...any) {
	t.ledger.Report(Recovery, 0, "branch "+t.name+" "+fmt.Sprintf(format, args...))
}

// Preparing notes that the branch may be listed from now on.
func (t *Transaction) Preparing() { t.ledger.branches = append(t.ledger.branches, t) }

// Prepared notes the broker's promise to keep the branch until it is decided.
func (t *Transaction) Prepared() {
	if t.prepared = t.ledger.Now(); t.fate == rolledBack && !t.deciding {
		t.misrecovered("was prepared, and yet %s", t.proof)
	}
}

// Closing notes a commit, a rollback or a forget that is about to be asked for.
func (t *Transaction) Closing() {
	t.deciding = true
	t.closings++
}

// Closed notes that such a step has succeeded.
func (t *Transaction) Closed() { t.closed = min(t.closed, t.ledger.Now()) }

// Unknown notes that such a step has found no branch, which only an earlier one can explain.
func (t *Transaction) Unknown() {
	if t.Closed(); t.prepared != never && t.closings == 1 {
		t.misrecovered("was prepared and never decided, and the broker does not know it")
	}
}

func fateOf(commits bool) fate {
	if commits {
		return committed
	}
	return rolledBack
}

// Branch returns the one of that name whose prepare has been asked for, or nil.
func (l *Ledger) Branch(name string) *Transaction {
	if i := slices.IndexFunc(l.branches, func(t *Transaction) bool { return t.name == name }); i >= 0 {
		return l.branches[i]
	}
	return nil
}

// Forcing notes an operator's decision that may take effect from now on.
func (t *Transaction) Forcing(commits bool) {
	t.deciding, t.asked, t.ordered[fateOf(commits)] = true, t.asked || commits, true
}

// Forced notes that the broker has reported a heuristic outcome. With answers, that was to a step, which so had no effect.
func (t *Transaction) Forced(commits, answers bool) {
	if !t.ordered[fateOf(commits)] {
		t.misrecovered("has a heuristic outcome that no operator gave it")
	}
	if t.forced = min(t.forced, t.ledger.Now()); answers {
		t.closings--
	}
	t.learn(fateOf(commits), true, nil, fmt.Sprintf("was reported as decided by an operator (commit=%v)", commits))
}

// Listed judges the answer to a recovery that was asked for at that time.
func (l *Ledger) Listed(asked time.Duration, listings []Listing) {
	byName := map[string]Listing{}
	for _, listing := range listings {
		if byName[listing.Name] = listing; l.Branch(listing.Name) == nil {
			l.Report(Recovery, 0, fmt.Sprintf("branch %s is listed, and nobody asked to prepare it", listing.Name))
		}
	}
	for _, t := range l.branches {
		switch listing, listed := byName[t.name]; {
		case !listed && min(t.prepared, t.forced) < asked && t.closings == 0:
			t.misrecovered("is prepared, and is not listed")
		case !listed:
		case t.closed < asked:
			t.misrecovered("is listed, although it was over at %v", t.closed)
		case listing.ForcedCommit && !t.ordered[committed], listing.ForcedToRollBack && !t.ordered[rolledBack]:
			t.misrecovered("is listed with a heuristic outcome that no operator gave it")
		case t.forced < asked && !listing.ForcedCommit && !listing.ForcedToRollBack:
			t.misrecovered("is listed without its heuristic outcome")
		}
	}
}
