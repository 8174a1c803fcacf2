package clientcore

import (
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/internal/frame"
)

type (
	// An Xid names a branch of a distributed transaction.
	Xid = frame.Xid
	// A Branch is what [XARecover] lists.
	Branch = frame.Branch
	// An XAOp is a step of the XA protocol.
	XAOp = frame.XAOp
)

// The steps for [Conn.Bind], for [Tx.Unbind], and for [Conn.XA].
const (
	XAStart  = frame.XAStart
	XAJoin   = frame.XAJoin
	XAResume = frame.XAResume

	XAEnd     = frame.XAEnd
	XAFail    = frame.XAFail
	XASuspend = frame.XASuspend

	XAPrepare        = frame.XAPrepare
	XACommit         = frame.XACommit
	XACommitOnePhase = frame.XACommitOnePhase
	XARollback       = frame.XARollback
	XARecover        = frame.XARecover
	XAForget         = frame.XAForget
)

// Bind starts, joins or resumes a branch. The Tx takes work once call has ended
// without an error. timeout is for [XAStart], as in [Conn.Begin].
func (c *Conn) Bind(op XAOp, xid Xid, timeout time.Duration, call *Call) *Tx {
	if !op.Binds() {
		panic("clientcore: Bind was given another step")
	}
	t := &Tx{conn: c, xa: true}
	if call.start(); c.mayAsk(xid.Check(), call) {
		c.ask(&request{kind: frame.TypeXA, step: frame.XA{Op: op, Xid: xid, Timeout: timeout}, binds: t}, call)
	}
	return t
}

// bound takes the answer to a Bind. If its caller has given up, it undoes the step as nearly as XA can.
func (t *Tx) bound(op XAOp, err error) {
	switch {
	case err != nil:
		t.conclude(err)
	case t.doomed == nil:
	case op == XAStart:
		t.Unbind(XAFail, new(Call))
	case op == XAJoin:
		t.doomed = nil
		t.Unbind(XAEnd, new(Call))
	default:
		t.doomed = nil
		t.Unbind(XASuspend, new(Call))
	}
}

// Unbind ends the work on a branch, after all of that has gone. If the Tx is
// doomed, the step becomes [XAFail], and any other ends call with a fault.RolledBack.
func (t *Tx) Unbind(op XAOp, call *Call) {
	if !op.Unbinds() {
		panic("clientcore: Unbind was given another step")
	}
	switch call.start(); {
	case t.ending != nil:
		call.finish(fault.New(fault.WrongState, "this work on the branch has been ended already"))
	case op == XAFail:
		t.doom(errRolledBack)
		t.lenientEnd(frame.TypeXA, op, call)
	default:
		t.end(frame.TypeXA, op, call)
	}
}

// XA takes any other step. If call is cancelled or the connection lost when
// the broker may have had it, the error wraps fault.OutcomeUnknown.
func (c *Conn) XA(op XAOp, xid Xid, call *Call) *Answer {
	if op.Binds() || op.Unbinds() {
		panic("clientcore: XA was given a step for Bind or Unbind")
	}
	r := &request{kind: frame.TypeXA, step: frame.XA{Op: op}}
	var invalid *fault.Error
	if op != XARecover {
		r.step.Xid, invalid = xid, xid.Check()
	}
	if call.start(); c.mayAsk(invalid, call) {
		c.ask(r, call)
	}
	return &r.answer
}
