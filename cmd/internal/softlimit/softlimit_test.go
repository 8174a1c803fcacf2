package softlimit

import (
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"time"
)

const mib = 1 << 20

func TestTheLimit(t *testing.T) {
	for name, c := range map[string]struct{ budget, live, stacks, overhead, want int64 }{
		"idle":             {64, 2, 1, 6, 144},
		"budget spent":     {64, 94, 1, 12, 144},
		"many connections": {4, 300, 36, 60, 672},
		"fragmented":       {64, 64, 1, 100, 180},
		"large budget":     {4096, 4120, 1, 100, 5184},
	} {
		if got := limitFor(c.budget*mib, usage{c.live * mib, c.stacks * mib, c.overhead * mib}); got != c.want*mib {
			t.Errorf("%s: got %d MiB, want %d", name, got/mib, c.want)
		}
	}
}

var follow = sync.OnceFunc(func() { Follow(4*mib, 0) })

func TestTheLimitRisesAndFallsWithTheLiveHeap(t *testing.T) {
	await := func(least, most int64) {
		t.Helper()
		for began := time.Now(); ; runtime.GC() {
			limit := debug.SetMemoryLimit(-1)
			if least <= limit && limit <= most {
				return
			}
			if time.Since(began) > 20*time.Second {
				t.Fatalf("the limit stays at %d MiB, want %d to %d", limit/mib, least/mib, most/mib)
			}
		}
	}
	follow()
	await(72*mib, 72*mib)
	live := make([]byte, 200*mib)
	await(390*mib, 420*mib)
	runtime.KeepAlive(live)
	await(72*mib, 72*mib)
}
