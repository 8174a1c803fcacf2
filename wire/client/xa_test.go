package client_test

import (
	"strings"
	"testing"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/client"
)

var someXid = client.Xid{Format: -1, Global: "order-7", Branch: "\x00b"}

func (r *rig) branch(b *client.Branch, err error) *client.Branch {
	r.Helper()
	r.must(err)
	return b
}

func TestAPreparedBranchOutlastsItsBroker(t *testing.T) {
	r := newRig(t, troupe.Config{DataDir: t.TempDir()})
	r.send("in", "a")
	xa := r.conn.XA()
	b := r.branch(xa.Start(r.ctx, someXid))
	r.must(b.Ack(r.receive(r.subscribe("in"), "a")))
	r.must(b.Suspend(r.ctx))
	r.fails(b.Send(r.ctx, "out", text("x")), client.ErrUnknownTransaction)
	b = r.branch(xa.Resume(r.ctx, someXid))
	r.must(b.Send(r.ctx, "out", text("b")))
	r.must(b.End(r.ctx))
	b = r.branch(r.connect().XA().Join(r.ctx, someXid))
	r.must(b.Send(r.ctx, "log", text("c")))
	r.must(b.End(r.ctx))
	if readOnly, err := xa.Prepare(r.ctx, someXid); err != nil || readOnly {
		t.Fatalf("prepare gives %v, %v", readOnly, err)
	}

	r.must(r.broker.Close())
	r.start()
	xa = r.conn.XA()
	r.drain("in")
	r.drain("out")
	list, err := xa.Recover(r.ctx)
	if r.must(err); len(list) != 1 || list[0].Xid != someXid || list[0].Heuristic != nil || list[0].Prepared.UnixMilli() == 0 {
		t.Fatalf("in doubt: %+v", list)
	}
	r.must(xa.Commit(r.ctx, someXid))
	r.drain("in")
	r.drain("out", "b")
	r.drain("log", "c")
}

func TestXAStepsOutOfTurn(t *testing.T) {
	r := newRig(t, troupe.Config{})
	xa := r.conn.XA()
	r.fails(xa.Commit(r.ctx, someXid), client.ErrUnknownTransaction)
	r.fails(xa.Forget(r.ctx, client.Xid{Global: strings.Repeat("g", 65)}), client.ErrInvalidValue)

	b := r.branch(xa.Start(r.ctx, someXid))
	_, err := xa.Start(r.ctx, someXid)
	r.fails(err, client.ErrDuplicateTransaction)
	r.must(b.Send(r.ctx, "q", text("a")))
	_, err = xa.Prepare(r.ctx, someXid)
	r.fails(err, client.ErrWrongState)
	r.must(b.End(r.ctx))
	r.fails(b.End(r.ctx), client.ErrWrongState)
	r.fails(xa.Commit(r.ctx, someXid), client.ErrWrongState)
	r.must(xa.CommitOnePhase(r.ctx, someXid))

	r.must(r.branch(xa.Start(r.ctx, someXid)).End(r.ctx))
	if readOnly, err := xa.Prepare(r.ctx, someXid); err != nil || !readOnly {
		t.Fatalf("an empty branch gives %v, %v", readOnly, err)
	}

	b = r.branch(xa.Start(r.ctx, someXid))
	r.must(b.Send(r.ctx, "q", text("b")))
	r.fails(b.Send(r.ctx, "q", client.Message{TTL: -1}), client.ErrInvalidValue)
	r.fails(b.End(r.ctx), client.ErrRolledBack)
	r.fails(xa.CommitOnePhase(r.ctx, someXid), client.ErrRolledBack)

	b = r.branch(xa.Start(r.ctx, client.Xid{Global: "other"}))
	r.must(b.Send(r.ctx, "q", text("c")))
	r.must(b.Fail(r.ctx))
	r.must(xa.Rollback(r.ctx, client.Xid{Global: "other"}))
	r.drain("q", "a")
}

func TestAnXidPrintsAsAnOperatorTypesIt(t *testing.T) {
	if got := someXid.String(); got != "4294967295.order-7._00b" {
		t.Error(got)
	}
}
