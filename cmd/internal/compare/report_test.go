package compare

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/troupemq/troupe/cmd/internal/bench"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func compare(t *testing.T, args ...string) (string, error) {
	var out strings.Builder
	cmd := Command()
	cmd.SetArgs(args)
	cmd.SetOut(&out)
	cmd.SetErr(t.Output())
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func sampleReport() *report {
	rates := func(values ...float64) (runs []bench.Result) {
		for _, value := range values {
			runs = append(runs, bench.Result{OK: true, MessagesPerS: &value})
		}
		return runs
	}
	late := func(p99 float64, behind bool) []bench.Result {
		return []bench.Result{{OK: true, DeliveryP99US: &p99, FellBehind: behind}}
	}
	return &report{
		Brokers: []broker{{reference, "Troupe", "troupe 1"}, {"safe", "Safe & slow", "safe 2"}, {"rash", "Rash", "rash 3"}},
		Limits:  []bench.Result{{Workload: "disk", WritesPerS: new(6123.0)}},
		Cells: []*cell{
			{"stream", durable, reference, true, "", rates(220_000, 180_000, 200_400)},
			{"stream", durable, "safe", true, "", rates(20_040)},
			{"stream", durable, "rash", false, "", rates(400_800)},
			{"tx", durable, reference, true, "", rates(5000)},
			{"tx", durable, "safe", true, "", append(rates(777), bench.Result{Error: "a message is <lost>\nand more"})},
			{"tx", durable, "rash", false, "it has none", nil},
			{"rate-9", fixedRate, reference, true, "", late(500, false)},
			{"rate-9", fixedRate, "safe", true, "", late(888, true)},
			{"rate-9", fixedRate, "rash", false, "", late(2000, false)},
		},
	}
}

func TestTablesGiveFiguresOnlyForWhatPassed(t *testing.T) {
	wantParts(t, sampleReport().markdown("charts"),
		"Versions: troupe 1; safe 2; rash 3.",
		"| workload | Troupe<br>(syncs) | Safe & slow<br>(syncs) | Rash<br>(no sync) |\n",
		"| `stream` | 200,000 ±10% | 20,000<br>10× | 401,000<br>0.5× |\n",
		"| `tx` | 5,000 | failed | n/a |\n",
		"- Safe & slow failed `tx`: a message is &lt;lost&gt;\n- n/a for `tx`: it has none.\n",
		"| `rate-9` receipt p99 | 500 µs | cannot carry it | 2,000 µs<br>4× |\n",
		"](charts/durable.svg)", "one at a time | 6,120 |")
}

func TestAChartsBarsAreInProportion(t *testing.T) {
	var svg struct {
		Rects []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
		Texts []string `xml:"text"`
	}
	check(t, xml.Unmarshal([]byte(sampleReport().chart(tables[0])), &svg))
	var widths string
	for _, bar := range svg.Rects {
		widths += bar.Width + " "
	}
	wantParts(t, widths, "100% 90.0 9.0 180.0 180.0 0.0 ")
	wantParts(t, strings.Join(svg.Texts, "|"), "Safe & slow (syncs)|20,000|Rash (no sync)|401,000", "(syncs)|failed")
}

func TestAPageIsMadeAgainFromTheResults(t *testing.T) {
	dir := t.TempDir()
	page, out := filepath.Join(dir, "page.md"), filepath.Join(dir, "charts")
	check(t, sampleReport().save(dir))
	args := []string{"--from", filepath.Join(dir, "results.json"), "--out", out, "--page", page}
	check(t, os.WriteFile(page, []byte("no marks"), 0o600))
	if _, err := compare(t, args...); err == nil || !strings.Contains(err.Error(), endMark) {
		t.Errorf("with no marks: %v", err)
	}
	check(t, os.WriteFile(page, []byte("before\n"+beginMark+"old\n"+endMark+"\nafter\n"), 0o600))
	_, err := compare(t, args...)
	check(t, err)
	if got, _ := os.ReadFile(page); string(got) != "before\n"+beginMark+sampleReport().markdown("charts")+endMark+"\nafter\n" {
		t.Errorf("the page is:\n%s", got)
	}
	if !exists(filepath.Join(out, "fixed-rate.svg")) || exists(filepath.Join(out, "idle.svg")) {
		t.Error("there should be a chart for each table with figures, and no other")
	}
}
