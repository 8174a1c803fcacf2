package troupe_test

import (
	"context"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/client"
)

func TestAnOperatorDecidesAPreparedBranch(t *testing.T) {
	for heuristic, c := range map[error]struct {
		decide func(*troupe.Broker, context.Context, client.Xid) error
		left   string
	}{
		client.ErrHeuristicCommit:   {(*troupe.Broker).CommitTransaction, "sent"},
		client.ErrHeuristicRollback: {(*troupe.Broker).RollbackTransaction, "taken"},
	} {
		ctx, b := t.Context(), start(t, troupe.Config{DataDir: t.TempDir()})
		conn, xid := connect(t, b), client.Xid{Format: 1, Global: "g\x00", Branch: "b"}
		send(t, conn, "taken")
		wantError(t, c.decide(b, ctx, xid), client.ErrUnknownTransaction)
		sub, branch := must(conn.Subscribe(ctx, "q")), must(conn.XA().Start(ctx, xid))
		wantError(t, branch.Ack(must(sub.Receive(ctx))), nil)
		wantError(t, branch.Send(ctx, "q", client.Message{Body: []byte("sent")}), nil)
		wantError(t, branch.End(ctx), nil)
		wantError(t, c.decide(b, ctx, xid), client.ErrWrongState)
		must(conn.XA().Prepare(ctx, xid))
		lists := func(want error) {
			t.Helper()
			list := must(b.Transactions(ctx))
			if len(list) != 1 || list[0].Xid != xid || time.Since(list[0].Prepared).Abs() > time.Hour {
				t.Fatalf("got %+v", list)
			}
			wantError(t, list[0].Heuristic, want)
		}

		lists(nil)
		wantError(t, b.ForgetTransaction(ctx, xid), client.ErrWrongState)
		wantError(t, c.decide(b, ctx, must(troupe.ParseXid(xid.String()))), nil)
		lists(heuristic)
		wantError(t, conn.XA().Commit(ctx, xid), heuristic)
		wantError(t, b.ForgetTransaction(ctx, xid), nil)
		wantError(t, b.ForgetTransaction(ctx, xid), client.ErrUnknownTransaction)
		if d := must(sub.Receive(ctx)); string(d.Body) != c.left {
			t.Errorf("%v, and %q is left", heuristic, d.Body)
		}
		wantError(t, b.Close(), nil)
		_, err := b.Transactions(ctx)
		wantError(t, err, client.ErrShuttingDown)
	}
}

func TestTheTransactionTimeoutGivesAMessageBack(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	conn := connect(t, start(t, troupe.Config{DataDir: t.TempDir(), TransactionTimeout: 20 * time.Millisecond}))
	send(t, conn, "held")
	sub := must(conn.Subscribe(ctx, "q"))
	d, tx := must(sub.Receive(ctx)), must(conn.Begin(ctx))
	wantError(t, tx.Ack(d), nil)
	must(sub.Receive(ctx))
	wantError(t, tx.Commit(ctx), client.ErrRolledBack)
}
