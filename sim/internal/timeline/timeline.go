// Package timeline shows the notes of a run, as text or as a web page.
package timeline

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/troupemq/troupe/sim/internal/play"
)

// A Run plays a scenario, and gives each note to trace.
type Run func(trace func(play.Note))

// A Focus narrows a timeline to the notes that fit each field that is set.
// page.js has the same rules.
type Focus struct {
	Message int64  `json:"message"`
	Actor   string `json:"actor"`
}

func (f Focus) fits(note play.Note) bool {
	return (f.Message == 0 || slices.Contains(note.Messages, f.Message)) && (f.Actor == "" || hasWords(note.Who, f.Actor))
}

// hasWords lets "queue orders", "queue" and "orders" all find "broker queue orders".
func hasWords(name, words string) bool { return strings.Contains(" "+name+" ", " "+words+" ") }

// isLandmark reports whether a note shows under every focus.
func isLandmark(note play.Note) bool {
	return note.Kind != play.ClientNote && note.Kind != play.ActorNote
}

// phrases are for the actors' messages whose type names say too little.
var phrases = map[string]string{
	"Started":      "starts",
	"Append":       "is asked to write",
	"finished":     "hears from the disk",
	"Synced":       "is told that a write is synced",
	"newSession":   "is asked for a session",
	"bind":         "is given a queue",
	"alarm":        "is woken by its timer",
	"batch":        "gets new messages",
	"Commands":     "gets commands from its client",
	"Request":      "is asked for credit",
	"Grant":        "is granted credit",
	"Spend":        "is told of spent credit",
	"Free":         "is told of freed memory",
	"resolve":      "is asked to find a destination",
	"resolved":     "is told where its destination is",
	"producerNews": "hears from a producer",
	"consumerNews": "hears from its client",
	"instructions": "hears from a consumer",
	"handover":     "is dealt messages",
	"confirmation": "is told that acks are stored",
}

// describe puts into words a note that names a Go type, as in "gets linkEnded".
func describe(note play.Note) string {
	received, ok := strings.CutPrefix(note.What, "gets ")
	if !ok || note.Kind != play.ActorNote {
		return note.What
	}
	if who, ok := strings.CutPrefix(received, "Down of "); ok {
		return "learns that " + who + " has stopped"
	}
	// The journal has a batch of its own, which is a write that has ended.
	if received == "batch" && hasWords(note.Who, "journal") && len(note.Messages) == 0 {
		return phrases["finished"]
	}
	if phrase, ok := phrases[received]; ok {
		return phrase
	}
	var words strings.Builder
	for i, r := range received {
		if i > 0 && unicode.IsUpper(r) {
			words.WriteByte(' ')
		}
		words.WriteRune(unicode.ToLower(r))
	}
	return "is told: " + words.String()
}

func seconds(at time.Duration) string {
	return fmt.Sprintf("%d.%06d", at/time.Second, at%time.Second/time.Microsecond)
}
