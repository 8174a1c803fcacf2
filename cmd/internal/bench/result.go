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
	ConfirmP999US   *float64 `json:"confirm_p999_us,omitempty"`
	DeliveryP50US   *float64 `json:"delivery_p50_us,omitempty"`
	DeliveryP99US   *float64 `json:"delivery_p99_us,omitempty"`
	DeliveryP999US  *float64 `json:"delivery_p999_us,omitempty"`
	BrokerCPUUSEach *float64 `json:"broker_cpu_us_per_msg,omitempty"`
	DriverCPUUSEach *float64 `json:"driver_cpu_us_per_msg,omitempty"`
	OtherCores      *float64 `json:"other_cores,omitempty"`
	PeakRSSMiB      *float64 `json:"peak_rss_mib,omitempty"`
	IdleRSSMiB      *float64 `json:"idle_rss_mib,omitempty"`
	StartupMS       *float64 `json:"startup_ms,omitempty"`

	OfferedPerS uint64 `json:"offered_per_s,omitempty"`
	// FellBehind says that the offered rate was too much, so that the latencies only tell how long the run was.
	FellBehind bool `json:"fell_behind,omitempty"`

	MBPerS            *float64 `json:"mb_per_s,omitempty"`
	MessagesLeft      uint64   `json:"messages_left,omitempty"`
	ReadyMS           *float64 `json:"ready_ms,omitempty"`
	FirstMessageMS    *float64 `json:"first_message_ms,omitempty"`
	FindMS            *float64 `json:"find_ms,omitempty"`
	PurgeMS           *float64 `json:"purge_ms,omitempty"`
	LateP50US         *float64 `json:"late_p50_us,omitempty"`
	LateP99US         *float64 `json:"late_p99_us,omitempty"`
	SmallP50US        *float64 `json:"small_p50_us,omitempty"`
	SmallP99US        *float64 `json:"small_p99_us,omitempty"`
	WorstConfirmUS    *float64 `json:"worst_confirm_us,omitempty"`
	PeakBeforeKillMiB *float64 `json:"peak_rss_before_kill_mib,omitempty"`
	PeakAfterKillMiB  *float64 `json:"peak_rss_after_kill_mib,omitempty"`
	DriverPeakRSSMiB  *float64 `json:"driver_peak_rss_mib,omitempty"`
	FullDiskMiB       *float64 `json:"disk_full_mib,omitempty"`
	SettledDiskMiB    *float64 `json:"disk_settled_mib,omitempty"`

	Subscribers       int      `json:"subscribers,omitempty"`
	RSSKiBEach        *float64 `json:"rss_kib_each,omitempty"`
	HeapKiBEach       *float64 `json:"heap_kib_each,omitempty"`
	RSSBeforeMiB      *float64 `json:"rss_before_mib,omitempty"`
	RSSDuringMiB      *float64 `json:"rss_during_mib,omitempty"`
	RSSAfterMiB       *float64 `json:"rss_after_mib,omitempty"`
	HeapBeforeMiB     *float64 `json:"heap_before_mib,omitempty"`
	HeapDuringMiB     *float64 `json:"heap_during_mib,omitempty"`
	HeapAfterMiB      *float64 `json:"heap_after_mib,omitempty"`
	DescriptorsBefore *float64 `json:"descriptors_before,omitempty"`
	DescriptorsDuring *float64 `json:"descriptors_during,omitempty"`
	DescriptorsAfter  *float64 `json:"descriptors_after,omitempty"`
	ReturnedAfterS    *float64 `json:"returned_after_s,omitempty"`

	WritesPerS     *float64 `json:"writes_per_s,omitempty"`
	WriteP50US     *float64 `json:"write_p50_us,omitempty"`
	WriteP99US     *float64 `json:"write_p99_us,omitempty"`
	RoundTripP50US *float64 `json:"round_trip_p50_us,omitempty"`
	RoundTripP99US *float64 `json:"round_trip_p99_us,omitempty"`
	DirectIO       *bool    `json:"direct_io,omitempty"`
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
	if r.FellBehind {
		row("", "FELL BEHIND the %s a second that were offered", new(float64(r.OfferedPerS)))
	}
	row("bandwidth", "%s MB/s", r.MBPerS)
	row("fill", "%s messages/s (%s of %s bytes)", r.FillPerS, new(float64(r.Messages)), new(float64(r.SizeBytes)))
	row("restart", "ready after %s ms", r.ReadyMS)
	row("first", "message after %s ms", r.FirstMessageMS)
	row("find", "%s ms", r.FindMS)
	row("purge", "%s ms", r.PurgeMS)
	row("drain", "%s messages/s", r.DrainPerS)
	row("late by", "p50 %s µs, p99 %s µs", r.LateP50US, r.LateP99US)
	row("small ones", "round trip p50 %s µs, p99 %s µs; worst confirm %s µs", r.SmallP50US, r.SmallP99US, r.WorstConfirmUS)
	if r.MessagesLeft > 0 {
		row("left", "%s messages", new(float64(r.MessagesLeft)))
	}
	row("disk", "%s MiB when full", r.FullDiskMiB)
	row("disk", "%s MiB when settled", r.SettledDiskMiB)
	row("peak RSS", "broker %s MiB, driver %s MiB", r.PeakRSSMiB, r.DriverPeakRSSMiB)
	row("", "%s MiB before the kill, %s MiB after", r.PeakBeforeKillMiB, r.PeakAfterKillMiB)
	row("confirm", "p50 %s µs, p99 %s µs, p99.9 %s µs", r.ConfirmP50US, r.ConfirmP99US, r.ConfirmP999US)
	row("delivery", "p50 %s µs, p99 %s µs, p99.9 %s µs", r.DeliveryP50US, r.DeliveryP99US, r.DeliveryP999US)
	row("broker", "%s µs of CPU a message, peak RSS %s MiB", r.BrokerCPUUSEach, r.PeakRSSMiB)
	row("driver", "%s µs of CPU a message", r.DriverCPUUSEach)
	row("other load", "%s cores", r.OtherCores)
	row("idle RSS", "%s MiB", r.IdleRSSMiB)
	if r.Subscribers > 0 {
		row("subscribers", "%s", new(float64(r.Subscribers)))
	}
	row("resident", "%s KiB each; %s MiB before, %s with them, %s after; peak %s", r.RSSKiBEach, r.RSSBeforeMiB, r.RSSDuringMiB, r.RSSAfterMiB, r.PeakRSSMiB)
	row("live heap", "%s KiB each; %s MiB before, %s with them, %s after", r.HeapKiBEach, r.HeapBeforeMiB, r.HeapDuringMiB, r.HeapAfterMiB)
	row("descriptors", "%s before, %s with them, %s after", r.DescriptorsBefore, r.DescriptorsDuring, r.DescriptorsAfter)
	row("given back", "%s s after they left", r.ReturnedAfterS)
	row("start", "%s ms", r.StartupMS)
	row("rate", "%s synced %s KiB writes/s", r.WritesPerS, new(float64(r.SizeBytes>>10)))
	row("round trip", "p50 %s µs, p99 %s µs", r.RoundTripP50US, r.RoundTripP99US)
	row("write", "p50 %s µs, p99 %s µs", r.WriteP50US, r.WriteP99US)
	return out.String()
}
