package client

import (
	"context"
	"time"

	"github.com/troupemq/troupe/actors/xidtext"
	"github.com/troupemq/troupe/wire/clientcore"
)

// An Xid names a branch of a distributed transaction. Global has 1 to 64 bytes,
// and Branch at most 64. They need not be text.
type Xid struct {
	Format         int32
	Global, Branch string
}

// String is FORMAT.GLOBAL.BRANCH, as an operator gives it to the broker. The format is
// unsigned, and any byte but a letter, a digit or a hyphen is _ and two hex digits.
func (x Xid) String() string { return xidtext.Format(x.Format, x.Global, x.Branch) }

// XA is the broker as a resource of distributed transactions. Any connection may
// prepare, decide or recover any branch. If ctx ends or the connection is lost
// when the broker may have had such a step, its error is [ErrOutcomeUnknown].
type XA struct{ conn *Conn }

// XA returns the connection's XA resource.
func (c *Conn) XA() *XA { return &XA{c} }

// A Branch takes work for one branch, until End, Fail or Suspend.
// A branch that is not prepared rolls back when the connection is lost.
type Branch struct{ work }

// Start starts a branch. It returns [ErrDuplicateTransaction] if xid is in use.
func (x *XA) Start(ctx context.Context, xid Xid, options ...TxOption) (*Branch, error) {
	return x.bind(ctx, clientcore.XAStart, xid, txSettingsOf(options).timeout)
}

// Join adds work to a branch that has been started, and is not yet prepared.
func (x *XA) Join(ctx context.Context, xid Xid) (*Branch, error) {
	return x.bind(ctx, clientcore.XAJoin, xid, 0)
}

// Resume goes on with a branch after [Branch.Suspend].
func (x *XA) Resume(ctx context.Context, xid Xid) (*Branch, error) {
	return x.bind(ctx, clientcore.XAResume, xid, 0)
}

func (x *XA) bind(ctx context.Context, op clientcore.XAOp, xid Xid, timeout time.Duration) (*Branch, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	b := &Branch{work{conn: x.conn}}
	if err := x.conn.run(ctx, func(call *clientcore.Call) { b.core = x.conn.core.Bind(op, clientcore.Xid(xid), timeout, call) }).free(); err != nil {
		return nil, err
	}
	return b, nil
}

// End ends the work, so that the branch can be prepared. If a send has failed,
// it acts as Fail does, and returns [ErrRolledBack].
func (b *Branch) End(ctx context.Context) error { return b.unbind(ctx, clientcore.XAEnd) }

// Fail ends the work, and leaves the branch fit only to be rolled back.
func (b *Branch) Fail(ctx context.Context) error { return b.unbind(ctx, clientcore.XAFail) }

// Suspend is End for work that [XA.Resume] will go on with.
func (b *Branch) Suspend(ctx context.Context) error { return b.unbind(ctx, clientcore.XASuspend) }

func (b *Branch) unbind(ctx context.Context, op clientcore.XAOp) error {
	_ = b.doom(ctx.Err())
	return b.conn.run(ctx, func(call *clientcore.Call) { b.core.Unbind(op, call) }).free()
}

// Prepare returns once the branch is on disk. It then lasts, through lost
// connections and crashes, until Commit or Rollback. A branch that did nothing
// is read-only, and is forgotten instead.
func (x *XA) Prepare(ctx context.Context, xid Xid) (readOnly bool, err error) {
	answer, err := x.step(ctx, clientcore.XAPrepare, xid)
	return answer.ReadOnly, err
}

// Commit commits a prepared branch.
func (x *XA) Commit(ctx context.Context, xid Xid) error { return x.do(ctx, clientcore.XACommit, xid) }

// CommitOnePhase commits a branch whose work has ended, without preparing it.
func (x *XA) CommitOnePhase(ctx context.Context, xid Xid) error {
	return x.do(ctx, clientcore.XACommitOnePhase, xid)
}

// Rollback rolls back a branch whose work has ended, prepared or not.
func (x *XA) Rollback(ctx context.Context, xid Xid) error {
	return x.do(ctx, clientcore.XARollback, xid)
}

// Forget drops a branch that has a heuristic outcome.
func (x *XA) Forget(ctx context.Context, xid Xid) error { return x.do(ctx, clientcore.XAForget, xid) }

// InDoubt is a branch that is prepared, or that an operator has decided.
type InDoubt struct {
	Xid Xid
	// Heuristic is nil, [ErrHeuristicCommit] or [ErrHeuristicRollback].
	Heuristic error
	Prepared  time.Time
}

// Recover lists all of the broker's branches that are in doubt.
func (x *XA) Recover(ctx context.Context) ([]InDoubt, error) {
	answer, err := x.step(ctx, clientcore.XARecover, Xid{})
	var list []InDoubt
	for _, b := range answer.Branches {
		branch := InDoubt{Xid: Xid(b.Xid), Prepared: time.UnixMilli(b.PreparedMillis)}
		if b.Heuristic != 0 {
			branch.Heuristic = kind(b.Heuristic)
		}
		list = append(list, branch)
	}
	return list, err
}

func (x *XA) do(ctx context.Context, op clientcore.XAOp, xid Xid) error {
	_, err := x.step(ctx, op, xid)
	return err
}

func (x *XA) step(ctx context.Context, op clientcore.XAOp, xid Xid) (clientcore.Answer, error) {
	if err := ctx.Err(); err != nil {
		return clientcore.Answer{}, err
	}
	var answer *clientcore.Answer
	if err := x.conn.run(ctx, func(call *clientcore.Call) { answer = x.conn.core.XA(op, clientcore.Xid(xid), call) }).free(); err != nil {
		return clientcore.Answer{}, err
	}
	return *answer, nil
}
