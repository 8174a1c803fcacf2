package play

import (
	"slices"
	"strings"
	"testing"

	"github.com/troupemq/troupe/sim/internal/generate"
	"github.com/troupemq/troupe/sim/internal/script"
	"github.com/troupemq/troupe/sim/internal/world"
)

func TestGeneratedRunsMeetEveryFaultAndMostlyWhileBusy(t *testing.T) {
	kinds := []string{
		"crash", "power-loss", world.Dropped, world.Torn, world.Reordered, "crash-in-recovery",
		"bit-rot", "read-error", "write-error", "sync-error", "full-disk", "slow-disk",
		"connection-cut", "half-open", "delayed-packets", "split-packets", "partition",
		"stalled-consumer", "client-crash", "actor-panic", "clock-jump",
	}
	meetFaults(t, kinds, 40, func(f generate.Family) bool { return !f.FailsOver() && !f.Clustered })
}

func TestGeneratedGroupsMeetEveryFault(t *testing.T) {
	kinds := []string{"one-way-partition", "freeze", "wipe", "repair", "failover", "overtaken", "hand-over", "add-replica", "remove-replica"}
	meetFaults(t, kinds, 9, func(f generate.Family) bool { return strings.HasPrefix(f.Name, "group") })
}

func meetFaults(t *testing.T, kinds []string, leastSeeds uint64, chosen func(generate.Family) bool) {
	families := slices.DeleteFunc(slices.Clone(generate.Families), func(f generate.Family) bool { return !chosen(f) })
	struck, all, busy := map[string]int{}, 0, 0
	missing := func() (names []string) {
		for _, kind := range kinds {
			if struck[kind] == 0 {
				names = append(names, kind)
			}
		}
		return names
	}
	for seed := uint64(1); seed <= leastSeeds || seed <= 400 && missing() != nil; seed++ {
		family := &families[seed%uint64(len(families))]
		parsed, err := script.Parse(family.Name, family.Script(seed))
		if err != nil {
			t.Fatal(err)
		}
		program, err := Compile(parsed)
		if err != nil {
			t.Fatal(err)
		}
		outcome := program.Run(seed, nil)
		if len(outcome.Violations) > 0 {
			t.Errorf("%s with seed %d: %+v", family.Name, seed, outcome.Violations[0])
		}
		for kind, n := range outcome.Faults {
			struck[kind] += n
		}
		// The others come in rows, or when the broker is down already.
		for _, kind := range []string{"crash", "connection-cut", "half-open", "partition", "client-crash", "write-error", "sync-error"} {
			all, busy = all+outcome.Faults[kind], busy+outcome.BusyFaults[kind]
		}
	}
	if names := missing(); names != nil {
		t.Errorf("never struck: %v", names)
	}
	if t.Logf("%d of %d faults struck a busy broker", busy, all); 2*busy < all && !families[0].FailsOver() {
		t.Error("most faults strike an idle broker")
	}
}
