package clientcore_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/clientcore"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/internal/wiretest"
)

var someXid = clientcore.Xid{Format: 7, Global: "g", Branch: "b"}

func answer(request int, code fault.Code, more ...any) []byte {
	return f(frame.TypeAnswer, append([]any{1, request, int(code), ""}, more...)...)
}

func sendIn(tx *clientcore.Tx, body string) *clientcore.Call {
	return start(func(call *clientcore.Call) { tx.Send("q", text(body), call) })
}

// sending returns transaction 1, which has sent a message on that link, and has the credit.
func (b *broker) sending(link, grantedBytes int) *clientcore.Tx {
	tx := b.conn.Begin(0)
	sent := sendIn(tx, "a")
	b.Read()
	b.Write(f(frame.TypeConfirmed, link, 0, grantedBytes))
	b.Read()
	b.ended(nil, sent)
	return tx
}

// decided checks that a commit has ended with one outcome, and cannot be taken for the other.
func (b *broker) decided(want error, call *clientcore.Call) {
	b.tb.Helper()
	if b.ended(want, call); errors.Is(call.Err, fault.RolledBack) && errors.Is(call.Err, fault.OutcomeUnknown) {
		b.tb.Fatalf("both outcomes: %v", call.Err)
	}
}

func TestACommitGoesOutWithItsWorkOnTheSameProducer(t *testing.T) {
	b := connect(t)
	s := b.subscription(config{PrefetchMessages: 100, PrefetchBytes: 100}, 3)
	b.receive(s, 3)
	other := b.sending(2, 9999)

	tx := b.conn.Begin(0)
	if err := errors.Join(tx.Ack(s, 1), tx.Ack(s, 2)); err != nil {
		t.Fatal(err)
	}
	if err := other.Ack(s, 2); !errors.Is(err, fault.NotHeld) || other.Err() != nil {
		t.Fatalf("a second ack gives %v, and leaves %v", err, other.Err())
	}
	plain := with(s.Ack, 3)
	b.ended(nil, sendIn(tx, "b"))
	commit := start(tx.Commit)
	b.expect("begin 1 2 0", "settle 1 1 2 0 0 2", "settle 1 3 3 0 1", "credit 1 103 103 3", `send 2 true 0 1 "b" 4 0 0 2`, "commit 1 1 2")
	b.waiting(commit, plain)
	b.Write(answer(1, 0))
	b.ended(nil, commit, start(tx.Commit), start(tx.Rollback))
	b.ended(fault.UnknownTransaction, sendIn(tx, "c"))
	b.expect()
}

func TestACommitWaitsUntilEverySendIsWritten(t *testing.T) {
	b := connect(t)
	tx := b.sending(1, 300)
	blocked := sendIn(tx, strings.Repeat("x", 3*frame.ChunkBytes))
	commit := start(tx.Commit)
	b.expect("want 1 300 196864")
	b.waiting(blocked, commit)
	b.Write(f(frame.TypeConfirmed, 1, 0, 1<<20))
	var frames []string
	for range 3 {
		frames = append(frames, wiretest.Describe(t, b.Pull(1))...)
	}
	if want := []string{"send 1 true 0 196608 <65536> 4 0 0 1", "chunk 1 <65536>", "chunk 1 <65536>", "commit 1 1 1"}; !slices.Equal(frames, want) {
		t.Fatalf("got %q", frames)
	}
}

func TestACommitWaitsForTheAckOfABodyThatIsStillComing(t *testing.T) {
	b, s, _ := downloading(t, 0)
	tx := b.conn.Begin(0)
	if err := tx.Ack(s, 1); err != nil {
		t.Fatal(err)
	}
	commit := start(tx.Commit)
	b.expect("begin 1 1 0", "more 1 1 10")
	b.Write(chunk("efghij"))
	if got := wiretest.Describe(t, b.Read()); got[0] != "settle 1 1 1 0 0 1" || got[len(got)-1] != "commit 1 1 1" {
		t.Fatalf("got %q", got)
	}
	b.waiting(commit)
}

func TestACommitThatHasNoAnswer(t *testing.T) {
	for name, interrupt := range map[string]func(*broker, *clientcore.Call){
		"cancelled": func(_ *broker, call *clientcore.Call) { call.Cancel(errGaveUp) },
		"cancelled with the other outcome": func(_ *broker, call *clientcore.Call) {
			call.Cancel(errors.Join(fault.RolledBack, fault.OutcomeUnknown))
		},
		"lost": func(b *broker, _ *clientcore.Call) { b.Handler.Closed(io.EOF) },
	} {
		t.Run(name+" before it is written", func(t *testing.T) {
			b := connect(t)
			tx := b.sending(1, 9999)
			commit := start(tx.Commit)
			interrupt(b, commit)
			if b.decided(fault.RolledBack, commit); b.conn.Err() == nil {
				b.expect("rollback 1 1 1")
				b.Write(answer(1, 0))
			}
			b.decided(fault.RolledBack, start(tx.Commit))
		})
		t.Run(name+" after", func(t *testing.T) {
			b := connect(t)
			tx := b.sending(1, 9999)
			commit := start(tx.Commit)
			b.expect("commit 1 1 1")
			interrupt(b, commit)
			if b.decided(fault.OutcomeUnknown, commit); b.conn.Err() != nil {
				b.decided(fault.OutcomeUnknown, start(tx.Commit))
				return
			}
			again := start(tx.Commit)
			b.Write(answer(1, 0))
			b.ended(nil, again)
		})
	}
}

func TestOnlyTwoAnswersMeanRolledBack(t *testing.T) {
	for code, want := range map[fault.Code]error{
		fault.RolledBack: fault.RolledBack, fault.UnknownTransaction: fault.RolledBack, fault.Internal: fault.OutcomeUnknown, fault.ShuttingDown: fault.OutcomeUnknown,
	} {
		b := connect(t)
		commit := start(b.sending(1, 9999).Commit)
		b.Read()
		b.Write(answer(1, code))
		b.decided(want, commit)
	}
}

func TestWorkThatWillNeverGoDoomsItsTransaction(t *testing.T) {
	for name, spoil := range map[string]func(*broker, *clientcore.Tx){
		"a bad message":    func(_ *broker, tx *clientcore.Tx) { sendIn(tx, strings.Repeat("x", maxMessageBytes+1)) },
		"a cancelled send": func(_ *broker, tx *clientcore.Tx) { sendIn(tx, strings.Repeat("x", 9999)).Cancel(errGaveUp) },
		"an aborted upload": func(_ *broker, tx *clientcore.Tx) {
			upload, _ := tx.Upload("q", clientcore.Message{}, -1)
			upload.Abort(errGaveUp)
		},
		"a producer that ends": func(b *broker, tx *clientcore.Tx) {
			sendIn(tx, "b")
			b.Write(f(frame.TypeLinkClosed, 2, 1, ""))
		},
		"a subscription that ends": func(b *broker, _ *clientcore.Tx) { b.Write(f(frame.TypeLinkClosed, 1, 1, "")) },
	} {
		t.Run(name, func(t *testing.T) {
			b := connect(t)
			s := b.subscription(config{PrefetchMessages: 100}, 1)
			b.receive(s, 1)
			tx := b.sending(2, 999)
			if err := tx.Ack(s, 1); err != nil {
				t.Fatal(err)
			}
			spoil(b, tx)
			commit := start(tx.Commit)
			if got := wiretest.Describe(t, b.Read()); got[len(got)-1] != "rollback 1 1 1" {
				t.Fatalf("got %q", got)
			}
			b.Write(answer(1, 0))
			b.decided(fault.RolledBack, commit)
		})
	}
}

func TestARollbackWithdrawsBlockedSends(t *testing.T) {
	b := connect(t)
	tx := b.sending(1, 300)
	blocked := sendIn(tx, "b")
	b.Read()
	rollback := start(tx.Rollback)
	b.ended(fault.RolledBack, blocked)
	b.expect("want 1 300 0", "rollback 1 1 1")
	b.Handler.Closed(io.EOF)
	b.ended(nil, rollback)
}

func TestCloseWaitsForACommitsAnswer(t *testing.T) {
	b := connect(t)
	commit := start(b.conn.Begin(0).Commit)
	start(b.conn.Close)
	b.expect("begin 1 1 0", "commit 1 1 1")
	b.Write(answer(1, 0))
	b.ended(nil, commit)
	b.expect(`close 0 ""`)
}

func TestOpenTransactionsAreBounded(t *testing.T) {
	b := connect(t)
	first := b.conn.Begin(0)
	for range frame.MaxTransactions - 1 {
		b.conn.Begin(0)
	}
	if err := b.conn.Begin(0).Err(); !errors.Is(err, fault.LimitExceeded) {
		t.Fatalf("one too many gives %v", err)
	}
	start(first.Rollback)
	b.Read()
	b.Write(answer(1, 0))
	if err := b.conn.Begin(0).Err(); err != nil {
		t.Fatal(err)
	}
}

func TestABindThatWasGivenUpIsUndone(t *testing.T) {
	for op, undo := range map[clientcore.XAOp]string{clientcore.XAStart: "5", clientcore.XAJoin: "4", clientcore.XAResume: "6"} {
		b := connect(t)
		var call clientcore.Call
		b.conn.Bind(op, someXid, 0, &call)
		b.Read()
		call.Cancel(errGaveUp)
		b.Write(answer(1, 0))
		b.expect("xa 1 2 " + undo + ` 1 0 0 "" ""`)
	}
}

func TestAnXAStepIsInDoubtOnlyOnceItIsWritten(t *testing.T) {
	b := connect(t)
	var early, late clientcore.Call
	b.conn.XA(clientcore.XACommit, someXid, &early)
	b.conn.XA(clientcore.XAPrepare, someXid, &late)
	if early.Cancel(errGaveUp); errors.Is(early.Err, fault.OutcomeUnknown) {
		t.Fatal(early.Err)
	}
	b.expect(`xa 1 1 7 0 0 7 "g" "b"`)
	b.Handler.Closed(io.EOF)
	b.ended(fault.OutcomeUnknown, &late)
}

func TestRecoverGathersItsFramesAndKeepsToTheLimit(t *testing.T) {
	b := connect(t)
	var call clientcore.Call
	got := b.conn.XA(clientcore.XARecover, clientcore.Xid{}, &call)
	for range frame.MaxRecovers {
		b.conn.XA(clientcore.XARecover, clientcore.Xid{}, new(clientcore.Call))
	}
	if asked := wiretest.Describe(t, b.Read()); len(asked) != frame.MaxRecovers {
		t.Fatalf("asked %q", asked)
	}
	one := []any{[]any{7, []byte("g"), []byte("b"), 20, 5, "a later field"}}
	b.Write(answer(1, 0, false, one, true))
	b.waiting(&call)
	b.Write(answer(1, 0, false, one))
	b.ended(nil, &call)
	if want := (clientcore.Branch{Xid: someXid, Heuristic: fault.HeuristicCommit, PreparedMillis: 5}); !slices.Equal(got.Branches, []clientcore.Branch{want, want}) {
		t.Fatalf("got %+v", got.Branches)
	}
	b.expect(`xa 1 5 11 0 0 0 "" ""`)
}

// FuzzAnswers has every call end, and no commit claim both outcomes, whatever the broker sends.
func FuzzAnswers(fuzz *testing.F) {
	fuzz.Add(slices.Concat(answer(1, 0), answer(2, 0, true), answer(3, 0, false, []any{[]any{1, []byte("g"), []byte{}, 0, 0}}, true), answer(3, 9)), uint8(4))
	fuzz.Add(slices.Concat(f(frame.TypeLinkClosed, 1, 25, ""), answer(4, 11), f(frame.TypeLinkOpened, 2, "temp.b"), f(frame.TypeLinkOpened, 3)), uint8(99))
	fuzz.Add(f(frame.TypeDeliver, 3, 1, 1, 0, 0, "q", false, true, 4, 0, []byte("\x81\x03\xa1c"), 4, 0, 0, "q", 2, 5, 10), uint8(1))
	fuzz.Fuzz(func(t *testing.T, input []byte, piece uint8) {
		b := connect(t)
		tx := b.sending(1, 300)
		start(b.conn.OpenReplies)
		b.Write(f(frame.TypeLinkOpened, 2, "temp.a"))
		calls := []*clientcore.Call{
			start(b.conn.Begin(0).Commit), sendIn(tx, "blocked"), start(tx.Commit),
			start(func(call *clientcore.Call) { b.conn.Bind(clientcore.XAStart, someXid, 0, call) }),
			start(func(call *clientcore.Call) { b.conn.XA(clientcore.XARecover, someXid, call) }),
			with(b.conn.Unsubscribe, "s"),
			start(func(call *clientcore.Call) { b.conn.Request("q", clientcore.Message{CorrelationID: "c"}, call) }),
		}
		b.Read()
		for part := range slices.Chunk(input, 1+int(piece)) {
			b.Write(part)
			wiretest.Describe(t, b.Read())
		}
		b.Handler.Closed(io.EOF)
		for _, call := range calls {
			b.decided(call.Err, call)
		}
	})
}
