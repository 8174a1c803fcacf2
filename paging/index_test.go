package paging

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/supervision/seeded"
)

func TestIndexAgreesWithASlice(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var (
			index Index[uint64]
			model []uint64
			last  uint64
		)
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				for range rapid.IntRange(1, 80).Draw(t, "count") {
					last += uint64(1 + len(model)%7/6)
					index.Add(last, last*10)
					model = append(model, last)
				}
			},
			"remove": func(t *rapid.T) {
				from := rapid.Uint64Range(0, last).Draw(t, "from")
				for key := range rapid.Uint64Range(1, 100).Draw(t, "count") {
					i, present := slices.BinarySearch(model, from+key)
					if value, ok := index.Remove(from + key); ok != present || ok && value != (from+key)*10 {
						t.Fatalf("removing %d gave %d, %v", from+key, value, ok)
					}
					if present {
						model = slices.Delete(model, i, i+1)
					}
				}
			},
			"": func(t *rapid.T) {
				from := rapid.Uint64Range(0, last+1).Draw(t, "from")
				i, present := slices.BinarySearch(model, from)
				if key, value := index.Seek(from); (value == nil) != (i == len(model)) || value != nil && key != model[i] {
					t.Fatalf("seeking %d gave %d", from, key)
				}
				var keys []uint64
				for key := range index.All() {
					keys = append(keys, key)
				}
				if (index.Get(from) != nil) != present || index.Len() != len(model) || !slices.Equal(keys, model) {
					t.Fatalf("holds %v, want %v", keys, model)
				}
				if index.slots.Len() > 2*len(model)+indexSlack {
					t.Fatalf("%d slots for %d keys", index.slots.Len(), len(model))
				}
			},
		})
	})
}
