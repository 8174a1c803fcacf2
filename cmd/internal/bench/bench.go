// Package bench measures a broker under fixed workloads, and checks that every
// message comes once, intact and in its producer's order.
//
// The driver shares the machine with the broker, so its own work for a message
// is one copy and one comparison: it reads the clock, touches shared counters
// and acknowledges once for a run of messages.
package bench

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"
)

// MaxSizeBytes is the size of the largest body.
const MaxSizeBytes = 1 << 30

const (
	defaultSizeBytes = 1 << 10
	defaultTime      = 4 * time.Second
	backlogTime      = 10 * time.Second
	backlogMessages  = 200_000
	idleTime         = 3 * time.Second
	progressInterval = 250 * time.Millisecond
)

// Options apply to any workload.
type Options struct {
	// URL names the broker. Without it, each run starts its own, with ServeFlags.
	URL        string
	ServeFlags []string
	// TLS is for the broker at URL, and Protocol for one that a run starts.
	TLS      *tls.Config
	Protocol Protocol
	// PIDs are the processes of the broker at URL, if they are to be metered.
	PIDs []int
	// Queue and Topic, if set, are used as they are in place of a new name. A topic's
	// subscribers read from Subscription if that is set, with their numbers in place of {n}.
	Queue, Topic, Subscription string
	// Dir is where temporary directories are made.
	Dir string
	// Sending ends at Time or Count, whichever is set and comes first.
	// With neither, the workload decides.
	Time   time.Duration
	Count  uint64
	Warmup time.Duration
	// Rate, unless it is 0, is how many messages the producers together send a second.
	Rate uint64
	// Settle is the longest wait for the data directory to stop shrinking.
	Settle time.Duration
	// SizeBytes of 0 leaves the choice to the workload.
	SizeBytes int
	// Progress, if set, is called a few times a second, on the goroutine that called Run.
	Progress func(phase string, count uint64)
}

// A limit ends the sending. A field that is 0 sets none.
type limit struct {
	count uint64
	time  time.Duration
}

func (l limit) reached(count uint64, elapsed time.Duration) bool {
	return l.count > 0 && count >= l.count || l.time > 0 && elapsed >= l.time
}

func (o Options) limit(usual limit) limit { return cmp.Or(limit{o.Count, o.Time}, usual) }

func (o Options) reporter(phase string) func(count uint64) {
	return func(count uint64) {
		if o.Progress != nil {
			o.Progress(phase, count)
		}
	}
}

// TuneRuntime is for a process that is only a driver. It has Go collect less often,
// since the driver's CPU is taken from the broker's. GOGC wins.
func TuneRuntime() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
}

// Run runs the workload once, and removes the files that it made.
func (w Workload) Run(ctx context.Context, options Options) Result {
	options.SizeBytes = cmp.Or(options.SizeBytes, w.usualSizeBytes, defaultSizeBytes)
	result, err := w.run(ctx, options)
	if err != nil {
		result = Result{Error: err.Error()}
	}
	result.Workload, result.OK = w.Name, err == nil
	return result
}

func (w Workload) run(ctx context.Context, options Options) (result Result, err error) {
	if w.kind == loopback {
		return measureLoopback(ctx, options)
	}
	if options.URL != "" && w.kind != disk && !w.NeedsOwnBroker() {
		return w.measure(ctx, options, target{endpoint: endpoint{url: options.URL, tls: options.TLS, largestBytes: options.SizeBytes}, pids: options.PIDs})
	}
	dir, err := os.MkdirTemp(options.Dir, "troupe-bench-")
	if err != nil {
		return result, fmt.Errorf("%w; name a directory that exists and can be written with --data", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	switch {
	case w.kind == disk:
		return measureDisk(ctx, dir, w.writeBytes, options)
	case w.kind == subscribers:
		return measureCrowd(ctx, options, filepath.Join(dir, "data"))
	case w.IsHeavy():
		return w.runTrial(ctx, options, filepath.Join(dir, "data"))
	case w.replicated:
		return w.measureGroup(ctx, options, dir)
	}
	return w.measureChild(ctx, options, dir)
}

type target struct {
	endpoint
	pids         []int // none if the broker is not ours
	destination  destination
	subscription string
}

func (w Workload) measure(ctx context.Context, options Options, at target) (Result, error) {
	given := options.Queue
	if w.topic {
		given = options.Topic
	}
	// By default a name that nobody else has, so that no user's message is consumed.
	at.destination = destination{cmp.Or(given, "troupe-bench."+strings.ToLower(rand.Text())), w.topic}
	at.subscription, at.inMemory = options.Subscription, w.transient
	w.rate = options.Rate
	bodies := newPattern(options.SizeBytes)
	if w.kind == idle {
		if _, err := newRun(w, at, bodies, limit{count: 1}).execute(ctx, options.reporter("running")); err != nil {
			return Result{}, err
		}
		return measureIdle(ctx, at.pids, cmp.Or(options.Time, idleTime))
	}
	if options.Warmup > 0 {
		warmup := w
		warmup.kind = flowing
		if _, err := newRun(warmup, at, bodies, limit{time: options.Warmup}).execute(ctx, options.reporter("warming up")); err != nil {
			return Result{}, err
		}
	}
	usual := limit{time: defaultTime}
	if w.kind == backlog {
		usual = limit{backlogMessages, backlogTime}
	}
	return newRun(w, at, bodies, options.limit(usual)).execute(ctx, options.reporter("running"))
}

func measureIdle(ctx context.Context, pids []int, pause time.Duration) (result Result, err error) {
	if len(pids) == 0 {
		return result, nil
	}
	select {
	case <-time.After(pause):
		result.IdleRSSMiB, _ = readMemory(pids...)
	case <-ctx.Done():
	}
	return result, context.Cause(ctx)
}

func rate(count uint64, elapsed time.Duration) *float64 {
	// A coarse clock may see no time pass, and JSON has no infinity.
	return figure(float64(count)/max(elapsed, time.Microsecond).Seconds(), 0)
}
