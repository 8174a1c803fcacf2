package usage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
)

// A Sample is the whole broker at one time, which all callers share.
type Sample struct {
	Level
	Disk, Memory admin.Space
	Queues       []Queue
	// Span is the time that the queues' rates are measured over.
	Span time.Duration
	// EarlierHoldup is the MemoryHoldup of the sample before.
	EarlierHoldup uint64
	// Alerts are the thresholds that are raised, and Restarts the latest of actors.
	Alerts, Restarts []admin.Event
	Branches         []actors.Branch
	// Replicas is empty outside a group.
	Replicas []admin.Replica
}

// A View is the part of a sample that one caller may see.
type View struct {
	sample *Sample
	queues []*Queue
	total  admin.Load
	// mayManage is nil for whoever may manage the whole broker.
	mayManage func(address string) bool
}

// View takes nil for a caller who may manage the whole broker.
func (s *Sample) View(mayManage func(address string) bool) View {
	v := View{sample: s, queues: make([]*Queue, 0, len(s.Queues)), mayManage: mayManage}
	for i := range s.Queues {
		if q := &s.Queues[i]; v.sees(q.Address) {
			v.queues = append(v.queues, q)
			add(&v.total, q.Load)
		}
	}
	return v
}

func (v View) whole() bool              { return v.mayManage == nil }
func (v View) sees(address string) bool { return v.whole() || address != "" && v.mayManage(address) }

func add(sum *admin.Load, l admin.Load) {
	sum.MessageCount += l.MessageCount
	sum.DeliveringCount += l.DeliveringCount
	sum.ConsumerCount += l.ConsumerCount
	sum.OldestAgeSeconds = max(sum.OldestAgeSeconds, l.OldestAgeSeconds)
	sum.InPerSecond += l.InPerSecond
	sum.OutPerSecond += l.OutPerSecond
	sum.MemoryBytes += l.MemoryBytes
	sum.DiskBytes += l.DiskBytes
}

// Overview takes a search whose Sort, Offset and Limit are set and valid.
func (v View) Overview(in admin.OverviewSearch) admin.Overview {
	part := strings.ToLower(in.Search)
	matched := slices.DeleteFunc(slices.Clone(v.queues), func(q *Queue) bool {
		return in.DeadLetters && !q.DeadLetters || in.Queue != "" && q.Name != in.Queue || part != "" && !strings.Contains(strings.ToLower(q.Name), part)
	})
	out := admin.Overview{
		Time: v.sample.Time.UTC(), RateSeconds: v.sample.Span.Seconds(), Total: v.total, QueueCount: len(v.queues),
		Matched: len(matched), Queues: page(matched, in.Sort, in.Offset, in.Limit),
	}
	out.Health, out.Problems = v.health()
	return out
}

// Usage takes a search whose Sort and Limit are set and valid.
func (v View) Usage(in admin.UsageSearch) admin.Usage {
	out := admin.Usage{
		Disk: v.sample.Disk, Memory: v.sample.Memory, Total: v.total, QueueCount: len(v.queues), Queues: page(slices.Clone(v.queues), in.Sort, 0, in.Limit),
	}
	if !v.whole() {
		out.Partial, out.Disk, out.Memory = true, admin.Space{UsedBytes: v.total.DiskBytes}, admin.Space{UsedBytes: v.total.MemoryBytes}
	}
	out.Disk.SecondsUntilFull, out.Memory.SecondsUntilFull = own(out.Disk.SecondsUntilFull), own(out.Memory.SecondsUntilFull)
	return out
}

// figures has what each order puts first. Ties go by name, so that pages hold still.
var figures = map[string]func(*Queue) float64{
	"depth":  func(q *Queue) float64 { return float64(q.MessageCount) },
	"age":    func(q *Queue) float64 { return q.OldestAgeSeconds },
	"in":     func(q *Queue) float64 { return q.InPerSecond },
	"out":    func(q *Queue) float64 { return q.OutPerSecond },
	"memory": func(q *Queue) float64 { return float64(q.MemoryBytes) },
	"disk":   func(q *Queue) float64 { return float64(q.DiskBytes) },
	"growth": func(q *Queue) float64 { return q.GrowthBytesPerSecond },
	"name":   func(*Queue) float64 { return 0 },
}

func sortBy(order string, queues []*Queue) {
	figure := figures[order]
	slices.SortFunc(queues, func(a, b *Queue) int {
		if byFigure := cmp.Compare(figure(b), figure(a)); byFigure != 0 {
			return byFigure
		}
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Subscriber, b.Subscriber))
	})
}

func page(queues []*Queue, order string, offset, limit int) []admin.QueueLoad {
	sortBy(order, queues)
	queues = queues[min(offset, len(queues)):]
	out := make([]admin.QueueLoad, min(limit, len(queues)))
	for i := range out {
		out[i] = queues[i].QueueLoad
		out[i].SecondsUntilFull = own(out[i].SecondsUntilFull)
	}
	return out
}

// own keeps a caller in this process from changing the shared sample.
func own(seconds *float64) *float64 {
	if seconds == nil {
		return nil
	}
	return new(*seconds)
}
