package usage

import (
	"math"
	"testing"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/paging"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// onVolume is a journal of whole 32 MiB segments and a spare, on a volume of 10 GiB of which 256 MiB have to stay free.
func onVolume(second, written, queued, others int64) Level {
	const segment, total = 32 * mib, 10240 * mib
	files := (written/segment + 2) * segment
	return Level{
		Time: epoch.Add(time.Duration(second) * time.Second), Pressure: actors.Pressure{QueuedDiskBytes: queued},
		Journal: journal.Footprint{
			FileBytes: files, WrittenBytes: written, ReadyBytes: files - written, MinFreeBytes: 256 * mib,
			Volume: journal.Space{FreeBytes: total - files - others, TotalBytes: total},
		},
	}
}

func TestTheDisksGrowth(t *testing.T) {
	for _, c := range []struct {
		name      string
		perSecond float64
		level     func(second int64) Level
	}{
		{"a backlog, in segments that are allocated whole", 100 * kib, func(s int64) Level { return onVolume(s, s*100*kib, s*90*kib, 0) }},
		{"a backlog that ten subscriptions share", 100 * kib, func(s int64) Level { return onVolume(s, s*100*kib, s*1000*kib, 0) }},
		{"a stream that is consumed as it comes", 0, func(s int64) Level { return onVolume(s, s*100*kib%(32*mib), 5*kib, 0) }},
		{"a burst of 50 s", 0, func(s int64) Level {
			bytes := min(max(s-400, 0), 50) * 50 * mib
			return onVolume(s, bytes, bytes, 0)
		}},
		{"a burst on top of a backlog", 100 * kib, func(s int64) Level {
			bytes := s*100*kib + min(max(s-400, 0), 50)*50*mib
			return onVolume(s, bytes, bytes, 0)
		}},
		{"another program", mib, func(s int64) Level { return onVolume(s, 0, 0, s*mib) }},
		{"a drain", -mib, func(s int64) Level { return onVolume(s, (1000-s)*mib, (1000-s)*mib, 0) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			var h History
			for second := range int64(900) {
				level := c.level(second)
				disk, _ := h.Add(level)
				if second == 0 {
					continue
				}
				if math.Abs(disk.GrowthBytesPerSecond-c.perSecond) > 1 || (disk.SecondsUntilFull != nil) != (c.perSecond > 0) {
					t.Fatalf("after %d s: %+v", second, disk)
				}
				roomBytes := float64(level.Journal.Volume.FreeBytes - 256*mib + level.Journal.ReadyBytes)
				if c.perSecond > 0 && math.Abs(*disk.SecondsUntilFull-roomBytes/c.perSecond) > 1 {
					t.Fatalf("after %d s it is full in %v s, want %v", second, *disk.SecondsUntilFull, roomBytes/c.perSecond)
				}
			}
			if len(h.levels) > int(Window/levelSpacing)+1 {
				t.Errorf("it keeps %d levels", len(h.levels))
			}
		})
	}
}

func TestMemoryIsFullWhereProducersGetNoMore(t *testing.T) {
	var h History
	at := func(second, stored int64) admin.Space {
		_, memory := h.Add(Level{
			Time: epoch.Add(time.Duration(second) * time.Second), Memory: paging.Usage{LimitBytes: 4000, StoredBytes: stored}, Pressure: actors.Pressure{GrantableBytes: 3000},
		})
		return memory
	}
	if first := at(0, 0); first.SecondsUntilFull != nil {
		t.Errorf("one level gives a forecast: %+v", first)
	}
	if filling := at(10, 1000); filling.FreeBytes != 2000 || *filling.SecondsUntilFull != 20 {
		t.Errorf("got %+v", filling)
	}
	if full := at(20, 3500); full.FreeBytes != 0 || *full.SecondsUntilFull != 0 {
		t.Errorf("got %+v", full)
	}
	if setBack := at(-100, 1000); setBack.GrowthBytesPerSecond != 0 || setBack.WindowSeconds != 0 {
		t.Errorf("after the clock has been set back: %+v", setBack)
	}
}
