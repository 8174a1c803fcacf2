package actors

import (
	"cmp"
	"maps"
	"slices"
)

// What has happened within latelyMillis shows that a queue is at work. If nothing has, whoever holds
// a message is named at once. If something has, only one that has done nothing for patienceMillis.
const (
	latelyMillis   = 1000
	patienceMillis = 5000
)

// examinedEntries bounds the entries that each part of an examination looks at.
const examinedEntries = 16 * workPerTurn

// pulse is when a queue last applied a settlement, and a verdict. Each is the time of a turn, which is read anyway.
type pulse struct{ settledMillis, judgedMillis int64 }

// isWithin is false of what has never happened, and after the calendar has jumped back.
func (q *queue) isWithin(spanMillis, thenMillis int64) bool {
	return thenMillis != 0 && thenMillis <= q.nowMillis && q.nowMillis-thenMillis < spanMillis
}

// answerExaminations follows a deal, so a consumer that has messages waiting and is out of its rotation has been refused them.
func (q *queue) answerExaminations() {
	if len(q.examinations) == 0 {
		return
	}
	facts := q.examine()
	for _, job := range q.examinations {
		job.replyTo.Post(facts)
	}
	q.examinations = nil
}

// examine changes nothing, runs no filter, and marks no page as used or wanted.
func (q *queue) examine() Facts {
	s := &q.store
	f := Facts{
		Counts: q.currentCounts(), Paused: q.paused, Moving: q.isWithin(latelyMillis, q.settledMillis),
		Waiting: q.readyCount(),
		Purging: len(q.purges) > 0, Leaving: s.tally.leaving, AwaitsRoom: q.waitingForRoom,
	}
	if q.holdsDeliveries() {
		f.Changing, f.Taken = q.changes[0].action, q.changes[0].taken
	}
	for _, x := range q.exits {
		if x.resolved && x.to == nil {
			f.BadExits = append(f.BadExits, x.name)
		}
	}
	for _, address := range slices.Sorted(maps.Keys(s.sources)) {
		if from := s.sources[address]; s.heldWith(from).fills(from.limit) && (!from.isPooled || from == s.pooled[0]) {
			f.Full.add(fullnessOf(q.info, from.governor, s.heldWith(from)), func(a, b Fullness) int { return cmp.Compare(a.From, b.From) })
		}
	}
	if q.cluster != nil {
		f.Cluster = q.examineCluster()
	}
	q.examineConsumers(&f)
	q.examineWork(&f)
	q.examineTimes(&f)
	return f
}

func (q *queue) examineCluster() *ClusterFacts {
	c := q.cluster
	f := &ClusterFacts{Intakes: len(c.intakes), Unplaced: len(c.wantedBuckets())}
	for _, a := range q.takers.All() {
		if a := *a; a.link != nil {
			f.Links, f.Carried = f.Links+1, f.Carried+int64(a.holds())
		} else if v := a.view.clustered; v != nil && v.skippedFrom != endRank && q.readyCount() > 0 {
			f.Withheld = true
		}
	}
	for _, member := range c.waitsFor() {
		f.WaitsFor.add(member, cmp.Compare)
	}
	if c.plan == nil {
		return f
	}
	if f.Heir = c.plan.Heir; c.plan.Sole != nil {
		f.Sole = c.plan.Sole.Member
	}
	for _, t := range c.plan.Takers {
		if t.Member != Here {
			f.Takers.add(t.Member, cmp.Compare)
		}
	}
	for _, t := range c.plan.Buckets {
		if t != nil && t.Member != Here {
			f.BucketsElsewhere++
		}
	}
	return f
}

func (q *queue) examineWork(f *Facts) {
	s, deciding := &q.store, q.isWithin(latelyMillis, q.judgedMillis)
	for _, tx := range slices.Sorted(maps.Keys(s.byTx)) {
		share := s.byTx[tx]
		since := cmp.Or(share.sinceMillis, q.nowMillis)
		if share.verdict == undecided && share.action == 0 && (!deciding || !q.isWithin(patienceMillis, since)) {
			f.Work.add(Work{Number: uint64(tx), SinceMillis: since}, func(a, b Work) int {
				return cmp.Or(cmp.Compare(a.SinceMillis, b.SinceMillis), cmp.Compare(a.Number, b.Number))
			})
		}
	}
	for i := range f.Work.Worst {
		s.measure(&f.Work.Worst[i])
	}
}

// measure goes by a page's tally if no other transaction can have a part in that.
func (s *store) measure(w *Work) {
	share, alone, work := s.byTx[txNumber(w.Number)], true, examinedEntries
	pages := s.pages[s.search(share.first):min(s.search(share.last)+1, len(s.pages))]
	if len(pages) == 0 {
		return
	}
	for _, tx := range slices.Sorted(maps.Keys(s.byTx)) {
		other := s.byTx[tx]
		alone = alone && (other == share || other.last < pages[0].first || other.first > pages[len(pages)-1].last)
	}
	for _, p := range pages {
		t := p.tally
		switch {
		case alone || t.pending.messages+t.consumed == 0:
		case !p.resident || work < 0:
			t, w.Partial = tally{}, true
		default:
			t, work = tally{}, work-len(p.entries)
			for i := range p.entries {
				if e := &p.entries[i]; e.tentative() && txNumber(e.until) == share.tx {
					t.count(e, 1)
				}
			}
		}
		w.Sent, w.Consumed = w.Sent+t.pending.messages, w.Consumed+t.consumed
	}
}

func (t *Timed) note(messages, millis int64) {
	t.Messages, t.NextMillis = t.Messages+messages, earlier(t.NextMillis, millis)
}

func (q *queue) examineTimes(f *Facts) {
	work := examinedEntries
	for _, p := range q.store.pages {
		switch {
		case p.tally.scheduled == 0:
		case !p.resident || work < 0:
			f.Unsorted.note(p.tally.scheduled, p.wakeMillis) // That may be when one expires.
		default:
			work -= len(p.entries)
			for i := range p.entries {
				if e := &p.entries[i]; e.state == scheduled && e.until == e.more().dueMillis {
					f.Delayed.note(1, e.until)
				} else if e.state == scheduled {
					f.Retrying.note(1, e.until)
				}
			}
		}
	}
	if f.Unsorted.NextMillis == atOnce {
		f.Unsorted.NextMillis = 0
	}
}
