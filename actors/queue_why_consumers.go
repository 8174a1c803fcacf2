package actors

import (
	"cmp"
	"slices"
	"strings"
)

// A checkup is one look at a queue's consumers.
type checkup struct {
	*queue
	facts *Facts
	// dealing is false while the queue gives nobody anything, which is then no consumer's fault.
	dealing bool
	// parting says that a consumer is about to go, and to give up what waits for it.
	parting bool
	views   map[*view]*viewState
	work    int
}

type viewState struct {
	// listed is how many of its ranks are still there, or more. The first of those is at or after from.
	listed int64
	from   rank
	// served says that some member takes its messages, or soon will.
	served bool
}

func (q *queue) examineConsumers(f *Facts) {
	c := checkup{queue: q, facts: f, dealing: !q.paused && f.Changing == 0 && !f.Purging && f.Waiting > 0, views: map[*view]*viewState{}, work: examinedEntries}
	f.Exclusive = len(q.exclusives) > 0
	var views []*view
	for _, taker := range q.takers.All() {
		a := *taker
		if c.parting = c.parting || a.tie.sessionOver.Load(); c.dealing && q.mayReceive(a) && a.link == nil {
			for _, v := range [...]*view{a.view, a.owned} {
				if v != nil && c.views[v] == nil {
					c.views[v], views = c.look(v), append(views, v)
				}
			}
			if !isRefused(a, a.inRotation) || !c.isIdle(a) && !isPaced(a) {
				c.views[a.view].served = true
			}
		}
	}
	for _, taker := range q.takers.All() {
		c.judge(*taker)
	}
	c.nameGroups()
	c.examineFilters(views)
}

// look takes a rank for a message where it cannot tell without a read, or has done its share of work.
func (c *checkup) look(v *view) *viewState {
	state, ranks := &viewState{from: v.cursor}, v.ranks.all()
	for i, r := range ranks {
		if c.work--; c.work < 0 {
			state.listed, state.from = state.listed+int64(len(ranks)-i), min(state.from, r)
			break
		}
		if c.store.mayBeReady(r) && !v.shunned.has(r.place()) {
			state.listed, state.from = state.listed+1, min(state.from, r)
		}
	}
	return state
}

func (s *store) mayBeReady(r rank) bool {
	p := s.pageOf(r.place())
	if p == nil || p.held.messages == 0 || p.lanes&(1<<r.lane()) == 0 {
		return false
	}
	i := p.search(r.place())
	return !p.resident || i < len(p.entries) && p.entries[i].place == r.place() && p.entries[i].state == ready
}

// hasWaiting allows for a view whose list is full of what others have taken, since it scans no further until it delivers.
func (c *checkup) hasWaiting(v *view) bool {
	state := c.views[v]
	return state != nil && (state.listed > 0 || v.cursor != endRank && (v.filter == nil || !c.isHungry(v)))
}

// isRefused is to be believed only if messages wait in that rotation's view.
func isRefused(a *attachment, inRotation bool) bool {
	return !inRotation || a.sentMessages >= a.credit.LimitMessages
}

func isPaced(a *attachment) bool {
	return a.credit.rate > 0 && a.sentMessages >= a.credit.LimitMessages
}

func (c *checkup) isIdle(a *attachment) bool {
	return !c.facts.Moving || !c.isWithin(patienceMillis, a.activeMillis)
}

// isUnread gives a protocol time to write the latest deliveries, and does not blame it for those that wait for the journal.
func (c *checkup) isUnread(a *attachment) bool {
	return a.sentMessages > a.credit.PassedTag && c.handovers.Len() == 0 && !c.isWithin(latelyMillis, a.dealtMillis)
}

// judge puts a under the heading that says most, if under any.
func (c *checkup) judge(a *attachment) {
	starves := c.hasWaiting(a.view) && !c.views[a.view].served && c.mayReceive(a)
	keepsGroup := c.hasWaiting(a.owned) && isRefused(a, a.owned.rotation.Len() > 0)
	one := Stalled{Login: a.tie.login, Link: a.tie.link, Held: a.holding, SinceMillis: a.activeMillis, of: a}
	var kind Stall
	switch {
	case a.tie.sessionOver.Load() || a.link != nil:
		return
	case (starves || keepsGroup) && isPaced(a):
		kind, one.Rate = RateLimited, a.credit.rate
	case !c.isIdle(a):
		return
	case starves && c.facts.Exclusive && c.facts.Consumers > 1:
		kind = KeepsQueue
	case a.isolated && a.holding > 0:
		kind = HoldsSuspect
	case (starves || keepsGroup) && a.benched && !a.isolated:
		kind = BarsSuspect
	case keepsGroup:
		kind, one.Behind = KeepsGroup, c.views[a.owned].listed
	case a.holding > 0 && c.isUnread(a):
		kind = NotReading
	case a.holding > 0 && starves:
		kind = WindowFull
	case a.holding > 0:
		kind = Holding
	case starves && a.tentative == 0: // Or else it waits for its transaction, which is named.
		kind = NoCredit
	default:
		return
	}
	c.facts.Stalls[kind].add(one, func(a, b Stalled) int {
		return cmp.Or(cmp.Compare(a.SinceMillis, b.SinceMillis), cmp.Compare(b.Held, a.Held), cmp.Compare(a.of.key, b.of.key))
	})
}

// nameGroups also leaves the facts with no way into the queue's state.
func (c *checkup) nameGroups() {
	if owners := c.facts.Stalls[KeepsGroup].Worst; len(owners) > 0 {
		for name, g := range c.owners { // Any order: a Few is the same in any order
			if i := slices.IndexFunc(owners, func(one Stalled) bool { return one.of == g.owner }); i >= 0 && g.last >= c.views[g.owner.owned].from {
				owners[i].Groups.add(name, strings.Compare)
			}
		}
	}
	for _, few := range c.facts.Stalls {
		for i := range few.Worst {
			few.Worst[i].of = nil
		}
	}
}

// examineFilters calls a message unmatched only if every view has been through the whole backlog.
func (c *checkup) examineFilters(views []*view) {
	f, s := c.facts, &c.store
	unmatched, complete := f.Waiting-int64(s.places-s.filed), len(views) > 0 && !c.parting && (f.Cluster == nil || !f.Cluster.Withheld)
	seen := map[string]bool{}
	for _, v := range views {
		state := c.views[v]
		unmatched, complete = unmatched-state.listed, complete && v.cursor == endRank
		f.Shunning = f.Shunning || v.shunned != nil
		if v.owner != nil || v.filter == nil || seen[v.text] {
			continue
		}
		seen[v.text] = true
		if f.Filters.add(v.text, strings.Compare); v.cursor != endRank && state.served && state.listed == 0 && !f.Moving {
			f.Searching.add(v.text, strings.Compare)
		}
	}
	if complete && unmatched > 0 && (f.Filters.Count > 0 || f.Shunning) {
		f.Unmatched, f.Strayed = unmatched, c.strayed
	}
}
