package actors

import (
	"maps"
	"slices"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// conflictPatience is how long a message waits for the transaction that has its key.
const conflictPatience = 2 * time.Second

// A finding is what the history makes of a message.
type finding uint8

const (
	fresh finding = iota
	// handled has been confirmed as a repeat, or refused.
	handled
	mustWait
)

var errMayHaveBeenRefused = fault.New(fault.OutcomeUnknown, "the message was sent before, and may have been refused then")

// screen looks whether the address has had p's first waiting message before.
func (a *address) screen(ctx *supervision.Context, p *producer, m *Message, tx txNumber) finding {
	if s := p.sender; s != nil && tx == 0 && p.sequence <= s.admitted[kindOf(m)] {
		if p.sequence <= s.refused {
			a.refuse(p, errMayHaveBeenRefused)
		} else {
			a.passRepeat(p, tx)
		}
		return handled
	}
	if a.history.windowKeys == 0 {
		m.Duplicate = DuplicateKey{}
	}
	if m.Duplicate == (DuplicateKey{}) {
		return fresh
	}
	switch owner, known := a.history.keys.get(m.Duplicate); {
	case !known:
		return fresh
	case owner == 0 || owner == tx:
		a.passRepeat(p, tx)
	case p.conflictEnds == 0:
		p.conflictEnds = ctx.Elapsed() + conflictPatience
		ctx.After(conflictPatience, resume{})
		return mustWait
	case ctx.Elapsed() < p.conflictEnds:
		return mustWait
	default:
		a.refuse(p, fault.New(fault.Conflict, "a transaction that is not decided has sent a message with the same %s to %q; try again", DuplicateProperty, a.info.name))
	}
	return handled
}

// passRepeat confirms a repeat only when the original, which may be an earlier incarnation's, is on disk.
func (a *address) passRepeat(p *producer, tx txNumber) {
	if a.send(); a.barrier == nil || a.barrier.append != a.appended {
		a.appended++
		a.barrier = &batch{from: a, append: a.appended}
		a.out.post(a.journal, &journal.Append{Growth: true, Notify: []supervision.Recipient{a.info.ref}, Token: a.barrier})
	}
	if tx != 0 {
		p.workIn(tx).sent = true
	}
	a.traceTurnedAway(StepDuplicate, p, "")
	a.pass(p, a.barrier)
}

// remember enters m, the last of b, in the history.
func (a *address) remember(p *producer, b *batch, m *Message) {
	h := a.history
	if s := p.sender; s != nil && b.tx == 0 {
		if b.marks == nil {
			b.marks = make([]mark, 0, cap(b.messages))
		}
		b.marks = append(append(b.marks, make([]mark, len(b.messages)-1-len(b.marks))...), mark{s, p.sequence})
		a.noteSequence(p, m)
	}
	if m.Duplicate != (DuplicateKey{}) {
		h.keys.set(m.Duplicate, b.tx)
		h.newKeys, b.keyed = append(h.newKeys, m.Duplicate), true
	}
}

func (a *address) noteSequence(p *producer, m *Message) {
	s, h := p.sender, a.history
	if s.admitted[kindOf(m)] = p.sequence; !s.changed {
		s.changed, h.newSenders = true, append(h.newSenders, s)
	}
}

// noteSent is for a batch that is about to be posted.
func (a *address) noteSent(b *batch) {
	if b.append == 0 {
		a.history.noteArrived(b)
		a.showBatch(b, 0)
	}
	if !b.keyed || b.tx == 0 {
		return
	}
	for _, m := range b.messages {
		if m.Duplicate != (DuplicateKey{}) && a.history.keepForTx(m.Duplicate, b.tx) {
			a.out.post(a.coordinator, enlist{b.tx, a.info.ref})
		}
	}
}

// startHistory takes back what a failed turn had admitted, and the links that ended with it.
func (a *address) startHistory() {
	h := a.history
	h.endTurn(true)
	for _, tx := range slices.Sorted(maps.Keys(h.txKeys)) {
		a.coordinator.Post(enlist{tx, a.info.ref})
	}
	for _, identity := range slices.Sorted(maps.Keys(h.senders)) {
		if s := h.senders[identity]; s != nil && s.links > 0 {
			s.links = 1
			h.closeSender(s, false)
		}
	}
}

func (p *producer) workIn(tx txNumber) *work {
	w := p.work[tx]
	if w == nil {
		if w = new(work); p.work == nil {
			p.work = map[txNumber]*work{}
		}
		p.work[tx] = w
	}
	return w
}

// noteWork is for the message m that p has put in b.
func (a *address) noteWork(p *producer, b *batch, m *Message) {
	w := p.workIn(b.tx)
	holderOf := func(holder journal.Holder, replayed bool) journal.Holder {
		if replayed && b.kept == journalled {
			return holder
		}
		return 0
	}
	if m.Duplicate != (DuplicateKey{}) {
		w.add(party{a.info.ref, holderOf(a.history.holder, true)})
	}
	if w.sent = true; p.lastWork != b {
		for _, q := range b.route.queues {
			w.add(party{q.ref, holderOf(q.holder, q.journalled)})
		}
		p.lastWork = b
	}
}

// stage is for when all that p published before it has been admitted.
func (a *address) stage(p *producer, tx txNumber) {
	a.send()
	if s := (&staged{link: p.id, tx: tx, work: *p.workIn(tx)}); p.relay {
		a.stageWhenSynced(p, s)
	} else {
		a.out.post(p.session, s)
	}
	delete(p.work, tx)
	p.lastWork = nil
}
