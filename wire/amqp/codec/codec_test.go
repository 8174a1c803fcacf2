package codec

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// The bytes in these tests are written out from the specification, so that the two directions cannot share a mistake.
func TestEveryEncodingOfAScalar(t *testing.T) {
	long := strings.Repeat("x", 256)
	for _, c := range []struct {
		value any
		// The first is what Append writes.
		encodings []string
	}{
		{nil, []string{"\x40"}},
		{true, []string{"\x41", "\x56\x01"}},
		{false, []string{"\x42", "\x56\x00"}},
		{uint8(200), []string{"\x50\xc8"}},
		{uint16(258), []string{"\x60\x01\x02"}},
		{uint32(0), []string{"\x43", "\x52\x00", "\x70\x00\x00\x00\x00"}},
		{uint32(255), []string{"\x52\xff"}},
		{uint32(256), []string{"\x70\x00\x00\x01\x00"}},
		{uint64(0), []string{"\x53\x00", "\x44"}},
		{uint64(math.MaxUint64), []string{"\x80\xff\xff\xff\xff\xff\xff\xff\xff"}},
		{int8(-2), []string{"\x51\xfe"}},
		{int16(-2), []string{"\x61\xff\xfe"}},
		{int32(-2), []string{"\x71\xff\xff\xff\xfe", "\x54\xfe"}},
		{int64(-2), []string{"\x81\xff\xff\xff\xff\xff\xff\xff\xfe", "\x55\xfe"}},
		{float32(1.5), []string{"\x72\x3f\xc0\x00\x00"}},
		{1.5, []string{"\x82\x3f\xf8\x00\x00\x00\x00\x00\x00"}},
		{time.UnixMilli(-1).UTC(), []string{"\x83\xff\xff\xff\xff\xff\xff\xff\xff"}},
		{UUID([]byte("0123456789abcdef")), []string{"\x980123456789abcdef"}},
		{[]byte("b"), []string{"\xa0\x01b", "\xb0\x00\x00\x00\x01b"}},
		{"s", []string{"\xa1\x01s", "\xb1\x00\x00\x00\x01s"}},
		{long, []string{"\xb1\x00\x00\x01\x00" + long}},
		{Symbol("y"), []string{"\xa3\x01y", "\xb3\x00\x00\x00\x01y"}},
	} {
		if got := Of(c.value); string(got) != c.encodings[0] {
			t.Errorf("%#v is written %q", c.value, got)
		}
		for _, encoding := range c.encodings {
			v, rest, err := Check([]byte(encoding + "!"))
			if got, _ := v.Scalar(); err != nil || string(rest) != "!" || !reflect.DeepEqual(got, c.value) {
				t.Errorf("%q is read as %#v, %q, %v", encoding, got, rest, err)
			}
			if _, _, err := Check([]byte(encoding[:len(encoding)-1])); err == nil {
				t.Errorf("%q passes without its last byte", encoding)
			}
		}
	}
}

func TestAListGetsAWidePrefixWhenItNeedsOne(t *testing.T) {
	for n, prefix := range map[int]string{0: "\x45", 254: "\xc0\xff\xfe", 255: "\xd0\x00\x00\x01\x03\x00\x00\x00\xff"} {
		if got := ListOf(make([]any, n)...); string(got) != prefix+strings.Repeat("\x40", n) || got.Len() != n {
			t.Errorf("%d nulls are %q", n, got)
		}
	}
}

func TestCheckRefuses(t *testing.T) {
	for name, data := range map[string]string{
		"a list with too few items":    "\xc0\x02\x02\x40",
		"a list with too many":         "\xc0\x03\x01\x40\x40",
		"a list without a count":       "\xd0\x00\x00\x00\x02\x00\x00",
		"a map with a key alone":       "\xc1\x02\x01\x40",
		"an array that is too short":   "\xe0\x04\x02\x60\x00\x00",
		"an array of a bad list":       "\xe0\x05\x01\xc0\x02\x01\xff",
		"an item past its list":        "\xc0\x03\x01\xa1\x05hello",
		"descriptors without end":      strings.Repeat("\x00", 1000) + strings.Repeat("\x40", 1001),
		"descriptions of descriptions": strings.Repeat("\x00\x40", 101) + "\x40",
	} {
		if _, _, err := Check([]byte(data)); err == nil {
			t.Errorf("%s passes", name)
		}
	}
}

func TestCompositesAsOtherEncodersWriteThem(t *testing.T) {
	const source = "\x00\xa3\x10amqp:source:list"
	for data, want := range map[string]Source{
		"\x00\x53\x28\x45": {},
		"\x00\x80\x00\x00\x00\x00\x00\x00\x00\x28\xd0\x00\x00\x00\x07\x00\x00\x00\x01\xa1\x01q": {Terminus: Terminus{Address: "q"}},
		source + "\xc0\x0e\x0b" + strings.Repeat("\x40", 10) + "\xa3\x01a":                      {Terminus: Terminus{Capabilities: []string{"a"}}},
		source + "\xc0\x14\x0c" + strings.Repeat("\x40", 10) + "\xe0\x06\x02\xa3\x01a\x01b\x41": {Terminus: Terminus{Capabilities: []string{"a", "b"}}},
	} {
		var got Source
		v, _, err := Check([]byte(data))
		if err == nil {
			err = Decode(v, &got)
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q is %+v, %v", data, got, err)
		}
	}
}

func TestAFrameAsTheSpecificationHasIt(t *testing.T) {
	d := &Disposition{Receiver: true, Settled: true, State: State{Outcome: Accepted, Tx: []byte("t")}}
	const want = "\x00\x00\x00\x1f\x02\x00\x01\x02" + "\x00\x53\x15\xc0\x12\x05\x41\x43\x40\x41" + "\x00\x53\x34\xc0\x08\x02\xa0\x01t\x00\x53\x24\x45"
	if got := AppendFrame(nil, 258, d); string(got) != want {
		t.Errorf("got %q", got)
	}
}

func samples() []Composite {
	failure := &Error{Condition: "c", Description: "d", Info: MapOf("k", "v")}
	terminus := Terminus{"a", 2, "never", 3, true, MapOf("k", "v"), []string{"x", strings.Repeat("y", 300)}}
	return []Composite{
		&Open{"c", "h", Some(512), Some(65535), 4, []string{"en"}, []string{"fr"}, []string{"o"}, []string{"d"}, MapOf("k", "v")},
		&Begin{Some(0), 1, 2, 3, Some(4)},
		&Attach{Name: "n", SendMode: SendMixed, Coordinator: &Coordinator{[]string{"l"}}},
		&Attach{"n", 1, true, SendSettled, ReceiveSecond, &Source{terminus, "copy", MapOf("f", true), State{Outcome: Modified, Elsewhere: true}, []string{"o"}},
			&Target{terminus}, nil, MapOf("k", "v"), true, Some(0), 1 << 40, []string{"o"}, []string{"d"}, MapOf("k", "v")},
		&Flow{Some(0), 1, 2, 3, Some(4), Some(5), Some(6), Some(7), true, true},
		&Transfer{1, Some(2), []byte{}, Some(0), true, true, ReceiveSecond, State{Tx: []byte("t")}, true, true},
		&Disposition{true, 1, Some(2), true, State{Outcome: Rejected, Tx: []byte("t"), Error: failure}},
		&Disposition{State: State{Outcome: Declared, Tx: []byte("t")}},
		&Detach{1, true, failure}, &End{failure}, &Close{}, &Declare{}, &Discharge{[]byte("t"), true},
		&Mechanisms{[]string{"PLAIN"}}, &Init{"PLAIN", []byte("r"), "h"}, &Challenge{[]byte{}}, &Response{[]byte("r")}, &Outcome{},
		&Header{true, 0, 1, true, 2},
		&Properties{Of("i"), []byte("u"), Of("t"), Of("s"), Of("r"), Of("c"), Of(Symbol("y")), Of(Symbol("e")), 1, 2, Of("g"), Some(0), Of("h")},
	}
}

func blank(like Composite) Composite {
	return reflect.New(reflect.TypeOf(like).Elem()).Interface().(Composite)
}

func TestCompositesComeBackAsTheyWent(t *testing.T) {
	for _, want := range samples() {
		v, _, err := Check(AppendComposite(nil, want))
		got := blank(want)
		if err != nil || Decode(v, got) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v, %v\nwant %+v", got, err, want)
		}
	}
}

func TestTheHotFramesAllocateNothing(t *testing.T) {
	out := make([]byte, 0, 256)
	if n := testing.AllocsPerRun(10, func() {
		transfer, disposition := Transfer{ID: Some(1), Tag: out[200:201]}, Disposition{State: State{Outcome: Accepted}}
		if transfer.Decode(transfer.Append(out)) != nil || disposition.Decode(disposition.Append(out)) != nil {
			t.Error("they do not decode")
		}
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzComposites(f *testing.F) {
	for _, c := range samples() {
		f.Add(AppendComposite(nil, c))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		checkUsual(t, data)
		v, _, err := Check(data)
		if quick, _ := Next(data); err == nil && !bytes.Equal(quick, v) {
			t.Fatalf("Next gives %q, and Check %q", quick, v)
		}
		for _, like := range samples() {
			if c := blank(like); Decode(data, c) == nil && err == nil {
				again, _, err := Check(AppendComposite(nil, c))
				if other := blank(like); err != nil || Decode(again, other) != nil || !bytes.Equal(AppendComposite(nil, other), again) {
					t.Fatalf("%+v is written %q: %v", c, again, err)
				}
			}
		}
	})
}

// FuzzSplitting checks that where the bytes are cut changes nothing.
func FuzzSplitting(f *testing.F) {
	f.Add(slices.Concat(AppendFrame(nil, 1, nil), AppendFrame(nil, 2, &Close{}), AppendFrame(nil, 0, &Outcome{})), uint8(3))
	f.Add(slices.Concat(AppendDescribed(nil, DataSection, []byte("a")), []byte("\x00\xa3\x0famqp:footer:map\xc1\x01\x00")), uint8(1))
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		type result struct {
			frames                   []Frame
			badFrame, badBody, whole bool
		}
		read := func(size int) (r result) {
			var splitter Splitter
			var scanner BodyScanner
			for chunk := range slices.Chunk(data, size) {
				r.badBody = r.badBody || scanner.Scan(chunk) != nil
				for len(chunk) > 0 && !r.badFrame {
					frame, rest, whole, err := splitter.Frame(chunk, 512)
					if chunk, r.badFrame = rest, err != nil; whole {
						r.frames = append(r.frames, Frame{frame.SASL, frame.Channel, append([]byte{}, frame.Body...)})
					}
				}
			}
			r.whole = !r.badBody && scanner.Whole()
			return r
		}
		if cut, all := read(int(size)+1), read(len(data)+1); !reflect.DeepEqual(cut, all) {
			t.Fatalf("cut: %+v\nwhole: %+v", cut, all)
		}
	})
}

func TestAWholeTransferIsWrittenAsAnyOther(t *testing.T) {
	for _, handle := range []uint32{0, 1, 255, 256} {
		for _, id := range []uint32{0, 255, 256, 1<<32 - 1} {
			for _, tag := range [][]byte{{1}, bytes.Repeat([]byte{7}, 32)} {
				want := AppendComposite([]byte("before"), &Transfer{Handle: handle, ID: Some(id), Tag: tag, Format: Some(0)})
				if got := AppendWholeTransfer([]byte("before"), handle, id, tag); !bytes.Equal(got, want) {
					t.Errorf("got %q, want %q", got, want)
				}
			}
		}
	}
}

func TestTheQuickWayPastAScalarAgreesWithTheFullCheck(t *testing.T) {
	for code := range 256 {
		for _, size := range []byte{0, 3, 254, 255} {
			whole := append([]byte{byte(code), size}, make([]byte, 256)...)
			for end := range len(whole) + 1 {
				data := whole[:end]
				if n := scalarBytes(data); n > 0 {
					if rest, err := check(data, 0); err != nil || len(rest) != len(data)-n {
						t.Fatalf("%q has a scalar of %d bytes, but the check leaves %d: %v", data, n, len(rest), err)
					}
				}
			}
		}
	}
}
