package frame_test

import (
	"bytes"
	"errors"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision/seeded"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/internal/wiretest"
)

var anyProperty = rapid.OneOf(
	rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.String().AsAny(), rapid.Float32().AsAny(), rapid.Float64().AsAny(),
	rapid.Int8().AsAny(), rapid.Int16().AsAny(), rapid.Int32().AsAny(), rapid.Int64().AsAny(),
	rapid.Uint8().AsAny(), rapid.Uint16().AsAny(), rapid.Uint32().AsAny(), rapid.Uint64().AsAny(),
	rapid.Map(rapid.String(), func(s string) any { return append([]byte{}, s...) }),
	rapid.Custom(func(t *rapid.T) any {
		return time.Unix(rapid.Int64Range(-1<<40, 1<<40).Draw(t, "s"), rapid.Int64Range(0, 1e9-1).Draw(t, "ns")).UTC()
	}),
)

func TestPropertiesKeepTheirTypes(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var w frame.Writer
		var r frame.Reader
		want := rapid.MapOfN(rapid.String(), anyProperty, 1, 40).Draw(t, "properties")
		head, err := w.Head(nil, want)
		if again, _ := w.Head(nil, want); err != nil || !bytes.Equal(head, again) {
			t.Fatalf("encoded as %x and then %x: %v", head, again, err)
		}
		got, err := r.Properties(head)
		clear(head)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %#v, %v", got, err)
		}
	})
}

func manyProperties(count int) map[string]any {
	properties := map[string]any{}
	for i := range count {
		properties[strconv.Itoa(i)] = true
	}
	return properties
}

func TestBadPropertiesAreNotEncoded(t *testing.T) {
	for wantText, test := range map[string]struct {
		properties map[string]any
		want       fault.Code
	}{
		`"k" is a []string`:     {map[string]any{"k": []string{}}, fault.InvalidValue},
		`name "\xff"`:           {map[string]any{"\xff": 1}, fault.InvalidValue},
		`"k" is a string`:       {map[string]any{"k": "\xff"}, fault.InvalidValue},
		"JMSXGroupID has 256":   {map[string]any{"JMSXGroupID": strings.Repeat("g", 256)}, fault.TooLarge},
		"_AMQ_LVQ_NAME has 256": {map[string]any{"_AMQ_LVQ_NAME": strings.Repeat("k", 256)}, fault.TooLarge},
		"limit 1048576":         {map[string]any{"k": make([]byte, frame.MaxHeadBytes)}, fault.TooLarge},
		"10001 properties, ":    {manyProperties(frame.MaxProperties + 1), fault.TooLarge},
	} {
		head, err := new(frame.Writer).Head(nil, test.properties)
		if len(head) > 0 || err == nil || err.Code != test.want || !strings.Contains(err.Detail, wantText) {
			t.Errorf("got %v, want %v with %q", err, test.want, wantText)
		}
	}
}

func headWith(value any) []byte { return wiretest.Pack(map[int]any{1: map[string]any{"k": value}}) }

var heads = map[string]struct {
	head []byte
	want error
}{
	"none":                  {nil, nil},
	"an empty map":          {[]byte{0x80}, nil},
	"a later key":           {wiretest.Pack(map[int]any{9: []int{1, 2}}), nil},
	"most properties":       {wiretest.Pack(map[int]any{1: manyProperties(frame.MaxProperties)}), nil},
	"too many":              {wiretest.Pack(map[int]any{1: manyProperties(frame.MaxProperties + 1)}), fault.TooLarge},
	"not a map":             {[]byte{0x90}, fault.Protocol},
	"an endless map":        {[]byte{0x81, 1, 0xdf, 0xff, 0xff, 0xff, 0xff}, fault.Protocol},
	"a text key":            {wiretest.Pack(map[string]int{"a": 1}), fault.Protocol},
	"a large key":           {wiretest.Pack(map[int]int{64: 1}), fault.InvalidValue},
	"a key twice":           {[]byte{0x82, 1, 0x80, 1, 0x80}, fault.Protocol},
	"stray bytes":           {[]byte{0x80, 0}, fault.Protocol},
	"nested too deep":       {wiretest.Pack(map[int]any{9: nested(frame.MaxDepth)}), fault.LimitExceeded},
	"a number as a name":    {[]byte{0x81, 1, 0x81, 1, 1}, fault.Protocol},
	"a name not UTF-8":      {[]byte{0x81, 1, 0x81, 0xa1, 0xff, 1}, fault.InvalidValue},
	"text not UTF-8":        {headWith("\xff"), fault.InvalidValue},
	"a long group":          {wiretest.Pack(map[int]any{1: map[string]any{"JMSXGroupID": strings.Repeat("g", 256)}}), fault.TooLarge},
	"a long last-value key": {wiretest.Pack(map[int]any{1: map[string]any{"_AMQ_LVQ_NAME": strings.Repeat("k", 256)}}), fault.TooLarge},
	"an array":              {headWith([]int{1}), fault.InvalidValue},
	"another extension":     {headWith(wiretest.Raw{0xd6, 5, 0, 0, 0, 0}), fault.InvalidValue},
	"a short time":          {headWith(wiretest.Raw{0xd4, 0xff, 0}), fault.InvalidValue},
	"an endless time":       {headWith(wiretest.Raw{0xc9, 0xff, 0xff, 0xff, 0xff, 0xff}), fault.Protocol},
	"overlong nanos":        {headWith(wiretest.Raw{0xd7, 0xff, 0xff, 0xff, 0xff, 0xfc, 0, 0, 0, 0}), fault.InvalidValue},
}

func TestHeadsAreValidated(t *testing.T) {
	var r frame.Reader
	for name, test := range heads {
		if _, err := r.CheckHead(test.head); (err == nil) != (test.want == nil) || err != nil && !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}

func TestCheckingAHeadDoesNotAllocate(t *testing.T) {
	var r frame.Reader
	head, _ := new(frame.Writer).Head(nil, map[string]any{"a": 1 << 40, "b": "text", "c": time.Unix(1, 2), "d": []byte{1}, "e": 0.5, "JMSXGroupID": "g"})
	if allocations := testing.AllocsPerRun(10, func() { _, _ = r.CheckHead(head) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

// What the broker lets in, a client must be able to read and to send on.
func FuzzHead(f *testing.F) {
	for _, test := range heads {
		if len(test.head) < 1000 {
			f.Add(test.head)
		}
	}
	f.Add(headWith(time.Unix(-1, 5)))
	f.Fuzz(func(t *testing.T, head []byte) {
		var r frame.Reader
		properties, err := r.Properties(head)
		if _, checked := r.CheckHead(head); (checked == nil) != (err == nil) {
			t.Fatalf("checking gives %v, and reading %v", checked, err)
		}
		if _, err := new(frame.Writer).Head(nil, properties); err != nil {
			t.Fatalf("%#v cannot be encoded again: %v", properties, err)
		}
	})
}
