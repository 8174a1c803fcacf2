package ops

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/usage"
)

const (
	// A sample serves all callers for sampleShared, and rates are measured from it until sampleStale.
	sampleShared = time.Second
	sampleStale  = 15 * time.Second
	// agePatience keeps a slow disk from holding up the overview, since an age may take a read.
	agePatience = time.Second
)

// A Lookout is what a broker that runs in real time has seen happen.
type Lookout interface {
	// Events and Restarts are the latest, oldest first. Alerts are the thresholds that are raised.
	Events() []admin.Event
	Restarts() []admin.Event
	Alerts() []admin.Event
}

// A sampler takes samples of the broker only when somebody asks.
type sampler struct {
	// turn is a lock on the rest.
	turn    chan struct{}
	history usage.History
	tracker usage.Tracker
	latest  *usage.Sample
	// finished is when latest was complete, so that even a slow one is shared.
	finished time.Time
}

// sample waits for a second one if there is none that rates could be measured from.
func (m *Manager) sample(ctx context.Context) (*usage.Sample, error) {
	s := &m.sampler
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if m.Lookout == nil { // A simulated clock would neither age a sample nor move during a wait.
		return m.takeSample(ctx)
	}
	if s.forgetIfStale(m.Now()); s.latest == nil {
		if _, err := m.takeSample(ctx); err != nil {
			return nil, err
		}
	}
	if s.latest.Span == 0 {
		select {
		case <-time.After(usage.ShortestSpan - max(m.Now().Sub(s.latest.Time), 0)):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	} else if m.Now().Sub(s.finished) < sampleShared {
		return s.latest, nil
	}
	return m.takeSample(ctx)
}

func (s *sampler) forgetIfStale(now time.Time) {
	if now.Sub(s.finished).Abs() > sampleStale {
		s.latest, s.tracker = nil, usage.Tracker{}
	}
}

// NoteLevel adds to the history of the disk and the memory, which wakes no queue. Call it about once a second.
func (m *Manager) NoteLevel(ctx context.Context) {
	s := &m.sampler
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	default: // Whoever has the turn adds one.
		return
	}
	if s.forgetIfStale(m.Now()); s.history.Wants(m.Now()) {
		if level, err := m.readLevel(ctx); err == nil {
			s.history.Add(level)
		}
	}
}

func (m *Manager) readLevel(ctx context.Context) (usage.Level, error) {
	footprint, err := Await[journal.Footprint](ctx, m, m.Core.MeasureJournal)
	memory, memoryErr := m.Memory(ctx)
	return usage.Level{Time: m.Now(), Journal: footprint, Memory: memory, Pressure: m.Core.Pressure()}, cmp.Or(err, memoryErr)
}

func (m *Manager) takeSample(ctx context.Context) (*usage.Sample, error) {
	s := &m.sampler
	branches, branchesErr := m.Transact(ctx, actors.XARecover, actors.Xid{})
	queues, queuesErr := Await[[]actors.Queue](ctx, m, m.Core.EveryQueue)
	level, levelErr := m.readLevel(ctx)
	counts, countsErr := m.Counts(ctx, queues, false)
	if err := cmp.Or(branchesErr, queuesErr, levelErr, countsErr); err != nil {
		return nil, err
	}
	reading := usage.Reading{Time: level.Time, Queues: queues, Counts: counts, Definitions: m.Core.Definitions()}
	if err := m.date(ctx, reading, s.tracker.Undated(reading)); err != nil {
		return nil, err
	}
	next := &usage.Sample{Level: level, Branches: branches, Replicas: StatusOf(m.Replicas).Replicas}
	next.Queues, next.Span = s.tracker.Add(reading)
	next.Disk, next.Memory = s.history.Add(level)
	if s.latest != nil {
		next.EarlierHoldup = s.latest.MemoryHoldup
	}
	if m.Lookout != nil {
		next.Alerts, next.Restarts = m.Lookout.Alerts(), m.Lookout.Restarts()
	}
	s.latest, s.finished = next, m.Now()
	return next, nil
}

// date asks some of r's queues for the age of their first message. One that is slow to answer keeps the age that it has.
func (m *Manager) date(ctx context.Context, r usage.Reading, indexes []int) error {
	patient, cancel := context.WithTimeout(ctx, agePatience)
	defer cancel()
	dated, err := m.Counts(patient, mapped(indexes, func(i int) actors.Queue { return r.Queues[i] }), true)
	for j, n := range dated {
		if n.Added > 0 { // It has answered.
			r.Counts[indexes[j]].OldestMillis = n.OldestMillis
		}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return ctx.Err()
	}
	return err
}
