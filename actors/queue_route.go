package actors

import (
	"slices"
	"sort"
)

// A viewInCluster is what a view of a clustered queue has beyond the usual.
type viewInCluster struct {
	// skippedFrom is the first message that it has passed over since it was not for its member, or endRank.
	skippedFrom rank
	hunger
}

func (v *view) inCluster() *viewInCluster {
	if v.clustered == nil {
		v.clustered = &viewInCluster{skippedFrom: endRank}
	}
	return v.clustered
}

// mayDeal reports whether the consumers or the link of v may have e. Known is false if the message has to be read first.
func (q *queue) mayDeal(v *view, e *entry) (may, known bool) {
	if due := e.more().dueMillis; due > q.nowMillis { // It was on its way to an heir.
		e.until = due
		q.store.set(e, scheduled)
		return false, true
	}
	if v.link == nil {
		may, known = q.mayGo(e, Here, nil)
	} else {
		may, known = q.mayGo(e, v.link.member, v.link.only)
	}
	if known && !may {
		if v.owner != nil { // It is the shared view that assigns it again.
			v = v.owner.view
		}
		v.inCluster().skippedFrom = min(v.inCluster().skippedFrom, rankOf(e))
	}
	return may, known
}

// mayGo reports whether the plan lets e go to a member that asks only for some messages.
func (q *queue) mayGo(e *entry, member string, only *Filters) (may, known bool) {
	switch plan := q.cluster.plan; {
	case plan == nil:
	case plan.Heir != "" && member == Here:
		may = plan.Sole == nil && len(q.exclusives) == 0 && e.more().group == ""
	case plan.Heir != "":
		may = member == plan.Heir
	case member != Here && q.cluster.isResting(e.place): // Also with an owner elsewhere: that one may take this member for the owner.
	case plan.Sole != nil:
		may = member == plan.Sole.Member
	case plan.Draining:
		may = member == Here
	case len(q.exclusives) > 0: // Another member may have had one first.
	case e.more().group != "":
		taker, known := q.takerOfGroup(e)
		if !known {
			return false, false
		}
		may = taker != nil && taker.Member == member
	default:
		may = true
	}
	if !may {
		return false, true
	}
	return q.picks(only, e)
}

// takerOfGroup returns nil for a message that has to wait.
func (q *queue) takerOfGroup(e *entry) (_ *Taker, known bool) {
	plan, bucket := q.cluster.plan, BucketOf(e.extra.group)
	owner := plan.ownerOf(bucket)
	if owner == nil {
		q.cluster.want(bucket)
		return nil, true
	}
	if picked, known := q.picks(owner.Filters, e); picked || !known {
		return owner, known
	}
	for i := range plan.Takers {
		if picked, known := q.picks(plan.Takers[i].Filters, e); picked || !known {
			return &plan.Takers[i], known
		}
	}
	return nil, true
}

func (p *QueuePlan) ownerOf(bucket int) *Taker {
	if p == nil || len(p.Buckets) == 0 {
		return nil
	}
	return p.Buckets[bucket]
}

// picks counts a failure against the message, as [queue.mayHandle] does.
func (q *queue) picks(f *Filters, e *entry) (picked, known bool) {
	switch {
	case f == nil:
		return true, true
	case e.state != ready:
		return false, true
	case e.strikes >= maxStrikes:
		q.condemn(e)
		return false, true
	case !q.store.useBody(e):
		return false, false
	}
	q.inHand = e.place
	picked = f.matches(q.subject.ofEntry(e))
	q.inHand = 0
	return picked, true
}

// reroute has all that was passed over looked at again.
func (q *queue) reroute() {
	if q.cluster == nil {
		return
	}
	for _, v := range q.listed {
		q.unskip(v)
	}
	q.cluster.rescout(0)
}

func (q *queue) unskip(v *view) {
	if c := v.clustered; c != nil {
		q.rewind(v, c.skippedFrom)
		c.skippedFrom = endRank
	}
}

// scouting is the part of a clustered queue that finds out for which members messages wait.
type scouting struct {
	scouts []scout
	// readyFrom is the first place that has become ready since the scouts last looked, or 0.
	readyFrom uint64
	// wanted has the buckets of [QueueReport.Wants]. It is complete up to the place groupsAt.
	wanted   [GroupBuckets / 64]uint64
	groupsAt uint64
}

// A scout stands at the first message that its member may take, if that waits, and otherwise past all that have been filed.
type scout struct {
	Taker
	at    uint64
	waits bool
	// isStale has it look again without waiting for a beat.
	isStale bool
}

func (c *clustering) replan(before, now *QueuePlan) {
	var takers []Taker
	switch {
	case now == nil:
	case now.Heir != "":
		takers = []Taker{{Member: now.Heir}}
	case !now.Draining:
		takers = now.Takers
	}
	old := c.waitsFor()
	c.scouts = nil
	for _, t := range takers {
		if t.Member != Here {
			c.scouts = append(c.scouts, scout{Taker: t, waits: slices.Contains(old, t.Member)})
		}
	}
	c.mustReport = c.mustReport || !slices.Equal(old, c.waitsFor())
	for bucket := range GroupBuckets {
		switch word, bit := &c.wanted[bucket/64], uint64(1)<<(bucket%64); {
		case now.ownerOf(bucket) != nil && *word&bit != 0:
			*word, c.mustReport = *word&^bit, true
		case now.ownerOf(bucket) == nil && before.ownerOf(bucket) != nil:
			c.groupsAt = 0
		}
	}
}

func (c *clustering) rescout(from uint64) {
	for i := range c.scouts {
		c.scouts[i].at, c.scouts[i].isStale = min(c.scouts[i].at, from), true
	}
}

func (c *clustering) noteReady(e *entry) {
	if c.readyFrom == 0 || e.place < c.readyFrom {
		c.readyFrom = e.place
	}
}

func (c *clustering) want(bucket int) {
	if word, bit := &c.wanted[bucket/64], uint64(1)<<(bucket%64); *word&bit == 0 {
		*word, c.mustReport = *word|bit, true
	}
}

func (c *clustering) wantedBuckets() (buckets []int) {
	for i, word := range c.wanted {
		for bit := 0; word != 0; bit, word = bit+1, word>>1 {
			if word&1 != 0 {
				buckets = append(buckets, 64*i+bit)
			}
		}
	}
	return buckets
}

func (c *clustering) waitsFor() (members []string) {
	for _, s := range c.scouts {
		if s.waits {
			members = append(members, s.Member)
		}
	}
	return members
}

func hasReady(p *page) bool { return p.lanes != 0 }

// scout costs next to nothing while consumers keep up, and under a backlog a scout that has found a message rests between beats.
func (q *queue) scout() {
	c, s, work := q.cluster, &q.store, 8*workPerTurn
	isEmpty := q.readyCount() == 0
	from := s.filed + 1
	if c.readyFrom != 0 {
		from, c.readyFrom = c.readyFrom, 0
	}
	for i := range c.scouts {
		one := &c.scouts[i]
		one.at = min(one.at, from)
		waits := one.waits
		switch {
		case q.paused:
			waits = false
		case c.plan.Heir != "" && s.tally.scheduled > 0:
			waits = true
		case isEmpty:
			one.at, waits = s.filed+1, false
		case waits && !c.isBeat && !one.isStale:
			c.wantsBeat = true
		default:
			waits = q.search(one, &work)
		}
		c.mustReport, one.waits = c.mustReport || waits != one.waits, waits
	}
	if c.groupsAt = min(c.groupsAt, from); isEmpty {
		c.groupsAt = s.filed + 1
	} else if len(c.plan.Takers) > 0 && c.plan.Sole == nil && !c.plan.Draining {
		q.scoutGroups(&work)
	}
	q.unfinished = q.unfinished || work < 0
}

// search reports whether a message waits for one's member. Until it knows, its last answer stands.
func (q *queue) search(one *scout, work *int) (waits bool) {
	s := &q.store
	done := s.walk(&one.at, s.filed, hasReady, func(e *entry) bool {
		if *work--; *work < 0 || e.state != ready {
			return *work >= 0
		}
		may, known := q.mayGo(e, one.Member, one.Filters)
		if waits = may; !known {
			s.wantBodies(e.place+1, s.filed, hasReady, func(e *entry) bool { return e.state == ready })
		}
		return known && !may
	})
	if one.isStale = !done && !waits; one.isStale {
		s.wantPages(one.at, hasReady)
		return one.waits
	}
	return waits
}

// scoutGroups asks for the buckets of a backlog all at once.
func (q *queue) scoutGroups(work *int) {
	c, s := q.cluster, &q.store
	done := s.walk(&c.groupsAt, s.filed, hasReady, func(e *entry) bool {
		if *work--; e.state == ready && e.more().group != "" {
			if bucket := BucketOf(e.extra.group); c.plan.ownerOf(bucket) == nil {
				c.want(bucket)
			}
		}
		return *work >= 0
	})
	if !done {
		s.wantPages(c.groupsAt, hasReady)
	}
}

// restMillis is how long a message that was pulled stays for the consumers here. They would
// take it in a fraction of that, so one moves on only from a consumer that is stuck or has gone.
const restMillis = 1000

// A rest is a run of places that were pulled at about one time.
type rest struct {
	first, last uint64
	sinceMillis int64
}

func (c *clustering) isResting(place uint64) bool {
	i := sort.Search(len(c.rests), func(i int) bool { return c.rests[i].last >= place })
	return i < len(c.rests) && c.rests[i].first <= place
}

func (c *clustering) addRest(r rest) {
	if n := len(c.rests); n > 0 && c.rests[n-1].last+1 == r.first && c.rests[n-1].sinceMillis/beatMillis == r.sinceMillis/beatMillis {
		c.rests[n-1].last = r.last
	} else {
		c.rests = append(c.rests, r)
	}
}

func (q *queue) wakeRested() {
	c, over := q.cluster, 0
	for over < len(c.rests) && (!c.report.Demand.Consumers || !q.isWithin(restMillis, c.rests[over].sinceMillis)) {
		over++
	}
	if q.endRests(over); len(c.rests) > 0 {
		c.wantsBeat = true
	}
}

// endRests lets the messages of the first few move on.
func (q *queue) endRests(count int) {
	c := q.cluster
	if count == 0 {
		return
	}
	c.rescout(c.rests[0].first)
	c.rests = slices.Delete(c.rests, 0, count)
	for _, v := range q.listed {
		if v.link != nil {
			q.unskip(v)
		}
	}
}
