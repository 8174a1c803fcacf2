package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/troupemq/troupe/wire/client"
)

// recover finishes what an earlier run left. It may itself be cut short at any point.
func (w *worker) recover(ctx context.Context) error {
	rows, _ := w.db.Query(ctx, // CollectRows returns its error.
		"SELECT substr(gid, length($1) + 1) FROM pg_prepared_xacts WHERE database = current_database() AND starts_with(gid, $1)", w.name+".")
	inDatabase, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	inBroker, err := w.conn.XA().Recover(ctx)
	if err != nil {
		return err
	}
	for _, branch := range inBroker {
		id := branch.Xid.Global
		if branch.Xid != w.xid(id) {
			continue
		}
		rowIsPending := slices.Contains(inDatabase, id)
		if errors.Is(branch.Heuristic, client.ErrHeuristicRollback) {
			if !rowIsPending {
				return fmt.Errorf("an operator rolled back %v, whose row is committed, so its message would be stored twice; "+
					"remove the row or the message, and then forget the branch with `troupe tx forget`", branch.Xid)
			}
			// That leaves it prepared in the database alone, to be rolled back below.
			if err := w.conn.XA().Forget(ctx, branch.Xid); err != nil {
				return err
			}
			continue
		}
		if err := w.finishCommit(ctx, branch, rowIsPending); err != nil {
			return err
		}
		inDatabase = slices.DeleteFunc(inDatabase, func(other string) bool { return other == id })
	}
	for _, id := range inDatabase {
		if err := w.rollBack(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) finishCommit(ctx context.Context, branch client.InDoubt, rowIsPending bool) error {
	if rowIsPending {
		if err := w.onDatabase(ctx, "COMMIT PREPARED", branch.Xid.Global); err != nil {
			return err
		}
	}
	w.reached("recovery: database committed")
	finish := w.conn.XA().Commit
	if branch.Heuristic != nil { // An operator has committed it.
		finish = w.conn.XA().Forget
	}
	if err := finish(ctx, branch.Xid); err != nil {
		return err
	}
	w.reached("recovery: broker committed")
	fmt.Fprintln(w.out, "recovery committed", branch.Xid)
	return nil
}

// rollBack starts with the broker, where the earlier run's prepare may have
// arrived since the list was made. It would pass for a decision to commit.
func (w *worker) rollBack(ctx context.Context, id string) error {
	err := w.conn.XA().Rollback(ctx, w.xid(id))
	if err != nil && !errors.Is(err, client.ErrUnknownTransaction) && !errors.Is(err, client.ErrRolledBack) {
		return err
	}
	w.reached("recovery: broker rolled back")
	if err := w.onDatabase(ctx, "ROLLBACK PREPARED", id); err != nil {
		return err
	}
	w.reached("recovery: database rolled back")
	fmt.Fprintln(w.out, "recovery rolled back", w.xid(id))
	return nil
}
