// Package fleet runs several real brokers on one simulated clock, with disks and a network
// that take time, for the tests of what passes between brokers. The seed decides everything.
package fleet

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/journal/faultdisk"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/supervision/stepped"
	"github.com/troupemq/troupe/wire/cluster"
)

// A Fleet fails its test if a broker fails, or logs a panic.
type Fleet struct {
	testing.TB
	Clock  *stepped.Clock
	Random *rand.Rand
	// Latency is the time that bytes take along a cable.
	Latency time.Duration
	// Patience is the simulated time after which [Fleet.Until] gives up.
	Patience time.Duration
	Logged   bytes.Buffer
	Cables   []*CableEnd

	nodes []*Node
}

// New returns a fleet that has no node yet.
func New(tb testing.TB, seed uint64, latency time.Duration) *Fleet {
	f := &Fleet{TB: tb, Clock: &stepped.Clock{}, Random: rand.New(rand.NewPCG(seed, 7)), Latency: latency, Patience: 5 * time.Minute}
	tb.Cleanup(func() {
		if strings.Contains(f.Logged.String(), "panic") {
			tb.Errorf("the log has a panic:\n%s", &f.Logged)
		}
	})
	return f
}

// Step does one thing at each node and cable, or lets time pass until there is one.
func (f *Fleet) Step() {
	busy := false
	for _, n := range f.nodes {
		busy = n.Broker != nil && n.Scheduler.Step() || busy
	}
	for _, c := range f.Cables {
		busy = c.drive() || busy
	}
	if !busy {
		f.Cables = slices.DeleteFunc(f.Cables, func(c *CableEnd) bool { return c.Closed })
		next, ok := f.Clock.Next()
		if !ok {
			next = time.Second
		}
		f.Clock.Advance(next)
	}
}

// Until asks done after each step, so that must not itself give a node work.
func (f *Fleet) Until(what string, done func() bool) {
	f.Helper()
	for limit, steps := f.Clock.Elapsed()+f.Patience, 0; !done(); steps++ {
		if f.Step(); f.Clock.Elapsed() > limit || steps > 5_000_000 {
			f.Fatalf("gave up waiting until %s, at %v\n%s", what, f.Clock.Elapsed(), &f.Logged)
		}
	}
}

// Pass runs everything for a while.
func (f *Fleet) Pass(d time.Duration) {
	over := false
	f.Clock.AfterFunc(d, func() { over = true })
	f.Until("time has passed", func() bool { return over })
}

// A Node is one machine. Its Config and Drive may be changed for the next [Node.Boot].
type Node struct {
	Config    troupe.Config
	Drive     *faultdisk.Drive
	Scheduler *stepped.Scheduler
	// Broker is nil while the node is down.
	Broker *troupe.Assembly

	name  string
	fleet *Fleet
}

// NewNode returns a node that has yet to boot. The name marks its lines in the log.
func (f *Fleet) NewNode(name string, config troupe.Config) *Node {
	config.MemoryLimit, config.TraceSize = cmp.Or(config.MemoryLimit, 64<<20), cmp.Or(config.TraceSize, -1)
	if config.Journal == "" {
		config.DataDir = "simulated"
	}
	n := &Node{Config: config, Drive: faultdisk.New(rand.New(rand.NewPCG(f.Random.Uint64(), 2))), name: name, fleet: f}
	f.nodes = append(f.nodes, n)
	return n
}

// Boot starts the broker, as a cluster's member unless surroundings is nil, and returns what its actors run on.
func (n *Node) Boot(surroundings *cluster.Surroundings) supervision.Env {
	f := n.fleet
	n.Scheduler = stepped.NewShuffled(f.Random.Uint64())
	env := supervision.Env{Clock: f.Clock, Scheduler: n.Scheduler, Random: f.Random, Logger: slog.New(slog.NewTextHandler(&f.Logged, nil)).With("at", n.name)}
	disk := n.Drive.Open(func(complete func()) {
		f.Clock.AfterFunc(time.Duration(f.Random.Int64N(int64(time.Millisecond))), complete)
	})
	world := troupe.World{Env: env, Disk: disk, SegmentBytes: 256 << 10, Heartbeat: time.Second, Cluster: surroundings}
	var err error
	n.Broker, err = troupe.Assemble(context.Background(), n.Config, world, func(cause error) {
		if n.Broker = nil; cause != nil {
			f.Errorf("%s stopped: %v", n.name, cause)
		}
	})
	if err != nil {
		f.Fatal(err)
	}
	return env
}

// LosePower tells the other ends of the node's connections nothing.
func (n *Node) LosePower() {
	n.Drive.PowerLoss()
	for _, c := range n.fleet.Cables {
		c.Closed = c.Closed || c.At == n
	}
	n.Broker = nil
}
