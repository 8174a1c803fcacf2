package timeline

import (
	_ "embed" // The page is one file.
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/troupemq/troupe/sim/internal/play"
)

// maxPageNotes keeps a page to what a browser opens in a moment.
const maxPageNotes = 400_000

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.js
	pageScript string
)

// A Heading says which run a page shows.
type Heading struct {
	Title   string `json:"title"`
	Command string `json:"command"`
}

// pageData is Data in page.js.
type pageData struct {
	Heading
	Focus   Focus    `json:"focus"`
	Dropped int      `json:"dropped"`
	Notes   [][5]any `json:"notes"`
}

// WriteHTML writes a page that needs no other file. It opens on focus, or
// without one on the first violation's message.
func WriteHTML(w io.Writer, run Run, focus Focus, heading Heading) error {
	data := pageData{Heading: heading, Focus: focus}
	var notes []play.Note
	run(func(note play.Note) {
		if data.Focus == (Focus{}) && note.Kind == play.ViolationNote && len(note.Messages) > 0 {
			data.Focus.Message = note.Messages[0]
		}
		if len(notes) == maxPageNotes {
			notes = thin(notes)
			data.Dropped += maxPageNotes - len(notes)
		}
		notes = append(notes, note)
	})
	for _, note := range notes {
		data.Notes = append(data.Notes, [5]any{seconds(note.At), note.Kind, note.Who, describe(note), append([]int64{}, note.Messages...)})
	}

	before, after, _ := strings.Cut(pageHTML, "{{data}}")
	if _, err := io.WriteString(w, before); err != nil {
		return err
	}
	// The encoder escapes "<", so no text can end the element that holds it.
	if err := json.NewEncoder(w).Encode(data); err != nil {
		return err
	}
	_, err := io.WriteString(w, strings.Replace(after, "{{script}}", pageScript, 1))
	return err
}

// thin drops the older half, but for its landmarks as long as those are few.
func thin(notes []play.Note) []play.Note {
	half := len(notes) / 2
	kept := slices.DeleteFunc(notes[:half], func(note play.Note) bool { return !isLandmark(note) })
	return slices.Concat(kept[max(0, len(kept)-half/2):], notes[half:])
}
