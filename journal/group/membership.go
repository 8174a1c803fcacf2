package group

import (
	"fmt"
	"slices"

	"github.com/troupemq/troupe/journal"
)

const (
	// MaxMembers leaves room to add before removing in the largest group that is of use.
	MaxMembers = 7
	maxChanges = 16
	// caughtUpBytes is how far behind a node may be to get a vote, or the lead.
	caughtUpBytes = maxBytesInFlight
)

// A change is an operator's.
type change struct {
	peer Peer
	add  bool
	done func(error)
}

// membership changes the roster, one step at a time. A node that comes with a new id becomes a learner
// beside its old voter. When it has caught up, the voter is removed and the learner promoted.
type membership struct {
	changes []change
	// changing says that a roster is on its way, and asked that it is for the first of changes.
	changing, asked bool
	// answerBy is a tick, and not 0 from when that change is committed until it is answered.
	answerBy int
	// mending is the damaged node that is next to start over, and startOver the same once the group can spare it.
	mending, startOver uint64
}

// endChanges answers all that wait. One that is committed holds under any later leader.
func (m *membership) endChanges() {
	for i, c := range m.changes {
		if i == 0 && m.answerBy != 0 {
			c.done(nil)
		} else {
			c.done(errNotLeading)
		}
	}
	m.changes, m.asked, m.answerBy = nil, false, 0
}

func (a *actor) onChange(c change) {
	switch l := a.lead; {
	case l == nil || l.fenced:
		c.done(errNotLeading)
	case len(l.changes) == maxChanges:
		c.done(fmt.Errorf("%w: %d other changes are waiting", ErrBadChange, maxChanges))
	default:
		l.changes = append(l.changes, c)
		a.tendMembers()
	}
}

func (a *actor) finishChange() {
	l := a.lead
	a.news.due = true
	if l.changing = l.asked; l.asked {
		l.answerBy = a.ticks + electionTicks
	}
	a.renewLease()
}

// answerChange waits for the voters to hear of the commit. Until then they count by the roster
// before, so if this node died they would need the vote of one that the operator has done away with.
func (a *actor) answerChange() {
	l := a.lead
	isUnaware := func(p *peer) bool {
		return p.reachable() && a.roster.seat(p.Name).Voter == p.id && p.card().RosterVersion < a.roster.Version
	}
	if l.answerBy == 0 || a.ticks < l.answerBy && a.peerWhere(isUnaware) != nil {
		return
	}
	a.spreadNews()
	l.changes[0].done(nil)
	l.changes, l.changing, l.asked, l.answerBy = l.changes[1:], false, false, 0
}

func (a *actor) tendMembers() {
	l := a.lead
	a.chooseRepair()
	if l.journal == nil || l.changing {
		return
	}
	next, ok := a.nextReseating()
	for !ok && len(l.changes) > 0 {
		var err error
		if next, err = a.changed(l.changes[0]); err != nil {
			l.changes[0].done(err)
			l.changes = l.changes[1:]
		}
		ok, l.asked = err == nil, err == nil
	}
	if ok {
		l.changing = true
		l.journal.Post(journal.SetRoster{Value: encode(next)})
	}
}

func (a *actor) caughtUp(id uint64) bool {
	p := a.peerWithID(id)
	return p != nil && p.reachable() && p.stored >= a.store.First() && a.store.BytesAfter(p.stored) <= caughtUpBytes && p.card().Holding == member
}

// nextReseating promotes before anything else, so that the group is a voter short for no longer than it must be.
func (a *actor) nextReseating() (roster, bool) {
	for _, s := range a.roster.Seats {
		if s.Voter == 0 && a.caughtUp(s.Learner) {
			a.log.Info("a replica has caught up, and now votes", "replica", s.Name)
			s.Voter, s.Learner = s.Learner, 0
			return a.roster.with(s.Name, s), true
		}
	}
	for _, s := range a.roster.Seats {
		switch p := a.peerNamed(s.Name); {
		case p == nil || !p.reachable() || p.id == 0:
			continue
		case p.id != s.Voter && p.id != s.Learner:
			s.Learner = p.id
		case p.id == s.Voter && s.Learner != 0:
			s.Learner = 0
		case a.caughtUp(s.Learner):
			s.Voter = 0
		default:
			continue
		}
		return a.roster.with(s.Name, s), true
	}
	return roster{}, false
}

// changed returns the roster that an operator asks for.
func (a *actor) changed(c change) (roster, error) {
	r, name := a.roster, c.peer.Name
	bad := func(format string, args ...any) (roster, error) {
		return r, fmt.Errorf("%w: %s", ErrBadChange, fmt.Sprintf(format, args...))
	}
	switch known := r.seat(name).Name != ""; {
	case c.add && known:
		return bad("%s is a member already", name)
	case c.add && slices.ContainsFunc(r.Seats, func(s seat) bool { return s.Address == c.peer.Address }):
		return bad("another member has the address %s", c.peer.Address)
	case c.add && len(r.Seats) == MaxMembers:
		return bad("it has %d members, which is the limit", MaxMembers)
	case c.add:
		return r.with(name, seat{Name: name, Address: c.peer.Address}), nil
	case !known:
		return r, fmt.Errorf("%w: %q", ErrUnknownMember, name)
	case name == a.config.Name:
		return bad("%s leads; hand the lead over first", name)
	}
	next := r.with(name)
	switch {
	case r.seat(name).Voter != 0 && len(next.confState().Voters) < 2:
		return bad("only one voter would be left; add another first")
	case !next.majority(a.present):
		return bad("without %s, too few of the voters could be reached", name)
	}
	return next, nil
}

// chooseRepair has one damaged node at a time start over, and only while the others are a majority.
func (a *actor) chooseRepair() {
	l := a.lead
	isFlawed := func(p *peer) bool { return p.reachable() && p.card().Holding == member && p.card().State == Repairing }
	if p := a.peerWithID(l.mending); p == nil || p.reachable() && !isFlawed(p) {
		if l.mending, p = 0, a.peerWhere(isFlawed); p != nil {
			l.mending = p.id
		}
	}
	if l.startOver = 0; a.roster.majority(func(s seat) bool {
		return s.Voter != l.mending && a.present(s) && (s.Voter == a.self.ID || a.caughtUp(s.Voter))
	}) {
		l.startOver = l.mending
	}
}
