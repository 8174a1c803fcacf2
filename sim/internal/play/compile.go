package play

import (
	"fmt"
	"slices"
	"time"

	"github.com/troupemq/troupe/mgmt/textfile"
	"github.com/troupemq/troupe/sim/internal/check"
	"github.com/troupemq/troupe/sim/internal/script"
)

// A Program is a script that has been checked. It may be run many times, also at once.
type Program struct{ steps []step }

type step struct {
	script.Step
	act action
	// accepts reports whether a result is the expected one. It is nil if nothing is expected.
	accepts func(result string) bool
}

// An action performs a step, and returns its result if it has one.
type action func(p *play) (result string)

func (s step) perform(p *play) {
	result := s.act(p)
	if result != "" {
		p.emit(Note{Kind: StepNote, Who: "script", What: "-> " + result})
	}
	if s.accepts != nil && !p.failed() && !s.accepts(result) {
		p.line = s.ExpectLine
		p.report(check.Expected, 0, fmt.Sprintf("%v: expected %s, got %.200s", s.Step, script.Join(s.Expect), result))
	}
}

// cast is what the steps so far have introduced.
type cast struct {
	brokers, nodes, clients, producers, consumers, workers, users, shadows []string
	// groups are the indices of the brokers that are.
	groups []int
	// scripted are the clients that steps speak for.
	scripted []string
	// reconnecting are those whose connection outlasts its streams.
	reconnecting []string
	brokerOf     map[string]int // by client or node
	// speech is for the clients to come, and speeches has those of the others.
	speech   speech
	speeches map[string]speech
	uses     map[brokerName]firstUse
	// configured has the patterns of the settings in the brokers' files.
	configured []string
	faulty     bool // one of them was a fault

	// pairs are the indices of the brokers that are.
	pairs []int

	// bridged has the names that belong to bridges. The text is a source as it was written, and empty for the others.
	bridges []string
	bridged map[brokerName]string

	members, senders, receivers []string

	// What the steps so far add up to.
	sentBytes int64
	advanced  time.Duration
}

const defaultBroker = "broker"

// Compile checks s. Its error is a *[script.Error].
func Compile(s *script.Script) (*Program, error) {
	var (
		program Program
		names   = cast{uses: map[brokerName]firstUse{}, bridged: map[brokerName]string{}}
	)
	for _, source := range s.Steps {
		i := slices.IndexFunc(Words, func(w Word) bool { return w.Name == source.Word })
		if i < 0 {
			return nil, &script.Error{Name: s.Name, Line: source.Line, Problem: fmt.Sprintf("unknown step %.40q%s", source.Word, suggest(source.Word, wordNames()))}
		}
		word := &Words[i]
		if len(names.brokers) == 0 && word.Name != script.BlockWord && word.Name != "world" && word.Name != "protocol" {
			first, _ := compileStep(s.Name, &Words[0], script.Step{Line: source.Line, Word: script.BlockWord}, &names)
			program.steps = append(program.steps, first)
		}
		compiled, err := compileStep(s.Name, word, source, &names)
		if err != nil {
			return nil, err
		}
		program.steps = append(program.steps, compiled)
		names.faulty = names.faulty || i >= slices.Index(wordNames(), firstFault)
	}
	if len(program.steps) == 0 {
		return nil, &script.Error{Name: s.Name, Line: 1, Problem: "the script has no steps"}
	}
	return &program, nil
}

func compileStep(name string, word *Word, source script.Step, names *cast) (step, error) {
	args := &arguments{cast: names, word: word, step: source, line: source.Line, left: joinUnits(word, source.Tokens)}
	compiled := step{Step: source, act: word.compile(args)}
	args.rejectRest()
	args.checkClaims()
	if source.Expect != nil && args.problem == "" {
		args.line = source.ExpectLine
		compiled.accepts = args.expectation()
	}
	if args.problem != "" {
		return compiled, &script.Error{Name: name, Line: args.line, Problem: args.problem}
	}
	return compiled, nil
}

func wordNames() (names []string) {
	for _, w := range Words {
		names = append(names, w.Name)
	}
	return names
}

func suggest(typed string, known []string) string {
	if nearest := textfile.Nearest(typed, known); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}
