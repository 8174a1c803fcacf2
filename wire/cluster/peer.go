package cluster

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors/clusterinfo"
)

// maxPeers bounds the members that are remembered. Beyond it, the one that has been gone longest is forgotten.
const maxPeers = 256

// A peer is another member. Parts only read it.
type peer struct {
	// Node is the incarnation that was last accepted.
	Node
	// reachable says that the board's stream is open, and postings is up to date.
	reachable bool
	// draining is also set for one that is drained. left is for one that then stopped, until it comes back.
	draining, left bool
	// postings stays as it was while the peer is unreachable, and is withdrawn when it has left.
	postings map[string][]byte
	// lostAt is the Elapsed at which it became unreachable, or this member started.
	lostAt time.Duration

	// redial is where the pause between calls goes on, if a line ends before it is reachable: it may refuse after its hello.
	redial      time.Duration
	line        *line
	boardBytes  int
	drained     bool
	urls        []string
	since       time.Time
	lastError   string
	lastErrorAt time.Time
	contest
}

// keys returns those of its postings that start with prefix, in order.
func (p *peer) keys(prefix string) []string { return sortedKeys(p.postings, prefix) }

func sortedKeys(postings map[string][]byte, prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(postings)), func(key string) bool { return !strings.HasPrefix(key, prefix) })
}

func (p *peer) describe() clusterinfo.Member {
	m := clusterinfo.Member{
		Name: p.Name, ID: p.ID, Incarnation: p.Incarnation, Address: p.Address, ClientURLs: p.urls,
		State: stateOf(p.draining, p.drained), Since: p.since, LastError: p.lastError, LastErrorAt: p.lastErrorAt,
	}
	if p.left {
		m.State = clusterinfo.Left
	} else if !p.reachable {
		m.State = clusterinfo.Unreachable
	}
	return m
}

func (a *agent) findPeer(id string) (int, bool) {
	return slices.BinarySearchFunc(a.peers, id, func(p *peer, id string) int { return strings.Compare(p.ID, id) })
}

// peer returns nil for an id that is unknown.
func (a *agent) peer(id string) *peer {
	if i, found := a.findPeer(id); found {
		return a.peers[i]
	}
	return nil
}

// meet returns the peer that n is an incarnation of, or nil if there are too many.
func (a *agent) meet(n Node) *peer {
	if p := a.peer(n.ID); p != nil || len(a.peers) >= maxPeers && !a.forgetOne() {
		return p
	}
	// No incarnation of it has been accepted yet.
	p := &peer{Node: Node{ID: n.ID, Name: n.Name, Address: n.Address}, since: a.ctx.Now(), lostAt: a.ctx.Elapsed()}
	i, _ := a.findPeer(n.ID)
	a.peers = slices.Insert(a.peers, i, p)
	a.tellOfPeer(p)
	return p
}

func (a *agent) forgetOne() bool {
	var oldest *peer
	for _, p := range a.peers {
		if p.line == nil && (oldest == nil || p.left && !oldest.left || p.left == oldest.left && p.lostAt < oldest.lostAt) {
			oldest = p
		}
	}
	if oldest != nil {
		a.onLeft(oldest)
		a.peers = slices.DeleteFunc(slices.Clone(a.peers), func(p *peer) bool { return p == oldest })
	}
	return oldest != nil
}

func (a *agent) noteError(p *peer, err error) {
	if err != nil {
		p.lastError, p.lastErrorAt = err.Error(), a.ctx.Now()
	}
}

// lose cuts the connections to p, if it has any.
func (a *agent) lose(p *peer, why error) {
	if p.line == nil {
		return
	}
	before := p.describe()
	p.line.cut()
	p.line = nil
	a.noteError(p, why)
	a.publish()
	a.open.cutLinks(p.ID)
	if p.reachable {
		p.reachable, p.lostAt, p.redial = false, a.ctx.Elapsed(), 0
		a.changed(p, before)
	}
	a.planCalls()
}

func (a *agent) onLeft(p *peer) {
	before := p.describe()
	p.left, p.reachable, p.lostAt = true, false, a.ctx.Elapsed()
	a.lose(p, nil)
	a.apply(p, nil, true)
	a.remember()
	a.changed(p, before)
}

// changed tells everybody that p is no longer as it was before.
func (a *agent) changed(p *peer, before clusterinfo.Member) {
	if now := p.describe(); now.State != before.State {
		p.since = a.ctx.Now()
		a.ctx.Log().Info("a member has changed", "name", p.Name, "address", p.Address, "state", now.State)
		if tell := a.config.MemberChanged; tell != nil {
			tell(before, p.describe(), false)
		}
	}
	a.publish()
	a.tellOfPeer(p)
}

func (a *agent) tellOfPeer(p *peer) {
	for _, part := range a.parts {
		part.peerChanged(a.ctx, p)
	}
}
