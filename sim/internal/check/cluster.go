package check

import (
	"slices"
	"strings"
	"time"
)

// noticeLimit is the longest that a cluster takes to get over a fault that has ended.
const noticeLimit = 80 * time.Second

// A Cluster judges all members as one broker: each confirmed message is accepted once from each of its
// outlets, at whichever member. The members' own ledgers know nothing of those messages.
type Cluster struct {
	// Senders is where producers keep their accounts.
	Senders *Ledger
	// Limited says that a queue may be too full to take a message that its consumers wait for.
	Limited bool

	members       int
	everExclusive bool
	outlets       []*outlet
	// bundles has, for a message of a transaction, all that it sent.
	bundles map[*Message][]*Message
	// troubles are the times at which members may have disagreed about each other, in order.
	troubles []interval
	// lastLoss is when a member last lost what it had in memory, and firstDrain when one first began to drain.
	lastLoss, firstDrain time.Duration

	// changes counts the faults, and the consumers that came or went.
	changes int
	tracks  map[place]*track
}

type interval struct{ from, until time.Duration }

// NewCluster returns the checker of a cluster that has no members yet.
func NewCluster(now func() time.Duration, report Reporter) *Cluster {
	senders := NewLedger(Config{Now: now, Report: report})
	senders.Troubled() // Fairness is not its business.
	return &Cluster{Senders: senders, bundles: map[*Message][]*Message{}, tracks: map[place]*track{}, lastLoss: -1, firstDrain: never}
}

// Joined notes a further member.
func (c *Cluster) Joined() { c.members++ }

// Trouble notes a fault. One that lasts does so until the next call.
func (c *Cluster) Trouble(lasts bool) {
	now := c.Senders.Now()
	next := interval{now, now + noticeLimit}
	if c.changes++; lasts {
		next.until = never
	}
	if n := len(c.troubles); n > 0 && c.troubles[n-1].until >= now {
		c.troubles[n-1].until = next.until
	} else {
		c.troubles = append(c.troubles, next)
	}
}

// Forgot notes that a member's process has ended.
func (c *Cluster) Forgot() { c.lastLoss = c.Senders.Now() }

// Draining notes that a member begins to drain, or stops.
func (c *Cluster) Draining() {
	c.firstDrain = min(c.firstDrain, c.Senders.Now())
	c.changes++
}

// calm reports whether no fault had any effect from one time to another.
func (c *Cluster) calm(from, until time.Duration) bool {
	return !slices.ContainsFunc(c.troubles, func(p interval) bool { return p.from <= until && from < p.until })
}

// knownBy reports whether every member knew at a time of what was asked for and answered at two earlier ones.
func (c *Cluster) knownBy(asked, answered, at time.Duration) bool {
	return answered <= at && (c.calm(asked, answered) ||
		slices.ContainsFunc(c.troubles, func(p interval) bool { return answered <= p.until && p.until <= at }))
}

// Together notes that one transaction has sent them all.
func (c *Cluster) Together(messages []*Message) {
	for _, m := range messages {
		c.bundles[m] = messages
	}
}

// An outlet is a queue or a subscription, with all its instances.
type outlet struct {
	source  string
	pattern string // empty for a queue
	// A fleeting one lasts only while it has a consumer.
	fleeting bool
	filter   string // a subscription's
	readers  []*Reader
	fates    map[*Message]*career
	// groups has the reader that last got a message of each.
	groups map[any]groupSighting
}

func (o *outlet) takes(m *Message) bool {
	if o.pattern == "" {
		return m.producer.destination == o.source
	}
	topic, isTopic := strings.CutPrefix(m.producer.destination, "topic://")
	matches, _ := judge(o.filter, m)
	return isTopic && matches && fits(o.pattern, topic)
}

// A career is what has become of a message in one outlet.
type career struct {
	accepted *Reader
	// accepting counts the accepts that may have taken effect.
	accepting int
	// failures are the times at which one was confirmed.
	failures []time.Duration
}

// outletFor takes a queue's name, topic://PATTERN or PATTERN::NAME.
func (c *Cluster) outletFor(source string, fleeting bool) *outlet {
	pattern, plain := strings.CutPrefix(source, "topic://")
	if i := slices.IndexFunc(c.outlets, func(o *outlet) bool { return o.source == source }); i >= 0 && !plain {
		return c.outlets[i]
	}
	if topic, _, named := strings.Cut(source, "::"); named {
		pattern = topic
	} else if !plain {
		pattern = ""
	}
	o := &outlet{source: source, pattern: pattern, fleeting: fleeting || plain || isTemporary(source), fates: map[*Message]*career{}, groups: map[any]groupSighting{}}
	c.outlets = append(c.outlets, o)
	return o
}

func isTemporary(destination string) bool { return strings.Contains(destination, "$temp.") }

// Sources names every outlet that keeps messages with no consumer.
func (c *Cluster) Sources() (sources []string) {
	for _, m := range c.Senders.sent {
		if to := m.producer.destination; !strings.HasPrefix(to, "topic://") && !isTemporary(to) {
			c.outletFor(to, false)
		}
	}
	for _, o := range c.outlets {
		if !o.fleeting {
			sources = append(sources, o.source)
		}
	}
	return sources
}

// stored reports whether m is known to have been taken.
func (c *Cluster) stored(m *Message) bool {
	seen := func(other *Message) bool { return other.seenInCluster }
	return m.confirmed != never || m.Durable && slices.ContainsFunc(c.bundles[m], seen)
}

// owes reports whether o has yet to have m accepted.
func (c *Cluster) owes(o *outlet, m *Message) bool {
	if f := o.fates[m]; f != nil && f.accepting > 0 {
		return false
	}
	volatile := !m.Durable || o.fleeting && strings.Contains(o.source, "::")
	if !o.takes(m) || !c.stored(m) || m.TTL > 0 || volatile && c.lastLoss >= m.offered {
		return false
	}
	return o.pattern == "" && !o.fleeting || slices.ContainsFunc(o.readers, func(r *Reader) bool {
		if !c.knownBy(r.asked, r.opened, m.offered) {
			return false
		}
		// A member that starts learns only from the others who is subscribed there.
		return !o.fleeting || r.left == never && (c.lastLoss < r.asked || c.calm(m.offered, m.confirmed))
	})
}

// Owed returns a message that has yet to be accepted, and its source; or nil. With reachable, it passes
// over those that the present consumers may be unable to get.
func (c *Cluster) Owed(reachable bool) (*Message, string) {
	c.Sources()
	for _, o := range c.outlets {
		for _, m := range c.Senders.sent {
			if c.owes(o, m) && (!reachable || o.canDeliver(m, c.Limited)) {
				return m, o.source
			}
		}
	}
	return nil, ""
}

func (o *outlet) canDeliver(m *Message, limited bool) (can bool) {
	for _, r := range o.readers {
		matches, _ := judge(r.Filter, m)
		switch matches = matches && (r.Filter == "" || !limited); {
		case r.left != never:
		case !matches && (r.Exclusive || m.Properties[GroupProperty] != nil):
			return false
		case matches:
			can = true
		}
	}
	return can
}

// Accepted counts the messages that have been, from all outlets of that source or, with none, from all.
func (c *Cluster) Accepted(source string) (count int) {
	for _, o := range c.outlets {
		for _, f := range o.fates { // Any order: it counts.
			if f.accepting > 0 && (source == "" || source == o.source) {
				count++
			}
		}
	}
	return count
}

// Finish is for when no member holds anything.
func (c *Cluster) Finish() {
	if m, source := c.Owed(false); m != nil && m.confirmed == never {
		c.Senders.violate(Atomicity, m, "is missing from %q, although its transaction has had an effect", source)
	} else if m != nil {
		c.Senders.violate(Lost, m, "was confirmed, and no member has it for %q", source)
	}
	for _, m := range c.Senders.sent {
		if m.impossible && m.seenInCluster {
			c.Senders.violate(Invented, m, "was delivered, and then reported as not sent")
		}
	}
}

// A place is a message in the instances of one queue.
type place struct {
	message int64
	queue   string
}

// A track counts a message's moves since the last change.
type track struct {
	member         string
	changes, moves int
	entered        time.Duration
}

// leastRest is less than a member keeps a message that it has pulled.
const leastRest = 500 * time.Millisecond

// mayBeDisowned reports whether a message has one owner, by its group or an exclusive consumer, which
// two members may each take to be the other, since one of them has old news.
func (c *Cluster) mayBeDisowned(message int64) bool {
	now := c.Senders.Now()
	return (c.everExclusive || c.Senders.messages[message].Properties[GroupProperty] != nil) && !c.calm(now, now)
}

// Entered notes that a queue of a member is given a message.
func (c *Cluster) Entered(message int64, queue, member string) {
	t, now := c.tracks[place{message, queue}], c.Senders.Now()
	switch {
	case t == nil:
		c.tracks[place{message, queue}] = &track{member: member, changes: c.changes, entered: now}
	case t.changes != c.changes || c.mayBeDisowned(message) && now-t.entered >= leastRest:
		*t = track{member: member, changes: c.changes, entered: now}
	case t.member != member:
		if t.member, t.moves, t.entered = member, t.moves+1, now; t.moves > c.members {
			c.Senders.violate(Restless, c.Senders.messages[message], "has moved %d times among %d members, while the consumers of %q stayed as they were", t.moves, c.members, queue)
		}
	}
}
