package soak

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
)

const mib = 1 << 20

// A gauge is something that must not grow by more than its slack, which is above its noise.
type gauge struct {
	name  string
	slack float64
	read  func(context.Context, *life) (float64, error)
	// lasting says that a kill does not reset it.
	lasting bool
}

var gauges = []gauge{
	{name: "RSS MiB", slack: 12, read: residentMiB},
	{name: "heap MiB", slack: 2, read: liveHeapMiB}, // The journal's buffers come and go.
	{name: "goroutines", slack: 8, read: goroutines},
	{name: "descriptors", slack: 8, read: descriptors},
	{name: "disk MiB", slack: 40, read: diskMiB, lasting: true}, // A segment has up to 32.
}

// leastSamples is the shortest series that can be judged.
const leastSamples = 12

// growth passes over the first quarter of a series, in which caches fill, and compares the
// medians of the first and last thirds of the rest. So no spike counts, and a slope does.
func growth(series []float64) (from, to float64) {
	series = series[len(series)/4:]
	third := len(series) / 3
	return median(series[:third]), median(series[len(series)-third:])
}

func median(series []float64) float64 { return slices.Sorted(slices.Values(series))[len(series)/2] }

func (g gauge) judge(series []float64) error {
	if len(series) < leastSamples {
		return fmt.Errorf("%s: %d samples are too few to judge", g.name, len(series))
	}
	if from, to := growth(series); to > from+g.slack {
		return fmt.Errorf("%s grew from %.1f to %.1f, by more than %v", g.name, from, to, g.slack)
	}
	return nil
}

func numberAfter(label, text string) (float64, error) {
	match := regexp.MustCompile(label + `\s*(\d+)`).FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("no %q in %.200q", label, text)
	}
	return strconv.ParseFloat(match[1], 64)
}

func residentMiB(_ context.Context, l *life) (float64, error) {
	if runtime.GOOS != "linux" {
		return 0, nil
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", l.broker.PID()))
	if err != nil {
		return 0, err
	}
	kib, err := numberAfter("VmRSS:", string(status))
	return kib / 1024, err
}

func descriptors(_ context.Context, l *life) (float64, error) {
	if runtime.GOOS != "linux" {
		return 0, nil
	}
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", l.broker.PID()))
	return float64(len(entries)), err
}

// liveHeapMiB includes the block that spaces collections out, which is never resident.
func liveHeapMiB(ctx context.Context, l *life) (float64, error) {
	var profile string
	for range 2 { // What a sync.Pool holds outlasts one collection.
		var err error
		if profile, err = l.call(ctx, http.MethodGet, "/debug/pprof/heap?gc=1&debug=1", ""); err != nil {
			return 0, err
		}
	}
	sizeBytes, err := numberAfter("# HeapAlloc =", profile)
	return sizeBytes / mib, err
}

func goroutines(ctx context.Context, l *life) (float64, error) {
	profile, err := l.call(ctx, http.MethodGet, "/debug/pprof/goroutine?debug=1", "")
	if err != nil {
		return 0, err
	}
	return numberAfter("goroutine profile: total", profile)
}

func diskMiB(_ context.Context, l *life) (float64, error) {
	var sizeBytes int64
	err := filepath.Walk(l.dataDir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			sizeBytes += info.Size()
		} else if errors.Is(err, fs.ErrNotExist) {
			return nil // The broker has just removed it.
		}
		return err
	})
	return float64(sizeBytes) / mib, err
}
