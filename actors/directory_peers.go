package actors

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// peerPatience is how long messages are kept for the subscribers and temporary destinations of a member that is out of reach.
const peerPatience = 10 * time.Minute

// A peer is what the directory knows of another member.
type peer struct {
	id string
	// isKnown is false while there is only a temporary name or the journal to say that it exists.
	isKnown, reachable bool
	// absences counts the times that it has been out of reach, and timer ends the latest.
	absences int
	timer    supervision.Timer
	// facts leaves out its editions, which are merged into the catalogue.
	facts map[string]string
	wants
	// Its outboxes are nil until they are needed.
	topics, replies *queueInfo
}

type peerOverdue struct {
	peer    *peer
	absence int
}

func (c *fellowship) findPeer(id string) (index int, found bool) {
	return slices.BinarySearchFunc(c.peers, id, func(p *peer, id string) int { return strings.Compare(p.id, id) })
}

// peerOf takes one that it did not know for out of reach.
func (d *directory) peerOf(ctx *supervision.Context, id string) *peer {
	c := d.cluster
	i, found := c.findPeer(id)
	if !found {
		c.peers = slices.Insert(c.peers, i, &peer{id: id, facts: map[string]string{}})
		c.peers[i].awaitReturn(ctx)
	}
	return c.peers[i]
}

func (p *peer) awaitReturn(ctx *supervision.Context) {
	p.absences++
	p.timer = ctx.After(peerPatience, peerOverdue{p, p.absences})
}

func (p *peer) stopTimer() {
	if p.timer != nil {
		p.timer.Stop()
		p.timer = nil
	}
}

func (d *directory) restorePeers(ctx *supervision.Context) {
	for _, entry := range d.recovered.peerFacts {
		id, key, _ := strings.Cut(strings.TrimPrefix(entry.Key, peerKey), "/")
		p := d.peerOf(ctx, id)
		p.facts[key] = string(entry.Value)
		if pattern, ok := strings.CutPrefix(key, wantFact); ok {
			d.setWant(p, pattern, p.facts[key])
		} else {
			d.cluster.touch(strings.TrimPrefix(key, useFact))
		}
	}
}

func (d *directory) hear(ctx *supervision.Context, m hearsay) {
	c, p := d.cluster, d.peerOf(ctx, m.member)
	p.isKnown, p.reachable = true, true
	if p.stopTimer(); m.whole {
		stale := maps.Clone(p.facts)
		for _, f := range m.facts {
			delete(stale, f.Key)
		}
		for _, key := range slices.Sorted(maps.Keys(stale)) {
			d.setFact(ctx, p, Fact{Key: key})
		}
	}
	for _, f := range m.facts {
		if key, ok := strings.CutPrefix(f.Key, editionFact); !ok {
			d.setFact(ctx, p, f)
		} else if f.Value != c.told[f.Key] {
			d.mergeEdition(key, f.Value)
		}
	}
	c.unanswered = append(c.unanswered, answering(m.replyTo, Done{}))
}

// setFact stores those that routing depends on, since sends may come after a restart before any member is heard.
func (d *directory) setFact(ctx *supervision.Context, p *peer, f Fact) {
	before := p.facts[f.Key]
	if before == f.Value || len(f.Key) < len(useFact) {
		return
	}
	if p.facts[f.Key] = f.Value; f.Value == "" {
		delete(p.facts, f.Key)
	}
	store := func() {
		entry := journal.Entry{Key: peerKey + p.id + "/" + f.Key}
		if f.Value != "" {
			entry.Value = []byte(f.Value)
		}
		d.entries = append(d.entries, entry)
	}
	switch kind, rest := f.Key[:len(useFact)], f.Key[len(useFact):]; kind {
	case wantFact:
		store()
		d.setWant(p, rest, f.Value)
		d.forwardWanted(ctx, p, rest)
	case useFact:
		if !isCatalogueKey(rest) {
			return
		}
		if d.cluster.touch(rest); strings.HasPrefix(rest, queueAt("~")) {
			store()
		}
	case guestFact:
		d.redirect(ctx, rest)
	}
}

func (d *directory) loseMember(ctx *supervision.Context, m memberLost) {
	if _, found := d.cluster.findPeer(m.member); !found && m.forGood {
		return
	}
	p := d.peerOf(ctx, m.member)
	switch p.isKnown = !m.forGood; {
	case m.forGood:
		d.giveUpOn(ctx, p)
	case p.reachable:
		p.reachable = false
		p.awaitReturn(ctx)
	}
}

// giveUpOn drops all that is kept for p. If that may yet come back, the cluster still counts as parted.
func (d *directory) giveUpOn(ctx *supervision.Context, p *peer) {
	c := d.cluster
	for _, key := range slices.Sorted(maps.Keys(p.facts)) {
		d.setFact(ctx, p, Fact{Key: key})
	}
	d.dropOutbox(ctx, p.topics)
	d.dropOutbox(ctx, p.replies)
	p.topics, p.replies, p.absences = nil, nil, p.absences+1
	if p.stopTimer(); !p.isKnown {
		c.peers = slices.DeleteFunc(c.peers, func(other *peer) bool { return other == p })
	}
}

// consumerElsewhere returns the fact about a consumer that the subscription has on a member within reach, or "".
func (c *fellowship) consumerElsewhere(q *queueInfo) string {
	for _, p := range c.peers {
		if instance := p.facts[consumerFact+q.name]; instance != "" && p.reachable {
			return instance
		}
	}
	return ""
}

// isParted reports whether some member may be deciding things without this one.
func (c *fellowship) isParted() bool {
	return slices.ContainsFunc(c.peers, func(p *peer) bool { return !p.reachable })
}
