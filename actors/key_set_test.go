package actors

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestAKeySetAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, distinct := range []int{1, 6, 12, 100, 700} {
		keys := make([]DuplicateKey, distinct+1) // The last is the zero key.
		for i := range distinct {
			keys[i] = KeyOf([]byte(strconv.Itoa(i)))
		}
		var set keySet
		model := map[DuplicateKey]txNumber{}
		// It fills, churns and empties, so it grows and shrinks.
		for _, addingPercent := range []int{95, 50, 0, 70} {
			for step := range 12 * distinct {
				key, owner := keys[random.IntN(len(keys))], txNumber(random.IntN(3))
				if random.IntN(100) >= addingPercent {
					set.remove(key)
					delete(model, key)
				} else if set.set(key, owner); key != (DuplicateKey{}) {
					model[key] = owner
				}
				if step%(1+distinct/8) != 0 {
					continue
				}
				for _, key := range keys {
					want, present := model[key]
					if got, known := set.get(key); got != want || known != present {
						t.Fatalf("among %d keys, %x has %d, %v; want %d, %v", distinct, key, got, known, want, present)
					}
				}
			}
			if set.count != len(model) || len(set.slots) > 32*(len(model)+1) {
				t.Fatalf("%d keys count as %d, in %d slots", len(model), set.count, len(set.slots))
			}
		}
	}
}
