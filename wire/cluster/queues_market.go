package cluster

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
)

// The postings about a queue, each followed by its name. Their values are JSON.
const (
	demandPrefix  = "demand/"  // a postedDemand
	wantsPrefix   = "wants/"   // the buckets for which a member has messages, and knows of no owner
	bucketsPrefix = "buckets/" // a bucketTable, from the senior
)

var marketPrefixes = [...]string{demandPrefix, wantsPrefix, bucketsPrefix}

// meetingPatience is how long after its start a member waits for the others before it decides who is senior without them.
const meetingPatience = 2 * time.Second

// A postedDemand's times are Unix milliseconds, but later than all that its member knew of, whatever the clocks say.
type postedDemand struct {
	Address string
	Since   int64
	// ExclusiveSince is 0 without an exclusive consumer.
	ExclusiveSince int64    `json:",omitempty"`
	Filters        []string `json:",omitempty"`
}

// A bidder is a member that has demand.
type bidder struct {
	id string
	postedDemand
	posted  []byte
	filters *actors.Filters
}

// An owner lasts while its member has consumers without a break.
type owner struct {
	Member string
	Since  int64
}

// A bucketTable has, for each bucket, one more than an index into Owners, or 0.
type bucketTable struct {
	Owners  []owner
	Buckets []byte
}

// market is the part of a queue that knows who has demand for it, and who has its groups.
type market struct {
	// bidders has the most senior first.
	bidders []*bidder
	own     postedDemand // Since is 0 for none
	// These are the times of own that all peers have seen. A peer with an earlier one had posted it by then.
	seenSince, seenExclusiveSince int64
	// owners is nil, or by bucket.
	owners []owner
}

func mustMarshal(value any) []byte {
	data, _ := json.Marshal(value) // It has only numbers and strings.
	return data
}

// consultMarket brings this member's postings about q up to date, and fills in who may have what.
func (qs *queues) consultMarket(q *queue, plan *actors.QueuePlan) {
	var bidders []*bidder
	for _, p := range qs.agent.peers {
		if posted := p.postings[demandPrefix+q.name]; posted != nil && p.reachable && !p.draining {
			if b := q.bidderOf(p.ID, posted); b.Address == q.report.Address {
				bidders = append(bidders, b)
			}
		}
	}
	if posted := qs.postDemand(q, bidders); posted != nil {
		bidders = append(bidders, q.bidderOf(qs.agent.self.ID, posted))
	}
	slices.SortFunc(bidders, func(a, b *bidder) int { return cmp.Or(cmp.Compare(a.Since, b.Since), cmp.Compare(a.id, b.id)) })
	q.bidders = bidders
	sole := -1
	for i, b := range bidders {
		if plan.Takers = append(plan.Takers, actors.Taker{Member: b.id, Filters: b.filters}); b.id == qs.agent.self.ID {
			plan.Takers[i].Member = actors.Here
		}
		if b.ExclusiveSince != 0 && (sole < 0 || b.ExclusiveSince < bidders[sole].ExclusiveSince) {
			sole = i
		}
	}
	if sole >= 0 && (plan.Takers[sole].Member != actors.Here || q.seenExclusiveSince == q.own.ExclusiveSince) {
		plan.Sole = &plan.Takers[sole]
	}
	if qs.placeGroups(q); q.owners != nil {
		plan.Buckets = make([]*actors.Taker, actors.GroupBuckets)
		indexes := q.bidderIndexes()
		for bucket, o := range q.owners {
			if i, ok := indexes[o]; ok {
				plan.Buckets[bucket] = &plan.Takers[i]
			}
		}
	}
}

// bidderOf compiles filters only when they change. What cannot be read is taken for a demand for nothing here, or for everything.
func (q *queue) bidderOf(id string, posted []byte) *bidder {
	if i := slices.IndexFunc(q.bidders, func(b *bidder) bool { return b.id == id && bytes.Equal(b.posted, posted) }); i >= 0 {
		return q.bidders[i]
	}
	b := &bidder{id: id, posted: posted}
	if json.Unmarshal(posted, &b.postedDemand) != nil {
		return &bidder{}
	}
	b.filters, _ = actors.CompileFilters(b.Filters)
	return b
}

func (q *queue) bidderIndexes() map[owner]int {
	indexes := map[owner]int{}
	for i, b := range q.bidders {
		indexes[owner{b.id, b.Since}] = i
	}
	return indexes
}

// postDemand returns nil if this member has none.
func (qs *queues) postDemand(q *queue, others []*bidder) []byte {
	a, demand, before := qs.agent, q.report.Demand, q.own
	if !demand.Consumers || a.draining {
		q.own = postedDemand{}
		a.withdraw(demandPrefix + q.name)
		return nil
	}
	now := max(a.ctx.Now().UnixMilli(), q.seenSince+1, q.seenExclusiveSince+1)
	for _, b := range others {
		now = max(now, b.Since+1, b.ExclusiveSince+1)
	}
	if q.own = (postedDemand{Address: q.report.Address, Since: cmp.Or(before.Since, now), Filters: demand.Filters}); demand.Exclusive {
		q.own.ExclusiveSince = cmp.Or(before.ExclusiveSince, now)
	}
	posted := mustMarshal(q.own)
	if !a.post(demandPrefix+q.name, posted) { // Its filters are too long.
		q.own.Filters = nil
		posted = mustMarshal(q.own)
		a.post(demandPrefix+q.name, posted)
	}
	if q.own.Since != before.Since || q.own.ExclusiveSince > before.ExclusiveSince {
		qs.awaitSeen(q, q.own)
	}
	return posted
}

func (qs *queues) awaitSeen(q *queue, posted postedDemand) {
	a := qs.agent
	if a.ctx.Elapsed()-qs.startedAt < meetingPatience &&
		(a.state == clusterinfo.Joining || slices.ContainsFunc(a.peers, func(p *peer) bool { return !p.reachable && !p.left })) {
		a.after(fanPatience, func() { qs.awaitSeen(q, posted) })
		return
	}
	a.whenSeen(func() {
		q.seenSince, q.seenExclusiveSince = max(q.seenSince, posted.Since), max(q.seenExclusiveSince, posted.ExclusiveSince)
		qs.touch(q)
	})
}

// placeGroups follows the senior's table. A senior goes on from the last that it knew, and from any that an earlier one still posts.
func (qs *queues) placeGroups(q *queue) {
	a, key := qs.agent, bucketsPrefix+q.name
	if len(q.report.Wants) > 0 {
		a.post(wantsPrefix+q.name, mustMarshal(q.report.Wants))
	} else {
		a.withdraw(wantsPrefix + q.name)
	}
	switch {
	case len(q.bidders) == 0:
		q.owners = nil
		a.withdraw(key)
	case q.bidders[0].id != a.self.ID:
		if posted := a.peer(q.bidders[0].id).postings[key]; posted != nil {
			q.owners = nil
			q.adoptOwners(posted)
			a.withdraw(key)
		}
	case q.seenSince == q.own.Since:
		wants := slices.Clone(q.report.Wants)
		for _, p := range a.peers {
			var more []int
			if p.reachable && json.Unmarshal(p.postings[wantsPrefix+q.name], &more) == nil {
				wants = append(wants, more...)
			}
			if posted := p.postings[key]; posted != nil && p.reachable {
				q.adoptOwners(posted)
			}
		}
		if q.assign(wants); q.owners != nil {
			a.post(key, mustMarshal(q.table()))
		}
	}
}

// adoptOwners fills the buckets that are free.
func (q *queue) adoptOwners(posted []byte) {
	var t bucketTable
	if json.Unmarshal(posted, &t) != nil || len(t.Buckets) != actors.GroupBuckets {
		return
	}
	if q.owners == nil {
		q.owners = make([]owner, actors.GroupBuckets)
	}
	indexes := q.bidderIndexes()
	for bucket, n := range t.Buckets {
		if _, taken := indexes[q.owners[bucket]]; !taken && n > 0 && int(n) <= len(t.Owners) {
			q.owners[bucket] = t.Owners[n-1]
		}
	}
}

// maxOwners is how many a bucketTable can name.
const maxOwners = 255

// assign frees the buckets of members without demand, and gives each one that is wanted to the member that has fewest.
func (q *queue) assign(wants []int) {
	if q.owners == nil && len(wants) > 0 {
		q.owners = make([]owner, actors.GroupBuckets)
	}
	indexes, counts := q.bidderIndexes(), make([]int, min(len(q.bidders), maxOwners))
	for bucket, o := range q.owners {
		if i, ok := indexes[o]; ok && i < len(counts) {
			counts[i]++
		} else {
			q.owners[bucket] = owner{}
		}
	}
	for _, bucket := range wants {
		if bucket >= 0 && bucket < len(q.owners) && q.owners[bucket] == (owner{}) {
			i := slices.Index(counts, slices.Min(counts))
			q.owners[bucket] = owner{q.bidders[i].id, q.bidders[i].Since}
			counts[i]++
		}
	}
}

func (q *queue) table() bucketTable {
	t := bucketTable{Buckets: make([]byte, actors.GroupBuckets)}
	for bucket, o := range q.owners {
		if o == (owner{}) {
			continue
		}
		i := slices.Index(t.Owners, o)
		if i < 0 {
			i, t.Owners = len(t.Owners), append(t.Owners, o)
		}
		t.Buckets[bucket] = byte(i + 1)
	}
	return t
}
