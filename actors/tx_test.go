package actors_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// transfer takes "in" and sends "out" and "copy" in tx.
func (n *conn) transfer(tx actors.TxID) {
	n.rig.producer("a").send("in", "next").lose()
	n.rig.consumer("news::audit", 0).lose()
	n.consumer("a", 1).ackIn(tx, 1, 1)
	n.producer("b").in(tx).send("out")
	n.producer("news").in(tx).send("copy")
}

func (r *rig) expectTransfer(done bool) {
	r.Helper()
	if done {
		r.holds("a", "next")
		r.holds("b", "out")
		r.holds("audit", "copy")
	} else {
		r.holds("a", "in", "next")
		r.holds("b")
		r.holds("audit")
	}
}

func (r *rig) expectTransferUndecided() {
	r.Helper()
	r.holds("a", "next")
	r.holds("b")
	r.holds("audit")
}

func TestTransactionIsAllOrNothing(t *testing.T) {
	ends := map[string]func(*conn, actors.TxID) bool{
		"commit":   func(n *conn, tx actors.TxID) bool { n.commit(tx, 0); return true },
		"rollback": func(n *conn, tx actors.TxID) bool { n.rollback(tx); return false },
		"loss":     func(n *conn, _ actors.TxID) bool { n.lose(); return false },
		"crash":    func(n *conn, _ actors.TxID) bool { n.crash(); return false },
		"time-out": func(n *conn, tx actors.TxID) bool {
			n.world.Advance(actors.DefaultTransactionTimeout)
			n.commit(tx, fault.RolledBack)
			return false
		},
		"crash before the sync": func(n *conn, tx actors.TxID) bool {
			n.disk.shut = true
			n.post(actors.Commit{Request: n.next(), Tx: tx})
			if n.settle(); len(n.answers) > 0 {
				n.Fatal("it was answered")
			}
			n.crash()
			return false
		},
	}
	for name, end := range ends {
		for _, churned := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				r := newSmallRig(t)
				n := r.connect()
				tx := n.begin()
				if n.transfer(tx); churned {
					r.churn()
				}
				r.expectTransferUndecided()
				done := end(n, tx)
				r.expectTransfer(done)
				r.crash()
				r.expectTransfer(done)
				r.churn()
				r.crash()
				r.expectTransfer(done)
			})
		}
	}
}

func TestCommitNeedsOneSyncWithItsWork(t *testing.T) {
	r := newRig(t, actors.Config{})
	r.producer("a").send("1", "2")
	n := r.connect()
	c, p := n.consumer("a", 2), n.producer("b").send("credit")
	r.disk.written = 0
	tx := n.begin()
	c.post(actors.Settle{First: 1, Last: 1, Tx: tx})
	p.in(tx).offer(true, "out")
	n.post(actors.Commit{Request: n.next(), Tx: tx})
	if r.world.Drain(); len(n.answers) != 1 || r.disk.written != 4096 {
		t.Fatalf("%d answers after %d bytes", len(n.answers), r.disk.written)
	}
}

func TestTransactionLargerThanMemory(t *testing.T) {
	r := newSmallRig(t)
	bodies := numbered("m", 20_000, 200)
	r.producer("a").send(bodies...)
	for _, commit := range []bool{false, true} {
		n := r.connect()
		tx := n.begin()
		n.consumer("a", 20_000).ackIn(tx, 1, 20_000)
		n.producer("b").in(tx).send(bodies...)
		r.expectWithinLimit()
		if r.holds("b"); commit {
			n.commit(tx, 0)
		} else {
			n.rollback(tx)
			n.lose()
			r.holds("a", bodies...)
		}
	}
	r.crash()
	r.holds("a")
	r.consumer("b", 20_000).expect(bodies...)
}

func TestRefusalOrRepeatedAckRollsBack(t *testing.T) {
	r := newSmallRig(t, actors.Setting{MaxMessages: 2, WhenFull: actors.Fail})
	n := r.connect()
	p, tx := n.producer("q"), n.begin()
	p.in(tx).send("1", "2", "3")
	n.commit(tx, fault.RolledBack)
	r.holds("q")

	p.in(0).send("1", "2")
	c, tx := n.consumer("q", 2), n.begin()
	c.ack(1, 1)
	c.ackIn(tx, 1, 2)
	n.commit(tx, fault.RolledBack)
	r.holds("q", "2")
}

func TestUnknownTransactionChangesNothing(t *testing.T) {
	r := newSmallRig(t)
	n := r.connect()
	p := n.producer("q").send("kept")
	if p.in(9).send("lost"); codeOf(p.refused[2]) != fault.UnknownTransaction {
		t.Fatalf("refused: %v", p.refused)
	}
	c := n.consumer("q", 5)
	c.post(actors.Settle{First: 1, Last: 1, Tx: 9, Request: 1})
	if n.commit(9, fault.UnknownTransaction); codeOf(c.err) != fault.UnknownTransaction {
		t.Fatalf("the ack was told %v", c.err)
	}
	c.close(0)
	r.holds("q", "kept")
}

func TestLinksMayCloseBeforeTheCommit(t *testing.T) {
	r := newSmallRig(t)
	r.producer("a").send("in")
	n := r.connect()
	tx, c, p := n.begin(), n.consumer("a", 1), n.producer("b")
	c.ackIn(tx, 1, 1)
	c.close(1)
	p.in(tx).send("out").close(0)
	n.commit(tx, 0)
	r.holds("a")
	r.holds("b", "out")
}

func TestOpenTransactionHoldsUpNoOtherMessageAndReplacesNoValue(t *testing.T) {
	r := newSmallRig(t, actors.Setting{LastValue: new(true)})
	n := r.connect()
	tx := n.begin()
	r.producer("q").note(note{body: "old", key: "k"})
	n.producer("q").in(tx).note(note{body: "new", key: "k"})
	r.producer("q").send("other")
	r.holds("q", "old", "other")
	if done := r.order((*actors.Broker).Purge, "q"); done.Messages != 2 {
		t.Fatalf("%+v", done)
	}
	second := n.begin()
	n.producer("q").in(second).note(note{body: "newest", key: "k"})
	n.commit(tx, 0)
	r.holds("q", "new")
	n.commit(second, 0)
	r.holds("q", "newest")
}

func (r *rig) operate(op actors.XAOp, name string) (answer actors.Answer) {
	r.broker.Transact(op, actors.Xid{Format: -7, Global: name, Branch: "\xff"}, supervision.RecipientFunc(func(m any) { answer = m.(actors.Answer) }))
	r.settle()
	return answer
}

func TestPreparedBranchSurvivesEverything(t *testing.T) {
	for _, op := range []actors.XAOp{actors.XACommit, actors.XARollback, actors.XAHeuristicCommit, actors.XAHeuristicRollback} {
		r := newSmallRig(t)
		n := r.connect()
		n.xa(actors.XAStart, "x", 0)
		n.transfer(n.txs)
		n.xa(actors.XAEnd, "", 0)
		n.xa(actors.XAPrepare, "x", 0)
		n.lose()
		for _, disturb := range []func(){func() { r.world.Advance(2 * time.Hour) }, r.crash, r.churn, r.crash} {
			disturb()
			r.expectTransferUndecided()
		}
		if found := r.connect().xa(actors.XARecover, "", 0).Branches; len(found) != 1 || found[0].Xid.Global != "x" || found[0].Xid.Format != -7 {
			t.Fatalf("recovered %+v", found)
		}

		done := op == actors.XACommit || op == actors.XAHeuristicCommit
		if op <= actors.XARollback {
			r.connect().xa(op, "x", 0)
		} else if answer := r.operate(op, "x"); answer.Err != nil {
			t.Fatal(answer.Err)
		}
		r.expectTransfer(done)
		r.crash()
		if n = r.connect(); op > actors.XARollback {
			n.xa(actors.XACommit, "x", map[bool]fault.Code{true: fault.HeuristicCommit, false: fault.HeuristicRollback}[done])
			n.xa(actors.XAForget, "x", 0)
		}
		n.xa(actors.XACommit, "x", fault.UnknownTransaction)
		r.crash()
		if r.expectTransfer(done); len(r.operate(actors.XARecover, "").Branches) != 0 {
			t.Fatal("it is still in doubt")
		}
	}
}

func TestXAStates(t *testing.T) {
	r := newSmallRig(t)
	n, other := r.connect(), r.connect()
	n.xa(actors.XAPrepare, "x", fault.UnknownTransaction)
	n.xa(actors.XAStart, "", fault.InvalidValue)
	n.xa(actors.XAStart, "x", 0)
	n.producer("q").in(n.txs).send("1")
	other.xa(actors.XAStart, "x", fault.DuplicateTransaction)
	other.xa(actors.XAResume, "x", fault.WrongState)
	for _, op := range []actors.XAOp{actors.XAPrepare, actors.XACommit, actors.XACommitOnePhase, actors.XARollback, actors.XAForget} {
		other.xa(op, "x", fault.WrongState)
	}
	n.commit(n.txs, fault.WrongState)
	n.xa(actors.XASuspend, "", 0)
	n.xa(actors.XAEnd, "", fault.UnknownTransaction)
	n.xa(actors.XAPrepare, "x", fault.WrongState)
	n.xa(actors.XAResume, "x", 0)
	other.xa(actors.XAJoin, "x", 0)
	other.producer("q").in(other.txs).send("2")
	n.xa(actors.XAEnd, "", 0)
	n.xa(actors.XACommitOnePhase, "x", fault.WrongState)
	other.xa(actors.XAEnd, "", 0)
	r.holds("q")
	n.xa(actors.XACommitOnePhase, "x", 0)
	r.holds("q", "1", "2")

	n.xa(actors.XAStart, "idle", 0)
	n.xa(actors.XAEnd, "", 0)
	if !n.xa(actors.XAPrepare, "idle", 0).ReadOnly {
		t.Error("a branch that did nothing is not read-only")
	}
	n.xa(actors.XAStart, "failed", 0)
	n.xa(actors.XAFail, "", 0)
	n.xa(actors.XAPrepare, "failed", fault.RolledBack)
	n.xa(actors.XAStart, "slow", 0)
	n.producer("q").in(n.txs).send("3")
	r.world.Advance(actors.DefaultTransactionTimeout)
	n.xa(actors.XAEnd, "", fault.RolledBack)
	n.xa(actors.XARollback, "slow", 0)
	r.holds("q", "1", "2")
}

func TestPurgeFindsAllThatWasCommittedBeforeIt(t *testing.T) {
	r := newSmallRig(t)
	n := r.connect()
	tx := n.begin()
	n.producer("q").in(tx).send(numbered("m", 20_000, 10)...)
	n.post(actors.Commit{Request: n.next(), Tx: tx})
	for len(n.answers) == 0 && r.world.Scheduler.Step() {
		continue
	}
	if done := r.order((*actors.Broker).Purge, "q"); done.Messages != 20_000 {
		t.Fatalf("%+v", done)
	}
}

func TestEndedBranchesCountTowardTheirConnectionsLimit(t *testing.T) {
	n := newSmallRig(t).connect()
	for i := range actors.MaxSessionTransactions {
		n.xa(actors.XAStart, fmt.Sprint(i), 0)
		n.xa(actors.XAEnd, "", 0)
	}
	n.xa(actors.XAStart, "one more", fault.LimitExceeded)
}
