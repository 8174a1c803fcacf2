package actors

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/supervision/seeded"
)

func TestParseDestination(t *testing.T) {
	for text, want := range map[string]destination{
		"orders":                 {name: "orders"},
		"queue://zamówienia/a b": {kind: queueKind, name: "zamówienia/a b"},
		"topic://a.*.#":          {kind: topicKind, name: "a.*.#", wildcard: true},
		"a.#::b":                 {name: "a.#", queue: "b", wildcard: true},
		strings.Repeat("x", 255): {name: strings.Repeat("x", 255)},
	} {
		if got, err := parseDestination(text); got != want || err != nil {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{
		"", "topic://", strings.Repeat("x", 256), "a\x00", "a\n", "a\u0085", "\xff", "a..b", "../x", "/a", "a*", "a.#b",
		"queue://a.*", "a::", "::a", "a::b::c", "a::*", "a::/b", "amqp://a", "topic://queue://a",
	} {
		if _, err := parseDestination(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestMatchesAgreesWithItsDefinition(t *testing.T) {
	var fits func(pattern, name []string) bool
	fits = func(pattern, name []string) bool {
		switch {
		case len(pattern) == 0:
			return len(name) == 0
		case pattern[0] == "#":
			return fits(pattern[1:], name) || len(name) > 0 && fits(pattern, name[1:])
		}
		return len(name) > 0 && (pattern[0] == "*" || pattern[0] == name[0]) && fits(pattern[1:], name[1:])
	}
	seeded.Check(t, func(t *rapid.T) {
		pattern := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "ab", "*", "#"}), 1, 5).Draw(t, "pattern")
		for range 30 {
			name := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "ab"}), 1, 6).Draw(t, "name")
			if got := matches(strings.Join(pattern, "."), strings.Join(name, ".")); got != fits(pattern, name) {
				t.Fatalf("%v against %v gave %v", pattern, name, got)
			}
		}
	})
}

func TestMostSpecificSettingWinsKeyByKey(t *testing.T) {
	s := newSettings([]Setting{
		{Match: "orders.eu", MaxMessages: 1},
		{Match: "orders.free", MaxMessages: -1, MaxSizeBytes: -1},
		{Match: "orders", MaxMessages: 5},
		{Match: "orders.*", MaxMessages: 2},
		{Match: "orders.#", MaxMessages: 3, MaxSizeBytes: 30},
		{Match: "#", MaxMessages: 4, MaxSizeBytes: 40},
	})
	for name, want := range map[string]amount{
		"orders.eu": {1, 30}, "orders.us": {2, 30}, "orders.us.east": {3, 30}, "orders": {5, 30}, "other": {4, 40}, "orders.free": unlimited,
	} {
		if got := s.policy(name).limit; got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func FuzzParseDestination(f *testing.F) {
	f.Add("topic://a.*::b")
	f.Fuzz(func(t *testing.T, text string) {
		d, err := parseDestination(text)
		if err != nil {
			if len(err.Detail) > 1024 {
				t.Fatalf("an error of %d bytes", len(err.Detail))
			}
		} else if CheckPattern(d.name) != nil || !strings.Contains(text, d.name) || !matches(d.name, d.name) {
			t.Fatalf("%q gave %+v", text, d)
		}
	})
}
