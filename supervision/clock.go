package supervision

import "time"

// A Clock tells the time and runs timers. It is safe for concurrent use.
type Clock interface {
	// Now is the calendar time, for timestamps. It may jump either way.
	Now() time.Time
	// Elapsed never jumps or goes back. Rates and time-outs use it.
	Elapsed() time.Duration
	// AfterFunc calls f once, on any goroutine, when Elapsed has advanced by d.
	AfterFunc(d time.Duration, f func()) Timer
}

// A Timer is a pending call of [Clock.AfterFunc].
type Timer interface {
	// Stop reports whether it prevented the call.
	Stop() bool
}

// Random is a source of randomness that is safe for concurrent use.
type Random interface {
	Uint64() uint64
}
