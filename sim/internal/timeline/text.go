package timeline

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/troupemq/troupe/mgmt/textfile"
	"github.com/troupemq/troupe/sim/internal/play"
)

// mostNumbers keeps a large batch to one line.
const mostNumbers = 6

var marks = map[play.NoteKind]string{play.StepNote: ">", play.FaultNote: "!", play.ViolationNote: "X"}

// WriteText writes a line for each note as it comes, and keeps none.
// A focus that fits no note is an error.
func WriteText(w io.Writer, run Run, focus Focus) error {
	out, found, names := bufio.NewWriter(w), focus == Focus{}, map[string]bool{}
	run(func(note play.Note) {
		fits := focus.fits(note)
		found, names[note.Who] = found || fits, true
		if fits || isLandmark(note) {
			what := strings.ReplaceAll(describe(note), "\n", "\n    ")
			fmt.Fprintf(out, "%11s %1s %-24s %s%s\n", seconds(note.At), marks[note.Kind], printable(note.Who), printable(what), numbers(note.Messages, focus))
		}
	})
	if err := out.Flush(); err != nil || found {
		return err
	}
	return missing(focus, slices.Sorted(maps.Keys(names)))
}

func missing(focus Focus, names []string) error {
	switch {
	case focus.Actor == "":
		return fmt.Errorf("this run has no message %d", focus.Message)
	case slices.ContainsFunc(names, func(name string) bool { return hasWords(name, focus.Actor) }):
		return fmt.Errorf("message %d never reaches %q in this run", focus.Message, focus.Actor)
	}
	if nearest := textfile.Nearest(focus.Actor, names); nearest != "" {
		return fmt.Errorf("this run has no actor or client %q; did you mean %q?", focus.Actor, nearest)
	}
	return fmt.Errorf("this run has no actor or client %q; it has %.500s", focus.Actor, printable(strings.Join(names, ", ")))
}

func numbers(messages []int64, focus Focus) string {
	shown := messages[:min(len(messages), mostNumbers)]
	if slices.Contains(messages, focus.Message) {
		shown = []int64{focus.Message}
	}
	var text strings.Builder
	for _, number := range shown {
		text.WriteString(" #" + strconv.FormatInt(number, 10))
	}
	if rest := len(messages) - len(shown); rest > 0 {
		fmt.Fprintf(&text, " and %d more", rest)
	}
	return text.String()
}

// printable keeps a script's names from sending commands to a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
