package frame_test

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision/seeded"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/internal/wiretest"
)

// fill gives every field of a frame a value that the protocol allows.
func fill[F any](t *rapid.T) (f F) {
	v := reflect.ValueOf(&f).Elem()
	for i := range v.NumField() {
		var value any
		switch v.Field(i).Interface().(type) {
		case int64:
			value = rapid.Int64Min(0).Draw(t, "size")
		case float64:
			value = rapid.Float64Range(0, math.MaxFloat64).Draw(t, "rate")
		case frame.Outcome:
			value = frame.Outcome(rapid.IntRange(0, 3).Draw(t, "outcome"))
		case frame.XAOp:
			value = frame.XAOp(rapid.Uint8().Draw(t, "step"))
		case uint8:
			value = rapid.Uint8().Draw(t, "reason")
		case fault.Code:
			value = fault.Code(rapid.Uint16().Draw(t, "code"))
		case time.Duration:
			value = time.Duration(rapid.Int64Range(-1, frame.MaxDelayMillis).Draw(t, "timeout")) * time.Millisecond
		case frame.Xid:
			value = fill[frame.Xid](t)
		case frame.Profile:
			if value = fill[frame.Profile](t); value.(frame.Profile).Name == "" {
				value = frame.Profile{}
			}
		case *frame.DeadLetter:
			value = rapid.Ptr(rapid.Custom(fill[frame.DeadLetter]).Filter(func(d frame.DeadLetter) bool { return d != frame.DeadLetter{} }), true).Draw(t, "dead letter")
		case []frame.Branch:
			value = append([]frame.Branch(nil), rapid.SliceOfN(rapid.Custom(fill[frame.Branch]), 0, 20).Draw(t, "branches")...)
		case []frame.Member:
			value = append([]frame.Member(nil), rapid.SliceOfN(rapid.Custom(fill[frame.Member]), 0, frame.MaxMembers).Draw(t, "members")...)
		case *fault.Error:
			value = (*fault.Error)(nil)
			if code := rapid.Uint16().Draw(t, "code"); code != 0 {
				value = &fault.Error{Code: fault.Code(code), Detail: rapid.String().Draw(t, "detail")}
			}
		case string:
			value = rapid.String().Draw(t, "text")
		case bool:
			value = rapid.Bool().Draw(t, "flag")
		case int32:
			value = rapid.Int32().Draw(t, "priority")
		case frame.Terms:
			millis := rapid.Int64Range(0, frame.MaxDelayMillis)
			value = frame.Terms{Urgency: rapid.Int8Range(-4, 5).Draw(t, "urgency"), TTLMillis: millis.Draw(t, "ttl"), DelayMillis: millis.Draw(t, "delay")}
		case frame.Stored:
			key := rapid.StringN(0, 20, frame.MaxKeyBytes)
			s := frame.Stored{Format: rapid.Uint8().Draw(t, "format")}
			if s.Format != 0 {
				s.ExpiresMillis, s.Group, s.LastValue = rapid.Int64Min(0).Draw(t, "expiry"), key.Draw(t, "group"), key.Draw(t, "last value")
			}
			value = s
		case *frame.Past:
			value = rapid.Ptr(rapid.Custom(fill[frame.Past]), true).Draw(t, "past")
		case []string:
			value = append([]string(nil), rapid.SliceOfN(rapid.String(), 0, 20).Draw(t, "filters")...)
		case uint16:
			value = rapid.Uint16().Draw(t, "count")
		case uint32:
			value = rapid.Uint32().Draw(t, "count")
		default:
			value = rapid.Uint64().Draw(t, "number")
		}
		v.Field(i).Set(reflect.ValueOf(value))
	}
	return f
}

// split passes data through a Splitter in pieces of any size.
func split(t *rapid.T, data []byte) (frames [][]byte) {
	var s frame.Splitter
	for len(data) > 0 {
		n := rapid.IntRange(1, len(data)).Draw(t, "piece")
		input := slices.Clone(data[:n])
		for rest := input; ; {
			whole, after, err := s.Next(rest)
			if err != nil {
				t.Fatal(err)
			}
			if whole == nil {
				break
			}
			frames, rest = append(frames, slices.Clone(whole)), after
		}
		clear(input)
		data = data[n:]
	}
	if s.MidFrame() {
		t.Fatal("the splitter holds part of a frame")
	}
	return frames
}

func begin(t *rapid.T, whole []byte, want frame.Type) *frame.Reader {
	r := new(frame.Reader)
	if kind, err := r.Begin(whole); kind != want || err != nil {
		t.Fatalf("read a %v, %v; want a %v", kind, err, want)
	}
	return r
}

func roundTrip[F any](t *testing.T, kind frame.Type, write func(*frame.Writer, []byte, F) []byte, read func(*frame.Reader) (F, *fault.Error)) {
	t.Run(kind.String(), func(t *testing.T) {
		seeded.Check(t, func(t *rapid.T) {
			var w frame.Writer
			want := []F{fill[F](t), fill[F](t)}
			var got []F
			for _, whole := range split(t, write(&w, write(&w, nil, want[0]), want[1])) {
				f, err := read(begin(t, whole, kind))
				if err != nil {
					t.Fatal(err)
				}
				got = append(got, f)
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		})
	})
}

func TestFramesSurviveARoundTrip(t *testing.T) {
	type (
		w = *frame.Writer
		r = *frame.Reader
	)
	roundTrip(t, frame.TypeHello, w.Hello, r.Hello)
	roundTrip(t, frame.TypeWelcome, w.Welcome, r.Welcome)
	roundTrip(t, frame.TypeClose, w.Close, r.Close)
	roundTrip(t, frame.TypeOpenSession, w.OpenSession, r.OpenSession)
	roundTrip(t, frame.TypeCloseSession, w.CloseSession, r.CloseSession)
	roundTrip(t, frame.TypeOpenProducer, w.OpenProducer, r.OpenProducer)
	roundTrip(t, frame.TypeWant, w.Want, r.Want)
	roundTrip(t, frame.TypeOpenConsumer, w.OpenConsumer, r.OpenConsumer)
	roundTrip(t, frame.TypeCredit, w.Credit, r.Credit)
	roundTrip(t, frame.TypeSettle, w.Settle, r.Settle)
	roundTrip(t, frame.TypeCloseLink, w.CloseLink, r.CloseLink)
	roundTrip(t, frame.TypeSessionClosed, w.SessionClosed, r.SessionClosed)
	roundTrip(t, frame.TypeLinkOpened, w.LinkOpened, r.LinkOpened)
	roundTrip(t, frame.TypeLinkClosed, w.LinkClosed, r.LinkClosed)
	roundTrip(t, frame.TypeConfirmed, w.Confirmed, r.Confirmed)
	roundTrip(t, frame.TypeRefused, w.Refused, r.Refused)
	roundTrip(t, frame.TypeRecall, w.Recall, r.Recall)
	roundTrip(t, frame.TypeSettled, w.Settled, r.Settled)
	roundTrip(t, frame.TypeBrowseEnded, w.BrowseEnded, r.BrowseEnded)
	roundTrip(t, frame.TypeAbort, w.Abort, r.Abort)
	roundTrip(t, frame.TypeMore, w.More, r.More)
	roundTrip(t, frame.TypeHeld, w.Held, r.Held)
	roundTrip(t, frame.TypeAppetite, w.Appetite, r.Appetite)
	roundTrip(t, frame.TypeIdentify, w.Identify, r.Identify)
	roundTrip(t, frame.TypeBegin, w.BeginTx, r.BeginTx)
	roundTrip(t, frame.TypeCommit, func(w w, dst []byte, f frame.Decision) []byte { return w.Decision(dst, frame.TypeCommit, f) }, r.Decision)
	roundTrip(t, frame.TypeXA, w.XA, r.XA)
	roundTrip(t, frame.TypeUnsubscribe, w.Unsubscribe, r.Unsubscribe)
	roundTrip(t, frame.TypeOpenTemporary, w.OpenTemporary, r.OpenTemporary)
	roundTrip(t, frame.TypeAnswer, w.Answer, r.Answer)
}

func someBytes(t *rapid.T) []byte {
	size := max(0, rapid.IntRange(0, 2).Draw(t, "chunks")*frame.ChunkBytes+rapid.IntRange(-3, 300).Draw(t, "more"))
	data, seed := make([]byte, size), rapid.Int().Draw(t, "seed")
	for i := range data {
		data[i] = byte((seed + i) % 251)
	}
	return data
}

func TestMessagesSurviveChunking(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var w frame.Writer
		want, head, body := fill[frame.Deliver](t), someBytes(t), someBytes(t)
		content := frame.Content{Head: head, Body: body}
		data := w.Deliver(nil, &want, &content)
		for content.Len() > 0 {
			data = w.Chunk(data, want.Link, &content)
		}

		frames := split(t, data)
		var got frame.Deliver
		opening, err := begin(t, frames[0], frame.TypeDeliver).Deliver(&got)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, %v; want %+v", got, err, want)
		}
		assembly := frame.Assemble(opening, rapid.SampledFrom([]int64{0, math.MaxInt64}).Draw(t, "trust"))
		for _, whole := range frames[1:] {
			chunk, err := begin(t, whole, frame.TypeChunk).Chunk()
			if err != nil || chunk.Link != want.Link || assembly.Add(chunk.Data) != nil {
				t.Fatalf("a chunk of link %d was not taken: %v", chunk.Link, err)
			}
		}
		if assembly.Incomplete() {
			t.Fatal("bytes are missing")
		}
		if gotHead, gotBody := assembly.Take(); !bytes.Equal(gotHead, head) || !bytes.Equal(gotBody, body) {
			t.Fatal("the message changed")
		}
	})
}

func nested(depth int) wiretest.Raw { return append(bytes.Repeat([]byte{0x91}, depth), 0xc0) }

func TestUnknownFieldsAreSkippedWithinLimits(t *testing.T) {
	for name, test := range map[string]struct {
		field any
		want  error
	}{
		"of every type":     {[]any{nil, true, -1, 1 << 40, 1.5, float32(2), "s", []byte{1}, map[string]int{"k": 1}, wiretest.Raw{0xd4, 7, 0}}, nil},
		"nested to the cap": {nested(frame.MaxDepth - 1), nil},
		"nested too deep":   {nested(frame.MaxDepth), fault.LimitExceeded},
		"an endless array":  {wiretest.Raw{0xdd, 0xff, 0xff, 0xff, 0xff}, fault.Protocol},
		"an endless map":    {wiretest.Raw{0xdf, 0xff, 0xff, 0xff, 0xff}, fault.Protocol},
		"an endless string": {wiretest.Raw{0xdb, 0xff, 0xff, 0xff, 0xff}, fault.Protocol},
		"an endless ext":    {wiretest.Raw{0xc9, 0xff, 0xff, 0xff, 0xff, 1}, fault.Protocol},
		"half a number":     {wiretest.Raw{0xcf, 1}, fault.Protocol},
		"the unused code":   {wiretest.Raw{0xc1}, fault.Protocol},
		"stray bytes":       {wiretest.Raw{1, 2}, fault.Protocol},
	} {
		var r frame.Reader
		if _, err := r.Begin(wiretest.Frame(frame.TypeRecall, 7, test.field)[5:]); err != nil {
			t.Fatal(err)
		}
		switch f, err := r.Recall(); {
		case test.want == nil && (err != nil || f.Link != 7), test.want != nil && (err == nil || !errors.Is(err, test.want)):
			t.Errorf("%s: got %v, %v; want the error %v", name, f, err, test.want)
		}
	}
}

func TestTableListsInOrderWhileItChanges(t *testing.T) {
	var table frame.Table[uint64]
	for _, id := range []uint64{2, 3, 5, 8, 9} {
		table.Add(id, &id)
	}
	var seen []uint64
	for id := range table.All() {
		if seen = append(seen, *id); *id == 3 {
			table.Remove(2)
			table.Remove(3)
			table.Remove(8)
		}
	}
	if !slices.Equal(seen, []uint64{2, 3, 5, 9}) || table.Len() != 2 || table.Get(3) != nil || !table.Used(3) || table.Used(10) || table.Used(0) {
		t.Errorf("saw %v, and %d are left", seen, table.Len())
	}
}
