package amqp

import (
	"maps"
	"testing"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/supervision/seeded"
)

func TestRunsAgreeWithAMap(t *testing.T) {
	type held struct {
		outlet *outlet
		tag    uint64
		intent *intent
	}
	seeded.Check(t, func(t *rapid.T) {
		var all runs
		var next uint64
		outlets, want := []*outlet{{}, {}}, map[uint64]held{}
		t.Repeat(map[string]func(*rapid.T){
			"deliver": func(t *rapid.T) {
				o := outlets[rapid.IntRange(0, 1).Draw(t, "link")]
				o.PassedTag += rapid.Uint64Range(0, 1).Draw(t, "released")
				for range rapid.IntRange(1, 5).Draw(t, "count") {
					o.PassedTag++
					all.add(next, o, o.PassedTag)
					want[next] = held{o, o.PassedTag, nil}
					next++
				}
			},
			"dispose": func(t *rapid.T) {
				first := rapid.Uint64Range(0, next).Draw(t, "first")
				end, keep, mark := first+rapid.Uint64Range(1, 12).Draw(t, "count"), rapid.Bool().Draw(t, "keep"), &intent{}
				all.update(first, end, func(r run) (run, bool) {
					r.intent = mark
					return r, keep
				})
				for id := first; id < end; id++ {
					if h, found := want[id]; found && keep {
						want[id] = held{h.outlet, h.tag, mark}
					} else {
						delete(want, id)
					}
				}
			},
			"": func(t *rapid.T) {
				got := map[uint64]held{}
				for i, r := range all {
					if r.count == 0 || i > 0 && all[i-1].endID() > r.firstID {
						t.Fatalf("the runs are %v", all)
					}
					for n := range r.count {
						got[r.firstID+n] = held{r.outlet, r.firstTag + n, r.intent}
					}
				}
				if !maps.Equal(got, want) {
					t.Fatalf("got %v, want %v", got, want)
				}
			},
		})
	})
}
