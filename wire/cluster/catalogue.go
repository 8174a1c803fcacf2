package cluster

import (
	"slices"
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/supervision"
)

// factPrefix starts the key of each [actors.Fact] on the board.
const factPrefix = "f/"

// catalogue is the part that has the clustered addresses and queues exist on each member, and gets what is sent
// to topics and temporary destinations to the members that want it. The core decides all that; this carries its facts.
type catalogue struct {
	idlePart
	agent *agent

	// heard is what has changed at each peer in this turn, in order.
	heard []*hearing
	// known has the peers whose facts the core takes for up to date.
	known     map[string]bool
	outboxes  actors.Outboxes
	conflicts actors.Conflicts
}

type hearing struct {
	peer     *peer
	facts    actors.FactList
	releases []func()
}

func newCatalogue(a *agent) *catalogue {
	return &catalogue{agent: a, known: map[string]bool{}}
}

func (c *catalogue) configure(core *actors.Config) { core.Facts = c.agent.ref }

func (c *catalogue) start(*supervision.Context) {
	for _, p := range c.agent.peers {
		c.agent.config.Core.LoseMember(p.ID, p.left)
	}
}

func (c *catalogue) receive(_ *supervision.Context, message any) {
	switch m := message.(type) {
	case actors.FactList:
		for _, f := range m {
			if f.Value == "" {
				c.agent.withdraw(factPrefix + f.Key)
			} else {
				c.agent.post(factPrefix+f.Key, []byte(f.Value))
			}
		}
	case actors.FactsAwaited:
		c.agent.whenSeen(m.Seen)
	case actors.Outboxes:
		c.forward(m)
	case actors.Conflicts:
		c.conflicts = m
	}
}

func (c *catalogue) forward(outboxes actors.Outboxes) {
	for _, o := range c.outboxes {
		if !slices.Contains(outboxes, o) {
			c.agent.queues.stopFlow(o.Queue)
		}
	}
	for _, o := range outboxes {
		if !slices.Contains(c.outboxes, o) {
			c.agent.queues.flow(o.Queue, o.Member, o.Inbox)
		}
	}
	c.outboxes = outboxes
}

// postingChanged leaves a peer that has just become reachable to peerChanged, and so does one that has left.
func (c *catalogue) postingChanged(_ *supervision.Context, p *peer, key string, value []byte) {
	key, isFact := strings.CutPrefix(key, factPrefix)
	if !isFact || !c.known[p.ID] || !p.reachable {
		return
	}
	if len(c.heard) == 0 || c.heard[len(c.heard)-1].peer != p {
		c.heard = append(c.heard, &hearing{peer: p})
	}
	h := c.heard[len(c.heard)-1]
	h.facts, h.releases = append(h.facts, actors.Fact{Key: key, Value: string(value)}), append(h.releases, c.agent.hold())
}

func (c *catalogue) peerChanged(ctx *supervision.Context, p *peer) {
	c.flush(ctx)
	switch {
	case !p.reachable:
		delete(c.known, p.ID)
		c.agent.config.Core.LoseMember(p.ID, p.left)
	case !c.known[p.ID]:
		c.known[p.ID] = true
		h := &hearing{peer: p, releases: []func(){c.agent.hold()}}
		for _, key := range p.keys(factPrefix) {
			h.facts = append(h.facts, actors.Fact{Key: key[len(factPrefix):], Value: string(p.postings[key])})
		}
		c.pass(h, true)
	}
}

func (c *catalogue) flush(*supervision.Context) {
	for _, h := range c.heard {
		c.pass(h, false)
	}
	c.heard = nil
}

func (c *catalogue) pass(h *hearing, whole bool) {
	agent, releases := c.agent.ref, h.releases
	c.agent.config.Core.HearFacts(h.peer.ID, h.facts, whole, supervision.RecipientFunc(func(any) {
		agent.Post(chore(func() {
			for _, release := range releases {
				release()
			}
		}))
	}))
}

func (c *catalogue) describe(status *clusterinfo.Status) {
	for _, conflict := range c.conflicts {
		var name string
		if p := c.agent.peer(conflict.Member); p != nil {
			name = p.Name
		}
		status.Conflicts = append(status.Conflicts, clusterinfo.Conflict{Name: conflict.Name, Peer: name, Detail: conflict.Problem})
	}
}
