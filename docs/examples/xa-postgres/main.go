// Command xa-postgres takes each message of a queue and writes it to PostgreSQL
// as a row, exactly once, however often it crashes. README.md explains how.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"syscall"

	"github.com/jackc/pgx/v5"

	"github.com/troupemq/troupe/wire/client"
)

type options struct {
	url, database, queue, name string
	out                        io.Writer
	// reached is called after each step. The test crashes the program there.
	reached func(step string)
}

func main() {
	o := options{out: os.Stdout, reached: func(string) {}}
	flag.StringVar(&o.url, "url", "troupe://127.0.0.1:5672", "the broker")
	flag.StringVar(&o.database, "database", "", "a PostgreSQL connection string (default from the PG* variables)")
	flag.StringVar(&o.queue, "queue", "orders", "the queue to consume")
	flag.StringVar(&o.name, "name", "orders", "marks this worker's transactions; keep it over restarts, and give each worker its own")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the program at once.
	if err := run(ctx, o); err != nil {
		fmt.Fprintln(os.Stderr, "xa-postgres:", err)
		os.Exit(1)
	}
}

var validName = regexp.MustCompile(`^[a-z0-9-]{1,64}$`)

// run returns at the first error. A crash needs recovery anyway, so the next start deals with both.
func run(ctx context.Context, o options) error {
	if !validName.MatchString(o.name) {
		return fmt.Errorf("the name %q must be 1 to 64 small letters, digits and hyphens", o.name)
	}
	db, err := pgx.Connect(ctx, o.database)
	if err != nil {
		return err
	}
	defer db.Close(ctx)
	// This waits until PostgreSQL has finished all that an earlier run had sent it.
	if _, err := db.Exec(ctx, "SELECT pg_advisory_lock(hashtextextended($1, 0))", o.name); err != nil {
		return err
	}
	// There is no unique key: the transactions alone keep duplicates out.
	if _, err := db.Exec(ctx, "CREATE TABLE IF NOT EXISTS orders (queue text NOT NULL, body bytea NOT NULL)"); err != nil {
		return err
	}
	conn, err := client.Dial(ctx, o.url)
	if err != nil {
		return err
	}
	defer conn.Close()

	w := &worker{options: o, db: db, conn: conn}
	// An interrupt waits for the transaction in hand, so that it leaves nothing prepared.
	steady := context.WithoutCancel(ctx)
	if err := w.recover(steady); err != nil {
		return fmt.Errorf("recovery: %w", err)
	}
	sub, err := conn.Subscribe(steady, o.queue, client.Prefetch(0, 0))
	for err == nil {
		var d *client.Delivery
		if d, err = sub.Receive(ctx); err == nil {
			err = w.store(steady, d)
		} else if ctx.Err() != nil {
			return nil
		}
	}
	return err
}
