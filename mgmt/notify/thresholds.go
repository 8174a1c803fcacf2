package notify

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/mgmt/ops"
)

// The alerts. Each is a type of notification, and so is its name with [Cleared] after it.
const (
	MemoryHigh     = "MEMORY_HIGH"
	DiskHigh       = "DISK_HIGH"
	QueueDepthHigh = "QUEUE_DEPTH_HIGH"
	QueueAgeHigh   = "QUEUE_AGE_HIGH"

	Cleared = "_CLEARED"
)

// An alert is raised when its figure is at the threshold. It is cleared only when
// that has been at most clearPart of it for calmLooks looks in a row, so it cannot flap.
const (
	LookInterval = time.Second
	clearPart    = 0.9
	calmLooks    = 5
)

// A Monitor raises and clears alerts. Only one goroutine calls Look or Run.
type Monitor struct {
	Manager *ops.Manager
	Notices *Hub
	Logger  *slog.Logger
	// MemoryPercent and DiskPercent are thresholds on what is used. One that is not above 0 is none.
	MemoryPercent, DiskPercent int
	Space                      func() (journal.Space, error)

	mu     sync.Mutex
	raised map[alertKey]*alert
}

type alertKey struct{ kind, queue, bridge, member, memberID string }

type alert struct {
	address string
	calm    int
	detail  func() string
}

// A reading is one figure, as a part of its threshold.
type reading struct {
	alertKey
	address string
	part    float64
	detail  func() string
}

// Run looks until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	ticker := time.NewTicker(LookInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			m.Look(ctx)
			m.Manager.NoteLevel(ctx)
		case <-ctx.Done():
			return
		}
	}
}

// Look takes one reading of everything that has a threshold.
func (m *Monitor) Look(ctx context.Context) {
	readings, err := m.readQueues(ctx)
	usage, memoryErr := m.Manager.Memory(ctx)
	cluster, clusterErr := m.Manager.ClusterStatus(ctx)
	if err != nil || memoryErr != nil || clusterErr != nil {
		return // The broker is stopping.
	}
	readings = appendUse(readings, MemoryHigh, "the memory limit", usage.StoredBytes, usage.LimitBytes, m.MemoryPercent)
	if space, err := m.Space(); err == nil {
		readings = appendUse(readings, DiskHigh, "the data's volume", space.TotalBytes-space.FreeBytes, space.TotalBytes, m.DiskPercent)
	}
	bridges := m.Manager.BridgeStatuses(m.Manager.Core.Definitions().Bridges)
	m.judge(slices.Concat(readings, bridgeReadings(bridges, m.Manager.Now()), memberReadings(cluster, m.Manager.Now())))
}

func appendUse(readings []reading, kind, of string, usedBytes, totalBytes int64, percent int) []reading {
	if percent <= 0 || totalBytes <= 0 {
		return readings
	}
	return append(readings, reading{alertKey{kind: kind}, "", 100 * float64(usedBytes) / float64(totalBytes) / float64(percent), func() string {
		return fmt.Sprintf("%s of %s, %s, are used; the threshold is %d%%", humanize.IBytes(uint64(max(usedBytes, 0))), of, humanize.IBytes(uint64(totalBytes)), percent)
	}})
}

func (m *Monitor) readQueues(ctx context.Context) (readings []reading, _ error) {
	d := m.Manager.Core.Definitions()
	given := slices.Concat(d.Configured, d.Settings)
	byAge := slices.ContainsFunc(given, func(s actors.Setting) bool { return s.AlertAge > 0 })
	if !byAge && !slices.ContainsFunc(given, func(s actors.Setting) bool { return s.AlertDepth > 0 }) {
		return nil, nil
	}
	queues, err := m.Manager.Queues(ctx, actors.Query{Limit: actors.MaxDestinations})
	if err != nil {
		return nil, err
	}
	queues = slices.DeleteFunc(queues, func(q actors.Queue) bool {
		bounds := d.BoundsOfQueue(q)
		return bounds.AlertDepth == 0 && bounds.AlertAge == 0
	})
	counts, err := m.Manager.Counts(ctx, queues, byAge)
	now := m.Manager.Now()
	for i, q := range queues {
		n, bounds := counts[i], d.BoundsOfQueue(q)
		if bounds.AlertDepth > 0 && n.Err == nil {
			readings = append(readings, reading{alertKey{kind: QueueDepthHigh, queue: q.Name}, q.Address, float64(n.Messages) / float64(bounds.AlertDepth), func() string {
				return fmt.Sprintf("it holds %d messages; the threshold is %d", n.Messages, bounds.AlertDepth)
			}})
		}
		if bounds.AlertAge > 0 && n.Err == nil {
			var age time.Duration
			if n.OldestMillis != 0 {
				age = now.Sub(time.UnixMilli(n.OldestMillis)).Round(time.Millisecond)
			}
			readings = append(readings, reading{alertKey{kind: QueueAgeHigh, queue: q.Name}, q.Address, float64(age) / float64(bounds.AlertAge), func() string {
				return fmt.Sprintf("its first message has waited for %v; the threshold is %v", age, bounds.AlertAge)
			}})
		}
	}
	return readings, err
}

func (m *Monitor) judge(readings []reading) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := m.raised
	m.raised = map[alertKey]*alert{}
	for _, r := range readings {
		a := before[r.alertKey]
		delete(before, r.alertKey)
		switch {
		case a == nil && r.part < 1:
			continue
		case a == nil:
			a = &alert{address: r.address}
			m.tell(r.kind, r.queue, a, r.detail())
		case r.part > clearPart:
			a.calm = 0
		default:
			if a.calm++; a.calm == calmLooks {
				m.tell(r.kind+Cleared, r.queue, a, r.detail())
				continue
			}
		}
		a.detail, m.raised[r.alertKey] = r.detail, a
	}
	for key, a := range before {
		detail := "it has gone, or has no threshold any more"
		if key.bridge != "" {
			detail = fmt.Sprintf("the bridge %q has gone", key.bridge)
		} else if key.memberID != "" {
			detail = fmt.Sprintf("the member %q is forgotten", key.member)
		}
		m.tell(key.kind+Cleared, key.queue, a, detail)
	}
}

func (m *Monitor) tell(kind, queue string, a *alert, detail string) {
	m.Logger.Info("threshold", "alert", kind, "queue", queue, "detail", detail)
	m.Notices.Post(actors.Notice{Type: actors.NoticeType(kind), Address: a.address, Queue: queue, Detail: detail})
}

// Raised counts the alerts of each kind that are not cleared. It is safe for concurrent use.
func (m *Monitor) Raised() map[string]int {
	m.mu.Lock()
	defer m.mu.Unlock()
	counts := map[string]int{MemoryHigh: 0, DiskHigh: 0, QueueDepthHigh: 0, QueueAgeHigh: 0, BridgeDown: 0, MemberDown: 0}
	for key := range m.raised {
		counts[key.kind]++
	}
	return counts
}
