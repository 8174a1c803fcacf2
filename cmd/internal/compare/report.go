package compare

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/cmd/internal/bench"
)

// A report is all that the tables and charts are made from.
type report struct {
	Began      time.Time      `json:"began"`
	Seconds    float64        `json:"seconds"`
	RunSeconds float64        `json:"run_seconds"`
	Machine    string         `json:"machine"`
	Brokers    []broker       `json:"brokers"`
	JMS        string         `json:"jms,omitempty"`
	Limits     []bench.Result `json:"limits"`
	Cells      []*cell        `json:"cells"`
}

type broker struct {
	Name    string `json:"name"`
	Title   string `json:"title"`
	Version string `json:"version"`
}

// A cell is one broker's runs of one workload.
type cell struct {
	Workload string         `json:"workload"`
	Section  section        `json:"section"`
	Broker   string         `json:"broker"`
	Syncs    bool           `json:"syncs"`
	Skipped  string         `json:"skipped,omitempty"`
	Runs     []bench.Result `json:"runs,omitempty"`
}

func (c *cell) failure() string {
	for _, run := range c.Runs {
		if !run.OK {
			return run.Error
		}
	}
	return ""
}

// fellBehind goes by the median run, as the figures do.
func (c *cell) fellBehind() bool {
	kept := slices.DeleteFunc(slices.Clone(c.Runs), func(run bench.Result) bool { return run.FellBehind })
	return len(c.Runs) > 0 && 2*len(kept) <= len(c.Runs)
}

func (c *cell) syncing() string {
	if c.Syncs {
		return "syncs"
	}
	return "no sync"
}

type field func(bench.Result) *float64

// sorted is the field's values in those runs that have it.
func (f field) sorted(runs []bench.Result) (values []float64) {
	for _, run := range runs {
		if value := f(run); value != nil {
			values = append(values, *value)
		}
	}
	slices.Sort(values)
	return values
}

func median(sorted []float64) float64 { return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2 }

// values is empty unless every run passed, and the rate was carried.
func (c *cell) values(f field) []float64 {
	if c == nil || c.failure() != "" || c.fellBehind() {
		return nil
	}
	return f.sorted(c.Runs)
}

func (r *report) cell(workload, broker string) *cell {
	if i := slices.IndexFunc(r.Cells, func(c *cell) bool { return c.Workload == workload && c.Broker == broker }); i >= 0 {
		return r.Cells[i]
	}
	return nil
}

func (r *report) workloads(s section) (names []string) {
	for _, c := range r.Cells {
		if c.Section == s && !slices.Contains(names, c.Workload) {
			names = append(names, c.Workload)
		}
	}
	return names
}

func readReport(file string) (r report, err error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(text, &r); err != nil {
		return r, fmt.Errorf("%s: %w", file, err)
	}
	if len(r.Cells) == 0 || slices.Contains(r.Cells, nil) {
		return r, fmt.Errorf("%s holds no results of a comparison", file)
	}
	return r, nil
}

// save never leaves half a file.
func (r *report) save(dir string) error {
	text, err := json.MarshalIndent(r, "", " ")
	file := filepath.Join(dir, "results.json")
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err == nil {
		err = os.WriteFile(file+".new", append(text, '\n'), 0o644)
	}
	if err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

const beginMark, endMark = "<!-- results begin -->\n", "<!-- results end -->"

// splitPage returns a page's text up to the first mark's end, and from the second's start.
func splitPage(page string) (head, tail string, err error) {
	text, err := os.ReadFile(page)
	if err != nil {
		return "", "", fmt.Errorf("--page: %w", err)
	}
	head, rest, _ := strings.Cut(string(text), beginMark)
	_, tail, found := strings.Cut(rest, endMark)
	if !found {
		return "", "", fmt.Errorf("--page: %s needs a line %s, and after it a line %s", page, strings.TrimSpace(beginMark), endMark)
	}
	return head + beginMark, endMark + tail, nil
}

// publish writes the charts in dir, and the tables to out and to the page, or else beside the charts.
func (r *report) publish(out io.Writer, dir, page string) (err error) {
	var head, tail string
	if page == "" {
		page = filepath.Join(dir, "tables.md")
	} else if head, tail, err = splitPage(page); err != nil {
		return err
	}
	if err := r.save(dir); err != nil {
		return err
	}
	for _, t := range tables {
		if svg := r.chart(t); svg != "" {
			if err := os.WriteFile(filepath.Join(dir, t.chartFile()), []byte(svg), 0o644); err != nil {
				return err
			}
		}
	}
	link, err := relative(filepath.Dir(page), dir)
	if err != nil {
		return err
	}
	text := r.markdown(link)
	if err := os.WriteFile(page, []byte(head+text+tail), 0o644); err != nil {
		return err
	}
	_, err = io.WriteString(out, text)
	return err
}

func relative(from, to string) (path string, err error) {
	if from, err = filepath.Abs(from); err == nil {
		to, err = filepath.Abs(to)
	}
	if err == nil {
		path, err = filepath.Rel(from, to)
	}
	return filepath.ToSlash(path), err
}
