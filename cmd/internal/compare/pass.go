package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/troupemq/troupe/cmd/internal/bench"
)

// patience is how long a node's start, or a run beyond its own time, may take.
const patience = 2 * time.Minute

// A pass is one whole comparison.
type pass struct {
	options
	contenders []*contender
	trials     []trial
	progress   io.Writer

	dir     string // temporary
	report  report
	servers map[*contender]*server
	// unstartable keeps a broker that did not start from being waited for again.
	unstartable map[*contender]error
}

func (p *pass) execute(ctx context.Context) (err error) {
	if runtime.GOOS != "linux" {
		return errors.New("measuring needs Linux; only --from works here")
	}
	bench.TuneRuntime()
	if p.dir, err = makeTemporary(p.data); err != nil {
		return fmt.Errorf("--data: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(p.dir)) }()
	if bench.InMemory(p.dir) {
		p.say("warning: %s is in memory, where a sync costs nothing; name a directory on a disk with --data", p.data)
	}
	if err := p.install(ctx); err != nil {
		return err
	}
	if err := p.report.save(p.out); err != nil {
		return err
	}
	p.servers, p.unstartable = map[*contender]*server{}, map[*contender]error{}
	defer p.endServers()
	for i, t := range p.trials {
		if i%6 == 0 { // The machine's speed drifts too.
			p.measureMachine(ctx)
		}
		if t.section == replicated {
			p.endServers()
		}
		if err := p.runTrial(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) say(format string, args ...any) {
	fmt.Fprintln(p.progress, time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

func (p *pass) install(ctx context.Context) error {
	p.report = report{Began: time.Now().UTC().Truncate(time.Second), Machine: describeMachine(p.dir), RunSeconds: p.time.Seconds()}
	for _, c := range p.contenders {
		version, err := c.install(ctx, p)
		if err != nil {
			return fmt.Errorf("%s: %w\n(--peers can leave it out)", c.name, err)
		}
		p.report.Brokers = append(p.report.Brokers, broker{Name: c.name, Title: c.title, Version: version})
		for _, t := range p.trials {
			if t.jmsProducers > 0 && c.reasonToSkip(t) == "" && p.report.JMS == "" {
				if p.report.JMS, err = installJMS(ctx, p); err != nil {
					return fmt.Errorf("%s: %w\n(--workloads can leave it out)", t.name, err)
				}
			}
		}
	}
	return nil
}

func (p *pass) measureMachine(ctx context.Context) {
	workloads, _ := bench.Select([]string{"disk", "disk-large", "loopback"}) // They exist.
	for _, w := range workloads {
		flushDisk(p.dir)
		p.report.Limits = append(p.report.Limits, w.Run(ctx, bench.Options{Dir: p.dir, Time: p.time / 2}))
	}
}

func (p *pass) runTrial(ctx context.Context, t trial) error {
	cells := make([]*cell, len(p.contenders))
	for i, c := range p.contenders {
		cells[i] = &cell{Workload: t.name, Section: t.section, Broker: c.name, Syncs: c.syncsAll || c.syncs && t.section != transient, Skipped: c.reasonToSkip(t)}
	}
	p.report.Cells = append(p.report.Cells, cells...)
	runs := p.otherRuns
	if t.main {
		runs = p.runs
	}
	for run := range runs {
		for turn := range cells {
			i := (turn + run) % len(cells) // Nobody is always first.
			if cells[i].Skipped != "" || cells[i].failure() != "" {
				continue
			}
			if t.section == idle {
				p.endServer(p.contenders[i]) // Each run is of a new one.
			}
			result := p.measure(ctx, p.contenders[i], t, run == 0)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			cells[i].Runs = append(cells[i].Runs, result)
			p.say("%-19s %-16s %s", t.name, cells[i].Broker, summary(result))
			p.report.Seconds = time.Since(p.report.Began).Round(time.Second).Seconds()
			if err := p.report.save(p.out); err != nil {
				return err
			}
		}
	}
	return nil
}

func summary(r bench.Result) string {
	switch {
	case !r.OK:
		return "FAILED: " + r.Error
	case r.IdleRSSMiB != nil:
		return fmt.Sprintf("%v MiB, ready in %v ms", *r.IdleRSSMiB, *r.StartupMS)
	case r.DeliveryP99US != nil:
		return fmt.Sprintf("%.0f a second, p99 %.0f µs", *r.MessagesPerS, *r.DeliveryP99US)
	case r.MessagesPerS != nil:
		return fmt.Sprintf("%.0f a second", *r.MessagesPerS)
	}
	return "done"
}

// measure does one run, with every other broker paused.
func (p *pass) measure(ctx context.Context, c *contender, t trial, first bool) bench.Result {
	s, err := p.server(ctx, c, t)
	if err == nil {
		ctx, cancel := context.WithTimeoutCause(ctx, patience+4*(p.time+p.warmup+p.jvmWarmup), errors.New("the run did not end in time"))
		defer cancel()
		s.resume()
		var result bench.Result
		if result, err = s.measure(ctx, t, first); err == nil {
			s.pause()
			return result
		}
		err = s.explain(err)
		p.endServer(c) // What a failure leaves in a queue would fail the next run too.
	}
	return bench.Result{Workload: cmp.Or(t.workload, t.name), Error: err.Error()}
}

func (p *pass) server(ctx context.Context, c *contender, t trial) (*server, error) {
	if s, err := p.servers[c], p.unstartable[c]; s != nil || err != nil {
		return s, err
	}
	s := &server{contender: c, pass: p, nodes: 1}
	if t.section == replicated {
		s.nodes = 3
	}
	p.servers[c] = s
	if err := s.open(ctx); err != nil {
		p.unstartable[c] = s.explain(fmt.Errorf("it did not start: %w", err))
		p.endServer(c)
		return nil, p.unstartable[c]
	}
	return s, nil
}

func (p *pass) endServer(c *contender) {
	if s := p.servers[c]; s != nil {
		s.end()
		delete(p.servers, c)
	}
}

func (p *pass) endServers() {
	for _, c := range p.contenders {
		p.endServer(c)
	}
}
