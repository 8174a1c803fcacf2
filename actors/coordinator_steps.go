package actors

import (
	"maps"
	"slices"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

var errUnknownXid = fault.New(fault.UnknownTransaction, "the broker has no such branch: it was never started, or has been committed or rolled back")

// step carries out r and answers it, now or when the journal has done its part.
// A local transaction ends as a branch would that has just been ended.
func (c *coordinator) step(ctx *supervision.Context, r *txRequest) {
	if r.Op == XAIdentity {
		c.tellIdentity(ctx, r)
		return
	}
	tx := c.byNumber[r.number]
	if r.number == 0 {
		tx = c.byXid[r.Xid]
	}
	var err *fault.Error
	if r.Op != XARecover && r.login.isKeptFrom(r.Xid) {
		err = errLinkBranch
	} else if tx != nil && r.Op != XARecover && r.Op != XAStart {
		err = c.Definitions().checkBranch(r.login, tx.user)
	}
	switch {
	case err != nil:
	case r.Op == XARecover:
		r.answer(Answer{Branches: c.inDoubt(r.login)})
	case r.Op == XAStart:
		err = c.start(ctx, tx, r)
	case tx == nil && r.number != 0:
		err = fault.New(fault.RolledBack, "it was rolled back while this connection was working on it")
	case tx == nil:
		err = errUnknownXid
	case tx.writing != nil:
		tx.queued = append(tx.queued, r)
	case tx.phase == prepared:
		err = c.stepPrepared(tx, r)
	default:
		err = c.stepUnprepared(ctx, tx, r)
	}
	if err != nil {
		r.answer(Answer{Err: err})
	}
}

func (c *coordinator) start(ctx *supervision.Context, existing *transaction, r *txRequest) *fault.Error {
	switch {
	case r.Xid.Global == "" || max(len(r.Xid.Global), len(r.Xid.Branch)) > MaxXidBytes:
		return fault.New(fault.InvalidValue, "an xid has a global id of 1 to %d bytes, and a branch of at most as many", MaxXidBytes)
	case existing != nil:
		return fault.New(fault.DuplicateTransaction, "the broker has a branch with this xid; join or resume it, or use another")
	case c.members[r.session] != nil && c.members[r.session].txs.Len() >= MaxSessionTransactions:
		return fault.New(fault.LimitExceeded, "a connection can have %d transactions that are neither prepared nor decided", MaxSessionTransactions)
	case len(c.byNumber) >= MaxTransactions:
		return fault.New(fault.LimitExceeded, "the broker has its limit of %d transactions", MaxTransactions)
	}
	tx := c.create(ctx, txNumber(c.ids.take(1)), r.Timeout)
	tx.xid, tx.user, c.byXid[r.Xid] = r.Xid, r.login.name(), tx
	c.bind(ctx, tx, r)
	return nil
}

func (c *coordinator) bind(ctx *supervision.Context, tx *transaction, r *txRequest) {
	tx.active++
	tx.login = r.login
	c.join(ctx, tx, r.session)
	r.answerAndBind(Answer{}, tx.number)
}

func wrongState(state string) *fault.Error {
	return fault.New(fault.WrongState, "the branch %s", state)
}

func (c *coordinator) stepUnprepared(ctx *supervision.Context, tx *transaction, r *txRequest) *fault.Error {
	if r.number != 0 && tx.phase == working {
		if tx.merge(&r.work); tx.err != nil && r.Op != XARollback {
			c.rollBack(tx, rolledBack, fault.New(fault.RolledBack, "%v", tx.err))
		}
	}
	switch r.Op {
	case XAJoin, XAResume:
		switch {
		case tx.phase == doomed:
			return tx.err
		case r.Op == XAResume && tx.suspended == 0:
			return wrongState("is not suspended")
		case r.Op == XAResume:
			tx.suspended--
		}
		c.bind(ctx, tx, r)
		return nil
	case XAEnd, XAFail, XASuspend:
		return c.unbind(tx, r)
	case XAPrepare, XACommitOnePhase, XARollback:
		return c.conclude(ctx, tx, r)
	}
	return wrongState("is not prepared")
}

func (c *coordinator) unbind(tx *transaction, r *txRequest) *fault.Error {
	tx.active--
	switch {
	case r.Op == XAFail:
		c.rollBack(tx, rolledBack, fault.New(fault.RolledBack, "its work was ended as failed"))
	case tx.phase == doomed:
		return tx.err
	case r.Op == XASuspend:
		tx.suspended++
	}
	r.answer(Answer{})
	return nil
}

func (c *coordinator) conclude(ctx *supervision.Context, tx *transaction, r *txRequest) *fault.Error {
	switch {
	case tx.active > 0 && tx.phase != doomed: // A session that has ended never unbinds.
		return wrongState("is being worked on; end that first")
	case r.Op == XARollback:
		c.rollBack(tx, rolledBack, nil)
		c.forget(tx)
		r.answer(Answer{})
	case tx.phase == doomed:
		c.forget(tx)
		return tx.err
	case tx.suspended > 0:
		return wrongState("is suspended; resume and end it first")
	case len(tx.parties) == 0 && !tx.sent:
		c.forget(tx)
		r.answer(Answer{ReadOnly: r.Op == XAPrepare})
	case r.Op == XAPrepare:
		tx.phase, tx.preparedMillis, tx.enlisted = prepared, ctx.Now().UnixMilli(), work{}
		c.write(tx, r, &journal.Append{Entries: []journal.Entry{branchEntry(tx)}, Growth: tx.sent})
	default:
		request := tx.decisionAppend(committed)
		tx.phase, request.Growth = committing, tx.sent
		c.write(tx, r, request)
	}
	return nil
}

func (c *coordinator) stepPrepared(tx *transaction, r *txRequest) *fault.Error {
	deletion := &journal.Append{Entries: []journal.Entry{{Key: branchEntry(tx).Key}}}
	switch {
	case r.Op == XAForget && tx.heuristic != 0:
	case r.Op == XAForget:
		return wrongState("has no heuristic outcome; commit it or roll it back")
	case tx.heuristic != 0:
		return fault.New(tx.heuristic, "forget the branch once that is dealt with")
	case r.Op == XACommit:
		c.journal.Post(tx.decisionAppend(committed))
	case r.Op == XARollback:
		c.journal.Post(tx.decisionAppend(rolledBack))
	case r.Op == XAHeuristicCommit || r.Op == XAHeuristicRollback:
		if tx.heuristic = fault.HeuristicRollback; r.Op == XAHeuristicCommit {
			tx.heuristic = fault.HeuristicCommit
		}
		c.decideByOperator(tx, r)
		return nil
	default:
		return wrongState("is prepared; commit it in two phases or roll it back")
	}
	tx.phase = committing
	c.write(tx, r, deletion)
	return nil
}

// decideByOperator writes the entry first, so that the outcome is never without it.
func (c *coordinator) decideByOperator(tx *transaction, r *txRequest) {
	v := rolledBack
	if tx.heuristic == fault.HeuristicCommit {
		v = committed
	}
	request := tx.decisionAppend(v)
	request.Entries, tx.work = []journal.Entry{branchEntry(tx)}, work{}
	c.write(tx, r, request)
}

// inDoubt includes those that are on their way to being prepared, lest a recovery miss them.
func (c *coordinator) inDoubt(who *Login) (branches []Branch) {
	for _, number := range slices.Sorted(maps.Keys(c.byNumber)) {
		if tx := c.byNumber[number]; tx.phase == prepared && !who.isKeptFrom(tx.xid) && c.Definitions().checkBranch(who, tx.user) == nil {
			branches = append(branches, tx.branch())
		}
	}
	return branches
}

func (tx *transaction) branch() Branch {
	return Branch{tx.xid, tx.heuristic, tx.preparedMillis, tx.user}
}
