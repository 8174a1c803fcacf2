package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/supervision"
)

// A batch in doubt may be settled only with the data that had it, and a copy of a data directory has the same id. So
// each incarnation has a random run, and shows those of its forebears. A peer is replaced only by its descendant.
//
// A copy of a running member is a descendant too. But unlike a node that has been replaced, the
// original can still write: it becomes a new incarnation, from which the copy does not descend.
const (
	keptRuns = 64
	// contestPatience is how long an incarnation that may still be alive has to do that.
	contestPatience = 2 * time.Second
	// restorePatience is how long a member must be gone before one that does not descend from it, as from a backup, takes its place.
	restorePatience = 30 * time.Second
	// ghostPatience is how long a membership may take an earlier incarnation for alive.
	ghostPatience = time.Minute
)

// lineage is the part of the agent that tells this member from copies of it.
type lineage struct {
	identity    string
	incarnation uint64
	runs        []uint64
	namesakes   []*namesake
}

// A namesake is a live node with this member's id.
type namesake struct {
	Node
	seenAt time.Duration
	// outlived says that this member has written to its journal since it saw a later incarnation there.
	challenged, outlived bool
}

// contest is the part of a peer that weighs other claims to its id.
type contest struct {
	claimant  Node
	claimedAt time.Duration
	// twin is the last node that was refused as a copy.
	twin Node
	// clearedAt is the lostAt at which nothing was found to be in doubt with the peer.
	clearedAt *time.Duration
}

func (h hello) descendsFrom(n Node) bool {
	if h.Incarnation < n.Incarnation {
		return false
	}
	back := h.Incarnation - n.Incarnation
	return n.Incarnation == 0 || back >= uint64(len(h.Runs)) || h.Runs[uint64(len(h.Runs))-1-back] == n.Run
}

// judge says why the node that has sent h is not to be taken for p.
func (a *agent) judge(p *peer, h hello) error {
	now := a.ctx.Elapsed()
	if !h.descendsFrom(p.Node) {
		if p.twin = h.Node; p.line == nil && now-p.lostAt >= restorePatience && a.hasNoDoubtWith(p) {
			a.ctx.Log().Warn("a member is back with other data than it last had, as from a backup", "name", h.Name, "address", h.Address)
			return nil
		}
		return errors.New(twinDetail(h.Address, p.Address))
	}
	mayLive := p.Incarnation > 0 && slices.ContainsFunc(a.view.Nodes, func(n Node) bool { return n.ID == p.ID && n.Address == p.Address })
	if !mayLive || h.Address == p.Address {
		return nil
	}
	if p.claimant != h.Node {
		p.claimant, p.claimedAt = h.Node, now
	}
	if now-p.claimedAt < contestPatience {
		return fmt.Errorf("the member may still be alive at %s", p.Address)
	}
	return nil
}

// hasNoDoubtWith asks the core if it must, and so may be true only at a later call.
func (a *agent) hasNoDoubtWith(p *peer) bool {
	lostAt := p.lostAt
	if p.clearedAt != nil && *p.clearedAt == lostAt {
		return true
	}
	a.config.Core.Transact(actors.XARecover, actors.Xid{}, supervision.RecipientFunc(func(message any) {
		a.ref.Post(chore(func() {
			answer := message.(actors.Answer)
			namesPeer := func(b actors.Branch) bool { return strings.Contains(b.Xid.Global+b.Xid.Branch, p.ID) }
			if answer.Err == nil && !slices.ContainsFunc(answer.Branches, namesPeer) {
				p.clearedAt = &lostAt
			}
		}))
	}))
	return false
}

func twinDetail(one, other string) string {
	if one == other {
		return fmt.Sprintf("the member at %s has older data than it last had, as from a backup; it is let in after %v, if no transaction with it is in doubt", one, restorePatience)
	}
	return fmt.Sprintf("the members at %s and %s have one identity, so the data of one is a copy of the other's; stop the copy, and start it with an empty data directory", one, other)
}

// noteNamesakes follows a new view.
func (a *agent) noteNamesakes() {
	before := a.namesakes
	a.namesakes = nil
	for _, n := range a.view.Nodes {
		if n.ID != a.self.ID || n.Address == a.self.Address {
			continue
		}
		s := &namesake{seenAt: a.ctx.Elapsed()}
		if i := slices.IndexFunc(before, func(old *namesake) bool { return old.Address == n.Address }); i >= 0 {
			s = before[i]
		}
		s.Node, a.namesakes = n, append(a.namesakes, s)
		if n.Incarnation > a.self.Incarnation && !s.challenged {
			s.challenged = true
			a.reincarnate(func() {
				s.outlived = true
				a.ctx.Log().Error(twinDetail(a.self.Address, s.Address))
			})
		}
	}
}

func (a *agent) twins() (list []clusterinfo.Conflict) {
	for _, s := range a.namesakes {
		if s.outlived || !slices.Contains(a.runs, s.Run) && s.Incarnation <= a.self.Incarnation || a.ctx.Elapsed()-s.seenAt > ghostPatience {
			list = append(list, clusterinfo.Conflict{Name: a.self.Name, Peer: s.Name, Detail: twinDetail(a.self.Address, s.Address)})
		}
	}
	for _, p := range a.peers {
		if p.twin != p.Node && slices.Contains(a.view.Nodes, p.twin) {
			list = append(list, clusterinfo.Conflict{Name: p.Name, Peer: p.twin.Name, Detail: twinDetail(p.twin.Address, p.Address)})
		}
	}
	return list
}
