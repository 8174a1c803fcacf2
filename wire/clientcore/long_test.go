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

// connectSmall is to a broker that takes pieces of 4 bytes, heads of 20 and messages of 30.
func connectSmall(tb testing.TB) *broker {
	b := dial(tb)
	b.Write(preamble, f(frame.TypeWelcome, 1, "test", heartbeat.Milliseconds(), 30, 4096, 4096, 65536, 64<<20, 4, 276))
	return b
}

func TestALongBodyIsPaidForPieceByPiece(t *testing.T) {
	b := connectSmall(t)
	p := b.producer(clientcore.ProducerConfig{}, 260)
	first, second := with(p.Send, text("abcdefghij")), with(p.SendAsync, text("k"))
	b.expect(`piece 1 10 4 "abcd"`, "want 1 260 260")
	b.Write(f(frame.TypeRecall, 1))
	b.expect("want 1 260 260")
	b.Write(f(frame.TypeConfirmed, 1, 0, 2000))
	b.expect(`piece 1 10 4 "efgh"`, `send 1 true 0 2 "ij"`, `send 1 true 0 1 "k"`)
	b.waiting(first)
	b.Write(f(frame.TypeConfirmed, 1, 1, 2000))
	if b.ended(nil, first, second); first.Number != 1 || second.Number != 2 {
		t.Errorf("numbered %d and %d", first.Number, second.Number)
	}
}

func TestALargeHeadTravelsWithoutItsBody(t *testing.T) {
	b := connectSmall(t)
	p := b.producer(clientcore.ProducerConfig{}, 2000)
	headOf := func(sizeBytes int) clientcore.Message {
		return clientcore.Message{Body: []byte("a"), Properties: map[string]any{"k": strings.Repeat("v", sizeBytes-6)}}
	}
	b.ended(fault.TooLarge, with(p.SendAsync, headOf(21)))
	b.ended(nil, with(p.SendAsync, headOf(20)))
	b.expect(`piece 1 1 1 "a"`, `send 1 true 20 0 "\x81\x01\x81\xa1k\xaevvvvvvvvvvvvvv"`)
}

func TestACancelledSendAbortsItsPieces(t *testing.T) {
	b := connectSmall(t)
	p := b.producer(clientcore.ProducerConfig{}, 260)
	first, second := with(p.Send, text("abcdefghij")), with(p.SendAsync, text("k"))
	b.Read()
	first.Cancel(errGaveUp)
	b.Write(f(frame.TypeConfirmed, 1, 0, 2000))
	b.expect("abort 1", "want 1 260 257", `send 1 true 0 1 "k"`)
	if first.Number != 0 || second.Number != 1 {
		t.Errorf("numbered %d and %d", first.Number, second.Number)
	}
}

func TestAnUploadKeepsItsPlace(t *testing.T) {
	b := connectSmall(t)
	p := b.producer(clientcore.ProducerConfig{}, 2000)
	u := p.Upload(clientcore.Message{}, -1)
	later := with(p.SendAsync, text("z"))
	b.ended(nil, with(u.Write, []byte("abcde")))
	b.expect(`piece 1 0 4 "abcd"`, `piece 1 0 1 "e"`)
	b.waiting(later)
	finished := with(u.Finish, []byte("f"))
	b.expect(`send 1 true 0 1 "f"`, `send 1 true 0 1 "z"`)
	if b.ended(nil, finished, later); finished.Number != 1 {
		t.Errorf("numbered %d", finished.Number)
	}
}

func TestAFailedUploadLeavesItsProducerUsable(t *testing.T) {
	for name, test := range map[string]struct {
		sizeBytes int64
		fail      func(*clientcore.Upload)
		want      error
	}{
		"aborted":        {-1, func(u *clientcore.Upload) { u.Abort(errGaveUp) }, errGaveUp},
		"over the limit": {-1, func(u *clientcore.Upload) { with(u.Write, make([]byte, 30)) }, fault.TooLarge},
		"too long":       {2, func(u *clientcore.Upload) { with(u.Write, []byte("bc")) }, fault.InvalidValue},
		"too short":      {3, func(u *clientcore.Upload) { with(u.Finish, []byte("b")) }, fault.InvalidValue},
	} {
		t.Run(name, func(t *testing.T) {
			b := connectSmall(t)
			p := b.producer(clientcore.ProducerConfig{}, 2000)
			u := p.Upload(clientcore.Message{}, test.sizeBytes)
			with(u.Write, []byte("a"))
			with(p.SendAsync, text("z"))
			b.Read()
			test.fail(u)
			b.ended(test.want, with(u.Finish, nil))
			b.expect("abort 1", `send 1 true 0 1 "z"`)
		})
	}
}

func TestAnUploadIsGatheredForABrokerWithoutPieces(t *testing.T) {
	b := connect(t)
	u := b.producer(clientcore.ProducerConfig{}, 2000).Upload(clientcore.Message{}, -1)
	b.ended(nil, with(u.Write, []byte("ab")), with(u.Write, []byte("c")), with(u.Finish, []byte("d")))
	b.expect(`send 1 true 0 4 "abcd"`)
}

func TestAHoldExplainsWhatIsCancelled(t *testing.T) {
	b := connectSmall(t)
	p := b.producer(clientcore.ProducerConfig{}, 257)
	calls := []*clientcore.Call{
		with(p.Send, text("a")), start(p.Flush), with(p.Send, text("b")), with(p.Upload(clientcore.Message{}, -1).Write, []byte("c")),
	}
	changed := with(p.AwaitHeld, nil)
	b.waiting(changed)
	b.Write(f(frame.TypeHeld, 1, 14, "1 MiB free"))
	b.ended(nil, changed)
	for _, call := range calls {
		call.Cancel(errGaveUp)
	}
	b.ended(errGaveUp, calls...)
	b.ended(fault.DiskLow, calls...)

	changed = with(p.AwaitHeld, p.Held())
	b.Write(f(frame.TypeHeld, 1, 14, "1 MiB free"))
	b.waiting(changed)
	b.Write(f(frame.TypeHeld, 1, 0, ""))
	if b.ended(nil, changed); p.Held() != nil {
		t.Errorf("still held: %v", p.Held())
	}
	changed = with(p.AwaitHeld, nil)
	b.Handler.Closed(io.EOF)
	b.ended(clientcore.ErrConnectionLost, changed)
}

func chunk(data string) []byte { return f(frame.TypeChunk, 1, []byte(data)) }

var longDelivery = f(frame.TypeDeliver, 1, 1, 0, 0, 0, "q", false, true, 0, 10, []byte("abcd"))

// downloading has received a body of 10 bytes, of which the window's 4 have come.
func downloading(tb testing.TB, autoAckBatch int) (*broker, *clientcore.Subscription, *clientcore.Download) {
	b := connect(tb)
	s := b.subscription(clientcore.SubscriptionConfig{PrefetchMessages: 10, PrefetchBytes: 100, BodyWindowBytes: 4, AutoAckBatch: autoAckBatch}, 0)
	b.Write(longDelivery)
	received := start(s.Receive)
	b.ended(nil, received)
	b.expect()
	return b, s, received.Delivery.Download
}

func (b *broker) reads(d *clientcore.Download, most int, want string, wantErr error) {
	b.tb.Helper()
	into := make([]byte, most)
	if n, err := d.Read(into); string(into[:n]) != want || !errors.Is(err, wantErr) {
		b.tb.Fatalf("read %q, %v; want %q, %v", into[:n], err, want, wantErr)
	}
}

func TestADownloadComesAsItIsRead(t *testing.T) {
	b, _, d := downloading(t, 1)
	b.reads(d, 1, "a", nil)
	b.expect()
	b.reads(d, 9, "bcd", nil)
	b.expect("more 1 1 8")
	ready := start(d.Await)
	b.waiting(ready)
	b.Write(chunk("ef"), chunk("gh"))
	b.ended(nil, ready)
	b.reads(d, 3, "efg", nil)
	b.expect("more 1 1 10")
	b.Write(chunk("ij"))
	b.expect("credit 1 11 110 10")
	b.reads(d, 9, "hij", nil)
	b.expect("settle 1 1 1 0 1")
	b.reads(d, 9, "", io.EOF)
}

func TestAnEarlyAckAndItsCloseWaitForTheLastChunk(t *testing.T) {
	b, s, d := downloading(t, 0)
	acked, closed := with(s.Ack, 1), start(s.Close)
	b.reads(d, 9, "", clientcore.ErrDiscarded)
	b.Write(chunk("efghi"))
	b.expect("more 1 1 10")
	b.Write(chunk("j"))
	b.expect("settle 1 1 1 0 1", "close-link 1 1")
	b.Write(f(frame.TypeLinkClosed, 1, 0, ""))
	b.ended(nil, acked, closed)
}

func TestADownloadThatIsCutOffNeverEndsWell(t *testing.T) {
	b, s, d := downloading(t, 1)
	s.Close(nil)
	b.expect("close-link 1 1")
	b.reads(d, 9, "", clientcore.ErrClosed)

	b, _, d = downloading(t, 1)
	b.Write(chunk("e"))
	if b.reads(d, 9, "", clientcore.ErrConnectionLost); !strings.Contains(b.conn.Err().Error(), "room for 0") {
		t.Errorf("past the window: %v", b.conn.Err())
	}
}

func TestAnUnwantedDownloadIsReleasedBeforeNewCredit(t *testing.T) {
	b := connect(t)
	s := b.subscription(clientcore.SubscriptionConfig{PrefetchBytes: 100, BodyWindowBytes: 4}, 0)
	impatient := start(s.Receive)
	b.Read()
	impatient.Cancel(errGaveUp)
	b.Read()
	b.Write(longDelivery)
	start(s.Receive)
	b.expect("more 1 1 10")
	b.Write(chunk("efghij"))
	b.expect("settle 1 1 1 1 0", "credit 1 2 110 10")
}

// FuzzLongBodies checks that no bytes from a broker crash a client that is in
// the middle of a download and an upload, or leave their calls waiting for ever.
func FuzzLongBodies(fuzz *testing.F) {
	head := wiretest.Pack(map[int]any{1: map[string]any{"k": 1}})
	fuzz.Add(slices.Concat(chunk("efghij"), f(frame.TypeDeliver, 1, 2, 0, 0, 0, "q", false, true, len(head), 5, head[:2]),
		chunk(string(head[2:])+"a"), f(frame.TypeHeld, 2, 14, ""), f(frame.TypeConfirmed, 2, 0, 999), f(frame.TypeLinkClosed, 1, 1, "")), uint8(5), true)
	fuzz.Add(slices.Concat(chunk("ef"), longDelivery), uint8(0), false)
	fuzz.Fuzz(func(t *testing.T, input []byte, piece uint8, acking bool) {
		b, s, d := downloading(t, 0)
		p := b.conn.OpenProducer("q", clientcore.ProducerConfig{}, nil)
		b.reads(d, 4, "abcd", nil)
		calls := []*clientcore.Call{start(d.Await), start(s.Receive), with(p.Upload(clientcore.Message{}, -1).Finish, []byte("a")), with(p.AwaitHeld, nil)}
		if acking {
			calls = append(calls, with(s.Ack, 1))
		}
		for part := range slices.Chunk(input, 1+int(piece)) {
			b.Write(part)
			_, _ = d.Read(make([]byte, piece))
			wiretest.Describe(t, b.Read())
		}
		b.Handler.Closed(io.EOF)
		for i, call := range calls {
			if !call.Done() {
				t.Fatalf("call %d never ended", i)
			}
		}
	})
}
