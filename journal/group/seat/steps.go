package seat

import (
	"sync"

	"github.com/troupemq/troupe/supervision"
)

// Steps is a [Host.Later] for the goroutine that calls Run.
type Steps struct {
	mu      sync.Mutex
	waiting supervision.FIFO[func()]
	arrived chan struct{}
	over    bool
}

// NewSteps returns an empty list.
func NewSteps() *Steps { return &Steps{arrived: make(chan struct{}, 1)} }

// End is called by the last step.
func (s *Steps) End() { s.over = true }

// Add has step run after those before it.
func (s *Steps) Add(step func()) {
	s.mu.Lock()
	s.waiting.Push(step)
	s.mu.Unlock()
	select {
	case s.arrived <- struct{}{}:
	default:
	}
}

// Run returns after the step that calls End.
func (s *Steps) Run() {
	for !s.over {
		s.mu.Lock()
		if s.waiting.Len() == 0 {
			s.mu.Unlock()
			<-s.arrived
			continue
		}
		step := s.waiting.Pop()
		s.mu.Unlock()
		step()
	}
}
