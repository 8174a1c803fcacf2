package soak

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupemq/troupe/cmd/internal/child"
	"github.com/troupemq/troupe/cmd/internal/cli"
)

var duration = flag.Duration("soak.for", 3*time.Second, "how long the soak's traffic lasts; from 10m it also judges growth")

const (
	longestCycle = 30 * time.Second
	judgedFrom   = 10 * time.Minute
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		os.Exit(cli.Main(os.Args[1:]))
	}
	m.Run()
}

// A soak is what outlasts the broker's lives.
type soak struct {
	t                   *testing.T
	ctx                 context.Context
	fail                context.CancelCauseFunc
	dataDir, configFile string
	lanes               []*lane
	began               time.Time
	// In a cycle the backlog grows and drains, and at its end the gauges are read.
	cycle time.Duration

	lives, cycles     int
	connections, cuts atomic.Int64
	// The series have one slice for each gauge.
	wholeRun, longLife [][]float64
}

// A life is one process of the broker.
type life struct {
	*soak
	broker  *child.Broker
	address string
	// In the last, nothing is sent and all is read.
	last    bool
	killed  atomic.Bool
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Kills would hide a leak, so the middle three fifths are one life.
func TestSoak(t *testing.T) {
	t.Setenv("GORACE", "halt_on_error=1") // A broker that is killed would take its races with it.
	dir := t.TempDir()
	s := &soak{
		t: t, dataDir: filepath.Join(dir, "data"), configFile: filepath.Join(dir, "troupe.yaml"), lanes: newLanes(),
		cycle: min(*duration, longestCycle), wholeRun: make([][]float64, len(gauges)), longLife: make([][]float64, len(gauges)),
	}
	s.ctx, s.fail = context.WithCancelCause(t.Context())
	s.check(os.WriteFile(s.configFile, []byte(configuration), 0o600))
	s.prepare()

	heading := fmt.Sprintf("%8s %5s %9s", "time", "life", "acked")
	for _, g := range gauges {
		heading += fmt.Sprintf(" %11s", g.name)
	}
	t.Log(heading)
	s.began = time.Now()
	s.killOften(*duration / 5)
	s.live(*duration*3/5, true)
	s.killOften(*duration / 5)
	s.finish()
	t.Logf("%d confirmed acks, %d kills, %d connections of which %d were cut", s.acked(), s.lives-1, s.connections.Load(), s.cuts.Load())
	if *duration >= judgedFrom {
		s.judge()
	}
}

func (s *soak) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *soak) start() *life {
	broker, err := child.Start(s.ctx, s.dataDir, "--config", s.configFile, "--http", "127.0.0.1:0")
	s.check(err)
	s.lives++
	return &life{soak: s, broker: broker, address: strings.TrimPrefix(broker.URL, "troupe://"), stop: func() {}}
}

// end also reports the first failure of the life.
func (l *life) end() {
	l.killed.Store(true)
	l.broker.Kill()
	l.stop()
	l.workers.Wait()
	if err := context.Cause(l.ctx); err != nil {
		l.t.Fatalf("in life %d: %v\nthe broker's log ends:\n%s", l.lives, err, l.broker.Log())
	}
}

// prepare makes the queues and subscriptions, and gives each lane a confirmed message, however slow the machine is.
func (s *soak) prepare() {
	l := s.start()
	defer l.end()
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	for _, to := range s.lanes {
		for _, r := range to.readers {
			c, err := open(ctx, r.over[0], l.address, r.from)
			s.check(err)
			c.goodbye()
		}
		c, err := to.over[0](ctx, l.address, "")
		s.check(err)
		s.check(to.sendNext(ctx, c))
		c.goodbye()
	}
}

func (l *life) employ() {
	var ctx context.Context
	ctx, l.stop = context.WithCancel(l.ctx)
	repeat := func(name string, job func(context.Context) error) {
		l.workers.Go(func() {
			for ctx.Err() == nil && !l.killed.Load() {
				if err := job(ctx); err != nil && !l.killed.Load() {
					l.fail(fmt.Errorf("%s: %w", name, err))
				}
			}
		})
	}
	repeat("forwarding", l.forward)
	repeat("refusing", l.refuse)
	for _, to := range l.lanes {
		for _, r := range to.readers {
			repeat("reading "+r.String(), func(ctx context.Context) error { return l.consume(ctx, r, to.steady) })
		}
		if !l.last {
			repeat("sending to "+to.to, func(ctx context.Context) error { return l.produce(ctx, to) })
		}
	}
	if !l.last {
		repeat("dropping in", l.dropIn)
		repeat("managing", l.manage)
	}
}

func (s *soak) killOften(span time.Duration) {
	for end := time.Now().Add(span); time.Now().Before(end); {
		s.live(s.cycle/30+rand.N(s.cycle/4), false)
	}
}

func (s *soak) live(span time.Duration, long bool) {
	l := s.start()
	defer l.end()
	l.employ()
	for end := time.Now().Add(span); ; {
		// Just before the cycle's end, the backlog is drained and has not begun again.
		due := s.began.Add(time.Duration(s.cycles+1)*s.cycle - s.cycle/60)
		if due.After(end) {
			pause(s.ctx, time.Until(end))
			return
		}
		if !pause(s.ctx, time.Until(due)) {
			return
		}
		s.cycles++
		l.sample(long)
		s.audit(time.Now().Add(-patience))
	}
}

func (l *life) sample(long bool) {
	ctx, cancel := context.WithTimeout(l.ctx, patience)
	defer cancel()
	row := fmt.Sprintf("%8v %5d %9d", time.Since(l.began).Round(time.Second), l.lives, l.acked())
	for i, g := range gauges {
		value, err := g.read(ctx, l)
		if err != nil {
			l.fail(fmt.Errorf("cannot read %s: %w", g.name, err))
			return
		}
		if l.wholeRun[i] = append(l.wholeRun[i], value); long {
			l.longLife[i] = append(l.longLife[i], value)
		}
		row += fmt.Sprintf(" %11.1f", value)
	}
	l.t.Log(row)
}

func (s *soak) readers() (all []*reader) {
	for _, l := range s.lanes {
		all = append(all, l.readers...)
	}
	return all
}

func (s *soak) acked() (total int) {
	for _, r := range s.readers() {
		acked, _ := r.account.totals()
		total += acked
	}
	return total
}

func (s *soak) audit(limit time.Time) {
	for _, r := range s.readers() {
		if err := r.account.audit(limit); err != nil {
			s.fail(fmt.Errorf("%v: %w", r, err))
		}
	}
}

// finish reads until nothing is owed.
func (s *soak) finish() {
	l := s.start()
	defer l.end()
	l.last, s.cycle = true, longestCycle // A slow machine would get nothing done in a short cycle's visits.
	l.employ()
	ctx, cancel := context.WithTimeout(s.ctx, patience/2)
	defer cancel()
	for _, r := range s.readers() {
		for _, owed := r.account.totals(); owed > 0 && pause(ctx, 10*time.Millisecond); {
			_, owed = r.account.totals()
		}
	}
	s.audit(time.Now())
}

func (s *soak) judge() {
	for i, g := range gauges {
		judge := func(span string, series []float64) {
			if err := g.judge(series); err != nil {
				s.t.Errorf("in %s, %v", span, err)
				return
			}
			from, to := growth(series)
			s.t.Logf("in %s, %s went from %.1f to %.1f", span, g.name, from, to)
		}
		if judge("the long life", s.longLife[i]); g.lasting {
			judge("the whole run", s.wholeRun[i])
		}
	}
}
