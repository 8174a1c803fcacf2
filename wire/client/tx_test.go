package client_test

import (
	"bytes"
	"context"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/client"
)

func (r *rig) begin(options ...client.TxOption) *client.Tx {
	r.Helper()
	tx, err := r.conn.Begin(r.ctx, options...)
	r.must(err)
	return tx
}

func TestATransactionTakesEffectWholeOrNotAtAll(t *testing.T) {
	eachTransport(t, troupe.Config{}, func(r *rig) {
		r.send("in", "a")
		s := r.subscribe("in")
		for count, end := range []func(*client.Tx, context.Context) error{(*client.Tx).Rollback, (*client.Tx).Commit} {
			d, tx := r.receive(s, "a"), r.begin()
			if d.Count != count+1 {
				r.Fatalf("delivery %d has the count %d", count+1, d.Count)
			}
			r.must(tx.Ack(d))
			r.must(tx.Send(r.ctx, "out", text("b")))
			r.must(tx.SendFrom(r.ctx, "out", client.Message{}, strings.NewReader("c"), client.UnknownSize))
			r.must(tx.Send(r.ctx, "out", text("d")))
			r.must(tx.Send(r.ctx, "log", text("e")))
			r.drain("out")
			r.must(end(tx, r.ctx))
			r.must(tx.Rollback(r.ctx))
		}
		r.must(s.Close(r.ctx))
		r.drain("in")
		r.drain("out", "b", "c", "d")
		r.drain("log", "e")
	})
}

func TestAFailedSendRollsItsTransactionBack(t *testing.T) {
	r := newRig(t, troupe.Config{Settings: []troupe.Setting{{Match: "small", MaxMessages: 1, WhenFull: "fail"}}})
	r.send("small", "first")
	ended, cancel := context.WithCancel(r.ctx)
	cancel()
	for _, spoil := range []func(*client.Tx) error{
		func(tx *client.Tx) error { return tx.Send(r.ctx, "q", client.Message{TTL: -1}) },
		func(tx *client.Tx) error { return tx.Send(r.ctx, "bad name*", text("x")) },
		func(tx *client.Tx) error { return tx.Send(r.ctx, "small", text("x")) },
		func(tx *client.Tx) error { return tx.Send(ended, "q", text("x")) },
		func(tx *client.Tx) error {
			return tx.SendFrom(r.ctx, "q", client.Message{}, iotest.ErrReader(io.ErrNoProgress), 5)
		},
		func(tx *client.Tx) error { return tx.Commit(ended) },
	} {
		tx := r.begin()
		r.must(tx.Send(r.ctx, "q", text("a")))
		_ = spoil(tx) // A program that misses the error must not get half a transaction.
		r.fails(tx.Commit(r.ctx), client.ErrRolledBack)
		r.fails(tx.Send(r.ctx, "q", text("b")), client.ErrRolledBack)
		r.drain("q")
	}
}

func TestATransactionThatTimesOutGivesItsAcksBack(t *testing.T) {
	r := newRig(t, troupe.Config{})
	r.send("q", "a", "b")
	s := r.subscribe("q")
	a, b, tx := r.receive(s, "a"), r.receive(s, "b"), r.begin(client.TxTimeout(10*time.Millisecond))
	r.must(tx.Ack(a))
	r.receive(s, "a")
	r.must(tx.Ack(b)) // The client cannot know yet.
	r.fails(tx.Commit(r.ctx), client.ErrRolledBack)
	r.receive(s, "b")
}

func TestARepeatedOrForeignAckChangesNothing(t *testing.T) {
	r := newRig(t, troupe.Config{})
	r.send("q", "a", "b", "c")
	s := r.subscribe("q")
	a, b, c, tx := r.receive(s, "a"), r.receive(s, "b"), r.receive(s, "c"), r.begin()
	r.must(tx.Ack(b))
	r.must(a.Ack(r.ctx))
	foreign, err := r.connect().Begin(r.ctx)
	r.must(err)
	for _, err := range []error{tx.Ack(a), tx.Ack(b), b.Ack(r.ctx), b.Fail(r.ctx), a.Reject(r.ctx), foreign.Ack(c), tx.Ack(nil)} {
		r.fails(err, client.ErrNotHeld)
	}
	r.must(foreign.Commit(r.ctx))
	r.must(c.Ack(r.ctx))
	r.must(tx.Commit(r.ctx))
	r.must(s.Close(r.ctx))
	r.drain("q")
}

func TestAckThroughPassesOverATransactionsAcks(t *testing.T) {
	r := newRig(t, troupe.Config{})
	r.send("q", "a", "b", "c")
	s := r.subscribe("q")
	_, b, c, tx := r.receive(s, "a"), r.receive(s, "b"), r.receive(s, "c"), r.begin()
	r.must(tx.Ack(b))
	r.must(c.AckThrough(r.ctx))
	r.must(tx.Rollback(r.ctx))
	r.must(r.receive(s, "b").Ack(r.ctx))
	r.must(s.Close(r.ctx))
	r.drain("q")
}

func TestASubscriptionMayCloseBeforeTheCommit(t *testing.T) {
	r := newRig(t, troupe.Config{})
	r.send("q", "a", "b")
	s := r.subscribe("q")
	a, b, tx, late := r.receive(s, "a"), r.receive(s, "b"), r.begin(), r.begin()
	r.must(tx.Ack(a))
	r.must(s.Close(r.ctx))
	r.must(tx.Commit(r.ctx))
	r.fails(late.Ack(b), client.ErrRolledBack)
	r.fails(late.Commit(r.ctx), client.ErrRolledBack)
	r.drain("q", "b*")
}

func TestATransactionMayOutgrowMemoryAndTheSharedProducers(t *testing.T) {
	const queues, each = 80, 4
	r := newRig(t, troupe.Config{DataDir: t.TempDir(), MemoryLimit: 4 << 20})
	tx, body := r.begin(), bytes.Repeat([]byte("x"), 32<<10)
	for i := range queues * each {
		r.must(tx.Send(r.ctx, "q"+strconv.Itoa(i%queues), client.Message{Body: body, CorrelationID: strconv.Itoa(i / queues)}))
	}
	r.must(tx.Commit(r.ctx))
	for _, queue := range []string{"q0", "q79"} {
		s := r.subscribe(queue)
		for i := range each {
			if d := r.receive(s, string(body)); d.CorrelationID != strconv.Itoa(i) {
				t.Fatalf("message %d of %s is %s", i, queue, d.CorrelationID)
			}
		}
	}
}

// relay has each of several goroutines move its share of count messages from in to out, one a transaction.
func (r *rig) relay(workers, count int, connect func() *client.Conn) {
	var group sync.WaitGroup
	for worker := range workers {
		conn := connect()
		s, err := conn.Subscribe(r.ctx, "in"+strconv.Itoa(worker))
		r.must(err)
		group.Go(func() {
			for range count / workers {
				if err := relayOne(r.ctx, conn, s); err != nil {
					r.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
}

func relayOne(ctx context.Context, conn *client.Conn, s *client.Subscription) error {
	d, err := s.Receive(ctx)
	if err != nil {
		return err
	}
	tx, err := conn.Begin(ctx)
	if err != nil {
		return err
	}
	_, _ = tx.Ack(d), tx.Send(ctx, "out", d.Message) // A failure shows in the commit.
	return tx.Commit(ctx)
}

func (r *rig) fillInputs(workers, count int) {
	for worker := range workers {
		p := r.producer("in" + strconv.Itoa(worker))
		for i := range count / workers {
			_, err := p.SendAsync(r.ctx, text(strconv.Itoa(i*workers+worker)))
			r.must(err)
		}
		r.must(p.Close(r.ctx))
	}
}

func TestConcurrentTransactionsShareAConnection(t *testing.T) {
	const workers, count = 8, 400
	r := newRig(t, troupe.Config{DataDir: t.TempDir(), Listen: onTCP})
	r.fillInputs(workers, count)
	r.relay(workers, count, func() *client.Conn { return r.conn })
	s, seen := r.subscribe("out", client.LazyAck(count)), map[string]bool{}
	for range count {
		d, err := s.Receive(r.ctx)
		r.must(err)
		seen[string(d.Body)] = true
	}
	if r.must(s.Close(r.ctx)); len(seen) != count {
		t.Errorf("%d different messages of %d", len(seen), count)
	}
	r.drain("out")
}

func BenchmarkTransactions(b *testing.B) {
	const workers = 16
	r := newRig(b, troupe.Config{DataDir: b.TempDir(), Listen: onTCP})
	r.fillInputs(workers, b.N)
	b.ReportAllocs()
	b.ResetTimer()
	r.relay(workers, b.N, func() *client.Conn { return r.conn })
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "commits/s")
}

func TestADuplicateIsDroppedInAndOutOfTransactions(t *testing.T) {
	r := newRig(t, troupe.Config{})
	r.must(r.conn.Send(r.ctx, "q", client.Message{Body: []byte("a"), DuplicateID: "one"}))
	r.must(r.conn.Send(r.ctx, "q", client.Message{Body: []byte("b"), Properties: map[string]any{"_AMQ_DUPL_ID": []byte("one")}}))
	tx := r.begin()
	r.must(tx.Send(r.ctx, "q", client.Message{Body: []byte("c"), DuplicateID: "two"}))
	r.must(tx.Commit(r.ctx))
	r.must(r.conn.Send(r.ctx, "q", client.Message{Body: []byte("d"), DuplicateID: "two"}))
	r.drain("q", "a", "c")
}
