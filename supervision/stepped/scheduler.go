package stepped

import (
	"math/rand/v2"

	"github.com/troupemq/troupe/supervision"
)

// A Scheduler is a [supervision.Scheduler] that runs a turn only when told to.
// The zero value runs turns in the order in which they were scheduled.
type Scheduler struct {
	ready  supervision.FIFO[supervision.Turn]
	random *rand.Rand
}

// NewShuffled returns a scheduler that picks each turn at random among those
// that are ready. The same seed gives the same order.
func NewShuffled(seed uint64) *Scheduler {
	return &Scheduler{random: rand.New(rand.NewPCG(seed, 0))}
}

// Schedule implements [supervision.Scheduler].
func (s *Scheduler) Schedule(turn supervision.Turn) { s.ready.Push(turn) }

// Lend implements [supervision.Scheduler]. It runs no turn.
func (s *Scheduler) Lend(post func()) { post() }

// Len is the number of turns that are ready.
func (s *Scheduler) Len() int { return s.ready.Len() }

// Step runs one turn, and reports whether there was one.
func (s *Scheduler) Step() bool {
	if s.ready.Len() == 0 {
		return false
	}
	if s.random != nil {
		front, picked := s.ready.At(0), s.ready.At(s.random.IntN(s.ready.Len()))
		*front, *picked = *picked, *front
	}
	s.ready.Pop().Run()
	return true
}

// Drain runs turns until none is ready.
func (s *Scheduler) Drain() {
	for s.ready.Len() > 0 {
		s.Step()
	}
}
