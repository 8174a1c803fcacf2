package cluster

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/bridge"
)

const (
	// fanPatience is how long messages may wait before their queue links to twice as many members.
	fanPatience = 100 * time.Millisecond
	// heirPatience is how long an heir may take nothing before a drain tries another.
	heirPatience = 10 * time.Second
	maxBlockers  = 100
)

// queues is the part that moves messages toward the members that have consumers for them.
type queues struct {
	agent  *agent
	byName map[string]*queue
	// stale are to be planned again at the end of the turn.
	stale     []*queue
	startedAt time.Duration
	stopping  bool

	pool
	doubts
}

// A queue is the agent's record of a local one that is clustered, or an outbox.
type queue struct {
	name   string
	report actors.QueueReport
	plan   *actors.QueuePlan // the last that it was given
	// outbox is nil for one that is clustered.
	outbox  *outbox
	isStale bool

	market

	// links is by peer. While messages wait, fan of them are wanted.
	links   map[string]*link
	fan     int
	fanning supervision.Timer

	// heirsTried counts those that took nothing for too long. heirMoved was that link's total at heirSince.
	heirsTried int
	heirMoved  uint64
	heirSince  time.Duration
}

type outbox struct{ peer, destination string }

func newQueues(a *agent) *queues {
	return &queues{agent: a, byName: map[string]*queue{}, pool: pool{links: map[string]*link{}}}
}

// flow keeps a local queue that is not clustered flowing to a peer, whenever that is reachable. There its
// messages come to a producer for destination that has [actors.TransferForwarded].
func (qs *queues) flow(name, peerID, destination string) {
	q := qs.find(name)
	q.outbox, q.plan = &outbox{peerID, destination}, nil
	qs.touch(q)
}

// stopFlow undoes flow. What is in doubt is still settled.
func (qs *queues) stopFlow(name string) {
	if q := qs.byName[name]; q != nil && q.outbox != nil {
		qs.agent.config.Core.PlanQueue(name, nil)
		qs.forget(q)
	}
}

func (qs *queues) configure(core *actors.Config) { core.QueueReports = qs.agent.ref }

func (qs *queues) start(ctx *supervision.Context) {
	qs.startedAt = ctx.Elapsed()
	qs.keepSweeping()
}

func (qs *queues) receive(_ *supervision.Context, message any) {
	switch m := message.(type) {
	case actors.QueueReport:
		qs.onReport(m)
	case bridge.RunNews:
		qs.onRunNews(m)
	case supervision.Down:
		if run, ok := m.Tag.(*bridge.Run); ok {
			qs.onRunDown(run, m.Cause)
		}
	case actors.Stopping:
		qs.stopping = true
	}
}

func (qs *queues) find(name string) *queue {
	q := qs.byName[name]
	if q == nil {
		q = &queue{name: name}
		qs.byName[name] = q
	}
	return q
}

func (qs *queues) onReport(r actors.QueueReport) {
	q := qs.find(r.Queue)
	before := q.report
	switch {
	case r.Serial < before.Serial:
	case r.Gone && q.outbox == nil:
		qs.forget(q)
	default:
		if q.report = r; r.Unplanned || r.Gone {
			q.plan = nil
		}
		if r.Unplanned || !r.Demand.Equal(before.Demand) || !slices.Equal(r.Wants, before.Wants) {
			qs.touch(q)
		}
		qs.relink(q)
	}
}

func (qs *queues) forget(q *queue) {
	delete(qs.byName, q.name)
	for _, prefix := range marketPrefixes {
		qs.agent.withdraw(prefix + q.name)
	}
	q.report, q.plan = actors.QueueReport{}, nil
	qs.relink(q)
}

func (qs *queues) touch(q *queue) {
	if q != nil && !q.isStale {
		q.isStale, qs.stale = true, append(qs.stale, q)
	}
}

func (qs *queues) names() []string { return slices.Sorted(maps.Keys(qs.byName)) }

func (qs *queues) drainingChanged(*supervision.Context) {
	for _, name := range qs.names() {
		qs.touch(qs.byName[name])
	}
	qs.sweep()
}

func (qs *queues) peerChanged(ctx *supervision.Context, p *peer) {
	if qs.agent.draining {
		qs.drainingChanged(ctx)
	}
	for _, prefix := range marketPrefixes {
		for _, key := range p.keys(prefix) {
			qs.touch(qs.byName[key[len(prefix):]])
		}
	}
	qs.reconsiderLinksTo(p)
	qs.sweep()
}

func (qs *queues) postingChanged(_ *supervision.Context, _ *peer, key string, _ []byte) {
	for _, prefix := range marketPrefixes {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			qs.touch(qs.byName[name])
		}
	}
}

func (qs *queues) flush(*supervision.Context) {
	for _, q := range qs.stale {
		if qs.byName[q.name] == q {
			qs.replan(q)
		}
		q.isStale = false
	}
	qs.stale = nil
	qs.startLinks()
}

func (qs *queues) replan(q *queue) {
	plan := &actors.QueuePlan{Draining: qs.agent.draining}
	if q.outbox != nil {
		plan.Outbox, plan.Heir = true, q.outbox.peer
	} else if qs.consultMarket(q, plan); plan.Draining {
		plan.Heir = qs.heirOf(q, plan)
	}
	if !isSamePlan(q.plan, plan) {
		if q.plan == nil || q.plan.Heir != plan.Heir {
			q.heirSince = qs.agent.ctx.Elapsed()
		}
		q.plan = plan
		qs.agent.config.Core.PlanQueue(q.name, plan)
	}
	qs.relink(q)
}

func isSamePlan(a, b *actors.QueuePlan) bool {
	same := func(a, b *actors.Taker) bool { return a == b || a != nil && b != nil && *a == *b }
	return a != nil && a.Draining == b.Draining && a.Heir == b.Heir && slices.Equal(a.Takers, b.Takers) && same(a.Sole, b.Sole) &&
		slices.EqualFunc(a.Buckets, b.Buckets, same)
}

// heirOf keeps to one member, since that keeps the order, and prefers one that has consumers.
func (qs *queues) heirOf(q *queue, plan *actors.QueuePlan) string {
	if plan.Sole != nil {
		return plan.Sole.Member
	}
	var takers, others []string
	for _, p := range qs.agent.peers {
		switch {
		case !p.reachable || p.draining:
		case q.plan != nil && q.plan.Heir == p.ID && qs.agent.ctx.Elapsed()-q.heirSince < heirPatience:
			return p.ID
		case slices.ContainsFunc(plan.Takers, func(t actors.Taker) bool { return t.Member == p.ID }):
			takers = append(takers, p.ID)
		default:
			others = append(others, p.ID)
		}
	}
	all := append(qs.byRendezvous(q, takers), qs.byRendezvous(q, others)...)
	if len(all) == 0 {
		return ""
	}
	q.heirSince = qs.agent.ctx.Elapsed()
	return all[q.heirsTried%len(all)]
}

// watchHeirs moves on from each that takes nothing, and plans again for outboxes that have not answered.
func (qs *queues) watchHeirs() {
	var late []string
	for name, q := range qs.byName { // Any order: they are sorted
		if q.outbox != nil && (q.report.Serial == 0 || q.report.Gone) || q.outbox == nil && q.plan != nil && q.plan.Heir != "" {
			late = append(late, name)
		}
	}
	slices.Sort(late)
	for _, name := range late {
		q, now := qs.byName[name], qs.agent.ctx.Elapsed()
		if q.outbox != nil {
			q.plan = nil
			qs.touch(q)
			continue
		}
		moved, _ := q.links[q.plan.Heir].totals()
		if moved != q.heirMoved || len(q.report.WaitsFor) == 0 {
			q.heirMoved, q.heirSince = moved, now
		} else if now-q.heirSince >= heirPatience {
			q.heirsTried++
			qs.touch(q)
		}
	}
}

// byRendezvous sorts peers in an order that is this member's own for q, so that sources spread over sinks.
func (qs *queues) byRendezvous(q *queue, peers []string) []string {
	if len(peers) < 2 {
		return peers
	}
	weights := map[string]uint64{}
	for _, id := range peers {
		key := actors.KeyOf([]byte(qs.agent.self.ID + id + q.name))
		weights[id] = binary.LittleEndian.Uint64(key[:])
	}
	slices.SortFunc(peers, func(a, b string) int { return cmp.Or(cmp.Compare(weights[a], weights[b]), cmp.Compare(a, b)) })
	return peers
}

// relink wants each link that stands and has messages waiting, and makes more until there are q.fan of those.
func (qs *queues) relink(q *queue) {
	var waitsFor, unlinked []string
	if q.plan != nil {
		waitsFor = slices.DeleteFunc(slices.Clone(q.report.WaitsFor), func(id string) bool {
			return id != q.plan.Heir && (q.plan.Draining || !slices.ContainsFunc(q.plan.Takers, func(t actors.Taker) bool { return t.Member == id }))
		})
	}
	for _, id := range slices.Sorted(maps.Keys(q.links)) {
		if !slices.Contains(waitsFor, id) {
			qs.unwant(q.links[id])
		}
	}
	for _, id := range waitsFor {
		if q.links[id] != nil {
			qs.want(q, id)
		} else {
			unlinked = append(unlinked, id)
		}
	}
	linked := len(waitsFor) - len(unlinked)
	if q.fan = max(q.fan, 1, linked); len(waitsFor) == 0 {
		if q.fan = 0; q.fanning != nil {
			q.fanning.Stop()
			q.fanning = nil
		}
		return
	}
	if q.fan > linked {
		for _, id := range qs.byRendezvous(q, unlinked)[:min(q.fan-linked, len(unlinked))] {
			qs.want(q, id)
		}
	}
	if q.fan < len(waitsFor) && q.fanning == nil {
		q.fanning = qs.agent.after(fanPatience, func() {
			q.fanning, q.fan = nil, 2*q.fan
			qs.relink(q)
		})
	}
}

func (qs *queues) drainBlockers() (list []clusterinfo.Blocker) {
	var names []string
	for name, q := range qs.byName { // Any order: they are sorted
		if r := q.report; r.Left > 0 || r.Intakes > 0 || !r.Draining && r.Serial != 0 && !r.Gone {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names[:min(len(names), maxBlockers)] {
		q := qs.byName[name]
		list = append(list, clusterinfo.Blocker{Queue: name, Messages: q.report.Left, Detail: qs.whyLeft(q)})
	}
	return append(list, qs.doubtBlockers()...)
}

func (qs *queues) whyLeft(q *queue) string {
	switch {
	case q.plan == nil || !q.report.Draining:
		return "it has yet to say what it holds"
	case q.report.Left == 0:
		return "another member's link to it has yet to close"
	case q.plan.Heir == "":
		return "no member that is not draining can be reached"
	case len(q.report.WaitsFor) == 0:
		return "it is paused, or its messages are on their way, with consumers or in transactions"
	}
	heir := qs.nameOf(q.plan.Heir)
	if p := qs.agent.peer(q.plan.Heir); p == nil || !p.reachable {
		return "its messages are for " + heir + ", which cannot be reached"
	}
	if l := q.links[q.plan.Heir]; l != nil && l.lastError != "" {
		return "its messages are going to " + heir + "; the last error was: " + l.lastError
	}
	return "its messages are going to " + heir + ", as far as that has room"
}

func (qs *queues) nameOf(id string) string {
	if p := qs.agent.peer(id); p != nil {
		return p.Name
	}
	return id
}
