package compressed

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/internal/wiretest"
)

// An end is a layer with a stream below it, and itself as the handler above.
type end struct {
	wiretest.Stream
	conn        *Conn
	toSay       []byte
	heard       []byte
	pauseAtOnce bool
	cause       error
}

func newEnd(toSay []byte) *end {
	e := &end{toSay: toSay}
	e.conn = NewConn(&e.Stream, func(supervision.Stream) supervision.Handler { return e })
	e.Handler, e.Woken = e.conn, true
	return e
}

func (e *end) Input(data []byte) {
	e.heard = append(e.heard, data...)
	e.conn.Pause(e.pauseAtOnce)
}

func (e *end) Output(scratch []byte, room int) ([]byte, bool) {
	n := min(room, len(e.toSay))
	scratch, e.toSay = append(scratch, e.toSay[:n]...), e.toSay[n:]
	return scratch, false
}

func (e *end) Closed(cause error) { e.cause = cause }

func TestBytesArriveHoweverTheyAreCut(t *testing.T) {
	noise := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	text := bytes.Repeat([]byte(`{"shop":17,"item":"tea"}`), 30_000)
	for _, plain := range [][]byte{[]byte("a"), noise, text, slices.Concat(text, noise, text)} {
		packed := newEnd(plain).Read()
		if len(packed) > len(plain)+32 || len(plain) >= len(text) && len(packed) > len(plain)/10 {
			t.Errorf("%d bytes were packed into %d", len(plain), len(packed))
		}
		for _, cutBytes := range []int{3 + len(packed)/300, len(packed)} {
			e := newEnd(nil)
			for part := range slices.Chunk(packed, cutBytes) {
				e.Write(part)
				e.Read()
			}
			if !bytes.Equal(e.heard, plain) || e.Paused || e.conn.held != nil {
				t.Errorf("in reads of %d, %d bytes of %d came; paused %v, held %d", cutBytes, len(e.heard), len(plain), e.Paused, cap(e.conn.held))
			}
		}
	}
}

func TestABombIsUnpackedATurnAtATimeAndNotDuringAPause(t *testing.T) {
	const plainBytes = 2 << 20
	e := newEnd(nil)
	e.Write(newEnd(make([]byte, plainBytes)).Read())
	first := len(e.heard)
	if first > turnBytes+maxBlockBytes || !e.Paused {
		t.Fatalf("one read gave %d bytes; paused %v", first, e.Paused)
	}
	e.pauseAtOnce = true
	if e.Read(); len(e.heard) > first+maxBlockBytes {
		t.Fatalf("%d bytes came after a pause", len(e.heard)-first)
	}
	e.pauseAtOnce = false
	e.conn.Pause(false)
	if e.Read(); len(e.heard) != plainBytes || e.Paused {
		t.Errorf("%d bytes came in the end; paused %v", len(e.heard), e.Paused)
	}
}

func TestBadBytesEndTheConnectionWithTheirCause(t *testing.T) {
	block := appendBlock(nil, make([]byte, 1000))
	flipped := slices.Clone(block)
	flipped[len(flipped)-1] ^= 1
	for _, test := range []struct{ input, want string }{
		{"\x89TROUPE\n", "older Troupe"},
		{Preamble + "\x00\x00\x00\x00", "said to hold 0"},
		{Preamble + "\x00\x01\x00\x02", "said to hold 1"},
		{Preamble + "\x00\x09\x00\x02ab", "does not unpack"},
		{Preamble + "\x01\x00" + string(block[2:]), "does not unpack"},
		{Preamble + "\x10\x00" + string(block[2:]), "holds 1000 bytes"},
		{Preamble + string(flipped), "does not unpack"},
	} {
		e := newEnd(nil)
		e.Write([]byte(test.input))
		e.Write(block)
		e.Read()
		if e.conn.Closed(errors.New("reset")); !e.Last || len(e.heard) > 0 || !strings.Contains(e.cause.Error(), test.want) {
			t.Errorf("%q: last %v, %d bytes heard, cause %v", test.input, e.Last, len(e.heard), e.cause)
		}
	}
}

func FuzzInput(f *testing.F) {
	f.Add(appendBlock(appendBlock(nil, []byte("short")), bytes.Repeat([]byte("long "), 100)), uint8(7))
	f.Fuzz(func(t *testing.T, data []byte, cutBytes uint8) {
		whole, cut, echo := newEnd(nil), newEnd(nil), newEnd(nil)
		if whole.Write([]byte(Preamble), data); len(whole.heard) > turnBytes+maxBlockBytes {
			t.Fatalf("one read gave %d bytes", len(whole.heard))
		}
		whole.Read()
		for part := range slices.Chunk(append([]byte(Preamble), data...), int(cutBytes)+1) {
			cut.Write(part)
			cut.Read()
		}
		if !bytes.Equal(whole.heard, cut.heard) || whole.Last != cut.Last {
			t.Errorf("whole it gave %d bytes and %v, and cut %d and %v", len(whole.heard), whole.conn.Err(), len(cut.heard), cut.conn.Err())
		}
		echo.Write(newEnd(data).Read())
		if echo.Read(); !bytes.Equal(echo.heard, data) {
			t.Error("the bytes changed on their way")
		}
	})
}
