package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/troupemq/troupe/wire/client"
)

// xidFormat tells this program's branches from those of any other.
const xidFormat = 0x5047

// A worker is its own transaction manager, and keeps no log. Instead it holds to one order:
//
//	prepare PostgreSQL, prepare Troupe, commit PostgreSQL, commit Troupe
//
// So a branch that is prepared in Troupe is the record of the decision to commit:
// it appears once both sides can commit, and goes only when both have.
type worker struct {
	options
	db   *pgx.Conn
	conn *client.Conn
}

func (w *worker) xid(id string) client.Xid {
	return client.Xid{Format: xidFormat, Global: id, Branch: w.name}
}

// onDatabase runs a command of two-phase commit. They take no parameters, so the id is quoted here.
func (w *worker) onDatabase(ctx context.Context, command, id string) error {
	_, err := w.db.Exec(ctx, fmt.Sprintf("%s '%s.%s'", command, w.name, strings.ReplaceAll(id, "'", "''")))
	return err
}

// store acknowledges a message and inserts its row: both, or neither.
func (w *worker) store(ctx context.Context, d *client.Delivery) error {
	xa, id := w.conn.XA(), rand.Text()
	w.reached("received")

	branch, err := xa.Start(ctx, w.xid(id))
	if err != nil {
		return err
	}
	if err := branch.Ack(d); err != nil {
		return err
	}
	w.reached("acknowledged")
	if err := branch.End(ctx); err != nil {
		return err
	}
	w.reached("ended")

	if _, err := w.db.Exec(ctx, "BEGIN"); err != nil {
		return err
	}
	if _, err := w.db.Exec(ctx, "INSERT INTO orders VALUES ($1, coalesce($2::bytea, ''))", w.queue, d.Body); err != nil {
		return err
	}
	w.reached("inserted")

	if err := w.onDatabase(ctx, "PREPARE TRANSACTION", id); err != nil {
		return err
	}
	w.reached("database prepared")
	// The branch has an ack in it, so it is never read-only.
	if _, err := xa.Prepare(ctx, w.xid(id)); err != nil {
		return err
	}
	w.reached("broker prepared")

	if err := w.onDatabase(ctx, "COMMIT PREPARED", id); err != nil {
		return err
	}
	w.reached("database committed")
	if err := xa.Commit(ctx, w.xid(id)); err != nil {
		return err
	}
	w.reached("broker committed")
	fmt.Fprintln(w.out, "stored message", d.ID)
	return nil
}
