package cluster

import (
	"encoding/json"
	"slices"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/supervision"
)

// Examine has a [clusterinfo.Outlook] posted to replyTo, or an [actors.Done] if the member has stopped.
func (m *Member) Examine(queues []actors.Queue, replyTo supervision.Recipient) {
	m.ref.Post(order{func(a *agent) {
		outlook := clusterinfo.Outlook{Status: a.status()}
		for _, q := range queues {
			outlook.Elsewhere = append(outlook.Elsewhere, a.queues.demandsFor(q))
		}
		replyTo.Post(outlook)
	}, replyTo})
}

// demandsFor also answers for a queue that is not clustered here.
func (qs *queues) demandsFor(local actors.Queue) (list []clusterinfo.Demand) {
	for _, p := range qs.agent.peers {
		var posted postedDemand
		if json.Unmarshal(p.postings[demandPrefix+local.Name], &posted) != nil || posted.Address != local.Address || p.draining {
			continue
		}
		d := clusterinfo.Demand{Member: p.describe(), Filters: posted.Filters}
		if q := qs.byName[local.Name]; q != nil && q.plan != nil {
			isPeer := func(t *actors.Taker) bool { return t != nil && t.Member == p.ID }
			d.Sole, d.HasGroups, d.Awaited = isPeer(q.plan.Sole), slices.ContainsFunc(q.plan.Buckets, isPeer), slices.Contains(q.report.WaitsFor, p.ID)
		}
		list = append(list, d)
	}
	return list
}
