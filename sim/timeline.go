package sim

import (
	"fmt"
	"io"

	"github.com/troupemq/troupe/sim/internal/play"
	"github.com/troupemq/troupe/sim/internal/timeline"
)

// A Focus narrows a timeline to what fits each field that is set. Steps,
// faults, the broker's log and violations always show.
type Focus struct {
	// Message is a message's number, as in [Violation]. They count from 1.
	Message int64
	// Actor is the name of an actor or a client, or whole words of it, as in "queue orders".
	Actor string
}

// WriteTimeline replays the run of seed and writes what happens, for people to
// read. A focus that fits nothing is an error.
func (s *Scenario) WriteTimeline(w io.Writer, seed uint64, focus Focus) error {
	return timeline.WriteText(w, s.replay(seed), timeline.Focus(focus))
}

// WriteTimelineHTML replays the run of seed and writes one self-contained page,
// in which the reader can change the focus. Given none, it opens on the first
// violation's message.
func (s *Scenario) WriteTimelineHTML(w io.Writer, seed uint64, focus Focus) error {
	heading := timeline.Heading{Title: fmt.Sprintf("%s, seed %d", s.name, seed), Command: Result{Scenario: s.name, Seed: seed}.Command()}
	return timeline.WriteHTML(w, s.replay(seed), timeline.Focus(focus), heading)
}

func (s *Scenario) replay(seed uint64) timeline.Run {
	return func(trace func(play.Note)) { s.run(seed, trace) }
}
