package supervision

import (
	"math/rand/v2"
	"runtime"
	"time"
)

// SystemClock returns the machine's clock.
func SystemClock() Clock { return systemClock{start: time.Now()} }

type systemClock struct{ start time.Time }

func (systemClock) Now() time.Time                            { return time.Now() }
func (c systemClock) Elapsed() time.Duration                  { return time.Since(c.start) }
func (systemClock) AfterFunc(d time.Duration, f func()) Timer { return time.AfterFunc(d, f) }

// SystemRandom returns a source that the operating system has seeded.
func SystemRandom() Random { return systemRandom{} }

type systemRandom struct{}

func (systemRandom) Uint64() uint64 { return rand.Uint64() }

// yieldInterval is well under the 10 ms for which Go lets a goroutine run.
const yieldInterval = 5 * time.Millisecond

// A Yielder is for a goroutine that sleeps only in system calls. Go takes such a one
// to be running without end: it preempts it, and its monitor thread then wakes every
// 20 µs. The zero value is ready. It is not safe for concurrent use.
type Yielder struct{ last time.Time }

// Yield passes through Go's scheduler, if that is due.
func (y *Yielder) Yield() {
	if time.Since(y.last) >= yieldInterval {
		y.last = time.Now()
		runtime.Gosched()
	}
}
