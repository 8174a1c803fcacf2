package check

import (
	"bytes"
	"slices"
	"strings"
	"time"
)

// spreadLimit is far longer than it takes, with no fault about, for all members to know of a consumer.
const spreadLimit = 2 * time.Second

// A Wish is what a consumer asks of a cluster.
type Wish struct {
	// Consumer is its name, which outlasts its links.
	Consumer, Member, Source, Filter string
	// Fleeting is for a shared subscription that is not durable.
	Exclusive, Fleeting bool
}

// A Reader is one link of a consumer of a cluster.
type Reader struct {
	Wish
	cluster *Cluster
	outlet  *outlet
	// It has left once it has begun to close, or is lost.
	asked, opened, left time.Duration
	last                map[stream]*Message
}

type groupSighting struct {
	reader *Reader
	at     time.Duration
}

// Reading notes a link that is being opened.
func (c *Cluster) Reading(w Wish) *Reader {
	r := &Reader{Wish: w, cluster: c, outlet: c.outletFor(w.Source, w.Fleeting), asked: c.Senders.Now(), opened: never, left: never, last: map[stream]*Message{}}
	if r.outlet.readers = append(r.outlet.readers, r); strings.HasPrefix(w.Source, "topic://") {
		r.outlet.filter = w.Filter
	}
	c.changes++
	c.everExclusive = c.everExclusive || w.Exclusive
	return r
}

// Opened notes the broker's answer.
func (r *Reader) Opened() { r.opened = min(r.opened, r.cluster.Senders.Now()) }

// Left notes that the link is closing, or lost.
func (r *Reader) Left() {
	r.left = min(r.left, r.cluster.Senders.Now())
	r.cluster.changes++
}

// A Receipt is one delivery to a [Reader].
type Receipt struct {
	reader  *Reader
	message *Message
	fate    *career
}

// See judges a delivery. It returns nil if that is none of the messages sent.
func (r *Reader) See(d Delivery) *Receipt {
	l, o := r.cluster.Senders, r.outlet
	m := l.messages[d.Message]
	if m == nil {
		l.Report(Invented, 0, r.Consumer+" got a message that nobody sent")
		return nil
	}
	f := o.fates[m]
	first := f == nil
	if m.seenInCluster = true; first {
		f = &career{}
		o.fates[m] = f
	}
	failed := 0
	for _, at := range f.failures {
		if at < r.asked {
			failed++
		}
	}
	switch matches, _ := judge(r.Filter, m); {
	case m.impossible:
		l.violate(Invented, m, "came to %s, although it was refused or rolled back", r.Consumer)
	case !o.takes(m):
		l.violate(Invented, m, "came from %q, where it does not belong", o.source)
	case !bytes.Equal(d.Body, m.Body) || !d.hasPropertiesOf(m) || d.Durable != m.Durable || d.Priority != m.Priority:
		l.violate(Altered, m, "came to %s with another body, durability or priority, or other properties", r.Consumer)
	case d.Address != "" && !isTemporary(o.source) && d.Address != m.producer.address:
		l.violate(Altered, m, "came to %s with the address %q", r.Consumer, d.Address)
	case !matches:
		l.violate(RuleBroken, m, "came to %s, against its filter", r.Consumer)
	case l.Now() < m.offered+m.Delay-time.Millisecond:
		l.violate(RuleBroken, m, "came to %s before its delay of %v was over", r.Consumer, m.Delay)
	case d.Failures < failed && !r.cluster.mayRepeat(m):
		l.violate(Miscounted, m, "came to %s with a count of %d, after %d confirmed failures", r.Consumer, d.Failures, failed)
	case first && !d.Redelivered:
		r.checkOrder(m)
		r.checkGroup(m)
		r.checkExclusive(m)
	}
	return &Receipt{r, m, f}
}

// mayRepeat reports whether m may have been sent again to a member that had forgotten it, or to another.
func (c *Cluster) mayRepeat(m *Message) bool {
	return m.remembered() && (!m.Durable && c.lastLoss >= m.offered || c.firstDrain != never && (m.repeated || !c.calm(m.offered, m.confirmed)))
}

// checkOrder judges what has had only one way to go: to a queue's only consumer, or with its group.
func (r *Reader) checkOrder(m *Message) {
	c, o := r.cluster, r.outlet
	if m.Delay > 0 || m.repeated {
		return
	}
	lane := stream{m.producer, m.Durable, m.Priority, m.Properties[GroupProperty]}
	last := r.last[lane]
	if r.last[lane] = m; last == nil || last.ID < m.ID || c.firstDrain != never && (!o.fleeting || m.remembered()) {
		return
	}
	alone := !slices.ContainsFunc(o.readers, func(other *Reader) bool { return other.Consumer != r.Consumer || other.Member != r.Member })
	settled := !slices.ContainsFunc(o.readers, func(other *Reader) bool { return other.left != never || other.isPicky() })
	if alone && (len(o.readers) == 1 || c.calm(0, c.Senders.Now())) || lane.group != nil && settled && c.calm(0, c.Senders.Now()) {
		c.Senders.violate(Reordered, m, "came to %s after %v, which its producer sent later", r.Consumer, last)
	}
}

func (r *Reader) isPicky() bool { return r.Filter != "" || r.Exclusive }

func (r *Reader) checkGroup(m *Message) {
	c, o, group, now := r.cluster, r.outlet, m.Properties[GroupProperty], r.cluster.Senders.Now()
	if group == nil || r.left != never {
		return
	}
	last := o.groups[group]
	o.groups[group] = groupSighting{r, now}
	if last.reader != nil && last.reader != r && last.reader.left == never && c.calm(min(last.reader.asked, r.asked), now) && c.firstDrain == never &&
		!slices.ContainsFunc(o.readers, (*Reader).isPicky) {
		c.Senders.violate(RuleBroken, m, "came to %s at %s, although %s at %s got one of its group at %v, and is still there",
			r.Consumer, r.Member, last.reader.Consumer, last.reader.Member, last.at)
	}
}

func (r *Reader) checkExclusive(m *Message) {
	c := r.cluster
	// Members rank by how long they have had an exclusive consumer, whichever that was.
	first := slices.IndexFunc(r.outlet.readers, func(other *Reader) bool { return other.Exclusive && other.Member == r.Member })
	for _, other := range r.outlet.readers {
		if other.Exclusive && other != r && other.left == never && other.opened < m.offered-spreadLimit &&
			(!r.Exclusive || other.opened < r.outlet.readers[first].asked-spreadLimit) && c.calm(other.asked, c.Senders.Now()) && c.firstDrain == never {
			c.Senders.violate(RuleBroken, m, "came to %s at %s, although %s at %s is the exclusive consumer", r.Consumer, r.Member, other.Consumer, other.Member)
		}
	}
}

// Accepting notes that an accept has been asked for, which may take effect unanswered.
func (r *Receipt) Accepting() { r.fate.accepting++ }

// RolledBack takes back [Receipt.Accepting].
func (r *Receipt) RolledBack() { r.fate.accepting-- }

// Accepted notes that the accept is confirmed.
func (r *Receipt) Accepted() {
	c, now := r.reader.cluster, r.reader
	if before := r.fate.accepted; before != nil && !c.mayRepeat(r.message) {
		c.Senders.violate(Duplicated, r.message, "was accepted from %q by %s at %s, and again by %s at %s", now.Source, before.Consumer, before.Member, now.Consumer, now.Member)
	}
	r.fate.accepted = now
}

// Failed notes that a failure is confirmed.
func (r *Receipt) Failed() { r.fate.failures = append(r.fate.failures, r.reader.cluster.Senders.Now()) }
