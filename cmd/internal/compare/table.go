package compare

import (
	"fmt"
	"html"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/troupemq/troupe/cmd/internal/bench"
)

// A measure is a row for each workload that has the field. A table's first is the one in its chart.
type measure struct {
	label, unit string
	of          field
	lessIsBest  bool
}

type table struct {
	section  section
	title    string
	measures []measure
}

func (t table) chartFile() string { return string(t.section) + ".svg" }

var throughput = []measure{
	{of: func(r bench.Result) *float64 { return r.MessagesPerS }},
	{label: "filling", of: func(r bench.Result) *float64 { return r.FillPerS }},
	{label: "draining", of: func(r bench.Result) *float64 { return r.DrainPerS }},
}

var tables = []table{
	{durable, "Durable messages a second", throughput},
	{transient, "Transient messages a second", throughput},
	{replicated, "Durable messages a second, on three replicas", throughput},
	{fixedRate, "Latency of durable messages at a fixed rate", []measure{
		{"receipt p99", " µs", func(r bench.Result) *float64 { return r.DeliveryP99US }, true},
		{"receipt p50", " µs", func(r bench.Result) *float64 { return r.DeliveryP50US }, true},
		{"receipt p99.9", " µs", func(r bench.Result) *float64 { return r.DeliveryP999US }, true},
		{"confirm p99", " µs", func(r bench.Result) *float64 { return r.ConfirmP99US }, true},
	}},
	{idle, "A new broker", []measure{
		{"resident memory", " MiB", func(r bench.Result) *float64 { return r.IdleRSSMiB }, true},
		{"start", " ms", func(r bench.Result) *float64 { return r.StartupMS }, true},
	}},
}

// round keeps three digits, which is more than runs agree on.
func round(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64) // It was just written.
	return humanize.Commaf(rounded)
}

// absence is what stands in place of a cell's figure.
func (c *cell) absence() string {
	switch {
	case c.Skipped != "":
		return "n/a"
	case c.failure() != "":
		return "failed"
	case c.fellBehind():
		return "cannot carry it"
	}
	return "not measured"
}

// markdown finds the charts in chartDir.
func (r *report) markdown(chartDir string) string {
	var out strings.Builder
	var versions []string
	for _, b := range append(slices.Clone(r.Brokers), broker{Version: r.JMS}) {
		if b.Version != "" && !slices.Contains(versions, b.Version) {
			versions = append(versions, b.Version)
		}
	}
	fmt.Fprintf(&out, "Measured on %s, on %s, which brokers and driver share.\nVersions: %s.\n\n", r.Began.Format("2 January 2006"), r.Machine, strings.Join(versions, "; "))
	fmt.Fprintf(&out, "A figure is the median of runs of %v s, with ± half of their range; without that, it is a single run.\n"+
		"The factor under it is how many times better Troupe is over AMQP, so one below 1 is a loss for that.\n", r.RunSeconds)
	for _, t := range tables {
		if len(r.workloads(t.section)) > 0 {
			fmt.Fprintf(&out, "\n### %s\n\n", t.title)
			r.writeTable(&out, t)
			if r.chart(t) != "" {
				fmt.Fprintf(&out, "\n![%s](%s)\n", t.title, path.Join(chartDir, t.chartFile()))
			}
		}
	}
	r.writeLimits(&out)
	return out.String()
}

func (r *report) writeTable(out *strings.Builder, t table) {
	workloads := r.workloads(t.section)
	var columns []broker
	header, rule := "| workload |", "|---|"
	for _, b := range r.Brokers {
		if i := slices.IndexFunc(r.Cells, func(c *cell) bool { return c.Section == t.section && c.Broker == b.Name && c.Skipped == "" }); i >= 0 {
			columns, header, rule = append(columns, b), fmt.Sprintf("%s %s<br>(%s) |", header, b.Title, r.Cells[i].syncing()), rule+"--:|"
		}
	}
	fmt.Fprintf(out, "%s\n%s\n", header, rule)
	var notes []string
	for _, workload := range workloads {
		for i, m := range t.measures {
			row, measured := "", false
			for _, b := range columns {
				c := r.cell(workload, b.Name)
				row, measured = row+" "+r.figure(c, m)+" |", measured || len(c.values(m.of)) > 0
				if note := c.note(b); note != "" && !slices.Contains(notes, note) {
					notes = append(notes, note)
				}
			}
			if measured || i == 0 {
				fmt.Fprintf(out, "| %s |%s\n", strings.TrimSpace("`"+workload+"` "+m.label), row)
			}
		}
	}
	if len(notes) > 0 {
		fmt.Fprintf(out, "\n- %s\n", strings.Join(notes, "\n- "))
	}
}

func (c *cell) note(b broker) string {
	switch {
	case c == nil:
	case c.Skipped != "":
		return fmt.Sprintf("n/a for `%s`: %s.", c.Workload, c.Skipped)
	case c.failure() != "":
		line, _, _ := strings.Cut(c.failure(), "\n")
		return fmt.Sprintf("%s failed `%s`: %s", b.Title, c.Workload, html.EscapeString(line))
	}
	return ""
}

func (r *report) figure(c *cell, m measure) string {
	if c == nil {
		return ""
	}
	values := c.values(m.of)
	if len(values) == 0 {
		return c.absence()
	}
	value := median(values)
	text := round(value) + m.unit
	if len(values) > 1 && value > 0 {
		text += fmt.Sprintf(" ±%.0f%%", (values[len(values)-1]-values[0])/2/value*100)
	}
	ours := r.cell(c.Workload, reference).values(m.of)
	if c.Broker == reference || len(ours) == 0 || value <= 0 || median(ours) <= 0 {
		return text
	}
	factor := median(ours) / value
	if m.lessIsBest {
		factor = 1 / factor
	}
	return text + "<br>" + round(factor) + "×"
}

func (r *report) writeLimits(out *strings.Builder) {
	out.WriteString("\n### The machine's limits\n\n| with no broker | median | least | most |\n|---|--:|--:|--:|\n")
	for _, limit := range []struct {
		workload, label string
		of              field
	}{
		{"disk", "synced 4 KiB writes a second, one at a time", func(r bench.Result) *float64 { return r.WritesPerS }},
		{"disk-large", "MB a second in synced 256 KiB writes, one at a time", func(r bench.Result) *float64 { return r.MBPerS }},
		{"loopback", "1 KiB messages a second over one loopback hop", func(r bench.Result) *float64 { return r.MessagesPerS }},
		{"loopback", "µs for a loopback round trip", func(r bench.Result) *float64 { return r.RoundTripP50US }},
	} {
		runs := slices.DeleteFunc(slices.Clone(r.Limits), func(run bench.Result) bool { return run.Workload != limit.workload })
		if values := limit.of.sorted(runs); len(values) > 0 {
			fmt.Fprintf(out, "| %s | %s | %s | %s |\n", limit.label, round(median(values)), round(values[0]), round(values[len(values)-1]))
		}
	}
	var runs []bench.Result
	for _, c := range r.Cells {
		runs = append(runs, c.Runs...)
	}
	if other := field(func(r bench.Result) *float64 { return r.OtherCores }).sorted(runs); len(other) > 0 {
		fmt.Fprintf(out, "\nAll else on the machine, the kernel's own threads included, took %.2f cores in the median run, and %.2f in the worst.\n", median(other), other[len(other)-1])
	}
}
