package sim

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/troupemq/troupe/sim/internal/script"
)

const (
	// shrunkName is not the original's, whose replay command would run another script.
	shrunkName = "shrunk.txt"
	// Any change to a script changes the timing of all that follows, so a
	// candidate gets several seeds to fail under.
	shrinkSeeds = 6
	// shrinkEvents bounds the work. Counting events keeps the result the same on every machine.
	shrinkEvents = 15_000_000
	// runCostEvents stands for the work of a run that is not events.
	runCostEvents = 3000
)

// Shrink returns a short script that fails the same check as the scenario does
// with seed, and the seed with which it fails. Its name is "shrunk.txt". If the
// run does not fail, Shrink returns the run's own script.
func (s *Scenario) Shrink(seed uint64) (*Scenario, uint64) {
	k := shrinker{best: s.fixed(seed), seed: seed}
	result := k.best.Run(seed)
	if !result.Failed() {
		return k.best, seed
	}
	k.check = result.Violations[0].Check
	if line := result.Violations[0].Line; line > 0 {
		k.try(slices.DeleteFunc(k.steps(), func(step script.Step) bool { return step.Line > line }))
	}
	for progress := true; progress; {
		progress = k.dropSteps()
		progress = k.simplifySteps() || progress
	}

	// Parsed afresh, its line numbers are those of its own text.
	shrunk := *k.best.script
	shrunk.About = fmt.Sprintf("Fails the check %q with --seed %d.", k.check, k.seed)
	final, err := parse(shrunkName, shrunk.String())
	if err != nil {
		panic(fmt.Sprintf("sim: shrinking gave a bad script: %v", err))
	}
	return final, k.seed
}

type shrinker struct {
	best  *Scenario
	seed  uint64
	check string
	spent uint64
}

func (k *shrinker) steps() []script.Step { return slices.Clone(k.best.script.Steps) }

// try keeps steps if they are a script, and one that still fails.
func (k *shrinker) try(steps []script.Step) bool {
	candidate, err := compile(&script.Script{Name: k.best.name, Steps: steps})
	for i := uint64(0); err == nil && i < shrinkSeeds && k.spent < shrinkEvents; i++ {
		result := candidate.Run(k.seed + i)
		k.spent += result.Events + runCostEvents
		if result.Failed() && result.Violations[0].Check == k.check {
			k.best, k.seed = candidate, k.seed+i
			return true
		}
	}
	return false
}

// dropSteps removes runs of steps, long ones first. It goes from the end, so
// that a name's uses go before the step that introduces it.
func (k *shrinker) dropSteps() (progress bool) {
	// Without its earlier steps, an expectation would fail for a new reason.
	if k.check == "expectation" {
		return false
	}
	for size := max(1, len(k.steps())/2); size > 0; size /= 2 {
		for end := len(k.steps()); end > 0; end -= size {
			progress = k.try(slices.Delete(k.steps(), max(0, end-size), end)) || progress
		}
	}
	return progress
}

// simplifySteps tries each step without its block, and with each option gone or smaller.
func (k *shrinker) simplifySteps() (progress bool) {
	if k.check == "expectation" {
		return false
	}
	change := func(i int, edit func(*script.Step)) bool {
		steps := k.steps()
		steps[i].Tokens = slices.Clone(steps[i].Tokens)
		edit(&steps[i])
		changed := k.try(steps)
		progress = progress || changed
		return changed
	}
	for i, step := range k.steps() {
		if step.Block != "" {
			change(i, func(s *script.Step) { s.Block = "" })
		}
		for j, token := range slices.Backward(step.Tokens) {
			if (token.Key != "" || j > 1) && change(i, func(s *script.Step) { s.Tokens = slices.Delete(s.Tokens, j, j+1) }) {
				continue
			}
			for text, ok := smaller(token); ok && change(i, func(s *script.Step) { s.Tokens[j].Text = text }); text, ok = smaller(token) {
				token.Text = text
			}
		}
	}
	return progress
}

// smaller halves a count, and rounds a time to one digit.
func smaller(token script.Token) (text string, ok bool) {
	if n, err := strconv.Atoi(token.Text); err == nil && token.Key == "count" {
		return strconv.Itoa(n / 2), n > 1
	}
	d, err := time.ParseDuration(token.Text)
	unit := time.Duration(1)
	for unit*10 <= d {
		unit *= 10
	}
	return d.Round(unit).String(), err == nil && d.Round(unit) != d
}
