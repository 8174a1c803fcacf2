package actors

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// A Setting applies to the addresses whose names fit Match. For each field, the
// most specific Setting that gives a value wins; among equals, the last.
// Zero gives no value, and a negative one lifts the limit.
type Setting struct {
	Match string
	// MaxSizeBytes and MaxMessages are hard limits on what each of an address's
	// queues holds from it, delivered but unsettled messages included.
	MaxSizeBytes, MaxMessages int64
}

// An amount is a number of messages and the sum of their sizes.
type amount struct{ messages, sizeBytes int64 }

var unlimited = amount{math.MaxInt64, math.MaxInt64}

func (a amount) plus(m *Message) amount { return amount{a.messages + 1, a.sizeBytes + m.SizeBytes()} }

func (a amount) within(limit amount) bool {
	return a.messages <= limit.messages && a.sizeBytes <= limit.sizeBytes
}

// settings are in order from the least specific to the most.
type settings []Setting

func newSettings(list []Setting) settings {
	sorted := slices.Clone(list)
	slices.SortStableFunc(sorted, func(a, b Setting) int {
		aWords, aStars, aHashes := countWords(a.Match)
		bWords, bStars, bHashes := countWords(b.Match)
		return cmp.Or(aWords-bWords, aStars-bStars, bHashes-aHashes)
	})
	return sorted
}

func countWords(pattern string) (plain, stars, hashes int) {
	stars, hashes = strings.Count(pattern, "*"), strings.Count(pattern, "#")
	return strings.Count(pattern, ".") + 1 - stars - hashes, stars, hashes
}

func (s settings) limit(address string) amount {
	limit := unlimited
	override := func(field *int64, value int64) {
		if value > 0 {
			*field = value
		} else if value < 0 {
			*field = math.MaxInt64
		}
	}
	for _, setting := range s {
		if matches(setting.Match, address) {
			override(&limit.messages, setting.MaxMessages)
			override(&limit.sizeBytes, setting.MaxSizeBytes)
		}
	}
	return limit
}
