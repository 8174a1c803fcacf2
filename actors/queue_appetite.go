package actors

import (
	"slices"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

const (
	// firstPull is the most that is pulled for consumers that have taken nothing lately. Their
	// credit says little of bytes, so what they have really taken lets an appetite grow.
	firstPull = 32
	mostPull  = 1 << 14
	// satedMillis is how long a filter's consumers may want nothing before its messages are no longer pulled.
	satedMillis = 500
)

// A drain that finds nothing waits this long for other members: from when they were told
// of the consumer, while some have links here, and while messages of theirs are arriving.
const (
	newDemandPatienceMillis = 500
	intakePatienceMillis    = 250
	arrivalPatienceMillis   = 2000
)

// pulling is the part of a clustered queue that tells other members how much to send.
type pulling struct {
	intakes []*intake
	// limit is that of the queue's own address or pattern.
	limit amount
	// open has the filters whose messages it pulls, and is empty for all. Its edition counts the changes.
	open, scratch []string
	edition       uint64
	rests         []rest
}

// An intake is a queue's view of a producer whose [Transfer.IsToQueue]. It lasts as long as that one's session.
type intake struct {
	*producerLink
	// Totals, as in [Appetite.LimitMessages].
	arrived, limit uint64
	undecided      supervision.FIFO[arrival]
	pending        int64 // the sum of those
	// edition is one more than that of the filters which it was last told.
	edition uint64
}

type arrival struct {
	tx       txNumber
	messages int64
}

// hunger is the part of a view that says how much its consumers would take from other members.
type hunger struct {
	pace pace
	// wantedMillis is when they last had an appetite.
	wantedMillis int64
	isOpen       bool
}

// A pace counts deliveries by beats.
type pace struct{ beat, current, previous int64 }

func (p *pace) note(nowMillis int64) {
	p.lately(nowMillis)
	p.current++
}

// lately is about how many a beat has had.
func (p *pace) lately(nowMillis int64) int64 {
	switch beat := nowMillis / beatMillis; beat {
	case p.beat:
	case p.beat + 1:
		*p = pace{beat: beat, previous: p.current}
	default:
		*p = pace{beat: beat}
	}
	return max(p.current, p.previous)
}

func (q *queue) openIntake(ctx *supervision.Context, in *intake) {
	if c := q.cluster; c != nil {
		c.intakes = append(c.intakes, in)
		ctx.Watch(in.session, in)
	} else {
		q.turnAway(in)
	}
}

// turnAway ends a link that would otherwise wait for an appetite for ever.
func (q *queue) turnAway(in *intake) {
	q.out.post(in.session, Commands{CloseSession{fault.New(fault.WrongKind, "the queue %q has been deleted, or is no longer clustered", q.info.name)}})
}

func (q *queue) closeIntake(in *intake) {
	if c := q.cluster; c != nil {
		c.intakes = slices.DeleteFunc(c.intakes, func(other *intake) bool { return other == in })
	}
}

// noteMoved follows the arrival of a batch from another member.
func (q *queue) noteMoved(b *batch, from *source, nowMillis int64) {
	in, count := b.route.intake, len(b.messages)
	if b.route.isUngauged {
		for _, m := range b.messages {
			q.quotas.free(from, amount{-1, -m.SizeBytes()})
		}
	}
	if share := q.store.byTx[b.tx]; share != nil {
		share.moved = true
	}
	in.arrived, in.pending = in.arrived+uint64(count), in.pending+int64(count)
	in.undecided.Push(arrival{b.tx, int64(count)})
	if q.cluster != nil && in.transfer == TransferPulled {
		q.cluster.addRest(rest{q.store.places + 1 - uint64(count), q.store.places, nowMillis})
	}
}

// feedIntakes shares the appetite among the links that are bringing messages. One that is idle gets
// a share on top, since nobody here knows which of them has any.
func (q *queue) feedIntakes() {
	c := q.cluster
	if len(c.intakes) == 0 {
		return
	}
	var pending, busy int64
	for _, in := range c.intakes {
		for in.undecided.Len() > 0 && q.store.byTx[in.undecided.At(0).tx] == nil {
			in.pending -= in.undecided.Pop().messages
		}
		pending, busy = pending+in.pending, busy+min(in.pending, 1)
	}
	room := q.roomUnderLimits()
	appetite := min(max(q.appetite()-pending, 0), room)
	for _, in := range c.intakes {
		among, all := busy+1-min(in.pending, 1), appetite
		news := Appetite{Link: in.id}
		if in.transfer == TransferPushed {
			all = room
		} else if in.edition != c.edition+1 && all > 0 {
			in.edition, news.Refilter, news.Filters = c.edition+1, true, c.open
		}
		share, left := uint64((all+among-1)/among), in.limit-min(in.arrived, in.limit)
		if news.Refilter || share > left+left/4 || share < left-left/4 {
			in.limit = in.arrived + share
			news.LimitMessages = in.limit
			q.out.post(in.events, news)
		}
	}
}

// roomUnderLimits keeps messages at their source, where others can have them. It is exact only together with the address's
// gauge, so what was sent to another address, as in a subscription to a pattern, may pass a limit by what the links have under way.
func (q *queue) roomUnderLimits() int64 {
	if q.cluster.plan.Draining {
		return 0
	}
	room := int64(mostPull)
	if q.store.messages == 0 {
		return min(room, roomUnder(q.cluster.limit, amount{}))
	}
	for _, from := range q.store.sources { // Any order: this is a minimum
		if from.held.messages > 0 {
			room = min(room, roomUnder(from.limit, q.store.heldWith(from)))
		}
	}
	return room
}

// roomUnder goes by the size of those that are held.
func roomUnder(limit, held amount) int64 {
	room := limit.messages - held.messages
	switch {
	case held.fills(limit):
		return 0
	case limit.sizeBytes == unlimited.sizeBytes:
		return room
	case held.sizeBytes == 0:
		return 1
	}
	return min(room, max(1, (limit.sizeBytes-held.sizeBytes)/max(1, held.sizeBytes/held.messages)))
}

// appetite sums that of the views which have had any lately, and makes their filters the open ones.
// So a consumer that is stuck draws no messages here, and keeps none from a consumer beside it.
func (q *queue) appetite() (total int64) {
	c := q.cluster
	if q.paused {
		return 0
	}
	open, anyOpen, takesAll, sizeBytes := c.scratch[:0], false, false, 0
	for _, v := range q.listed {
		if v.link != nil || len(q.exclusives) > 0 && v != q.exclusives[0].view {
			continue
		}
		h, own := &v.inCluster().hunger, q.appetiteOf(v)
		if own > 0 || h.isOpen && h.wantedMillis == 0 {
			h.wantedMillis = q.nowMillis
		}
		if h.isOpen = q.isWithin(satedMillis, h.wantedMillis); !h.isOpen {
			continue
		}
		if c.wantsBeat = c.wantsBeat || own <= 0; own > 0 {
			h.wantedMillis = 0 // The wait begins in the first turn without any.
		}
		if sizeBytes += len(v.text) + filterOverheadBytes; v.filter == nil {
			takesAll = true
		} else if sizeBytes <= MaxFilterListBytes { // The others have their turn when these are served.
			open = append(open, v.text)
		} else {
			continue
		}
		total, anyOpen = total+own, true
	}
	if c.scratch = open; takesAll {
		open = nil
	}
	if anyOpen && !slices.Equal(open, c.open) {
		c.open, c.edition = slices.Clone(open), c.edition+1
	}
	return total
}

// appetiteOf is the room of v's consumers, and what they take in half a beat, less what waits for them.
func (q *queue) appetiteOf(v *view) int64 {
	lately := v.clustered.pace.lately(q.nowMillis)
	q.cluster.wantsBeat = q.cluster.wantsBeat || lately > 0
	if e, known := q.head(v); e != nil || !known {
		waiting := q.readyCount()
		if v.cursor == endRank {
			waiting = min(waiting, int64(v.ranks.len()))
		}
		return lately/2 - waiting
	}
	var room int64
	most := firstPull + 2*lately
	for i := 0; i < v.rotation.Len() && room < most; i++ {
		if a := *v.rotation.At(i); q.mayReceive(a) && a.credit.LimitMessages > a.sentMessages && !a.brimming && (a.owned == nil || a.owned.isSpent()) {
			room += int64(min(a.credit.LimitMessages-a.sentMessages, mostPull))
		}
	}
	return min(room, most) + lately/2
}

// awaitsPull reports whether a's drain, which has found nothing here, is to give other members more time.
func (q *queue) awaitsPull(a *attachment) bool {
	c := q.cluster
	if c == nil || a.tie.wishes.browse || a.sentMessages != a.sentAtDrain || a.sentMessages >= a.credit.LimitMessages {
		return false
	}
	if a.drainMillis == 0 {
		a.drainMillis = q.nowMillis
	}
	isArriving := slices.ContainsFunc(c.intakes, func(in *intake) bool { return in.pending > 0 }) || len(c.report.Wants) > 0 || c.plan == nil
	waits := q.isWithin(arrivalPatienceMillis, a.drainMillis) &&
		(isArriving || q.isWithin(newDemandPatienceMillis, c.demandMillis) || len(c.intakes) > 0 && q.isWithin(intakePatienceMillis, a.drainMillis))
	c.wantsBeat = c.wantsBeat || waits
	return waits
}
