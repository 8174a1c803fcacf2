// Package stepped runs actors one turn at a time, on a clock that stands still
// until it is advanced. Start with [World].
//
// Nothing here is safe for concurrent use: one goroutine posts, steps and advances.
package stepped

import (
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/troupemq/troupe/supervision"
)

// A World is all that a [supervision.Runtime] needs, made from one seed.
type World struct {
	Scheduler *Scheduler
	Clock     *Clock
	Random    supervision.Random
}

// NewWorld returns a world whose turns run in an order that the seed picks.
// Seed 0 runs them first come, first served.
func NewWorld(seed uint64) *World {
	w := &World{Scheduler: &Scheduler{}, Clock: &Clock{}, Random: rand.NewPCG(seed, 1)}
	if seed != 0 {
		w.Scheduler = NewShuffled(seed)
	}
	return w
}

// Env is the world with a logger that discards.
func (w *World) Env() supervision.Env {
	return supervision.Env{Clock: w.Clock, Scheduler: w.Scheduler, Random: w.Random, Logger: slog.New(slog.DiscardHandler)}
}

// Drain is [Scheduler.Drain].
func (w *World) Drain() { w.Scheduler.Drain() }

// Advance is [Clock.Advance], but drains first and after each timer. So a timer
// that an actor sets in answer to another also fires, if it falls within d.
func (w *World) Advance(d time.Duration) {
	w.Drain()
	w.Clock.advance(d, w.Drain)
}
