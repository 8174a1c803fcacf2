package cluster

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/actors/fault"
)

const (
	// standingKey is the agent's own posting, which parts do not hear of.
	standingKey = ""
	drainCheck  = 200 * time.Millisecond
)

// standing is the part of the agent that knows how this member stands.
type standing struct {
	state   clusterinfo.State
	since   time.Time
	urls    []string
	posted  *postedStanding
	drained bool
	// drainKnown says that every peer has heard of the drain, and so sends nothing more.
	drainKnown bool
	// drains counts the times that draining has begun or ended.
	drains     int
	hasMetPeer bool
	stopped    bool
}

type postedStanding struct {
	Draining, Drained bool
	URLs              []string
}

func stateOf(draining, drained bool) clusterinfo.State {
	switch {
	case drained:
		return clusterinfo.Drained
	case draining:
		return clusterinfo.Draining
	}
	return clusterinfo.Active
}

func (a *agent) onDrainRequest(r drainRequest) {
	changes := a.draining != r.draining
	a.draining = r.draining
	a.store(func(err *fault.Error) { r.replyTo.Post(actors.Done{Err: err}) })
	if changes {
		a.setDraining(r.draining)
		for _, p := range a.parts {
			p.drainingChanged(a.ctx)
		}
		a.watchDrain()
	}
}

// watchDrain keeps drained up to date, until the member resumes.
func (a *agent) watchDrain() {
	a.drains++
	a.drained, a.drainKnown = false, false
	if !a.draining {
		return
	}
	this := a.drains
	a.postStanding()
	a.whenSeen(func() { a.drainKnown = a.drainKnown || a.drains == this })
	var check func()
	check = func() {
		if a.drains == this {
			a.drained = len(a.blockers()) == 0
			a.after(drainCheck, check)
		}
	}
	a.after(drainCheck, check)
}

func (a *agent) blockers() (list []clusterinfo.Blocker) {
	if !a.drainKnown {
		list = append(list, clusterinfo.Blocker{Detail: "the other members have yet to hear of the drain"})
	}
	if a.config.Clients != nil && a.config.Clients() > 0 {
		list = append(list, clusterinfo.Blocker{Detail: "clients are still leaving, or another broker's bridge is connected; pause that, or give it another member's URL"})
	}
	for _, p := range a.parts {
		list = append(list, p.drainBlockers()...)
	}
	return list
}

func (a *agent) postStanding() {
	if old := a.posted; old == nil || old.Draining != a.draining || old.Drained != a.drained || !slices.Equal(old.URLs, a.urls) {
		a.posted = &postedStanding{a.draining, a.drained, a.urls}
		value, _ := json.Marshal(a.posted) // It has only flags and strings.
		a.post(standingKey, value)
	}
	state := stateOf(a.draining, a.drained)
	if state == clusterinfo.Active && !a.hasMetPeer && slices.ContainsFunc(a.view.Joins, func(j clusterinfo.Join) bool { return !j.Joined }) {
		state = clusterinfo.Joining
	}
	if before := a.describeSelf(); state != before.State {
		a.state, a.since = state, a.ctx.Now()
		if tell := a.config.MemberChanged; tell != nil && before.State != "" {
			tell(before, a.describeSelf(), true)
		}
	}
}

func (p *peer) readStanding() {
	var s postedStanding
	_ = json.Unmarshal(p.postings[standingKey], &s) // One that says nothing is taken to be active.
	p.draining, p.drained, p.urls = s.Draining, s.Drained, s.URLs
}

func (a *agent) describeSelf() clusterinfo.Member {
	return clusterinfo.Member{
		Name: a.self.Name, ID: a.self.ID, Incarnation: a.self.Incarnation, Address: a.self.Address, ClientURLs: a.urls, State: a.state, Since: a.since,
	}
}

func (a *agent) status() clusterinfo.Status {
	var blockers []clusterinfo.Blocker
	if a.draining {
		blockers = a.blockers()
		a.drained = len(blockers) == 0
	}
	a.postStanding()
	s := clusterinfo.Status{Self: a.describeSelf(), Joins: slices.Clone(a.view.Joins), Totals: a.totals, Conflicts: a.twins(), Blockers: blockers}
	s.Totals.Postings = len(a.postings)
	if a.refusedPosting != "" {
		s.Self.LastError, s.Self.LastErrorAt = a.refusedPosting, a.refusedPostingAt
	}
	for _, p := range a.peers {
		s.Members = append(s.Members, p.describe())
	}
	for _, p := range a.parts {
		p.describe(&s)
	}
	return s
}
