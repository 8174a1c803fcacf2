package main

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/troupemq/troupe/wire/client"
)

const bankWorkers = 6

var bankQueues = [2]string{"accounts.east", "accounts.west"}

// Accounts are messages. A transfer takes one from each queue, and sends each on to the other.
func TestTransfersKeepTheTotalThroughKills(t *testing.T) {
	dir, books := t.TempDir(), &books{}
	flags := []string{"--config", writeConfig(t, `settings: [{match: "#", max_deliveries: unlimited}]`)}
	random := rand.New(rand.NewPCG(*crashSeed, 0))
	b := serve(t, dir, flags...)
	conn := b.dial()
	for number := range bankAccounts {
		check(t, conn.Send(bounded(t), bankQueues[number%2], account{Number: number, Balance: openingBalance}.message()))
	}
	for kill := 1; kill <= *crashKills; kill++ {
		day := &bankDay{broker: b, books: books}
		if day.run(random); t.Failed() {
			t.Fatalf("at kill %d with -crash.seed=%d:\n%s", kill, *crashSeed, b.Log())
		}
		b = serve(t, dir, flags...)
		recoverTransfers(b, books)
	}

	var accounts []account
	for _, queue := range bankQueues {
		for _, d := range b.drain(queue) {
			var a account
			check(t, json.Unmarshal(d.Body, &a))
			accounts = append(accounts, a)
		}
	}
	check(t, books.audit(accounts))
	counts := map[fate]int{}
	for _, fate := range books.fates {
		counts[fate]++
	}
	t.Logf("transfers: %v", counts)
	if counts[committed] == 0 || counts[rolledBack] == 0 {
		t.Error("too little has happened")
	}
}

func transferXid(number int) client.Xid {
	return client.Xid{Format: 1, Global: strconv.Itoa(number), Branch: "bank"}
}

// recoverTransfers does what a transaction manager does after a crash, with the books for its log.
func recoverTransfers(b broker, books *books) {
	t, ctx, xa := b.t, bounded(b.t), b.dial().XA()
	list, err := xa.Recover(ctx)
	check(t, err)
	listed := map[client.Xid]bool{}
	for _, branch := range list {
		listed[branch.Xid] = true
	}
	for number, was := range books.fates {
		xid, now := transferXid(number), rolledBack
		switch {
		case was == prepared && !listed[xid]:
			t.Fatalf("transfer %d was prepared, and is lost", number)
		case was == committing, was == prepared && number%2 == 0:
			if now = committed; listed[xid] {
				check(t, xa.Commit(ctx, xid))
			}
		case was == preparing, was == prepared, was == rollingBack:
			if listed[xid] {
				check(t, xa.Rollback(ctx, xid))
			}
		default:
			continue
		}
		books.note(number, now)
		delete(listed, xid)
	}
	if len(listed) > 0 {
		t.Fatalf("in doubt, although decided or never prepared: %v", listed)
	}
}

// A bankDay is one life of the broker.
type bankDay struct {
	broker
	books *books
}

func (day *bankDay) run(random *rand.Rand) {
	ctx := bounded(day.t)
	// Wherever the kill falls, this one is left for recovery.
	check(day.t, day.newTeller(random).transfer(ctx, (*teller).prepareOnly))

	var tellers []*teller
	for range bankWorkers {
		tellers = append(tellers, day.newTeller(random))
	}
	var fuse atomic.Int64 // transfers left until the kill
	fuse.Store(1 + random.Int64N(150))
	var killed atomic.Bool
	var working sync.WaitGroup
	stop := make(chan struct{}, bankWorkers+1)
	for i, w := range tellers {
		how := []func(*teller, context.Context, transfer) error{(*teller).local, (*teller).twoPhase}[i%2]
		working.Go(func() {
			err := w.transfer(ctx, how)
			for ; err == nil; err = w.transfer(ctx, how) {
				if fuse.Add(-1) == 0 {
					stop <- struct{}{}
				}
			}
			cutOff := errors.Is(err, client.ErrConnectionLost) || errors.Is(err, client.ErrOutcomeUnknown) || errors.Is(err, client.ErrRolledBack)
			if !killed.Load() || !cutOff {
				day.t.Error(err)
			}
			stop <- struct{}{}
		})
	}
	<-stop
	killed.Store(true)
	day.Kill()
	working.Wait()
}

type teller struct {
	books  *books
	random *rand.Rand
	conn   *client.Conn
	subs   [2]*client.Subscription
}

func (day *bankDay) newTeller(random *rand.Rand) *teller {
	w := &teller{books: day.books, random: rand.New(rand.NewPCG(random.Uint64(), 0)), conn: day.dial()}
	for i, queue := range bankQueues {
		var err error
		w.subs[i], err = w.conn.Subscribe(bounded(day.t), queue, client.Prefetch(0, 0))
		check(day.t, err)
	}
	return w
}

type transfer struct {
	number   int
	taken    [2]*client.Delivery
	accounts [2]account
	abandon  bool
}

func (w *teller) transfer(ctx context.Context, how func(*teller, context.Context, transfer) error) (err error) {
	tr := transfer{number: w.books.open(), abandon: w.random.IntN(8) == 0}
	amount := 1 + w.random.IntN(100)
	for i, change := range []int{-amount, amount} {
		if tr.taken[i], err = w.subs[i].Receive(ctx); err != nil {
			return err
		}
		a := &tr.accounts[i]
		if err := json.Unmarshal(tr.taken[i].Body, a); err != nil {
			return err
		}
		a.Balance, a.Transfers = a.Balance+change, append(a.Transfers, tr.number)
	}
	return how(w, ctx, tr)
}

// work is a local transaction or an XA branch.
type work interface {
	Ack(*client.Delivery) error
	Send(context.Context, string, client.Message) error
}

func (tr transfer) book(ctx context.Context, in work) error {
	for i, d := range tr.taken {
		if err := in.Ack(d); err != nil {
			return err
		}
		if err := in.Send(ctx, bankQueues[1-i], tr.accounts[i].message()); err != nil {
			return err
		}
	}
	return nil
}

func (w *teller) local(ctx context.Context, tr transfer) error {
	tx, err := w.conn.Begin(ctx)
	if err != nil {
		return err
	}
	if err := tr.book(ctx, tx); err != nil {
		return err
	}
	if tr.abandon {
		return tx.Rollback(ctx)
	}
	switch err = tx.Commit(ctx); {
	case err == nil:
		w.books.note(tr.number, committed)
	case errors.Is(err, client.ErrOutcomeUnknown):
		w.books.note(tr.number, unknown)
	case !errors.Is(err, client.ErrRolledBack):
		return errors.New("the commit names no outcome: " + err.Error())
	}
	return err
}

func (w *teller) prepareOnly(ctx context.Context, tr transfer) error {
	branch, err := w.conn.XA().Start(ctx, transferXid(tr.number))
	if err != nil {
		return err
	}
	if err := tr.book(ctx, branch); err != nil {
		return err
	}
	if err := branch.End(ctx); err != nil {
		return err
	}
	return w.step(tr, preparing, prepared, func() error {
		_, err := w.conn.XA().Prepare(ctx, transferXid(tr.number))
		return err
	})
}

func (w *teller) twoPhase(ctx context.Context, tr transfer) error {
	if err := w.prepareOnly(ctx, tr); err != nil {
		return err
	}
	if tr.abandon {
		return w.step(tr, rollingBack, rolledBack, func() error { return w.conn.XA().Rollback(ctx, transferXid(tr.number)) })
	}
	return w.step(tr, committing, committed, func() error { return w.conn.XA().Commit(ctx, transferXid(tr.number)) })
}

// step notes a transfer's fate before and after a request of two-phase commit.
func (w *teller) step(tr transfer, during, after fate, request func() error) error {
	w.books.note(tr.number, during)
	err := request()
	if err == nil {
		w.books.note(tr.number, after)
	} else if errors.Is(err, client.ErrRolledBack) {
		w.books.note(tr.number, rolledBack)
	}
	return err
}
