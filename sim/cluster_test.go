package sim_test

import "testing"

// Each hears the other's hello, and only then does one refuse.
func TestAMemberThatIsRefusedBacksOff(t *testing.T) {
	scenario := parse(t, "broker ann member\nbroker bob member\nsuspect ann by=bob\nadvance 10s\nheal\nsuspect bob by=ann\nadvance 10s\n")
	if result := scenario.Run(1); result.Failed() || result.Events > 10_000 {
		t.Errorf("%d events, and the violations %v", result.Events, result.Violations)
	}
}
