package actors

import (
	"maps"
	"slices"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// A binding is a session's part of a transaction, from its start until all of its work is staged.
type binding struct {
	number txNumber
	local  bool
	links  []*link // those with work that has not been asked to stage
	work
	awaited int // stages
	// then goes to the coordinator when none is awaited.
	then *txRequest
}

func (s *session) answer(request uint64, err *fault.Error) {
	s.out.post(s.events, Answer{Session: s.number, Request: request, Err: err})
}

func (s *session) mayBind(id TxID) *fault.Error {
	switch {
	case id == 0 || s.bindings[id] != nil:
		return fault.New(fault.DuplicateTransaction, "the session has a transaction %d already", id)
	case len(s.bindings) >= MaxSessionTransactions:
		return fault.New(fault.LimitExceeded, "a connection can have %d transactions open", MaxSessionTransactions)
	}
	if s.transacted = true; s.bindings == nil {
		s.bindings = map[TxID]*binding{}
	}
	return nil
}

func (s *session) begin(ctx *supervision.Context, c Begin) {
	if s.mayBind(c.Tx) == nil {
		b := &binding{number: txNumber(s.ids.take(1)), local: true}
		s.bindings[c.Tx] = b
		s.out.post(s.coordinator, begin{b.number, c.Timeout, ctx.Self(), s.login})
	}
}

// enter notes that a link has work in a transaction, and returns the number by which the link is to know it.
func (s *session) enter(id TxID, linkID LinkID) TxID {
	b, l := s.bindings[id], s.links.Get(linkID)
	switch {
	case b == nil:
		return TxID(unknownTx)
	case l == nil || l.closing || l.temporary:
		b.doom(fault.New(fault.NotFound, "some of its work was on a link that had closed"))
	case !slices.Contains(b.links, l):
		b.links = append(b.links, l)
	}
	return TxID(b.number)
}

// finish unbinds a transaction, and has the coordinator take r's step once its work is staged.
func (s *session) finish(ctx *supervision.Context, step XA, local bool) {
	b := s.bindings[step.Tx]
	switch {
	case b == nil:
		s.answer(step.Request, errUnknownTx)
		return
	case b.local != local:
		s.answer(step.Request, fault.New(fault.WrongState, "a local transaction and an XA branch each end by their own steps"))
		return
	}
	delete(s.bindings, step.Tx)
	for _, l := range b.links {
		s.stage(b, l)
	}
	b.links, b.then = nil, &txRequest{XA: step, number: b.number, session: ctx.Self()}
	// Work that comes late for a rollback is undone by itself, and may be stuck at a limit.
	if b.awaited == 0 || step.Op == XARollback || step.Op == XAFail {
		s.submit(b)
	}
}

func (s *session) submit(b *binding) {
	if r := b.then; r != nil {
		r.work, b.work, b.then = b.work, work{}, nil
		s.out.post(s.coordinator, r)
	}
}

func (s *session) stage(b *binding, l *link) {
	b.awaited++
	l.staging, l.commands = append(l.staging, b), append(l.commands, stage{b.number})
	s.touch(l)
}

func (s *session) onStaged(m *staged) {
	l := s.links.Get(m.link)
	if l == nil {
		return
	}
	if i := slices.IndexFunc(l.staging, func(b *binding) bool { return b.number == m.tx }); i >= 0 {
		b := l.staging[i]
		l.staging = slices.Delete(l.staging, i, i+1)
		b.merge(&m.work)
		s.endStage(b)
	}
}

func (s *session) endStage(b *binding) {
	if b.awaited--; b.awaited == 0 {
		s.submit(b)
	}
}

// takeWorkOf calls then for each transaction that has work on l, which it forgets.
func (s *session) takeWorkOf(l *link, then func(*binding)) {
	if len(s.bindings) == 0 {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(s.bindings)) {
		b := s.bindings[id]
		if i := slices.Index(b.links, l); i >= 0 {
			b.links = slices.Delete(b.links, i, i+1)
			then(b)
		}
	}
}

// doomWorkOf is for a link that has ended, and so can vouch for nothing.
func (s *session) doomWorkOf(l *link, err *fault.Error) {
	if err == nil {
		err = fault.New(fault.NotFound, "a link was closed before its work in the transaction was admitted")
	}
	s.takeWorkOf(l, func(b *binding) { b.doom(err) })
	for _, b := range l.staging {
		b.doom(err)
		s.endStage(b)
	}
}

func (s *session) xa(ctx *supervision.Context, step XA) {
	switch step.Op {
	case XAEnd, XAFail, XASuspend:
		s.finish(ctx, step, false)
		return
	case XAStart, XAJoin, XAResume:
		if err := s.mayBind(step.Tx); err != nil {
			s.answer(step.Request, err)
			return
		}
	case XAPrepare, XACommit, XACommitOnePhase, XARollback, XARecover, XAForget, XAIdentity:
	default:
		s.answer(step.Request, fault.New(fault.InvalidValue, "there is no XA step %d for a client", step.Op))
		return
	}
	s.out.post(s.coordinator, &txRequest{XA: step, session: ctx.Self(), login: s.login})
}

func (s *session) onTxAnswer(m txAnswer) {
	if m.number != 0 && !s.closing {
		s.bindings[m.bind] = &binding{number: m.number}
	}
	m.Session = s.number
	s.out.post(s.events, m.Answer)
}
