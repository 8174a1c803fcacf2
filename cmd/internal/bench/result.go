package bench

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// A Result is one run. A figure that was not measured is nil, and a run that
// failed has none.
type Result struct {
	Workload string `json:"workload"`
	OK       bool   `json:"ok"`
	Error    string `json:"error,omitempty"`

	Messages        uint64   `json:"messages,omitempty"`
	SizeBytes       int      `json:"size_bytes,omitempty"`
	Seconds         *float64 `json:"seconds,omitempty"`
	MessagesPerS    *float64 `json:"msgs_per_s,omitempty"`
	FillPerS        *float64 `json:"fill_per_s,omitempty"`
	DrainPerS       *float64 `json:"drain_per_s,omitempty"`
	ConfirmP50US    *float64 `json:"confirm_p50_us,omitempty"`
	ConfirmP99US    *float64 `json:"confirm_p99_us,omitempty"`
	DeliveryP50US   *float64 `json:"delivery_p50_us,omitempty"`
	DeliveryP99US   *float64 `json:"delivery_p99_us,omitempty"`
	BrokerCPUUSEach *float64 `json:"broker_cpu_us_per_msg,omitempty"`
	DriverCPUUSEach *float64 `json:"driver_cpu_us_per_msg,omitempty"`
	OtherCores      *float64 `json:"other_cores,omitempty"`
	PeakRSSMiB      *float64 `json:"peak_rss_mib,omitempty"`
	IdleRSSMiB      *float64 `json:"idle_rss_mib,omitempty"`
	StartupMS       *float64 `json:"startup_ms,omitempty"`

	WritesPerS *float64 `json:"writes_per_s,omitempty"`
	WriteP50US *float64 `json:"write_p50_us,omitempty"`
	WriteP99US *float64 `json:"write_p99_us,omitempty"`
	DirectIO   *bool    `json:"direct_io,omitempty"`
}

func figure(value float64, decimals int) *float64 {
	scale := math.Pow10(decimals)
	return new(math.Round(value*scale) / scale)
}

// String lays the result out for people.
func (r Result) String() string {
	if !r.OK {
		return fmt.Sprintf("%s: FAILED: %s\n", r.Workload, r.Error)
	}
	var out strings.Builder
	row := func(label, format string, figures ...*float64) {
		texts := make([]any, len(figures))
		for i, figure := range figures {
			if figure == nil {
				return
			}
			texts[i] = humanize.Commaf(*figure)
		}
		fmt.Fprintf(&out, "  %-12s%s\n", label, fmt.Sprintf(format, texts...))
	}
	out.WriteString(r.Workload + "\n")
	row("rate", "%s messages/s (%s of %s bytes in %s s)", r.MessagesPerS, new(float64(r.Messages)), new(float64(r.SizeBytes)), r.Seconds)
	row("phases", "fill %s/s, drain %s/s", r.FillPerS, r.DrainPerS)
	row("confirm", "p50 %s µs, p99 %s µs", r.ConfirmP50US, r.ConfirmP99US)
	row("delivery", "p50 %s µs, p99 %s µs", r.DeliveryP50US, r.DeliveryP99US)
	row("broker", "%s µs of CPU a message, peak RSS %s MiB", r.BrokerCPUUSEach, r.PeakRSSMiB)
	row("driver", "%s µs of CPU a message", r.DriverCPUUSEach)
	row("other load", "%s cores", r.OtherCores)
	row("idle RSS", "%s MiB", r.IdleRSSMiB)
	row("start", "%s ms", r.StartupMS)
	row("rate", "%s synced 4 KiB writes/s", r.WritesPerS)
	row("write", "p50 %s µs, p99 %s µs", r.WriteP50US, r.WriteP99US)
	return out.String()
}
