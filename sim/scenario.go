package sim

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/troupemq/troupe/mgmt/textfile"
	"github.com/troupemq/troupe/sim/internal/generate"
	"github.com/troupemq/troupe/sim/internal/play"
	"github.com/troupemq/troupe/sim/internal/script"
)

const maxScriptBytes = 1 << 20

// A Scenario is a script, or a family of scripts of which the seed picks one.
// It is safe for concurrent use.
type Scenario struct {
	name, about string
	text        string // as it was written, since violations name its lines
	family      *generate.Family
	script      *script.Script
	program     *play.Program
}

// Name is what [Load] finds it by.
func (s *Scenario) Name() string { return s.name }

// About says what it tries.
func (s *Scenario) About() string { return s.about }

// Generated reports whether the seed writes the script, and not only the timing.
func (s *Scenario) Generated() bool { return s.family != nil }

// Script is the text of what runs for seed.
func (s *Scenario) Script(seed uint64) string { return s.fixed(seed).text }

// fixed returns the one script that runs for seed.
func (s *Scenario) fixed(seed uint64) *Scenario {
	if s.family == nil {
		return s
	}
	fixed, err := parse(s.name, s.family.Script(seed))
	if err != nil {
		panic(fmt.Sprintf("sim: seed %d generated a bad script: %v", seed, err))
	}
	return fixed
}

// Parse reads a script. Name is the path of its file, for errors, which also
// give the line, and for [Result.Command].
func Parse(name string, text []byte) (*Scenario, error) {
	if len(text) > maxScriptBytes {
		return nil, fmt.Errorf("%s: a script has at most 1MiB", name)
	}
	decoded, err := textfile.Decode(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return parse(asPath(name), decoded)
}

// asPath keeps [Load] from taking a file for the shipped scenario of the same name.
func asPath(name string) string {
	if slices.ContainsFunc(shipped(), func(s *Scenario) bool { return s.name == name }) {
		return "./" + name
	}
	return name
}

func parse(name, text string) (*Scenario, error) {
	parsed, err := script.Parse(name, text)
	if err != nil {
		return nil, err
	}
	s, err := compile(parsed)
	if err == nil {
		s.text = text
	}
	return s, err
}

func compile(s *script.Script) (*Scenario, error) {
	program, err := play.Compile(s)
	if err != nil {
		return nil, err
	}
	return &Scenario{name: s.Name, about: s.About, script: s, program: program}, nil
}

// Load returns the scenario of that name among [Scenarios], or else reads the
// file. Write "./crashes" for a file that has such a name.
func Load(nameOrPath string) (*Scenario, error) {
	var names []string
	for _, s := range shipped() {
		if s.name == nameOrPath {
			return s, nil
		}
		names = append(names, s.name)
	}
	text, err := textfile.Read(nameOrPath, maxScriptBytes)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("no scenario is named %q, and there is no such file", nameOrPath)
		if nearest := textfile.Nearest(nameOrPath, names); nearest != "" {
			err = fmt.Errorf("%w; did you mean %q?", err, nearest)
		}
	}
	if err != nil {
		return nil, err
	}
	return parse(nameOrPath, text)
}

// Scenarios returns those that ship with Troupe: the generated ones, and then the scripts.
func Scenarios() []*Scenario { return append([]*Scenario(nil), shipped()...) }

// Pick returns the generated scenario that seed stands for when none is named.
func Pick(seed uint64) *Scenario {
	random := rand.New(rand.NewPCG(seed, 0x7069636b))
	// The first, which can meet any fault, gets three shares.
	lone := generated(false)
	switch i := random.IntN(len(lone) + 2); {
	case random.IntN(5) == 0:
		return PickFailover(seed)
	case random.IntN(48) < 5: // That is one in twelve of all.
		return shipped()[slices.IndexFunc(generate.Families, func(f generate.Family) bool { return f.Bridged })]
	case random.IntN(86) < 5: // That is one in twenty-four of all.
		return shipped()[slices.IndexFunc(generate.Families, func(f generate.Family) bool { return f.Clustered })]
	default:
		return lone[max(0, i-2)]
	}
}

// PickFailover is [Pick] among the scenarios of replicated groups and standby pairs, which it gives for one seed in five.
func PickFailover(seed uint64) *Scenario {
	several := generated(true)
	return several[rand.New(rand.NewPCG(seed, 0x6f766572)).IntN(len(several))]
}

func generated(failsOver bool) []*Scenario {
	return slices.DeleteFunc(slices.Clone(shipped()[:len(generate.Families)]), func(s *Scenario) bool {
		return s.family.FailsOver() != failsOver || s.family.Bridged || s.family.Clustered
	})
}

//go:embed scenarios/*.txt
var scripts embed.FS

var shipped = sync.OnceValue(func() (all []*Scenario) {
	for i := range generate.Families {
		family := &generate.Families[i]
		all = append(all, &Scenario{name: family.Name, about: family.About, family: family})
	}
	files, _ := scripts.ReadDir("scenarios")
	for _, file := range files {
		text, _ := scripts.ReadFile("scenarios/" + file.Name())
		s, err := parse(strings.TrimSuffix(file.Name(), ".txt"), strings.ReplaceAll(string(text), "\r\n", "\n"))
		if err != nil {
			panic(err)
		}
		all = append(all, s)
	}
	return all
})
