package cluster

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/troupemq/troupe/supervision"
)

const (
	maxKeyBytes   = 4 << 10
	maxValueBytes = 256 << 10
	// maxBoardBytes bounds one member's postings, each of which counts for postingBytes more than its key and value.
	maxBoardBytes = 64 << 20
	postingBytes  = 64

	// A delta ends with the posting that takes it past deltaBytes. A line has at most deltaWindow without a receipt.
	deltaBytes  = 32 << 10
	deltaWindow = 4

	seenPatience = 2 * time.Second
	// A line is cut when a delta has had no receipt for between one and two of these.
	receiptPatience = 5 * time.Second
)

// board is the part of the agent that has this member's postings.
type board struct {
	// postings is only read by parts.
	postings   map[string][]byte
	boardBytes int
	// version counts the changes.
	version uint64
	waits   supervision.FIFO[*wait]
	// acting is the change that parts are hearing of.
	acting *action

	refusedPosting   string
	refusedPostingAt time.Time
}

// An exchange is the part of a line that carries the board. Only the agent touches it.
type exchange struct {
	// unsent has each key once, so a peer that is slow gets only the last value.
	unsent      supervision.FIFO[string]
	isUnsent    map[string]bool
	unsentBytes int
	// sent and confirmed count deltas. sentThrough and seenThrough are versions of this member.
	sent, confirmed          uint64
	sentThrough, seenThrough uint64
	watched                  bool

	// arriving is a change of several deltas. The first is all of the peer's postings.
	arriving      map[string][]byte
	arrivingBytes int
	actions       supervision.FIFO[*action]
	owed, told    receipt
}

// An action is a peer's change that the parts are acting on.
type action struct {
	through uint64
	holds   int
}

type wait struct {
	version uint64
	done    func() // nil once it has been called
	timer   supervision.Timer
}

func costOf(key string, value []byte) int {
	if value == nil {
		return 0
	}
	return len(key) + len(value) + postingBytes
}

// post sets a key, which must not be empty, and keeps value. To post what is there already costs nothing.
// It reports false, and leaves the key as it was, if the posting or the board would be too large. The status then says so.
func (a *agent) post(key string, value []byte) bool {
	if value == nil {
		value = []byte{}
	}
	old, had := a.postings[key]
	if had && bytes.Equal(old, value) {
		return true
	}
	total := a.boardBytes + costOf(key, value) - costOf(key, old)
	if len(key) > maxKeyBytes || len(value) > maxValueBytes || total > maxBoardBytes {
		a.refusedPosting, a.refusedPostingAt = fmt.Sprintf("the other members cannot be told of %.200q: it is too large, or there are too many", key), a.ctx.Now()
		return false
	}
	a.postings[key], a.boardBytes = value, total
	a.touch(key)
	return true
}

// withdraw removes a key, if it is posted.
func (a *agent) withdraw(key string) {
	if old, had := a.postings[key]; had {
		a.boardBytes -= costOf(key, old)
		delete(a.postings, key)
		a.touch(key)
	}
}

func (a *agent) touch(key string) {
	a.version++
	for _, p := range a.peers {
		if p.line != nil {
			p.line.mark(key)
		}
	}
}

func (e *exchange) mark(key string) {
	if !e.isUnsent[key] {
		e.isUnsent[key] = true
		e.unsentBytes += len(key) + postingBytes
		e.unsent.Push(key)
	}
}

// whenSeen calls done, in a later turn or at the end of this one, once every peer that is
// connected has seen and acted on all that is posted now; or else after [seenPatience].
func (a *agent) whenSeen(done func()) {
	w := &wait{version: a.version, done: done}
	a.waits.Push(w)
	w.timer = a.after(seenPatience, w.end)
	a.ref.Post(chore(func() {})) // It may be asked for too late in this turn.
}

func (w *wait) end() {
	if done := w.done; done != nil {
		w.done = nil
		w.timer.Stop()
		done()
	}
}

func (a *agent) endWaits() {
	for a.waits.Len() > 0 {
		w := a.waits.At(0)
		if (*w).done != nil && slices.ContainsFunc(a.peers, func(p *peer) bool { return p.line != nil && p.line.seenThrough < (*w).version }) {
			return
		}
		a.waits.Pop().end()
	}
}

// hold is for postingChanged. The peer is not told that this member has acted until release has been called, once, in a turn.
func (a *agent) hold() (release func()) {
	acting := a.acting
	if acting == nil {
		return func() {}
	}
	acting.holds++
	return func() { acting.holds-- }
}

func (a *agent) beginBoard(l *line) {
	l.isUnsent = map[string]bool{}
	for _, key := range sortedKeys(a.postings, "") {
		l.mark(key)
	}
}

func (a *agent) flushBoard() {
	for _, p := range a.peers {
		if l := p.line; l != nil && l.unsentBytes > 2*maxBoardBytes {
			a.lose(p, errNoReceipt)
			a.ref.Post(chore(func() {})) // The parts may have more to say.
		} else if l != nil {
			a.flushLine(l)
		}
	}
}

var errNoReceipt = fmt.Errorf("it has taken nothing from this member for %v", receiptPatience)

func (a *agent) flushLine(l *line) {
	var out []byte
	for l.actions.Len() > 0 && (*l.actions.At(0)).holds == 0 {
		l.owed.actedThrough = l.actions.Pop().through
	}
	if l.owed != l.told {
		out, l.told = appendReceipt(out, l.owed), l.owed
	}
	for l.unsent.Len() > 0 && l.sent-l.confirmed < deltaWindow {
		var d delta
		for size := 0; l.unsent.Len() > 0 && size < deltaBytes; {
			key := l.unsent.Pop()
			delete(l.isUnsent, key)
			l.unsentBytes -= len(key) + postingBytes
			d.changes = append(d.changes, change{key, a.postings[key]})
			size += len(key) + len(a.postings[key]) + postingBytes
		}
		if l.unsent.Len() == 0 {
			d.through, l.sentThrough = a.version, a.version
		}
		out = appendDelta(out, d)
		l.sent++
	}
	if len(out) > 0 {
		a.totals.BoardBytesSent += uint64(len(out))
		l.send(out)
		a.watchReceipts(l)
	}
}

func (a *agent) watchReceipts(l *line) {
	if l.watched || l.confirmed == l.sent {
		return
	}
	l.watched = true
	before := l.confirmed
	a.after(receiptPatience, func() {
		if l.watched = false; l.confirmed == before {
			a.hangUp(l, errNoReceipt)
		} else if !l.over {
			a.watchReceipts(l)
		}
	})
}

func (a *agent) onReceipt(l *line, r receipt) {
	if r.deltas < l.confirmed || r.deltas > l.sent || r.actedThrough > l.sentThrough {
		a.hangUp(l, errMalformed)
		return
	}
	l.confirmed, l.seenThrough = r.deltas, r.actedThrough
}

func (a *agent) onDelta(l *line, d delta) {
	if l.arriving == nil {
		l.arriving = map[string][]byte{}
	}
	for _, c := range d.changes {
		l.arriving[c.key] = c.value
		l.arrivingBytes += len(c.key) + len(c.value) + postingBytes
	}
	p := l.peer
	if l.owed.deltas++; l.arrivingBytes > 2*maxBoardBytes || p.reachable && p.boardBytes > maxBoardBytes {
		a.hangUp(l, fmt.Errorf("it posts more than %d MiB", maxBoardBytes>>20))
		return
	}
	if d.through == 0 {
		return
	}
	changes, before, isFirst := l.arriving, p.describe(), !p.reachable
	l.arriving, l.arrivingBytes = nil, 0
	a.acting = &action{through: d.through}
	l.actions.Push(a.acting)
	p.reachable, a.hasMetPeer = true, true
	a.apply(p, changes, isFirst)
	if _, stands := changes[standingKey]; stands || isFirst {
		a.changed(p, before)
	}
	a.acting = nil
}

// apply makes changes to p's postings, or with isWhole replaces them, and tells the parts what differs.
func (a *agent) apply(p *peer, changes map[string][]byte, isWhole bool) {
	keys := slices.Collect(maps.Keys(changes)) // Any order: they are sorted below.
	if isWhole {
		keys = slices.AppendSeq(keys, maps.Keys(p.postings)) // Any order: they are sorted below.
	}
	if slices.Sort(keys); p.postings == nil {
		p.postings = map[string][]byte{}
	}
	var differing []string
	for _, key := range slices.Compact(keys) {
		old, value := p.postings[key], changes[key]
		if (old == nil) == (value == nil) && bytes.Equal(old, value) {
			continue
		}
		p.boardBytes += costOf(key, value) - costOf(key, old)
		if p.postings[key] = value; value == nil {
			delete(p.postings, key)
		}
		if key != standingKey {
			differing = append(differing, key)
		} else if value != nil {
			p.readStanding()
		}
	}
	for _, key := range differing {
		for _, part := range a.parts {
			part.postingChanged(a.ctx, p, key, changes[key])
		}
	}
}
