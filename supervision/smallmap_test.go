package supervision_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/supervision/seeded"
)

func TestASmallMapAgreesWithAMap(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var small supervision.SmallMap[int, int]
		model := map[int]*int{}
		for range 30 {
			if key := rapid.IntRange(0, 3).Draw(t, "key"); rapid.Bool().Draw(t, "set") {
				model[key] = new(int)
				small.Set(key, model[key])
			} else {
				delete(model, key)
				small.Delete(key)
			}
			for key := range 4 {
				if small.Get(key) != model[key] || small.Len() != len(model) {
					t.Fatalf("got %+v, want %v", small, model)
				}
			}
		}
	})
}
