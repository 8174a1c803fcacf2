package actors

import (
	"math"
	"slices"
	"time"

	"github.com/troupemq/troupe/supervision"
)

// beatMillis is how often a clustered queue that is busy looks again at what depends on time.
const beatMillis = 100

// clustering is the part of a queue that only a clustered one, or an outbox, has on a member of a cluster.
// Its plan and its intakes outlive the incarnations.
type clustering struct {
	plan *QueuePlan
	scouting
	pulling

	report                      QueueReport
	mustReport, demandMayDiffer bool
	// demandMillis is when the demand last changed.
	demandMillis int64

	// beating says that a [beat] is on its way, and isBeat that this is its turn.
	beating, isBeat, wantsBeat bool
}

type beat struct{}

// An outlink is what an attachment that carries messages to another member has beyond the usual.
type outlink struct {
	member string
	// only is as in [Credit.Only].
	only *Filters
	// scheduledAt is where its search for messages that are not due goes on.
	scheduledAt uint64
}

// linkPriority puts a link behind every consumer.
const linkPriority = math.MinInt32

// startCluster is for a new incarnation.
func (q *queue) startCluster(ctx *supervision.Context) {
	if old := q.cluster; old != nil {
		q.cluster = &clustering{pulling: pulling{intakes: old.intakes}, mustReport: true, demandMayDiffer: true}
		for _, in := range old.intakes {
			ctx.Watch(in.session, in)
		}
		q.adoptPlan(old.plan)
	}
	q.reconsiderCluster()
}

// reconsiderCluster follows the settings.
func (q *queue) reconsiderCluster() {
	switch c := q.cluster; {
	case q.queueReports == nil:
	case c == nil && q.info.isClustered():
		q.cluster = &clustering{mustReport: true, demandMayDiffer: true}
	case c != nil && !q.info.isClustered() && (c.plan == nil || !c.plan.Outbox):
		q.leaveCluster()
	}
	if q.cluster != nil {
		q.cluster.limit = q.settings().policy(q.info.address).limit
	}
}

func (q *queue) leaveCluster() {
	if q.cluster == nil {
		return
	}
	for _, in := range q.cluster.intakes {
		q.turnAway(in)
	}
	q.reroute()
	q.cluster = nil
	q.out.post(q.queueReports, QueueReport{Queue: q.info.name, Address: q.info.address, Serial: q.info.key, Gone: true})
}

func (q *queue) onPlanning(p planning) {
	if q.cluster == nil && p.plan != nil && p.plan.Outbox && q.queueReports != nil {
		q.cluster = &clustering{}
	}
	if c := q.cluster; c != nil {
		c.mustReport = c.mustReport || c.plan == nil || p.plan == nil || p.plan.Outbox || p.plan.Draining != c.plan.Draining
		q.adoptPlan(p.plan)
		q.reconsiderCluster()
	}
}

func (q *queue) adoptPlan(plan *QueuePlan) {
	c := q.cluster
	c.replan(c.plan, plan)
	c.plan = plan
	q.reroute()
}

// noteRoster follows the coming or going of an attachment.
func (q *queue) noteRoster(a *attachment) {
	if c := q.cluster; c != nil && !a.tie.wishes.browse && a.link == nil {
		if c.demandMayDiffer = true; a.gone {
			q.endRests(len(c.rests))
		}
	}
}

// linkCount is how many of the takers are no consumers.
func (q *queue) linkCount() (n int) {
	for _, v := range q.listed {
		if v.link != nil {
			n++
		}
	}
	return n
}

func (q *queue) currentDemand() (d Demand) {
	if len(q.exclusives) > 0 {
		if d = (Demand{Consumers: true, Exclusive: true}); q.exclusives[0].view.filter != nil {
			d.Filters = []string{q.exclusives[0].view.text}
		}
		return d
	}
	sizeBytes := 0
	for _, v := range q.listed {
		if v.link != nil {
			continue
		}
		if sizeBytes += len(v.text) + filterOverheadBytes; v.filter == nil || sizeBytes > MaxFilterListBytes {
			return Demand{Consumers: true}
		}
		d.Consumers, d.Filters = true, append(d.Filters, v.text)
	}
	slices.Sort(d.Filters)
	d.Filters = slices.Compact(d.Filters)
	return d
}

// Equal reports whether the two ask for the same.
func (d Demand) Equal(other Demand) bool {
	return d.Consumers == other.Consumers && d.Exclusive == other.Exclusive && slices.Equal(d.Filters, other.Filters)
}

// noteDemand comes before a turn's work.
func (q *queue) noteDemand() {
	c := q.cluster
	if !c.demandMayDiffer {
		return
	}
	c.demandMayDiffer = false
	if d := q.currentDemand(); !d.Equal(c.report.Demand) {
		c.report.Demand, c.mustReport, c.demandMillis = d, true, q.nowMillis
	}
}

// serveCluster follows a deal.
func (q *queue) serveCluster(ctx *supervision.Context) {
	if q.cluster.plan == nil {
		return
	}
	q.wakeRested()
	q.dealScheduled(ctx)
	q.scout()
	q.feedIntakes()
}

// reportToCluster ends a turn.
func (q *queue) reportToCluster(ctx *supervision.Context) {
	c := q.cluster
	r := &c.report
	var left int64
	var intakes int
	if c.plan != nil && c.plan.Draining {
		left, intakes = q.store.messages, len(c.intakes)
	}
	if (left == 0) != (r.Left == 0) || intakes != r.Intakes || c.isBeat && left != r.Left {
		c.mustReport = true
	}
	if c.mustReport {
		c.mustReport = false
		r.Queue, r.Address, r.Serial, r.Unplanned, r.Left, r.Intakes = q.info.name, q.info.address, q.info.key, c.plan == nil, left, intakes
		r.WaitsFor, r.Wants, r.Draining = c.waitsFor(), c.wantedBuckets(), c.plan != nil && c.plan.Draining
		q.out.post(q.queueReports, *r)
	}
	if (c.wantsBeat || left != r.Left) && !c.beating {
		c.beating = true
		ctx.After(beatMillis*time.Millisecond, beat{})
	}
	c.isBeat, c.wantsBeat = false, false
}

func (q *queue) onBeat() {
	if c := q.cluster; c != nil {
		c.beating, c.isBeat = false, true
	}
}

// readyCount takes in those that have yet to be filed.
func (q *queue) readyCount() int64 {
	t := &q.store.tally
	return q.store.messages - t.pending.messages - t.consumed - t.scheduled - t.leaving - q.handedOut
}

// noteDealt follows a delivery to a.
func (q *queue) noteDealt(a *attachment, e *entry) {
	if a.link != nil {
		items := a.handover.items
		items[len(items)-1].Message = e.traveller()
	} else if !a.tie.wishes.browse {
		a.view.inCluster().pace.note(q.nowMillis)
	}
}

// traveller is e's message with all that the next member must know of it. It needs the message.
func (e *entry) traveller() *Message {
	m := e.copyMessage()
	if m.Failures, m.Losses = e.failures, e.losses; m.Rules == nil && e.state != scheduled {
		return m
	}
	var rules Rules
	if m.Rules != nil {
		rules = Rules{TTLMillis: m.Rules.TTLMillis, Group: m.Rules.Group, LastValueKey: m.Rules.LastValueKey, Topics: m.Rules.Topics}
	}
	if m.Rules = &rules; e.state == scheduled {
		rules.DueMillis = e.until - 1 // See [Message.dueMillis].
	}
	return m
}

// dealScheduled gives the heir what is not due yet, once it has had all else.
func (q *queue) dealScheduled(ctx *supervision.Context) {
	s, heir := &q.store, q.cluster.plan.Heir
	if heir == "" || s.tally.scheduled == 0 {
		return
	}
	for _, v := range q.listed {
		if v.link == nil || v.link.member != heir || !v.isSpent() || v.rotation.Len() == 0 || !q.mayReceive(*v.rotation.At(0)) {
			continue
		}
		a, work, from := *v.rotation.At(0), 4*workPerTurn, v.link.scheduledAt
		worth := func(p *page) bool { return p.tally.scheduled > 0 }
		picks := func(e *entry) bool { return e.state == scheduled && !a.shunned.has(e.place) }
		done := s.walk(&v.link.scheduledAt, s.filed, worth, func(e *entry) bool {
			if work--; work < 0 || !picks(e) || q.lapse(e) {
				return work >= 0
			}
			if !q.hasRoomFor(a, e) {
				return false
			}
			if !s.useBody(e) {
				s.wantBodies(e.place+1, s.filed, worth, picks)
				return false
			}
			if !q.claim(e) {
				return false
			}
			q.deliver(a, v, e)
			e.until = 0
			s.set(e, handed)
			q.noteHolding(ctx, a, e)
			a.held.add(a.sentMessages, e.place)
			return true
		})
		if done { // Any that it has passed may have been put off since.
			v.link.scheduledAt = 0
		}
		q.unfinished = q.unfinished || work < 0 || done && from != 0
	}
}
