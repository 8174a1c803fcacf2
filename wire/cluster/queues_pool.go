package cluster

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/bridge"
)

// maxRuns bounds the links that are open. Beyond it, each has a turn of turnPeriod. Only a test changes it.
var maxRuns = 256

const (
	turnPeriod = time.Second
	// idlePeriod is how long a link stays open with nothing to do.
	idlePeriod     = 5 * time.Second
	windUpPatience = 10 * time.Second

	firstRetry, longestRetry = 50 * time.Millisecond, 2 * time.Second
)

// pool is the part of queues that runs the links.
type pool struct {
	links map[string]*link // by id
	runs  map[*bridge.Run]*link
	// inLine wait for a run.
	inLine supervision.FIFO[*link]
}

// A link is kept while it is wanted, has a run, or has batches in doubt.
type link struct {
	id, peer string
	// queue is nil for one that is known only by its branches.
	queue *queue
	spec  bridge.Link
	// wanted says that messages wait for it. doubt, unless nil, is a branch that no pump is going to settle.
	wanted bool
	doubt  *bridge.LinkBranch

	run                           *bridge.Run
	recovering, windingUp, queued bool
	// These are Elapsed times: when its run began, or began to wind up, and when it last had work.
	phaseAt, busyAt time.Duration
	failures        int // in a row
	retry           supervision.Timer

	state              clusterinfo.LinkState
	since, lastErrorAt time.Time
	lastError          string
	// moved and movedBytes are of the runs that have ended. seenMoved is its total at the last sweep.
	moved, movedBytes, seenMoved uint64
}

// totals is 0 for a nil link.
func (l *link) totals() (moved, movedBytes uint64) {
	if l == nil {
		return 0, 0
	}
	if l.run != nil {
		moved, movedBytes = l.run.Moved()
	}
	return l.moved + moved, l.movedBytes + movedBytes
}

func (qs *queues) linkIDs() []string { return slices.Sorted(maps.Keys(qs.links)) }

func (qs *queues) linkFor(id, peer string) *link {
	l := qs.links[id]
	if l == nil {
		l = &link{id: id, peer: peer}
		qs.links[id] = l
		qs.enter(l, clusterinfo.LinkWaiting, nil)
	}
	return l
}

func (qs *queues) want(q *queue, peer string) {
	spec := bridge.Link{Source: qs.agent.self.ID, Sink: peer, Queue: q.name, To: q.report.Address, Transfer: actors.TransferPulled}
	if q.outbox != nil {
		spec.To, spec.Transfer = q.outbox.destination, actors.TransferForwarded
	} else if q.plan.Heir != "" {
		spec.Transfer = actors.TransferPushed
	}
	l := q.links[peer]
	if l == nil {
		if l = qs.linkFor(spec.ID(), peer); q.links == nil {
			q.links = map[string]*link{}
		}
		q.links[peer], l.queue = l, q
	}
	if l.spec != spec && !l.recovering {
		qs.windUp(l)
	}
	l.spec, l.wanted = spec, true
	qs.enqueue(l)
}

func (qs *queues) unwant(l *link) {
	if l.wanted {
		l.wanted, l.busyAt = false, qs.agent.ctx.Elapsed()
	}
	// Its pump may have moved everything at once, so that no report has asked for the change.
	if plan := l.queue.plan; plan == nil || !plan.Outbox && (plan.Heir == l.peer) != (l.spec.Transfer == actors.TransferPushed) {
		qs.windUp(l)
	}
}

// enqueue puts l in line, if it has work and may try.
func (qs *queues) enqueue(l *link) {
	if p := qs.agent.peer(l.peer); (l.wanted || l.doubt != nil) && l.run == nil && l.retry == nil && !l.queued && p != nil && p.reachable {
		l.queued = true
		qs.inLine.Push(l)
	}
}

func (qs *queues) startLinks() {
	a := qs.agent
	for qs.inLine.Len() > 0 && len(qs.runs) < maxRuns && !qs.stopping {
		l := qs.inLine.Pop()
		if l.queued = false; !l.wanted && l.doubt == nil {
			continue
		}
		if l.recovering = !l.wanted; l.recovering {
			l.run = a.config.RecoverLink(a.ctx, *l.doubt, a.linkNetwork(l.peer))
		} else {
			l.run = a.config.RunLink(a.ctx, l.spec, a.linkNetwork(l.peer), len(qs.runs))
		}
		if qs.runs == nil {
			qs.runs = map[*bridge.Run]*link{}
		}
		qs.runs[l.run], l.doubt, l.phaseAt, l.busyAt = l, nil, a.ctx.Elapsed(), a.ctx.Elapsed()
		if l.state != clusterinfo.LinkRetrying {
			qs.enter(l, clusterinfo.LinkConnecting, nil)
		}
	}
}

func (qs *queues) windUp(l *link) {
	if l.run != nil && !l.windingUp && !l.recovering {
		l.windingUp, l.phaseAt = true, qs.agent.ctx.Elapsed()
		l.run.WindUp()
	}
}

func (qs *queues) enter(l *link, state clusterinfo.LinkState, err error) {
	now := qs.agent.ctx.Now()
	if err != nil {
		l.lastError, l.lastErrorAt = err.Error(), now
	}
	if state != l.state {
		l.state, l.since = state, now
	}
}

func (qs *queues) onRunNews(news bridge.RunNews) {
	l := qs.runs[news.Run]
	if l == nil {
		return
	}
	state := l.state
	if news.State != "" && state != clusterinfo.LinkRunning && state != clusterinfo.LinkBlocked {
		qs.agent.totals.LinksOpened++
	}
	switch news.State {
	case bridgeinfo.Running:
		state = clusterinfo.LinkRunning
	case bridgeinfo.Blocked:
		state = clusterinfo.LinkBlocked
	default:
	}
	qs.enter(l, state, news.Err)
}

func (qs *queues) onRunDown(run *bridge.Run, cause error) {
	a, l, err := qs.agent, qs.runs[run], run.End(cause)
	moved, movedBytes := run.Moved()
	delete(qs.runs, run)
	l.run, l.windingUp, l.recovering, l.moved, l.movedBytes = nil, false, false, l.moved+moved, l.movedBytes+movedBytes
	if a.totals.Moved, a.totals.MovedBytes = a.totals.Moved+moved, a.totals.MovedBytes+movedBytes; moved > 0 || err == nil {
		l.failures = 0
	}
	if err == nil {
		qs.enter(l, clusterinfo.LinkWaiting, nil)
		qs.enqueue(l)
		qs.dropIfDone(l)
		return
	}
	a.totals.LinkFailures++
	qs.enter(l, clusterinfo.LinkRetrying, err)
	wait := min(firstRetry<<min(l.failures, 16), longestRetry)
	l.failures++
	l.retry = a.after(wait/2+time.Duration(a.ctx.Random()%uint64(wait/2)), func() {
		l.retry = nil
		qs.enqueue(l)
	})
}

func (qs *queues) dropIfDone(l *link) {
	if l.wanted || l.doubt != nil || l.run != nil || l.retry != nil || l.queued {
		return
	}
	if delete(qs.links, l.id); l.queue != nil {
		delete(l.queue.links, l.peer)
	}
}

func (qs *queues) reconsiderLinksTo(p *peer) {
	for _, id := range qs.linkIDs() {
		l := qs.links[id]
		if l.peer != p.ID {
			continue
		}
		if p.draining && l.spec.Transfer.IsToQueue() {
			qs.windUp(l)
		}
		if p.reachable && l.retry != nil && l.retry.Stop() {
			l.retry, l.failures = nil, 0
		}
		qs.enqueue(l)
	}
}

// tendLinks closes those that are idle, and as many as others are in line that have had their turn.
func (qs *queues) tendLinks() {
	now, inLine := qs.agent.ctx.Elapsed(), qs.inLine.Len()
	var running []*link
	for _, id := range qs.linkIDs() {
		l := qs.links[id]
		if moved, _ := l.totals(); moved != l.seenMoved || l.wanted {
			l.seenMoved, l.busyAt = moved, now
		}
		switch {
		case l.run == nil:
			qs.dropIfDone(l)
		case l.windingUp || l.recovering:
			if inLine--; now-l.phaseAt >= windUpPatience {
				l.run.Cut()
			}
		case now-l.busyAt >= idlePeriod:
			inLine--
			qs.windUp(l)
		case now-l.phaseAt >= turnPeriod:
			running = append(running, l)
		}
	}
	slices.SortStableFunc(running, func(a, b *link) int {
		return cmp.Or(cmp.Compare(a.busyAt, b.busyAt), cmp.Compare(a.phaseAt, b.phaseAt))
	})
	for _, l := range running[:min(max(inLine, 0), len(running))] {
		qs.windUp(l)
	}
}

func (qs *queues) describe(status *clusterinfo.Status) {
	for _, id := range qs.linkIDs() {
		l := qs.links[id]
		one := clusterinfo.Link{
			Queue: l.spec.Queue, Peer: qs.nameOf(l.peer), PeerID: l.peer, State: l.state, Since: l.since,
			LastError: l.lastError, LastErrorAt: l.lastErrorAt, InDoubt: qs.inDoubt[id],
		}
		one.Moved, one.MovedBytes = l.totals()
		status.Totals.Moved += one.Moved - l.moved
		status.Totals.MovedBytes += one.MovedBytes - l.movedBytes
		status.Totals.InDoubt += one.InDoubt
		if p := qs.agent.peer(l.peer); p == nil || !p.reachable {
			one.State = clusterinfo.LinkWaiting
		}
		status.Links = append(status.Links, one)
	}
	slices.SortStableFunc(status.Links, func(a, b clusterinfo.Link) int {
		return cmp.Or(cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Peer, b.Peer))
	})
}
