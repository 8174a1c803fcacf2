// Package seeded runs property tests, with the same cases every time.
//
// For other cases, set RAPID_SEED or -rapid.seed; 0 picks a seed at random. A
// failure prints its seed, and leaves no file that would change the next run.
package seeded

import (
	"flag"
	"os"
	"testing"

	"pgregory.net/rapid"
)

// The command line is parsed later, and so still wins.
func init() {
	preset("rapid.seed", "RAPID_SEED", "1")
	preset("rapid.nofailfile", "RAPID_NOFAILFILE", "true")
}

func preset(name, variable, value string) {
	if _, given := os.LookupEnv(variable); given {
		return
	}
	if err := flag.Set(name, value); err != nil {
		panic(err)
	}
}

// Check is [rapid.Check].
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property) //nolint:forbidigo // The one call that the others go through.
}
