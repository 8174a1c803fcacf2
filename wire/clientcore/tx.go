package clientcore

import (
	"cmp"
	"errors"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// A Tx is a local transaction, or one stretch of work on an XA branch. It does
// not outlive its session: a lost connection rolls it back.
type Tx struct {
	conn *Conn
	id   uint64
	xa   bool
	work []*work

	// doomed is the error, always a fault.RolledBack, of one that cannot commit.
	// It is never set once a frame that might commit has been written.
	doomed error
	// ending is the request that ends it, once there is one.
	ending *request
	// over says that the broker has nothing more to say of it, and result is then final.
	over   bool
	result error
}

var errRolledBack = fault.New(fault.RolledBack, "the program asked for that")

// AwaitStream ends call when the connection is not between streams, so that [Conn.Begin] can succeed.
func (c *Conn) AwaitStream(call *Call) {
	if call.start(); c.online || c.err != nil {
		call.finish(c.err)
	} else {
		c.starting.push(call)
	}
}

// Begin starts a local transaction, which may be used at once. A timeout of 0 is
// the broker's default, and a negative one is none. If it cannot start, [Tx.Err] says why.
func (c *Conn) Begin(timeout time.Duration) *Tx {
	t := &Tx{conn: c}
	switch {
	case c.err != nil:
		t.lose(c.err)
	case !c.online:
		t.lose(cmp.Or(c.retries.cause, errNotReady))
	case c.requests.transactions.Len() >= frame.MaxTransactions:
		t.lose(fault.New(fault.LimitExceeded, "a connection may have %d transactions open; commit or roll back each one", frame.MaxTransactions))
	default:
		c.control = c.writer.BeginTx(c.control, frame.Begin{Session: sessionID, Tx: t.enrol(), Timeout: timeout})
		if timeout > 0 { // Otherwise the frame can wait for the first work.
			c.wake()
		}
	}
	return t
}

func (t *Tx) enrol() uint64 {
	open := &t.conn.requests.transactions
	t.id = open.Last() + 1
	open.Add(t.id, t)
	return t.id
}

// Err is why the transaction takes no more work, or nil.
func (t *Tx) Err() error {
	switch {
	case t.doomed != nil:
		return t.doomed
	case t.ending != nil || t.over:
		return fault.New(fault.UnknownTransaction, "it has ended; start another")
	case t.id == 0:
		return fault.New(fault.WrongState, "the branch has yet to start")
	}
	return t.conn.err
}

// Doom leaves the transaction fit only to be rolled back, unless its end has been asked for.
// It is for a send that failed before it got here.
func (t *Tx) Doom(cause error) {
	if t.ending == nil {
		t.doom(cause)
	}
}

func (t *Tx) doom(cause error) {
	if t.doomed == nil && !t.over && (t.ending == nil || !t.ending.written) {
		t.doomed = outcome(fault.RolledBack, cause)
	}
}

// Commit ends call with nil if the transaction is committed, with a fault.RolledBack
// if it certainly is not, and otherwise with a fault.OutcomeUnknown. That also
// holds if the call is cancelled. Another Commit gives the outcome again.
func (t *Tx) Commit(call *Call) { t.end(frame.TypeCommit, 0, call) }

// Rollback ends call when the broker has rolled back, or at once after a Commit. It never fails.
func (t *Tx) Rollback(call *Call) {
	call.start()
	if t.ending != nil {
		call.finish(nil)
		return
	}
	t.doom(errRolledBack)
	t.lenientEnd(frame.TypeRollback, 0, call)
}

func (t *Tx) lenientEnd(kind frame.Type, op XAOp, call *Call) {
	if t.over {
		call.finish(nil)
		return
	}
	t.end(kind, op, call)
	call.lenient = true
}

func (t *Tx) end(kind frame.Type, op XAOp, call *Call) {
	switch call.start(); {
	case t.xa != (kind == frame.TypeXA) || t.id == 0 && !t.over:
		panic("clientcore: a Tx was ended in the way of the other kind, or before it had started")
	case t.over:
		call.finish(t.result)
	case t.ending != nil:
		call.follower = t.ending
		t.ending.waiting.push(call)
	default:
		if t.conn.err != nil {
			t.doom(t.conn.err)
		}
		t.ending = &request{kind: kind, step: frame.XA{Op: op}, ends: t}
		t.conn.ask(t.ending, call)
		t.withdrawSends()
	}
}

// unanswered is the result for a caller that will not have the broker's answer.
func (t *Tx) unanswered(cause error) error {
	if t.doom(cause); t.doomed == nil {
		return outcome(fault.OutcomeUnknown, cause)
	}
	t.withdrawSends()
	t.conn.wake()
	return t.doomed
}

// answered turns the broker's answer into the result.
func (t *Tx) answered(err error) error {
	switch {
	case t.doomed != nil:
		err = t.doomed
	case err == nil || t.xa:
	case errors.Is(err, fault.RolledBack), errors.Is(err, fault.UnknownTransaction):
		err = outcome(fault.RolledBack, err)
		t.doomed = err
	default:
		err = outcome(fault.OutcomeUnknown, err)
	}
	t.conclude(err)
	return err
}

func (t *Tx) conclude(result error) {
	t.conn.requests.transactions.Remove(t.id)
	t.over, t.result, t.work = true, result, nil
}

// lose is for one that the broker does not have, or no longer.
func (t *Tx) lose(cause error) {
	t.doom(cause)
	t.withdrawSends()
	if t.conclude(cmp.Or(t.doomed, outcome(fault.OutcomeUnknown, cause))); t.ending != nil {
		t.ending.finish(t.result)
	}
}
