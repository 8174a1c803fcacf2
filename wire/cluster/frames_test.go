package cluster

import (
	"reflect"
	"testing"
)

func encodeFrame(frame any) []byte {
	switch f := frame.(type) {
	case hello:
		return appendHello(nil, f)
	case refusal:
		return appendRefusal(nil, string(f))
	case delta:
		return appendDelta(nil, f)
	case receipt:
		return appendReceipt(nil, f)
	}
	return appendFarewell(nil, frame.(farewell).forGood)
}

var sampleFrames = []any{
	hello{Node{"0123456789abcdef", 3, 9, "a", "a:7946"}, []uint64{7, 8, 9}}, refusal("no"), receipt{2, 1}, farewell{true},
	delta{4, []change{{"set", []byte("v")}, {"empty", []byte{}}, {"withdrawn", nil}}},
}

func TestFramesSurviveTheirEncoding(t *testing.T) {
	for _, want := range sampleFrames {
		if got, err := decodeFrame(encodeFrame(want)[4:]); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%#v came back as %#v, %v", want, got, err)
		}
	}
}

func FuzzBoardFrames(f *testing.F) {
	for _, frame := range sampleFrames {
		f.Add(encodeFrame(frame))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		body, _, _ := cutFrame(data, maxFrameBytes)
		if body == nil {
			return
		}
		frame, err := decodeFrame(body)
		if err != nil {
			return
		}
		if h, ok := frame.(hello); ok {
			h.descendsFrom(Node{Incarnation: 2})
		}
		if again, err := decodeFrame(encodeFrame(frame)[4:]); err != nil || !reflect.DeepEqual(again, frame) {
			t.Fatalf("%#v came back as %#v, %v", frame, again, err)
		}
	})
}
