package sim_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/troupemq/troupe/sim"
)

const twoQueues = "send orders \"</script><!--{{script}}\"\nsend jobs\ncrash\nrestart\nreceive orders\n-> nothing"

func TestTimelineFocus(t *testing.T) {
	scenario := parse(t, twoQueues)
	for focus, want := range map[sim.Focus]struct{ shown, hidden string }{
		{}:                            {"broker queue jobs", "gets Started"},
		{Message: 1}:                  {"is dealt messages #1", "#2"},
		{Actor: "queue jobs"}:         {"broker queue jobs", "queue orders"},
		{Actor: "client", Message: 2}: {"is told: confirmed #2", "queue jobs"},
	} {
		var text strings.Builder
		if err := scenario.WriteTimeline(&text, 1, focus); err != nil || strings.Contains(text.String(), want.hidden) {
			t.Errorf("%+v: error %v, or %q shows in:\n%s", focus, err, want.hidden, &text)
		}
		wantParts(t, text.String(), want.shown, "send jobs", "! broker", "X checker")
	}
	for focus, want := range map[sim.Focus]string{
		{Message: 99}:                     "no message 99",
		{Actor: "que"}:                    `no actor or client "que"`,
		{Actor: "queue jobs", Message: 1}: "never reaches",
	} {
		wantParts(t, fmt.Sprint(scenario.WriteTimeline(io.Discard, 1, focus)), want)
	}
}

func TestTimelineNamesDamagedFile(t *testing.T) {
	var text strings.Builder
	scenario, err := sim.Load("bit-rot-is-refused")
	if err != nil || scenario.WriteTimeline(&text, 1, sim.Focus{Message: 1}) != nil {
		t.Fatalf("no timeline: %v", err)
	}
	wantParts(t, text.String(), "journal is damaged", "journal-000000000001.seg")
}

func TestTimelinePageHoldsScriptAsText(t *testing.T) {
	var page strings.Builder
	if err := parse(t, twoQueues).WriteTimelineHTML(&page, 1, sim.Focus{Actor: "jobs"}); err != nil {
		t.Fatal(err)
	}
	wantParts(t, page.String(), `\u003c/script\u003e\u003c!--{{script}}`, `"actor":"jobs"`, "--scenario test.txt --seed 1", "function draw")
	if strings.Count(page.String(), "</script>") != 2 || strings.Contains(page.String(), "http:") || strings.Contains(page.String(), "https:") {
		t.Error("the page has a stray element, or refers to the network")
	}
}
