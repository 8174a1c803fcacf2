package frame_test

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/supervision/seeded"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/internal/wiretest"
)

func filterValue(property any) filter.Value {
	switch v := reflect.ValueOf(property); {
	case property == nil:
		return filter.Value{}
	case v.CanInt():
		return filter.Int(v.Int())
	case v.CanUint():
		return filter.Uint(v.Uint())
	case v.CanFloat():
		return filter.Float(v.Float())
	case v.Kind() == reflect.Bool:
		return filter.Bool(v.Bool())
	case v.Kind() == reflect.String:
		return filter.String(v.String())
	}
	return filter.Opaque()
}

// checkLookups compares the scanner with the decoder, on a head that the decoder accepts.
func checkLookups(t rapid.TB, head []byte) {
	got := frame.Property(head, "k")
	id, correlationID := frame.IDs(head, "k")
	properties, err := new(frame.Reader).Properties(head)
	if err != nil {
		return
	}
	if _, present := properties["k"]; !present && got != (filter.Value{}) {
		t.Fatalf("a property that is absent is %v", got)
	}
	for name, want := range properties {
		if v := reflect.ValueOf(want); v.CanFloat() && math.IsNaN(v.Float()) {
			continue // Conversions need not keep its bits.
		}
		if got := frame.Property(head, name); got != filterValue(want) && name != "JMSCorrelationID" {
			t.Fatalf("property %q is %v, want %#v", name, got, want)
		}
	}
	keys, _ := new(frame.Reader).CheckHead(head)
	if id := string(keys.CorrelationID); id != "" && frame.Property(head, "JMSCorrelationID") != filter.String(id) {
		t.Fatalf("a filter does not find the correlation id %q", id)
	}
	if want, _ := properties["k"].(string); string(id) != want || string(correlationID) != string(keys.CorrelationID) {
		t.Fatalf("the ids are %q and %q, want %q and %q", id, correlationID, want, keys.CorrelationID)
	}
	if group, _ := properties[frame.GroupProperty].(string); group != string(keys.Group) {
		t.Fatalf("the group is %q, want %q", keys.Group, group)
	}
}

func TestALookupAgreesWithTheDecoder(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		head, _ := new(frame.Writer).LabelledHead(nil, rapid.MapOfN(rapid.String(), anyProperty, 0, 40).Draw(t, "properties"), fill[frame.Labels](t))
		checkLookups(t, head)
	})
}

func TestALookupOfANumberDoesNotAllocate(t *testing.T) {
	head, _ := new(frame.Writer).Head(nil, map[string]any{"a": "text", "n": 7})
	if allocations := testing.AllocsPerRun(10, func() { frame.Property(head, "n") }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzProperty(f *testing.F) {
	for _, test := range heads {
		if len(test.head) < 1000 {
			f.Add(test.head)
		}
	}
	for _, value := range []any{-3, 5, time.Unix(-1, 5), strings.Repeat("s", 300), make([]byte, 300)} {
		f.Add(headWith(value))
	}
	reserved := wiretest.Pack([]any{map[string]any{"k": 1}, make([]int, 20), 1.5})
	f.Add([]byte("\x82\x09" + string(reserved) + "\xd1\x00\x01\x82\xa1k\x02\xa1k\x03"))
	f.Add([]byte("\x81\x01\x82\xabJMSXGroupID\xa1g\xabJMSXGroupID\x07"))
	f.Add([]byte("\x83\x02\xa1r\x03\xa1c\x01\x81\xac_AMQ_DUPL_ID\xc4\x01d"))
	for _, repeated := range []string{
		"\x82\x01\x81\xa1k\xa1a\x01\x80", "\x82\x01\x81\xa1k\xa1a\x01\xc0", "\x81\x01\x82\xa1k\xa1a\xa1k\xc0",
		"\x82\x03\xa1c\x03\xa0", "\x82\x03\xa1c\x03\xc0", "\x82\x03\xc4\x01c\xcc\x03\xc4\x01d", "\x81\x01\x82\xa1k\xa1a\xc4\x01k\xa1b",
	} {
		f.Add([]byte(repeated))
	}
	f.Fuzz(func(t *testing.T, head []byte) { checkLookups(t, head) })
}
