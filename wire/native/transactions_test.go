package native_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/internal/wiretest"
)

// expectStarts is expect for frames of which only the beginning matters.
func (p *peer) expectStarts(want ...string) {
	p.tb.Helper()
	if got := wiretest.Describe(p.tb, p.Read()); !slices.EqualFunc(got, want, strings.HasPrefix) {
		p.tb.Fatalf("frames:\n got %q\nwant %q", got, want)
	}
}

func TestWorkIsNeverMergedAcrossTransactions(t *testing.T) {
	p := newRig(t).withLinks()
	p.write(f(frame.TypeBegin, 1, 1, 1500), send(producer, "a"), sendIn(1, "b"), sendIn(1, "c"), f(frame.TypeCommit, 1, 9, 1),
		f(frame.TypeBegin, 2, 2, 0), f(frame.TypeSettle, consumer, 1, 1, 0, 0), f(frame.TypeSettle, consumer, 2, 2, 0, 0, 2),
		f(frame.TypeSettle, consumer, 3, 3, 0, 0, 2), f(frame.TypeRollback, 2, 9, 2))
	p.expectBatches("1: Begin{1 1.5s} Publish{1 a} Publish{1 b c in 1} Commit{9 1}",
		"2: Begin{2 0s} Settle{2 1 1 0 0 0} Settle{2 2 3 0 0 2} Rollback{9 2}")
	p.post(actors.Answer{Session: 2, Request: 9}, actors.Answer{Session: 1, Request: 9, Err: fault.New(fault.RolledBack, "late")})
	p.expect(`answer 2 9 0 ""`, `answer 1 9 16 "late"`)
	p.write(f(frame.TypeCommit, 1, 9, 1))
	p.expectStarts("answer 1 9 17 ")
}

func TestASettleOfWhatIsNotHeldChangesNothing(t *testing.T) {
	p := newRig(t).withLinks()
	p.write(f(frame.TypeBegin, 2, 1, 0), f(frame.TypeSettle, consumer, 2, 2, 3, 1),
		f(frame.TypeSettle, consumer, 2, 2, 0, 2), f(frame.TypeSettle, consumer, 1, 5, 0, 3), f(frame.TypeSettle, consumer, 0, 1, 0, 0),
		f(frame.TypeSettle, consumer, 1, 3, 0, 4, 1), f(frame.TypeSettle, consumer, 1, 1, 0, 5, 8), f(frame.TypeSettle, consumer, 1, 4, 0, 6))
	p.expectStarts("refused 2 2 23 ", "refused 2 3 23 ", "refused 2 0 23 ", "refused 2 4 23 ", "refused 2 5 17 ")
	p.expectBatches("2: Begin{1 0s} Settle{2 2 2 3 1 0} Settle{2 1 4 0 6 0}")
}

func TestWorkThatMissesTheCoreRollsItsTransactionBack(t *testing.T) {
	for name, work := range map[string][]byte{
		"a send on a closed link":   join(f(frame.TypeCloseLink, producer, 0), sendIn(1, "a")),
		"a settle on a closed link": join(f(frame.TypeCloseLink, consumer, 0), f(frame.TypeSettle, consumer, 1, 1, 0, 0, 1)),
		"half a send":               f(frame.TypeSend, producer, true, 0, 2, []byte{1}, 4, 0, 0, 1),
	} {
		for _, way := range []struct {
			start, end []byte
			command    string
		}{
			{f(frame.TypeBegin, 1, 1, 0), f(frame.TypeCommit, 1, 9, 1), "Rollback{9 1}"},
			{xa(1, frame.XAStart, 1), xa(9, frame.XAEnd, 1), "XA{9 5 {7 g b} 1 0s}"},
		} {
			t.Run(name, func(t *testing.T) {
				p := newRig(t).withLinks()
				p.write(way.start, work)
				p.batches = nil
				p.write(way.end)
				p.expectBatches("1: " + way.command)
				p.post(actors.Answer{Session: 1, Request: 9})
				p.expectStarts("answer 1 9 16 ")
			})
		}
	}
}

func TestASessionWaitsForItsIdentity(t *testing.T) {
	start := func() *peer {
		p := newRig(t).connect()
		p.write(hello, f(frame.TypeOpenSession, 1), f(frame.TypeIdentify, 1, 1, "me", 7), f(frame.TypeOpenTemporary, 1, 1, true, ""))
		p.Read()
		p.expectBatches("1: Identify{1 me 7}")
		return p
	}
	p := start()
	p.post(actors.Answer{Session: 1, Request: 1})
	p.expect(`answer 1 1 0 ""`)
	p.expectBatches("1: OpenTemporary{1 true }")
	p.post(actors.LinkOpened{Link: 1, Name: "temp.1"})
	p.expect(`link-opened 1 "temp.1"`)
	p.write(f(frame.TypeIdentify, 1, 2, "other", 7))
	p.expectStarts("answer 1 2 19 ")

	p = start()
	p.post(actors.Answer{Session: 1, Request: 1, Err: fault.New(fault.ClientIDInUse, "taken")})
	p.expect(`answer 1 1 22 "taken"`)
	p.expectBatches("1: CloseSession")

	p = start()
	p.Handler.Closed(nil)
	p.expectBatches("1: CloseSession")
}

func TestRequestsAndTransactionsAreBounded(t *testing.T) {
	p := newRig(t).withLinks()
	for tx := 1; tx <= frame.MaxTransactions+1; tx++ {
		p.write(f(frame.TypeBegin, 1, tx, 0))
	}
	p.write(f(frame.TypeCommit, 1, 1, frame.MaxTransactions+1), xa(2, frame.XAStart, 5000), xa(3, frame.XAForget+1, 0))
	p.expectStarts("answer 1 1 17 ", "answer 1 2 8 ", "answer 1 3 7 ")
	for request := range frame.MaxRequests {
		p.write(f(frame.TypeUnsubscribe, 1, request, "s"))
	}
	p.write(f(frame.TypeUnsubscribe, 2, 1, "s"))
	p.expectStarts("answer 2 1 8 ")
	if len(p.batches) != frame.MaxTransactions+frame.MaxRequests {
		t.Fatalf("the core was sent %d batches", len(p.batches))
	}

	p.post(actors.SessionClosed{Session: 1})
	p.Read()
	p.batches = nil
	p.write(f(frame.TypeBegin, 2, 5001, 0), f(frame.TypeCommit, 2, 1, 5001))
	p.expectBatches("2: Begin{5001 0s} Commit{1 5001}")
}

func TestALongRecoverComesInSeveralFrames(t *testing.T) {
	p := newRig(t).withLinks()
	part := strings.Repeat("x", actors.MaxXidBytes)
	branches := slices.Repeat([]actors.Branch{{Xid: actors.Xid{Format: -1 << 31, Global: part, Branch: part}, PreparedMillis: 1 << 41}}, actors.MaxTransactions)
	for request := range frame.MaxRecovers + 1 {
		p.write(xa(request, frame.XARecover, 0))
	}
	p.expectStarts("answer 1 4 8 ")
	p.post(actors.Answer{Session: 1, Request: 1, Branches: branches})

	var splitter frame.Splitter
	var reader frame.Reader
	listed := 0
	for data := p.Read(); len(data) > 0; {
		whole, rest, err := splitter.Next(data)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = reader.Begin(whole)
		answer, err := reader.Answer()
		if err != nil || answer.More != (len(rest) > 0) {
			t.Fatalf("after %d branches: %v, and more is %v", listed, err, answer.More)
		}
		listed, data = listed+len(answer.Branches), rest
	}
	if listed != len(branches) || p.Last {
		t.Errorf("listed %d branches, and closing is %v", listed, p.Last)
	}
}

func TestADuplicateIDMayBeTextOrBytes(t *testing.T) {
	key := actors.KeyOf([]byte("id"))
	for _, test := range []struct {
		value any
		want  actors.DuplicateKey
	}{{"id", key}, {[]byte("id"), key}, {"", actors.DuplicateKey{}}, {7, actors.DuplicateKey{}}} {
		p := newRig(t).withLinks()
		var got actors.DuplicateKey
		p.onBatch = func(_ uint64, batch actors.Commands) { got = batch[0].(actors.Publish).Messages[0].Duplicate }
		if p.write(sendWith(map[string]any{actors.DuplicateProperty: test.value})); got != test.want {
			t.Errorf("%#v gave the key %x", test.value, got)
		}
	}
}
