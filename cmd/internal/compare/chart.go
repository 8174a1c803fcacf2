package compare

import (
	"fmt"
	"html"
	"strings"
)

// A chart has a panel of bars for each workload, two abreast. Each panel has its own linear scale from 0.
const (
	panelWidth = 470
	labelWidth = 205
	barWidth   = 180
	lineHeight = 19
	margin     = 14
)

// chart is SVG, or empty if the table has no figure.
func (r *report) chart(t table) string {
	var panels strings.Builder
	count, top, bottom := 0, 2*lineHeight+margin, 0
	for _, workload := range r.workloads(t.section) {
		if count%2 == 0 {
			top = max(top, bottom)
		}
		if lines := r.writePanel(&panels, workload, t.measures[0], margin+count%2*panelWidth, top); lines > 0 {
			count, bottom = count+1, max(bottom, top+(lines+1)*lineHeight)
		}
	}
	if count == 0 {
		return ""
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12" fill="#222">
<title>%[3]s</title>
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="%[4]d" y="24" font-size="15" font-weight="bold">%[3]s</text>
%[5]s</svg>
`, min(count, 2)*panelWidth+2*margin, bottom-margin, t.title, margin, &panels)
}

// writePanel returns how many lines it took.
func (r *report) writePanel(out *strings.Builder, workload string, m measure, x, y int) (lines int) {
	var largest float64
	for _, b := range r.Brokers {
		if values := r.cell(workload, b.Name).values(m.of); len(values) > 0 {
			largest = max(largest, median(values))
		}
	}
	if largest <= 0 {
		return 0
	}
	heading := strings.TrimSpace(workload + " " + m.label)
	if m.lessIsBest {
		heading += " (less is better)"
	}
	fmt.Fprintf(out, "<text x=\"%d\" y=\"%d\" font-weight=\"bold\">%s</text>\n", x, y, html.EscapeString(heading))
	for _, b := range r.Brokers {
		c := r.cell(workload, b.Name)
		if c == nil || c.Skipped != "" {
			continue
		}
		lines, y = lines+1, y+lineHeight
		text, width := c.absence(), 0.0
		if values := c.values(m.of); len(values) > 0 {
			text, width = round(median(values))+m.unit, max(median(values)/largest*barWidth, 1)
		}
		colour, opacity := "#555f6b", 1.0
		if strings.HasPrefix(b.Name, reference) {
			colour = "#1769c2"
		}
		if !c.Syncs {
			opacity = 0.45
		}
		fmt.Fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s (%s)</text>", x+labelWidth-6, y, html.EscapeString(b.Title), c.syncing())
		fmt.Fprintf(out, "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"13\" fill=%q fill-opacity=\"%v\"/>", x+labelWidth, y-11, width, colour, opacity)
		fmt.Fprintf(out, "<text x=\"%.1f\" y=\"%d\">%s</text>\n", float64(x+labelWidth+5)+width, y, text)
	}
	return lines + 1
}
