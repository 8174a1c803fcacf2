package usage

import (
	"slices"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/paging"
)

const (
	// Window is how far back the growth of the disk and the memory is judged.
	Window = 5 * time.Minute
	// levelSpacing bounds the history to 151 levels.
	levelSpacing = 2 * time.Second
	// windowParts each have a slope, of which the middle one counts. A burst that is shorter than a part spoils at most two.
	windowParts = 5
	// horizon is the longest forecast. A trend of minutes says nothing of what lies beyond.
	horizon = 365 * 24 * time.Hour
)

// A Level is how full the disk and the memory were at one time.
type Level struct {
	Time    time.Time
	Journal journal.Footprint
	Memory  paging.Usage
	actors.Pressure
}

// A History has the levels of the last [Window], oldest first.
type History struct{ levels []Level }

// Wants reports whether Add would keep a level of that time.
func (h *History) Wants(now time.Time) bool {
	return len(h.levels) == 0 || now.Sub(h.levels[len(h.levels)-1].Time).Abs() >= levelSpacing
}

// Add takes note of the present level, and returns where the disk and the memory are heading.
func (h *History) Add(now Level) (disk, memory admin.Space) {
	h.levels = slices.DeleteFunc(h.levels, func(l Level) bool { return now.Time.Sub(l.Time) > Window || l.Time.After(now.Time) })
	kept := len(h.levels)
	if h.Wants(now.Time) {
		kept++
	}
	all := trend(append(h.levels, now))
	h.levels = all[:kept]
	return all.disk(), all.memory()
}

// A trend is levels in order of time. The last is the present one.
type trend []Level

func (t trend) now() Level          { return t[len(t)-1] }
func (t trend) span() time.Duration { return t.now().Time.Sub(t[0].Time) }

// slope is in bytes a second.
func (t trend) slope(of func(Level) int64) float64 {
	var slopes []float64
	from := t[0]
	for part := range windowParts {
		end := t[0].Time.Add(t.span() * time.Duration(part+1) / windowParts)
		to := t[slices.IndexFunc(t, func(l Level) bool { return !l.Time.Before(end) })]
		if elapsed := to.Time.Sub(from.Time); elapsed >= ShortestSpan {
			slopes, from = append(slopes, float64(of(to)-of(from))/elapsed.Seconds()), to
		}
	}
	if len(slopes) == 0 {
		return 0
	}
	slices.Sort(slopes)
	return slopes[(len(slopes)-1)/2]
}

// disk leaves the size of the journal's files out of the growth, since they are allocated ahead and whole.
func (t trend) disk() admin.Space {
	// What is written also rises under a stream that is consumed as it comes, until its file is reused.
	// But a file of which less than half is needed is compacted, so that cannot last beyond twice what the queues gain.
	written := t.slope(func(l Level) int64 { return l.Journal.WrittenBytes })
	queued := t.slope(func(l Level) int64 { return l.QueuedDiskBytes })
	now := t.now().Journal
	s := admin.Space{
		UsedBytes: now.FileBytes, TotalBytes: now.Volume.TotalBytes, WindowSeconds: t.span().Seconds(),
		GrowthBytesPerSecond: min(written, 2*max(queued, 0)),
	}
	if s.TotalBytes == 0 {
		return s
	}
	s.OthersGrowthBytesPerSecond = t.slope(func(l Level) int64 { return -l.Journal.Volume.FreeBytes - l.Journal.FileBytes })
	s.GrowthBytesPerSecond += s.OthersGrowthBytesPerSecond
	if !t.now().DiskLow && now.Volume.FreeBytes >= now.MinFreeBytes {
		s.FreeBytes = now.Volume.FreeBytes - now.MinFreeBytes + now.ReadyBytes
	}
	s.SecondsUntilFull = secondsUntilFull(s.FreeBytes, s.GrowthBytesPerSecond)
	return s
}

func (t trend) memory() admin.Space {
	now := t.now()
	s := admin.Space{
		UsedBytes: now.Memory.StoredBytes, FreeBytes: max(now.GrantableBytes-now.Memory.StoredBytes, 0), TotalBytes: now.Memory.LimitBytes, Pages: now.Pages,
		GrowthBytesPerSecond: t.slope(func(l Level) int64 { return l.Memory.StoredBytes }), WindowSeconds: t.span().Seconds(),
	}
	s.SecondsUntilFull = secondsUntilFull(s.FreeBytes, s.GrowthBytesPerSecond)
	return s
}

// secondsUntilFull is 0 if there is no room, and nil if the room is not running out.
func secondsUntilFull(room int64, perSecond float64) *float64 {
	switch {
	case room <= 0:
		return new(0.0)
	case float64(room) > perSecond*horizon.Seconds():
		return nil
	}
	return new(float64(room) / perSecond)
}
