package peer_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/supervision/seeded"
	"github.com/troupemq/troupe/wire/amqp/codec"
	"github.com/troupemq/troupe/wire/amqp/peer"
)

func TestMessagesArriveWholeWithinCreditWindowAndFrameSize(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		s := newScript(t, codec.Open{MaxFrameBytes: codec.Some(rapid.Uint32Range(512, 600).Draw(t, "frame size"))}, 0)
		var want, got [][]byte
		var frames, begun uint32
		for i, size := range rapid.SliceOfN(rapid.IntRange(0, 2000), 1, 12).Draw(t, "sizes") {
			want = append(want, bytes.Repeat([]byte{byte(i), 'a', 'b'}, size)[:size])
		}
		for sent, more := 0, false; len(got) < len(want) || more; {
			// The flow may have left before the last frames came.
			messages, window, lag := rapid.Uint32Range(1, 3).Draw(t, "credit"), rapid.Uint32Range(1, 6).Draw(t, "window"), rapid.Uint32Range(0, 2).Draw(t, "lag")
			messageLimit, frameLimit := begun+messages, frames+window
			s.says(frame(credit(begun-lag, messages+lag, frames-lag, window+lag)))
			for ; sent < len(want) && s.sender.Ready(); sent++ {
				message := slices.Clone(want[sent])
				_, err := s.sender.Send(message, nil)
				check(t, err)
				clear(message)
			}
			before := frames
			for _, f := range s.hears() {
				var transfer codec.Transfer
				if decode(t, f, &transfer); !more {
					if transfer.ID != codec.Some(begun) || transfer.Tag == nil || !transfer.Format.Set {
						t.Fatalf("message %d starts with %+v", begun, transfer)
					}
					got, begun = append(got, nil), begun+1
				}
				got[begun-1], more, frames = append(got[begun-1], f.payload...), transfer.More, frames+1
			}
			if frames == before || frames > frameLimit || begun > messageLimit {
				t.Fatalf("frames from %d to %d of %d allowed; %d messages of %d", before, frames, frameLimit, begun, messageLimit)
			}
		}
		if !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestEachMessageGetsTheFirstOutcomeThatCoversIt(t *testing.T) {
	type message struct {
		link   *peer.Link
		number uint64
	}
	seeded.Check(t, func(t *rapid.T) {
		s := newScript(t, codec.Open{}, 99)
		other, err := s.NewSender(codec.Target{})
		check(t, err)
		otherCredit := credit(0, 99, 0, 99)
		otherCredit.Handle = codec.Some(0)
		s.says(frame(&codec.Attach{Name: "c-3", Receiver: true, Target: &codec.Target{}}), frame(credit(0, 99, 0, 99)), frame(otherCredit))
		var byID []message
		want, got := map[message]codec.Descriptor{}, map[message]codec.Descriptor{}
		for range 40 {
			if rapid.IntRange(0, 3).Draw(t, "step") > 0 {
				link := []*peer.Link{s.sender, other}[rapid.IntRange(0, 1).Draw(t, "link")]
				number, err := link.Send([]byte("m"), nil)
				check(t, err)
				byID = append(byID, message{link, number})
				continue
			}
			first, span := rapid.IntRange(-3, len(byID)+1).Draw(t, "first"), rapid.IntRange(0, 8).Draw(t, "span")
			outcome := rapid.SampledFrom([]codec.Descriptor{codec.Accepted, codec.Rejected, codec.Released}).Draw(t, "outcome")
			for id := max(first, 0); id <= first+span && id < len(byID); id++ {
				if want[byID[id]] == 0 {
					want[byID[id]] = outcome
				}
			}
			d := codec.Disposition{Receiver: true, First: uint32(first), Last: codec.Some(uint32(first + span)), Settled: true, State: codec.State{Outcome: outcome}}
			for _, e := range s.says(frame(&d)) {
				for n := e.First; n < e.First+e.Count; n++ {
					got[message{e.Link, n}] += e.State.Outcome // A second outcome spoils the first.
				}
			}
		}
		for m, outcome := range want {
			if got[m] != outcome || len(got) != len(want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	})
}

func TestAnOutcomeThatIsNotSettledIsSettledByTheSender(t *testing.T) {
	s := newScript(t, codec.Open{}, 9)
	s.says(frame(credit(0, 1, 0, 9)))
	_, err := s.sender.Send([]byte("m"), nil)
	check(t, err)
	events := s.says(frame(&codec.Disposition{Receiver: true}), frame(&codec.Disposition{Receiver: true, State: accepted}))
	var answer codec.Disposition
	if s.hearsOnly(&codec.Transfer{}, &answer); len(events) != 1 || events[0].State.Outcome != codec.Accepted || !answer.Settled || answer.Receiver {
		t.Errorf("got %+v, and answered %+v", events, answer)
	}
}

func TestATransactionsIDMayBeLongerThanTheSpecificationAllows(t *testing.T) {
	s := newScript(t, codec.Open{MaxFrameBytes: codec.Some(512)}, 9)
	s.says(frame(credit(0, 1, 0, 9)))
	_, err := s.sender.Send(make([]byte, 300), make([]byte, 500))
	wantError(t, err, "transaction's id")
	_, err = s.sender.Send(make([]byte, 300), make([]byte, 256))
	check(t, err)
	var last codec.Transfer
	if s.hearsOnly(&codec.Transfer{}, &last); len(last.State.Tx) != 256 {
		t.Errorf("got %+v", last)
	}
}

func TestACommitSpellsOutThatItDoesNotFail(t *testing.T) {
	_, fields := codec.Value(codec.AppendComposite(nil, &codec.Discharge{Tx: []byte("t")})).Described()
	if !bytes.Equal(fields, codec.ListOf([]byte("t"), false)) {
		t.Errorf("got %x", fields)
	}
}

func TestADrainUsesUpASendersCredit(t *testing.T) {
	s := newScript(t, codec.Open{}, 9)
	drain := credit(0, 5, 0, 9)
	drain.Drain = true
	s.says(frame(drain))
	var answer codec.Flow
	if s.hearsOnly(&answer); answer.DeliveryCount != codec.Some(5) || answer.Credit != codec.Some(0) || !answer.Drain || s.sender.Ready() {
		t.Errorf("got %+v", answer)
	}
}

func TestABrokerThatDoesNotReadHoldsTheSenderBack(t *testing.T) {
	s := newScript(t, codec.Open{}, math.MaxUint32)
	s.says(frame(credit(0, math.MaxUint32, 0, math.MaxUint32)))
	for sent := 0; s.sender.Ready(); sent++ {
		if _, err := s.sender.Send(make([]byte, 1<<10), nil); err != nil || sent > 1<<10 {
			t.Fatalf("%d sent: %v", sent, err)
		}
	}
	if s.hears(); !s.sender.Ready() {
		t.Error("it is still held back")
	}
}

func TestADetachGivesUpAMessageThatIsPartlySent(t *testing.T) {
	s := newScript(t, codec.Open{MaxFrameBytes: codec.Some(512)}, 1)
	s.says(frame(credit(0, 1, 0, 1)))
	_, err := s.sender.Send(make([]byte, 2000), nil)
	check(t, err)
	events := s.says(frame(&codec.Detach{Handle: sendHandle, Closed: true}), frame(&codec.Flow{IncomingWindow: 9}), frame(&codec.Disposition{Receiver: true, Settled: true}))
	if s.hearsOnly(&codec.Transfer{}, &codec.Detach{}); len(events) != 1 {
		t.Fatalf("got %+v", events)
	}
	wantError(t, events[0].Err, "gave no reason")
}

func TestFramesComeAsPartsAndOutcomesShareOneAcrossTheWrap(t *testing.T) {
	s := newScript(t, codec.Open{}, 1)
	s.receiver.Grant(4)
	var got []string
	for _, e := range s.says(
		delivery(firstCount-1, true, "lost"), frame(&codec.Transfer{Handle: receiveHandle, Aborted: true}),
		delivery(firstCount, true, "a"), frame(&codec.Transfer{Handle: receiveHandle}, 'b'),
		delivery(math.MaxUint32, false, "c"), delivery(0, false, "d"), delivery(1, false, "e"),
	) {
		state := accepted
		if got = append(got, string(e.Message)); e.More || e.Kind == peer.Aborted {
			continue
		} else if e.ID == 1 {
			state.Outcome = codec.Released
		}
		check(t, s.Settle(e.ID, state))
	}
	var run, last codec.Disposition
	var flow codec.Flow
	s.hearsOnly(&run, &last, &flow)
	if !slices.Equal(got, []string{"lost", "", "a", "b", "c", "d", "e"}) || run.First != firstCount || run.Last != codec.Some(0) || last.State.Outcome != codec.Released {
		t.Errorf("got %q, %+v and %+v", got, run, last)
	}
	if flow.DeliveryCount != codec.Some(3) || flow.Credit != codec.Some(0) || flow.NextIncomingID != codec.Some(5) {
		t.Errorf("got %+v", flow)
	}
}

func TestTheSessionsWindowIsRenewedInsideAMessage(t *testing.T) {
	s := newScript(t, codec.Open{}, 1)
	s.receiver.Grant(1)
	for range 4 {
		s.hearsOnly(&codec.Flow{})
		s.says(bytes.Repeat(delivery(0, true, ""), 10_000))
	}
}

func BenchmarkSendAndReceive(b *testing.B) {
	s := newScript(b, codec.Open{}, math.MaxInt32)
	s.says(frame(credit(0, math.MaxInt32, 0, math.MaxInt32)))
	s.receiver.Grant(math.MaxInt32)
	message, out := make([]byte, 1<<10), make([]byte, 0, 4<<10)
	input := delivery(0, false, string(message))
	b.ReportAllocs()
	for b.Loop() {
		e := s.Input(input)[0]
		if _, err := s.sender.Send(e.Message, nil); err != nil || s.Settle(e.ID, accepted) != nil {
			b.Fatal(err)
		}
		s.Output(out, cap(out))
	}
}
