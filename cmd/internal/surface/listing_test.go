package surface

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

var record = flag.Bool("record", false, "add what is new to the listings; it never removes a line")

// holdTo fails unless the lines are those of the file.
func holdTo(t *testing.T, file string, lines []string) {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	switch gone, added := without(promised, lines), without(lines, promised); {
	case len(gone) > 0:
		t.Errorf("%s promises these, which are gone or changed. Put them back: users may rely on them.\n%s\n\nNew are:\n%s",
			file, strings.Join(gone, "\n"), strings.Join(added, "\n"))
	case len(added) > 0 && *record:
		if err := os.WriteFile(file, []byte(strings.Join(without(lines, nil), "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	case len(added) > 0:
		t.Errorf("%s lacks these. If they are meant to stay for good, run: go test ./cmd/internal/surface -record\n%s", file, strings.Join(added, "\n"))
	}
}

// without returns the lines that are not among others, sorted and each once.
func without(lines, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(lines))), func(line string) bool {
		_, found := slices.BinarySearch(others, line)
		return found
	})
}
