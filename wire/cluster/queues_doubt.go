package cluster

import (
	"fmt"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/bridge"
)

const (
	sweepPeriod = time.Second
	// sinkPatience is how long a sink leaves a prepared branch to the source, whose pump it cannot see.
	sinkPatience = 4 * time.Second
)

// doubts is the part of queues that finds the branches which links have left prepared. It asks only this broker.
type doubts struct {
	sweeping bool
	// seenAt has when each was first seen.
	seenAt map[actors.Xid]time.Duration
	// inDoubt counts, by link, those that no pump is settling.
	inDoubt map[string]int
	swept   bool
}

func (qs *queues) keepSweeping() {
	qs.sweep()
	qs.tendLinks()
	qs.watchHeirs()
	qs.agent.after(sweepPeriod, qs.keepSweeping)
}

func (qs *queues) sweep() {
	if qs.sweeping {
		return
	}
	qs.sweeping = true
	qs.agent.config.Core.Transact(actors.XARecover, actors.Xid{}, supervision.RecipientFunc(func(answer any) {
		qs.agent.ref.Post(chore(func() { qs.onSwept(answer.(actors.Answer)) }))
	}))
}

func (qs *queues) onSwept(answer actors.Answer) {
	if qs.sweeping = false; answer.Err != nil {
		return
	}
	before, now, self := qs.seenAt, qs.agent.ctx.Elapsed(), qs.agent.self.ID
	for id := range qs.inDoubt { // Any order: each is its own
		if l := qs.links[id]; l != nil {
			l.doubt = nil
		}
	}
	qs.seenAt, qs.inDoubt, qs.swept = map[actors.Xid]time.Duration{}, map[string]int{}, true
	for _, branch := range answer.Branches {
		b, ok := bridge.LinkBranchOf(branch.Xid)
		here, peer := b.Source, b.Sink
		if b.AtSink {
			here, peer = peer, here
		}
		if !ok || here != self {
			continue
		}
		since, seen := before[branch.Xid]
		if !seen {
			since = now
		}
		if qs.seenAt[branch.Xid] = since; b.AtSink && now-since < sinkPatience {
			continue
		}
		l := qs.linkFor(b.ID, peer)
		if l.run != nil && (l.state == clusterinfo.LinkRunning || l.state == clusterinfo.LinkBlocked) {
			continue
		}
		if qs.inDoubt[b.ID]++; l.run == nil {
			l.doubt = &b
			qs.enqueue(l)
		}
	}
}

func (qs *queues) doubtBlockers() (list []clusterinfo.Blocker) {
	switch {
	case !qs.swept:
		return []clusterinfo.Blocker{{Detail: "this member has yet to look for transactions in doubt"}}
	case len(qs.seenAt) > 0:
		list = append(list, clusterinfo.Blocker{Detail: fmt.Sprintf("%d transactions with other members have yet to be settled", len(qs.seenAt))})
	}
	return list
}
