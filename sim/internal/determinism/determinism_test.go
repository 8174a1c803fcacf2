package determinism

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/troupemq/troupe"

func load(t *testing.T, mode packages.LoadMode, patterns ...string) []*packages.Package {
	t.Helper()
	// One platform for every machine, or an exemption would be idle on some.
	loaded, err := packages.Load(&packages.Config{Mode: mode, Env: append(os.Environ(), "GOOS=linux", "CGO_ENABLED=0")}, patterns...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("cannot load %v: %v", patterns, err)
	}
	return loaded
}

func TestSimulatedCodeIsDeterministic(t *testing.T) {
	var paths []string
	for p := range packages.Postorder(load(t, packages.NeedName|packages.NeedImports|packages.NeedDeps, module+"/sim")) {
		if within(p.PkgPath, module) {
			paths = append(paths, p.PkgPath)
		}
	}
	for _, folder := range []string{"actors", "journal/group", "wire/protocol", "wire/native", "wire/amqp", "wire/stomp", "wire/cluster"} {
		if !slices.Contains(paths, module+"/"+folder) {
			t.Fatalf("%s is not among %v", folder, paths)
		}
	}

	type use struct {
		path string
		kind Kind
	}
	used := map[use]bool{}
	for _, p := range load(t, Mode, paths...) {
		for _, f := range Inspect(p) {
			file := strings.TrimPrefix(p.PkgPath+"/"+filepath.Base(f.Position.Filename), module+"/")
			if i := slices.IndexFunc(exemptions, func(e exemption) bool { return e.allows(file, f.Kind) }); i >= 0 {
				used[use{exemptions[i].path, f.Kind}] = true
			} else {
				t.Error(f)
			}
		}
	}
	if t.Failed() {
		t.Logf("Use the Env, sort the keys, or end the line with %q. A file that is never simulated belongs in exemptions_test.go.", Marker+"REASON")
	}
	for _, e := range exemptions {
		for _, kind := range e.kinds {
			if !used[use{e.path, kind}] {
				t.Errorf("%s (%s) no longer needs its exemption for %s", e.path, e.reason, kind)
			}
		}
	}
}

func TestEachKindIsFoundAndNothingElse(t *testing.T) {
	found := map[int][]string{}
	for _, f := range Inspect(load(t, Mode, "./testdata/impure")[0]) {
		found[f.Position.Line] = append(found[f.Position.Line], string(f.Kind))
	}
	source, err := os.ReadFile("testdata/impure/impure.go")
	if err != nil {
		t.Fatal(err)
	}
	for i, line := range strings.Split(string(source), "\n") {
		_, want, _ := strings.Cut(line, "want: ")
		if got := strings.Join(found[i+1], ", "); got != want {
			t.Errorf("line %d: found %q, want %q", i+1, got, want)
		}
	}
}
