package supervision

import (
	"math/rand/v2"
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
