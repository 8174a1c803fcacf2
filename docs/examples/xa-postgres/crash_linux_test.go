package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/journal/postgres/pgtest"
	"github.com/troupemq/troupe/wire/client"
)

// With this variable set the test binary is the program. It kills itself at the step that the variable names.
const crashAt = "XA_POSTGRES_CRASH_AT"

func TestMain(m *testing.M) {
	if fatal, isProgram := os.LookupEnv(crashAt); isProgram {
		os.Exit(beProgram(fatal))
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PG") {
			os.Unsetenv(name) // Nothing may lead to another server.
		}
	}
	m.Run()
}

// beProgram takes the end of its input for an interrupt.
func beProgram(fatal string) (status int) {
	ctx, interrupt := context.WithCancel(context.Background())
	go func() {
		defer interrupt()
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()
	o := options{url: os.Args[1], database: os.Args[2], queue: os.Args[3], name: os.Args[3], out: os.Stdout, reached: func(step string) {
		if step == fatal {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL) // It does not return.
		}
	}}
	if err := run(ctx, o); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachMessageBecomesOneRowWhereverTheProgramCrashes(t *testing.T) {
	database := pgtest.New(t, "max_prepared_transactions=10", "fsync=off").URL()
	// Each word of a story is a step to crash at, or something else that happens before the next start.
	for i, story := range []string{
		"received", "acknowledged", "ended", "inserted", "database prepared", "broker prepared", "database committed", "broker committed",
		"database prepared, recovery: broker rolled back", "database prepared, recovery: database rolled back",
		"broker prepared, recovery: database committed", "broker prepared, recovery: broker committed",
		"database prepared, broker restarts", "broker prepared, broker restarts", "database committed, broker restarts",
		"broker prepared, operator commits", "database committed, operator commits", "broker prepared, operator rolls back",
		"database committed, operator rolls back, program refuses, operator repairs",
		"broker prepared, another worker runs",
	} {
		t.Run(story, func(t *testing.T) {
			s := newStage(t, database, fmt.Sprint("story-", i))
			for event := range strings.SplitSeq(story, ", ") {
				s.play(event)
			}
			s.finish()
		})
	}
}

// A stage is a broker whose queue has the messages a, b and c.
type stage struct {
	t               *testing.T
	ctx             context.Context
	database, queue string
	db              *pgx.Conn
	config          troupe.Config
	broker          *troupe.Broker
}

func newStage(t *testing.T, database, queue string) *stage {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	s := &stage{t: t, ctx: ctx, database: database, queue: queue, config: troupe.Config{DataDir: t.TempDir(), Listen: []string{"127.0.0.1:0"}}}
	s.db, s.broker = must(pgx.Connect(ctx, database)), must(troupe.Start(ctx, s.config))
	t.Cleanup(func() {
		defer cancel()
		s.db.Close(ctx)
		check(t, s.broker.Close())
	})
	s.fill()
	return s
}

func (s *stage) fill() {
	conn := must(s.broker.Connect(s.ctx))
	defer conn.Close()
	for _, body := range []string{"a", "b", "c"} {
		check(s.t, conn.Send(s.ctx, s.queue, client.Message{Body: []byte(body)}))
	}
}

func (s *stage) play(event string) {
	switch event {
	case "broker restarts":
		check(s.t, s.broker.Close())
		s.broker = must(troupe.Start(s.ctx, s.config))
	case "operator commits":
		check(s.t, s.broker.CommitTransaction(s.ctx, s.inDoubt()))
	case "operator rolls back":
		check(s.t, s.broker.RollbackTransaction(s.ctx, s.inDoubt()))
	case "operator repairs":
		must(s.db.Exec(s.ctx, "DELETE FROM orders WHERE queue = $1", s.queue))
		check(s.t, s.broker.ForgetTransaction(s.ctx, s.inDoubt()))
	case "program refuses":
		s.runUntil("", "exit status 1: recovery: an operator rolled back")
	case "another worker runs":
		other := *s
		other.queue += "-other"
		other.fill()
		other.runUntil("", "exit status 0")
		s.inDoubt()
	default:
		s.runUntil(event, "signal: killed")
	}
}

func (s *stage) inDoubt() client.Xid {
	list := must(s.broker.Transactions(s.ctx))
	if len(list) != 1 {
		s.t.Fatalf("want one branch in doubt, got %v", list)
	}
	return list[0].Xid
}

// runUntil runs the program until it crashes at a step, fails, or has made a row of each message.
func (s *stage) runUntil(step, wantEnd string) {
	s.t.Helper()
	program := exec.CommandContext(s.ctx, must(os.Executable()), "troupe://"+s.broker.Addresses()[0], s.database, s.queue)
	var complaints strings.Builder
	program.Env, program.Stderr = append(os.Environ(), crashAt+"="+step, "GORACE=atexit_sleep_ms=0"), &complaints
	input, output := must(program.StdinPipe()), bufio.NewScanner(must(program.StdoutPipe()))
	check(s.t, program.Start())
	for output.Scan() {
		if rows := s.rows(); strings.Contains(rows, "a") && strings.Contains(rows, "b") && strings.Contains(rows, "c") {
			input.Close()
		}
	}
	_ = program.Wait() // The state says it all.
	if end := fmt.Sprintf("%v: %s", program.ProcessState, &complaints); !strings.HasPrefix(end, wantEnd) || s.ctx.Err() != nil {
		s.t.Fatalf("the program ended with %q and the rows %q, want %q (%v)", end, s.rows(), wantEnd, s.ctx.Err())
	}
}

func (s *stage) text(query string) (text string) {
	check(s.t, s.db.QueryRow(context.WithoutCancel(s.ctx), "SELECT coalesce(("+query+"), '')", s.queue).Scan(&text))
	return text
}

func (s *stage) rows() string {
	return s.text("SELECT string_agg(encode(body, 'escape'), '' ORDER BY body) FROM orders WHERE queue = $1")
}

// finish lets the program run, and then looks for each effect exactly once.
func (s *stage) finish() {
	s.runUntil("", "exit status 0")
	if rows := s.rows(); rows != "abc" {
		s.t.Errorf("the rows are %q, want abc", rows)
	}
	if left := s.text("SELECT min(gid) FROM pg_prepared_xacts WHERE starts_with(gid, $1 || '.')"); left != "" {
		s.t.Errorf("%s is still prepared in the database", left)
	}
	if left := must(s.broker.Transactions(s.ctx)); len(left) > 0 {
		s.t.Errorf("still in doubt in the broker: %v", left)
	}
	s.play("broker restarts") // Whatever anything still holds goes back to the queue.
	if left := must(s.broker.PurgeQueue(s.ctx, s.queue)); left > 0 {
		s.t.Errorf("%d messages are still in the queue", left)
	}
}
