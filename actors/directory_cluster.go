package actors

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

const (
	// peersPatience bounds the wait for other members to hear of a change, should the agent not answer.
	peersPatience = 3 * time.Second
	// A request that only another member's consumer or link is in the way of is tried again, since that may be ending.
	hindranceRetry = 25 * time.Millisecond
	hindranceTries = 40
)

// fellowship is the part of a member's directory that keeps its names in step with the other members'.
// It is nil on a broker that is no member, which its hooks allow for.
type fellowship struct {
	peers []*peer // by id
	catalogue
	forwarding

	// told has this member's facts, and untold the keys of those that the agent has yet to get.
	told   map[string]string
	untold []string
	// changes counts the facts that it has set. The others have heard of the first seen.
	changes, seen uint64
	// unanswered are those who wait to be told that facts are in force.
	unanswered []supervision.Recipient
	// hindered says that the request in hand was refused for a reason that may soon pass.
	hindered bool
}

// A waiter holds an answer back until the other members have heard of a change.
type waiter struct {
	answer  func()
	through uint64
	timer   supervision.Timer
}

// answerAwaits is posted by whoever has an answer that is to wait in that way.
type answerAwaits func()

// identifyMember gives a member the identity of its data at once, since its temporary names hold that. It also raises their format.
func (r *recovery) identifyMember() string {
	if r.format < recordFormat {
		r.repairs = append(r.repairs, formatEntry())
	}
	if r.identity == "" {
		r.identity = fmt.Sprintf("%016x", r.runtime.Env().Random.Uint64())
		r.repairs = append(r.repairs, journal.Entry{Key: identityKey, Value: []byte(r.identity)})
	}
	return r.identity
}

// joinCluster comes before any name is restored.
func (d *directory) joinCluster(ctx *supervision.Context) {
	d.cluster = &fellowship{told: map[string]string{}}
	d.restoreCatalogue()
	d.restorePeers(ctx)
	d.openInboxes(ctx)
}

func (d *directory) onClusterNews(ctx *supervision.Context, message any) {
	switch m := message.(type) {
	case answerAwaits:
		d.awaitPeers(ctx, m)
	case *waiter:
		d.cluster.seen = max(d.cluster.seen, m.through)
		m.release()
	default:
		if !d.stopping {
			d.followCluster(ctx, message)
		}
	}
}

func (d *directory) followCluster(ctx *supervision.Context, message any) {
	switch m := message.(type) {
	case hearsay:
		d.hear(ctx, m)
	case memberLost:
		d.loseMember(ctx, m)
	case peerOverdue:
		if m.peer.absences == m.absence && !m.peer.reachable {
			d.giveUpOn(ctx, m.peer)
		}
	case counted:
		d.onCounted(ctx, m)
	case retryUnsettled:
		d.cluster.retry, d.cluster.counting = nil, map[*queueInfo]bool{}
		d.cluster.revisit = true
	}
}

// tell sets a fact, or with no value takes it back.
func (c *fellowship) tell(key, value string) {
	if c.told[key] == value {
		return
	}
	if c.untold = append(c.untold, key); value == "" {
		delete(c.told, key)
		return
	}
	c.told[key] = value
	c.changes++
}

func (c *fellowship) factsAt(keys []string) FactList {
	facts := make(FactList, len(keys))
	for i, key := range keys {
		facts[i] = Fact{key, c.told[key]}
	}
	return facts
}

// keepInStep acts on all that has changed, here or elsewhere, and tells the agent.
func (d *directory) keepInStep(ctx *supervision.Context) {
	c := d.cluster
	if c == nil || d.stopping {
		return
	}
	d.reconcileAll(ctx)
	if d.wireRules(); len(d.entries) > 0 {
		d.journal.Post(&journal.Append{Entries: d.entries, Lazy: true})
		d.entries = nil
	}
	if len(c.unanswered) > 0 && len(c.counting) == 0 {
		d.journal.Post(&journal.Append{Notify: c.unanswered})
		c.unanswered = nil
	}
	if len(c.untold) > 0 {
		slices.Sort(c.untold)
		d.facts.Post(c.factsAt(slices.Compact(c.untold)))
		c.untold = nil
	}
	if c.outboxesChanged {
		d.facts.Post(c.outboxes())
	}
	if c.conflictsChanged {
		d.facts.Post(c.conflicts())
	}
	c.outboxesChanged, c.conflictsChanged = false, false
}

// awaitPeers returns nil if it has answered.
func (d *directory) awaitPeers(ctx *supervision.Context, answer func()) *waiter {
	c := d.cluster
	if d.keepInStep(ctx); c.seen == c.changes || d.stopping || !slices.ContainsFunc(c.peers, func(p *peer) bool { return p.reachable }) {
		answer()
		return nil
	}
	w := &waiter{answer: answer, through: c.changes}
	w.timer = ctx.After(peersPatience, w)
	d.facts.Post(FactsAwaited{func() { d.directory.Post(w) }})
	return w
}

// release does nothing to a waiter that is nil or done.
func (w *waiter) release() {
	if w != nil && w.answer != nil {
		w.timer.Stop()
		w.answer()
		w.answer = nil
	}
}

// afterPeers returns a stand-in for replyTo, which gets its answer once the other members have followed.
func (d *directory) afterPeers(replyTo supervision.Recipient) supervision.Recipient {
	if d.cluster == nil {
		return replyTo
	}
	return supervision.RecipientFunc(func(answer any) { d.directory.Post(answerAwaits(func() { replyTo.Post(answer) })) })
}

// concernsPeers reports whether a link that has just been resolved counts on what the other members know.
// Names with a key past created are its own work.
func concernsPeers(request resolve, answer *resolved, created uint64) bool {
	q, n := answer.queue, answer.use.name
	switch {
	case request.login == nil || request.linked != "" || request.login.Member != "":
		return false
	case request.role >= queueOwnerRole:
		return request.destination != ""
	case request.role == consumerRole && (q.wanted || q.isClustered() && q.isSubscription()):
		return true
	}
	return n != nil && n.clustered && n.key > created
}

// hinder refuses the request in hand, unless it can be tried again.
func (c *fellowship) hinder(format string, args ...any) *fault.Error {
	c.hindered = true
	return fault.New(fault.InUse, format, args...)
}

// mayRetry is asked after each refusal. It counts the try.
func (c *fellowship) mayRetry(tries *int) bool {
	if c == nil || !c.hindered {
		return false
	}
	c.hindered = false
	*tries++
	return *tries < hindranceTries
}

func (c *fellowship) stopTimers() {
	if c == nil {
		return
	}
	for _, p := range c.peers {
		p.stopTimer()
	}
	if c.retry != nil {
		c.retry.Stop()
	}
}

// maxConflicts bounds those that are reported.
const maxConflicts = 100

func (c *fellowship) conflicts() (all Conflicts) {
	for key, problem := range c.unsettled { // Any order: they are sorted
		if problem != waits {
			all = append(all, Conflict{Name: key, Problem: problem})
		}
	}
	slices.SortFunc(all, func(a, b Conflict) int { return strings.Compare(a.Name, b.Name) })
	all = all[:min(len(all), maxConflicts)]
	for i, conflict := range all {
		key := conflict.Name
		if at := slices.IndexFunc(c.peers, func(p *peer) bool { return p.facts[useFact+key] != "" }); at >= 0 {
			all[i].Member = c.peers[at].id
		}
		all[i].Name = nameAt(key)
	}
	return all
}
