package timeline

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/troupemq/troupe/sim/internal/play"
)

func TestLongPageKeepsStepsAndOpensOnViolation(t *testing.T) {
	const clientNotes = maxPageNotes
	var page strings.Builder
	err := WriteHTML(&page, func(trace func(play.Note)) {
		trace(play.Note{Kind: play.StepNote, What: "the first step"})
		for range clientNotes {
			trace(play.Note{Kind: play.ClientNote})
		}
		trace(play.Note{Kind: play.ViolationNote, Messages: []int64{7}})
		trace(play.Note{Kind: play.ViolationNote, Messages: []int64{8}})
	}, Focus{}, Heading{})
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(page.String(), `type="application/json">`)
	head, notes, _ := strings.Cut(text, `,"notes":`)
	var data pageData
	if err := json.Unmarshal([]byte(head+"}"), &data); err != nil {
		t.Fatal(err)
	}
	kept := strings.Count(notes, `"0.000000"`)
	if kept > maxPageNotes || kept+data.Dropped != clientNotes+3 || data.Focus.Message != 7 || !strings.Contains(notes, "the first step") {
		t.Errorf("kept %d notes, starting %.80s, with %+v", kept, notes, data)
	}
}
