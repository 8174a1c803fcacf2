package bench

import (
	"os"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"github.com/prometheus/procfs"
)

// A usage is CPU seconds so far. Without /proc, it is nil.
type usage struct {
	driver, broker, machine float64
}

// readUsage adds up the broker's processes.
func readUsage(brokerPIDs []int) *usage {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil
	}
	stat, err := proc.Stat()
	if err != nil {
		return nil
	}
	cpu := stat.CPUTotal
	used := &usage{machine: cpu.User + cpu.Nice + cpu.System + cpu.IRQ + cpu.SoftIRQ + cpu.Steal}
	if used.driver, err = cpuSeconds(os.Getpid()); err != nil {
		return nil
	}
	for _, pid := range brokerPIDs {
		seconds, err := cpuSeconds(pid)
		if err != nil {
			return nil
		}
		used.broker += seconds
	}
	return used
}

func cpuSeconds(pid int) (float64, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	stat, err := process.Stat()
	return stat.CPUTime(), err
}

// readMemory returns the processes' resident memory, now and at their peaks, or nils.
func readMemory(pids ...int) (nowMiB, peakMiB *float64) {
	var nowBytes, peakBytes uint64
	for _, pid := range pids {
		process, err := procfs.NewProc(pid)
		if err != nil {
			return nil, nil
		}
		status, err := process.NewStatus()
		if err != nil {
			return nil, nil
		}
		nowBytes, peakBytes = nowBytes+status.VmRSS, peakBytes+status.VmHWM
	}
	return figure(float64(nowBytes)/(1<<20), 1), figure(float64(peakBytes)/(1<<20), 1)
}

// countDescriptors returns how many a process has open, or nil.
func countDescriptors(pid int) *float64 {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return nil
	}
	open, err := process.FileDescriptors()
	if err != nil {
		return nil
	}
	return new(float64(len(open)))
}

// latencies belongs to one goroutine.
type latencies struct{ micros *hdrhistogram.Histogram }

const longestLatency = time.Hour

func newLatencies() latencies {
	return latencies{hdrhistogram.New(1, longestLatency.Microseconds(), 2)}
}

func (l latencies) record(d time.Duration) {
	_ = l.micros.RecordValue(min(max(d, 0), longestLatency).Microseconds()) // It is in range.
}

func (l latencies) add(other latencies) { l.micros.Merge(other.micros) }

func (l latencies) percentiles() (p50, p99 *float64) { return l.percentile(50), l.percentile(99) }

func (l latencies) percentile(percent float64) *float64 {
	if l.micros.TotalCount() == 0 {
		return nil
	}
	return figure(float64(l.micros.ValueAtPercentile(percent)), 0)
}
