package actors

import (
	"maps"
	"slices"
	"strings"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/supervision"
)

// maxWantBytes is the most text of filters that a member tells for one topic. Past it, it asks for every message.
const maxWantBytes = 8 << 10

// forwarding is the part of a [fellowship] that gets messages to the plain subscribers of other members, and from them to its own.
type forwarding struct {
	// subscribed has the filters of this member's plain subscribers, by topic or pattern.
	subscribed                map[string]*filterCounts
	topicsInbox, repliesInbox *name
	outboxesChanged           bool
}

type filterCounts struct {
	byText    map[string]int
	sizeBytes int
}

// wants are what the plain subscribers of another member take. A nil filter is all of a topic.
type wants struct {
	filters  map[string]*filter.Filter
	patterns []string // those of its keys, in order
}

func (d *directory) openInboxes(ctx *supervision.Context) {
	d.cluster.forwarding = forwarding{
		subscribed: map[string]*filterCounts{}, topicsInbox: d.addAddress(ctx, topicsInbox, true), repliesInbox: d.addAddress(ctx, repliesInbox, true),
	}
}

// findInbox is find for a destination that names an inbox or an outbox. What takes from an outbox does not come here.
func (d *directory) findInbox(ctx *supervision.Context, request resolve, to destination, answer *resolved) *fault.Error {
	n := d.names[to.name]
	if !request.forwards || n == nil || !isInbox(to.name) || to.queue != "" {
		return errCourier(request.destination)
	}
	answer.address, answer.use = n.addressInfo, d.beginUse(ctx, n, request.replyTo)
	return nil
}

func errCourier(name string) *fault.Error {
	return fault.New(fault.Forbidden, "%q only carries messages between the members of a cluster", name)
}

// introduce is the hook for a queue that is about to start.
func (d *directory) introduce(ctx *supervision.Context, q *queueInfo) {
	c := d.cluster
	if c == nil {
		return
	}
	q.forwarded = q.name == "" && !isBuiltIn(q.address) || isTemporary(q.name)
	if id, ok := strings.CutPrefix(q.name, topicsOutbox); ok {
		q.peer = d.peerOf(ctx, id)
		q.peer.topics, c.outboxesChanged = q, true
	} else if id, ok := strings.CutPrefix(q.name, repliesOutbox); ok {
		q.peer = d.peerOf(ctx, id)
		q.peer.replies, c.outboxesChanged = q, true
	}
}

// noteQueue is the hook for a queue that has started, or is to end.
func (d *directory) noteQueue(q *queueInfo, exists bool) {
	c := d.cluster
	if c == nil {
		return
	}
	c.touch(queueAt(q.name))
	if c.revisit = c.revisit || !exists && q.name != ""; !q.forwarded {
		return
	}
	inbox := c.topicsInbox
	if isTemporary(q.address) && !isPattern(q.address) {
		inbox = c.repliesInbox
	}
	if d.noteWant(q, exists); exists {
		inbox.ref.Post(bind{queue: q, filter: q.filter})
	} else {
		inbox.ref.Post(unbind{q})
	}
}

// noteWant tells of every pattern, since the settings may cluster only some of its topics.
func (d *directory) noteWant(q *queueInfo, exists bool) {
	wanted := exists && q.name == "" && (isPattern(q.address) || d.settings().clusters(q.address))
	if wanted == q.wanted {
		return
	}
	c, text := d.cluster, q.filter.String()
	counts := c.subscribed[q.address]
	if counts == nil {
		counts = &filterCounts{byText: map[string]int{}}
		c.subscribed[q.address] = counts
	}
	if q.wanted = wanted; wanted {
		if counts.byText[text]++; counts.byText[text] > 1 {
			return
		}
		counts.sizeBytes += len(text)
	} else {
		if counts.byText[text]--; counts.byText[text] > 0 {
			return
		}
		counts.sizeBytes -= len(text)
		delete(counts.byText, text)
	}
	switch {
	case len(counts.byText) == 0:
		delete(c.subscribed, q.address)
		c.tell(wantFact+q.address, "")
	case counts.byText[""] > 0 || counts.sizeBytes > maxWantBytes:
		c.tell(wantFact+q.address, "=")
	default:
		c.tell(wantFact+q.address, "=("+strings.Join(slices.Sorted(maps.Keys(counts.byText)), ") OR (")+")")
	}
}

// setWant leaves out a filter that it cannot afford or compile, since the subscribers apply their own anyway.
func (d *directory) setWant(p *peer, pattern, value string) {
	d.filterMemory.free(p.filters[pattern])
	delete(p.filters, pattern)
	i, listed := slices.BinarySearch(p.patterns, pattern)
	if value == "" {
		if listed {
			p.patterns = slices.Delete(p.patterns, i, i+1)
		}
		return
	}
	compiled, _ := filter.Compile(value[1:])
	if !d.filterMemory.take(filterCostBytes(compiled)) {
		compiled = nil
	}
	if p.filters == nil {
		p.filters = map[string]*filter.Filter{}
	}
	if p.filters[pattern] = compiled.ForManyIndexes(); isPattern(pattern) && !listed {
		p.patterns = slices.Insert(p.patterns, i, pattern)
	}
}

// of returns what the member takes of a topic.
func (w *wants) of(topic string) (_ *filter.Filter, wanted bool) {
	var filters []*filter.Filter
	if f, ok := w.filters[topic]; ok {
		filters = append(filters, f)
	}
	for _, pattern := range w.patterns {
		if matches(pattern, topic) {
			filters = append(filters, w.filters[pattern])
		}
	}
	if len(filters) == 0 {
		return nil, false
	}
	return filter.Any(filters...), true
}

// feeds reports whether n sends to the outbox q, and what.
func (n *name) feeds(q *queueInfo) (*filter.Filter, bool) {
	if q.peer == nil || q != q.peer.topics || !n.topic || !n.clustered {
		return nil, n.outbox == q
	}
	return q.peer.of(n.name)
}

// filterOf is what picks the messages that n sends to q.
func (n *name) filterOf(q *queueInfo) *filter.Filter {
	if q.peer == nil {
		return q.filter
	}
	f, _ := n.feeds(q)
	return f
}

// forwardWanted follows a change in what p wants of pattern.
func (d *directory) forwardWanted(ctx *supervision.Context, p *peer, pattern string) {
	switch {
	case p.topics == nil && len(p.filters) > 0:
		d.createQueue(ctx, &queueInfo{name: topicsOutbox + p.id, address: Everything})
	case !isPattern(pattern):
		d.names[pattern].rebindOutbox(p.topics)
	default:
		for _, n := range d.inOrder.All() {
			if matches(pattern, (*n).name) {
				(*n).rebindOutbox(p.topics)
			}
		}
	}
}

// rebindOutbox allows for n or q being nil.
func (n *name) rebindOutbox(q *queueInfo) {
	if n == nil || q == nil || !n.topic || isBuiltIn(n.name) {
		return
	}
	if f, feeds := n.feeds(q); feeds {
		n.rebind(bind{q, f, true})
	} else {
		n.rebind(unbind{q})
	}
}

func (d *directory) dropOutbox(ctx *supervision.Context, q *queueInfo) {
	if q == nil {
		return
	}
	proxies := d.addressesOf(q)
	d.deleteQueue(ctx, q, nil)
	for _, n := range proxies {
		if n.outbox == q {
			d.deleteName(n, nil)
		}
	}
	d.cluster.outboxesChanged = true
	ctx.Log().Info("dropped the outbox for a member that has gone", "queue", q.name)
}

func (c *fellowship) outboxes() (all Outboxes) {
	for _, p := range c.peers {
		if p.topics != nil {
			all = append(all, Outbox{p.topics.name, p.id, topicsInbox, uint64(p.topics.id)})
		}
		if p.replies != nil {
			all = append(all, Outbox{p.replies.name, p.id, repliesInbox, uint64(p.replies.id)})
		}
	}
	return all
}
