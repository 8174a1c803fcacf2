package codec

import (
	"bytes"
	"reflect"
	"slices"
	"testing"
)

var usualSamples = [][]byte{
	AppendComposite(nil, &Transfer{Handle: 300, ID: Some(7), Tag: []byte("tag"), Format: Some(0), Settled: true, More: true, Resume: true, Aborted: true}),
	[]byte("\x00\x53\x14\xd0\x00\x00\x00\x12\x00\x00\x00\x0b\x43\x52\x01\xa0\x01t\x43\x42\x42\x40\x40\x42\x42\x41"),
	[]byte("\x00\x53\x14\xd0\x00\x00\x00\x0f\x00\x00\x00\x05\x43\x52\x01\xb0\x00\x00\x00\x01t\x43\x42payload"),
	AppendComposite(nil, &Transfer{Tag: []byte("last")}),
	AppendComposite(nil, &Header{true, 9, 1000, true, 2}),
	AppendComposite(nil, &Header{Durable: true, Priority: DefaultPriority}),
	AppendComposite(nil, &Header{Priority: DefaultPriority}),
	[]byte("\x00\x53\x70\xc0\x07\x02\x41\x70\x00\x00\x00\x09"),
}

// checkUsual reports whether the quick way has taken data, in which case the general way must agree.
func checkUsual(t *testing.T, data []byte) bool {
	var transfer Transfer
	var header Header
	var got Composite = &transfer
	payload, ok := transfer.ReadUsual(data)
	if !ok {
		if got = &header; !header.readUsual(data) {
			return false
		}
	}
	want := blank(got)
	if v, rest, err := Check(data); err != nil || Decode(v, want) != nil || !bytes.Equal(rest, payload) || !reflect.DeepEqual(got, want) {
		t.Fatalf("%q is read as %+v before %q, and otherwise as %+v before %q: %v", data, got, payload, want, rest, err)
	}
	return true
}

func TestTheUsualListsAreReadAsAnyOthers(t *testing.T) {
	for _, sample := range usualSamples {
		if !checkUsual(t, sample) {
			t.Errorf("%q does not take the quick way", sample)
		}
		for i := range sample {
			checkUsual(t, slices.Clip(sample[:i]))
			for b := range 256 {
				changed := slices.Clone(sample)
				changed[i] = byte(b)
				checkUsual(t, slices.Clip(changed))
			}
		}
	}
}
