package trim

import "testing"

func TestPackingLastsOnlyWhileConnectionsPourIn(t *testing.T) {
	var open int64
	p := packer{connections: func() int64 { return open }}
	for _, step := range []struct {
		open    int64
		percent int
	}{{16, usualPercent}, {1000, packingPercent}, {1300, packingPercent}, {1310, usualPercent}, {0, usualPercent}, {500, packingPercent}} {
		open = step.open
		if got := p.nextPercent(); got != step.percent {
			t.Errorf("at %d connections the percentage is %d, want %d", open, got, step.percent)
		}
	}
}
