package sim

import "github.com/troupemq/troupe/sim/internal/play"

// RunTraced is Run with tracing on.
func (s *Scenario) RunTraced(seed uint64) Result { return s.run(seed, func(play.Note) {}) }
