package clientcore_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/clientcore"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// inPieces is from a broker that takes pieces of 4 bytes.
func inPieces(maxMessageBytes, windowMessages int) []byte {
	return f(frame.TypeWelcome, 1, "test", heartbeat.Milliseconds(), maxMessageBytes, 4096, 4096, windowMessages, 64<<20, 4, 0)
}

func TestUnconfirmedMessagesAreResentInOrder(t *testing.T) {
	r := reconnecting(t)
	p := r.producer(clientcore.ProducerConfig{}, 9000)
	body := []byte("a")
	for ; body[0] <= 'c'; body[0]++ {
		r.ended(nil, with(p.SendAsync, clientcore.Message{Body: body, Transient: body[0] == 'c', Properties: map[string]any{string(body): nil}}))
	}
	r.Write(confirmed(1, 1, 9000))
	r.cut()
	later, flushed := with(p.Send, text("d")), start(p.Flush)

	r.reconnect(welcome)
	r.expect(`open-producer 1 2 "q" 1000 0 0 2 2`, "want 2 0 263")
	r.Write(confirmed(2, 0, 263+257))
	r.expect(`send 2 true 6 1 "\x81\x01\x81\xa1b\xc0b"`, "want 2 520 263")
	r.Write(confirmed(2, 1, 520))
	r.cut()

	r.reconnect(welcome)
	r.Write(confirmed(3, 0, 9000))
	r.expect(`open-producer 1 3 "q" 1000 0 0 2 3`, "want 3 0 263", `send 3 false 6 1 "\x81\x01\x81\xa1c\xc0c"`, `send 3 true 0 1 "d"`)
	r.waiting(flushed)
	r.Write(f(frame.TypeRefused, 3, 2, int(fault.Full), ""), confirmed(3, 2, 9000))
	r.ended(nil, flushed, with(p.Await, 3))
	r.ended(fault.Full, later)
}

func TestARefusalThatWasNotFinalIsForgotten(t *testing.T) {
	r := reconnecting(t)
	sent := with(r.producer(clientcore.ProducerConfig{}, 9000).Send, text("a"))
	r.Write(f(frame.TypeRefused, 1, 1, int(fault.Full), ""))
	r.cut()
	r.reconnect(welcome)
	r.Write(confirmed(2, 0, 9000), confirmed(2, 1, 9000))
	r.ended(nil, sent)
}

func TestALongBodyStartsAgain(t *testing.T) {
	r := connectAgainAndAgain(t, clientcore.Reconnect{}, inPieces(30, 9))
	p := r.producer(clientcore.ProducerConfig{}, 260+258+260)
	first, second := with(p.Send, text("abcdef")), with(p.Send, text("ghijkl"))
	r.expect(`piece 1 6 4 "abcd"`, `send 1 true 0 2 "ef"`, `piece 1 6 4 "ghij"`, "want 1 778 258")
	r.cut()
	r.reconnect(inPieces(30, 9))
	r.Read()
	r.Write(confirmed(2, 0, 9000))
	r.expect(`piece 2 6 4 "abcd"`, `send 2 true 0 2 "ef"`, `piece 2 6 4 "ghij"`, `send 2 true 0 2 "kl"`)
	r.Write(confirmed(2, 2, 9000))
	r.ended(nil, first, second)
}

func TestAStreamedBodyFailsAndLeavesTheNumberingWhole(t *testing.T) {
	for _, sent := range []bool{false, true} {
		r := connectAgainAndAgain(t, clientcore.Reconnect{}, inPieces(30, 9))
		p := r.producer(clientcore.ProducerConfig{}, 9000)
		with(p.SendAsync, text("a"))
		u := p.Upload(clientcore.Message{}, -1)
		with(u.Write, []byte("bcde"))
		finished, after := with(u.Finish, []byte("f")), with(p.Send, text("g"))
		r.expect(`send 1 true 0 1 "a"`, `piece 1 0 4 "bcde"`)
		want := []string{`open-producer 1 2 "q" 9 0 0 2 1`, "want 2 0 257", `send 2 true 0 1 "a"`, `send 2 true 0 1 "g"`}
		if sent {
			r.Write(confirmed(1, 1, 9000))
			r.expect(`send 1 true 0 1 "f"`, `send 1 true 0 1 "g"`)
			finished = with(p.Await, finished.Number)
			want = []string{`open-producer 1 2 "q" 9 0 0 2 3`, "want 2 0 257", `send 2 true 0 1 "g"`}
		}
		r.cut()
		if r.ended(clientcore.ErrConnectionLost, finished); errors.Is(finished.Err, fault.OutcomeUnknown) != sent {
			t.Errorf("sent is %v, and the error %v", sent, finished.Err)
		}
		r.reconnect(inPieces(30, 9))
		r.Write(confirmed(2, 0, 9000))
		r.expect(want...)
		r.Write(confirmed(2, len(want)-2, 9000))
		r.ended(nil, after)
	}
}

func TestResendsKeepToTheNewLimits(t *testing.T) {
	r := connectAgainAndAgain(t, clientcore.Reconnect{}, inPieces(30, 9))
	p := r.producer(clientcore.ProducerConfig{}, 2*257)
	small, large := with(p.Send, text("a")), with(p.Send, text("b"))
	blocked := with(p.Send, text("cde"))
	r.cut()
	r.reconnect(inPieces(2, 1))
	r.ended(fault.TooLarge, blocked)
	r.Write(confirmed(2, 0, 9000))
	r.expect(`open-producer 1 2 "q" 1 0 0 2 1`, "want 2 0 257", `send 2 true 0 1 "a"`)
	r.Write(confirmed(2, 1, 9000))
	r.expect(`send 2 true 0 1 "b"`)
	r.Write(confirmed(2, 2, 9000))
	r.ended(nil, small, large)

	large = with(p.Send, text("fg"))
	r.cut()
	r.reconnect(inPieces(1, 1))
	r.expect()
	r.ended(fault.OutcomeUnknown, large)
}

func TestAClosingProducerResendsUntilItsCloseIsWritten(t *testing.T) {
	for _, patient := range []bool{true, false} {
		r := reconnecting(t)
		p := r.producer(clientcore.ProducerConfig{}, 9000)
		sent, closed := with(p.Send, text("a")), start(p.Close)
		if !patient {
			closed.Cancel(errGaveUp)
		}
		r.cut()
		if r.reconnect(welcome); !patient {
			r.expect()
			r.ended(clientcore.ErrConnectionLost, sent)
			continue
		}
		r.Write(confirmed(2, 0, 9000))
		r.expect(`open-producer 1 2 "q" 1000 0 0 2 1`, "want 2 0 257", `send 2 true 0 1 "a"`)
		r.Write(confirmed(2, 1, 9000))
		r.expect("close-link 2 0")
		r.Write(f(frame.TypeLinkClosed, 2, 0, ""))
		r.ended(nil, sent, closed)
	}
}

func TestAFailedLinkIsReopenedWhileThatHelps(t *testing.T) {
	r := reconnecting(t)
	p := r.producer(clientcore.ProducerConfig{}, 9000)
	link := 1
	fail := func(times, sequence int) {
		t.Helper()
		for range times {
			r.Write(f(frame.TypeLinkClosed, link, int(fault.Internal), "restarted"))
			link++
			r.Write(confirmed(link, 0, 9000))
			r.expect(fmt.Sprintf(`open-producer 1 %d "q" 1000 0 0 2 %d`, link, sequence), fmt.Sprintf("want %d 0 257", link), fmt.Sprintf(`send %d true 0 1 "a"`, link))
		}
	}
	sent := with(p.Send, text("a"))
	fail(5, 1)
	r.Write(confirmed(link, 1, 9000))
	r.ended(nil, sent)
	sent = with(p.Send, text("a"))
	fail(5, 2)
	r.Write(f(frame.TypeLinkClosed, link, int(fault.Internal), "restarted"))
	r.expect()
	r.ended(fault.Internal, sent)
}

func TestAHoldEndsWithItsStream(t *testing.T) {
	r := reconnecting(t)
	p := r.producer(clientcore.ProducerConfig{}, 0)
	r.Write(f(frame.TypeHeld, 1, int(fault.DiskLow), ""))
	changed := with(p.AwaitHeld, p.Held())
	r.cut()
	if r.ended(nil, changed); p.Held() != nil {
		t.Error("it is still held")
	}
}
