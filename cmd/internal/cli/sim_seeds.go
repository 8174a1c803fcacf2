package cli

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/troupemq/troupe/sim"
)

// leadPerCore bounds the results that wait for an earlier, slower seed.
const leadPerCore = 64

type timedResult struct {
	sim.Result
	took time.Duration
}

// runSeeds runs count seeds on all cores, and yields the results in order until ctx ends.
func runSeeds(ctx context.Context, first, count uint64, scenarioFor func(seed uint64) *sim.Scenario) iter.Seq[timedResult] {
	return func(yield func(timedResult) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		cores := make(chan struct{}, runtime.GOMAXPROCS(0))
		inOrder := make(chan chan timedResult, cap(cores)*leadPerCore)
		go func() {
			defer close(inOrder)
			for i := range count {
				result := make(chan timedResult, 1)
				if !put(ctx, inOrder, result) || !put(ctx, cores, struct{}{}) {
					return
				}
				go func() {
					began := time.Now()
					outcome := scenarioFor(first + i).Run(first + i)
					result <- timedResult{outcome, time.Since(began)}
					<-cores
				}()
			}
		}()
		for result := range inOrder {
			select {
			case run := <-result:
				if !yield(run) {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}
}

func put[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

// unlessInterrupted abandons work that cannot be cancelled, to end with the process.
func unlessInterrupted[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var (
		value, none T
		done        = make(chan error, 1)
	)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

type simSummary struct {
	began                 time.Time
	seeds, failed, events uint64
	busy                  time.Duration // summed over the cores
	faults                map[string]int
}

func (s *simSummary) add(run timedResult) {
	s.seeds, s.events, s.busy = s.seeds+1, s.events+run.Events, s.busy+run.took
	if run.Failed() {
		s.failed++
	}
	for kind, count := range run.Faults {
		s.faults[kind] += count
	}
}

func (s simSummary) progress(total uint64) string {
	left := time.Duration(min(float64(time.Since(s.began))/float64(s.seeds)*float64(total-s.seeds), 1<<62))
	return fmt.Sprintf("%d of %d seeds, %d failed, about %v left", s.seeds, total, s.failed, left.Round(time.Second))
}

func (s simSummary) String() string {
	faults := []string{}
	for _, kind := range slices.Sorted(maps.Keys(s.faults)) {
		faults = append(faults, fmt.Sprintf("%s %d", kind, s.faults[kind]))
	}
	if len(faults) == 0 {
		faults = append(faults, "none")
	}
	perSecond := float64(s.events) / max(s.busy, time.Microsecond).Seconds()
	return fmt.Sprintf("seeds:  %d in %v, %d failed\nevents: %s, %s a second a core\nfaults: %s\n",
		s.seeds, time.Since(s.began).Round(time.Millisecond), s.failed,
		humanize.Comma(int64(s.events)), humanize.Comma(int64(perSecond)), strings.Join(faults, ", "))
}
