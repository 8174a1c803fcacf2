package sim

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/troupemq/troupe/sim/internal/play"
)

// A Result is what one run came to.
type Result struct {
	Scenario string `json:"scenario"`
	Seed     uint64 `json:"seed"`
	// TraceHash sums up the order and time of every event, and every byte sent or stored.
	TraceHash string `json:"trace_hash"`
	Events    uint64 `json:"events"`
	// Messages is how many the clients tried to send.
	Messages int64 `json:"messages"`
	// Elapsed is simulated time.
	Elapsed time.Duration `json:"elapsed_ns"`
	// Faults counts those that struck, by kind.
	Faults     map[string]int `json:"faults"`
	Violations []Violation    `json:"violations"`
}

// A Violation is a broken promise or a failed expectation.
type Violation struct {
	// Check names the checker, as in "lost".
	Check  string `json:"check"`
	Detail string `json:"detail"`
	// At is the simulated time.
	At time.Duration `json:"at_ns"`
	// Line is that of the step that was running, or 0 after the last.
	Line int `json:"line"`
	// Message is the number of the message concerned, or 0.
	Message int64 `json:"message"`
}

func (v Violation) String() string {
	where := "in the final drain"
	if v.Line > 0 {
		where = fmt.Sprintf("line %d", v.Line)
	}
	return fmt.Sprintf("%s (%s, at %v): %s", v.Check, where, v.At, v.Detail)
}

// Failed reports whether there was any violation.
func (r Result) Failed() bool { return len(r.Violations) > 0 }

// Command is the command line that replays the run.
func (r Result) Command() string {
	name := r.Scenario
	if strings.ContainsFunc(name, needsQuotes) {
		name = "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
	}
	return fmt.Sprintf("troupe sim run --scenario %s --seed %d", name, r.Seed)
}

func needsQuotes(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:+", r) && r != filepath.Separator
}

// Run performs the scenario, ends every fault, and checks that all drains.
// It stops at the first event that brings a violation.
func (s *Scenario) Run(seed uint64) Result { return s.run(seed, nil) }

func (s *Scenario) run(seed uint64, trace func(play.Note)) Result {
	outcome := s.fixed(seed).program.Run(seed, trace)
	result := Result{
		Scenario: s.name, Seed: seed, TraceHash: fmt.Sprintf("%016x", outcome.Hash), Events: outcome.Events,
		Messages: outcome.Messages, Elapsed: outcome.Elapsed, Faults: outcome.Faults, Violations: []Violation{},
	}
	for _, v := range outcome.Violations {
		result.Violations = append(result.Violations, Violation(v))
	}
	return result
}

// T is the part of *testing.T that [RunScripts] uses.
type T interface {
	Helper()
	Errorf(format string, args ...any)
}

// scriptSeeds is how many timings RunScripts tries for each script.
const scriptSeeds = 5

// RunScripts runs each file that matches pattern under a few seeds, and fails t
// for a violation, for a mistake in a script, or if no file matches.
func RunScripts(t T, pattern string) {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Errorf("sim: no script matches %q", pattern)
	}
	for _, path := range paths {
		scenario, err := Load(asPath(path))
		if err != nil {
			t.Errorf("%v", err)
			continue
		}
		for seed := uint64(1); seed <= scriptSeeds; seed++ {
			if result := scenario.Run(seed); result.Failed() {
				t.Errorf("%s: %v\nreplay with: %s", path, result.Violations[0], result.Command())
				break
			}
		}
	}
}
