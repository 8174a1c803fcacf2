package clientcore

import (
	"errors"
	"fmt"
	"slices"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// requests is a connection's account of its transactions, and of all else that an answer frame ends.
type requests struct {
	// unwritten wait for Output, so it is known exactly which the broker may have had.
	unwritten []*request
	asked     frame.Table[request]
	recovers  int // among asked
	// transactions has each one until the broker is known to have let go of it.
	transactions frame.Table[Tx]
}

func (r *requests) idle() bool { return len(r.unwritten) == 0 && r.asked.Len() == 0 }

// A request is a commit, a rollback, an XA step or an unsubscribe.
type request struct {
	conn *Conn
	kind frame.Type
	step frame.XA
	name string
	// binds and ends are the transaction that it starts, or that it must follow the work of.
	binds, ends *Tx

	written bool
	waiting line
	answer  Answer
}

// An Answer is what the broker says besides an error. It is complete when the call is done.
type Answer struct {
	ReadOnly bool
	Branches []Branch
}

func (c *Conn) ask(r *request, call *Call) {
	r.conn, call.follower = c, r
	r.waiting.push(call)
	c.requests.unwritten = append(c.requests.unwritten, r)
	c.wake()
}

// Unsubscribe deletes the durable subscription of that name, with its messages.
func (c *Conn) Unsubscribe(name string, call *Call) {
	if call.start(); c.mayAsk(checkSubscriptionName(name), call) {
		c.ask(&request{kind: frame.TypeUnsubscribe, name: name}, call)
	}
}

func checkSubscriptionName(name string) *fault.Error {
	if name == "" || len(name) > maxTextBytes {
		return fault.New(fault.InvalidName, "a subscription's name has %d bytes, and must have 1 to 255", len(name))
	}
	return nil
}

// mayAsk ends call if it reports false.
func (c *Conn) mayAsk(invalid *fault.Error, call *Call) bool {
	switch {
	case c.err != nil:
		call.finish(c.err)
	case invalid != nil:
		call.finish(invalid)
	}
	return !call.done
}

// ended withdraws a request that its caller gives up before it is written.
func (r *request) ended(_ *Call, err error) error {
	switch {
	case err == nil || r.conn == nil: // It has been answered.
		return err
	case r.ends != nil:
		return r.ends.unanswered(err)
	case !r.written:
		unwritten := &r.conn.requests.unwritten
		*unwritten = slices.DeleteFunc(*unwritten, func(other *request) bool { return other == r })
		r.conn.wake()
		return err
	case r.binds != nil:
		r.binds.doom(err)
		return err
	default:
		return outcome(fault.OutcomeUnknown, err)
	}
}

// outcome wraps cause, unless a caller could then take it for the other outcome.
func outcome(code fault.Code, cause error) error {
	other := fault.RolledBack
	if code == other {
		other = fault.OutcomeUnknown
	}
	switch {
	case errors.Is(cause, other):
		return fault.New(code, "%v", cause)
	case errors.Is(cause, code):
		return cause
	}
	return fmt.Errorf("%w: %w", code, cause)
}

// writeRequests comes last in an Output, when what a commit must follow has had its turn.
func (c *Conn) writeRequests(out []byte) []byte {
	q := &c.requests
	if len(q.unwritten) == 0 || len(c.control) > 0 || !c.online {
		return out
	}
	kept := q.unwritten[:0]
	for _, r := range q.unwritten {
		if q.asked.Len() >= frame.MaxRequests || r.recovers() && q.recovers >= frame.MaxRecovers || r.ends != nil && !r.ends.workIsWritten() {
			kept = append(kept, r)
		} else {
			out = c.writeRequest(out, r)
		}
	}
	clear(q.unwritten[len(kept):])
	q.unwritten = kept
	return out
}

func (r *request) recovers() bool { return r.step.Op == frame.XARecover }

func (c *Conn) writeRequest(out []byte, r *request) []byte {
	q := &c.requests
	number := q.asked.Last() + 1
	q.asked.Add(number, r)
	if r.written = true; r.recovers() {
		q.recovers++
	}
	switch t := r.ends; {
	case r.binds != nil:
		r.step.Tx = r.binds.enrol()
	case t != nil:
		if r.step.Tx = t.id; t.doomed != nil && t.xa {
			r.step.Op = frame.XAFail
		} else if t.doomed != nil {
			r.kind = frame.TypeRollback
		}
	}
	switch r.kind {
	case frame.TypeXA:
		r.step.Session, r.step.Request = sessionID, number
		return c.writer.XA(out, r.step)
	case frame.TypeUnsubscribe:
		return c.writer.Unsubscribe(out, frame.Unsubscribe{Session: sessionID, Request: number, Name: r.name})
	default:
		return c.writer.Decision(out, r.kind, frame.Decision{Session: sessionID, Request: number, Tx: r.step.Tx})
	}
}

func (c *Conn) takeAnswer(f frame.Answer) *fault.Error {
	q := &c.requests
	r := q.asked.Get(f.Request)
	switch {
	case r == nil || f.Session != sessionID:
		return fault.New(fault.Protocol, "request %d of session %d is not awaiting an answer", f.Request, f.Session)
	case (f.More || len(f.Branches) > 0) && !r.recovers():
		return fault.New(fault.Protocol, "request %d did not ask for branches", f.Request)
	}
	r.answer.ReadOnly = f.ReadOnly
	if r.waiting.count > 0 {
		r.answer.Branches = append(r.answer.Branches, f.Branches...)
	}
	if f.More {
		return nil
	}
	if q.asked.Remove(f.Request); r.recovers() {
		q.recovers--
	}
	var err error
	if f.Err != nil {
		err = f.Err
	}
	if r.ends != nil {
		err = r.ends.answered(err)
	} else if r.binds != nil {
		r.binds.bound(r.step.Op, err)
	}
	r.finish(err)
	c.leaveIfIdle()
	return nil
}

func (r *request) finish(err error) {
	r.conn = nil
	r.waiting.finishAll(err)
}

// loseRequests is for a session that has ended, and has taken its transactions with it.
// It keeps the requests that another session could make, unless none is to come.
func (c *Conn) loseRequests(cause error) {
	q := &c.requests
	for t := range q.transactions.All() {
		t.lose(cause)
	}
	for r := range q.asked.All() {
		r.waiting.finishAll(cause)
	}
	unwritten := q.unwritten
	*q = requests{}
	for _, r := range unwritten {
		switch {
		case r.ends != nil:
		case c.ended:
			r.finish(cause)
		default:
			q.unwritten = append(q.unwritten, r)
		}
	}
	c.exchanges.fail(cause)
}
