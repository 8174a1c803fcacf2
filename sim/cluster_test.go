package sim_test

import (
	"reflect"
	"testing"

	"github.com/troupemq/troupe/sim"
)

// Each hears the other's hello, and only then does one refuse.
func TestAMemberThatIsRefusedBacksOff(t *testing.T) {
	scenario := parse(t, "broker ann member\nbroker bob member\nsuspect ann by=bob\nadvance 10s\nheal\nsuspect bob by=ann\nadvance 10s\n")
	if result := scenario.Run(1); result.Failed() || result.Events > 10_000 {
		t.Errorf("%d events, and the violations %v", result.Events, result.Violations)
	}
}

func TestSeedFixesAClustersRun(t *testing.T) {
	scenario, err := sim.Load("cluster")
	if err != nil {
		t.Fatal(err)
	}
	for seed := uint64(1); seed <= 8; seed++ {
		if plain, traced := scenario.Run(seed), scenario.RunTraced(seed); plain.Failed() || !reflect.DeepEqual(plain, traced) {
			t.Errorf("got %+v, and then %+v", plain, traced)
		}
	}
}
