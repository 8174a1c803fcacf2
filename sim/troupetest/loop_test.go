package troupetest

import "testing"

func TestPauseHoldsNewWorkUntilItsEnd(t *testing.T) {
	l := startLoop()
	defer l.stop()
	woken := false
	l.pause(func() {
		if l.admit(func() { woken = true }); woken {
			t.Error("woken during the pause")
		}
	})
	if !woken {
		t.Error("not woken after the pause")
	}
}
