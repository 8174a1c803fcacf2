package cost

import (
	"runtime"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/supervision/stepped"
	"github.com/troupemq/troupe/wire/internal/wiretest"
)

const (
	readBytes, writeBytes = 64 << 10, 256 << 10
	// stepTime is about a synced write's.
	stepTime  = 200 * time.Microsecond
	mostSteps = 100_000
)

type counts struct{ allocations, allocatedBytes, journalWrites, socketWrites, turns float64 }

// A rig runs a whole broker on one goroutine, and plays its sockets and its disk. What
// they and the clients allocate is not counted.
type rig struct {
	t       *testing.T
	world   *stepped.World
	broker  *troupe.Assembly
	disk    journal.Disk
	started []operation
	sockets []*socket
	scratch []byte
	counts
	// forgetful drops what is written, so that the disk adds nothing to the heap.
	forgetful bool
}

type operation struct {
	op   journal.Op
	done func(error)
}

type socket struct {
	wiretest.Stream
	client            client
	toBroker, written []byte
}

type countedScheduler struct {
	supervision.Scheduler
	rig *rig
}

func (s countedScheduler) Schedule(turn supervision.Turn) {
	s.rig.turns++
	s.Scheduler.Schedule(turn)
}

// A slowDisk finishes in one step what was started in the last.
type slowDisk struct {
	journal.Disk
	rig *rig
}

func (d slowDisk) Start(op journal.Op, done func(error)) {
	if op.Kind == journal.OpWrite {
		d.rig.journalWrites++
	}
	d.rig.started = append(d.rig.started, operation{op, done})
}

func newRig(t *testing.T, config troupe.Config) *rig {
	config.DataDir, config.MemoryLimit = "simulated", 256<<20
	r := &rig{t: t, world: stepped.NewWorld(0), disk: journal.NewMemoryDisk(), scratch: make([]byte, 0, 2*writeBytes)}
	env := r.world.Env()
	env.Scheduler = countedScheduler{env.Scheduler, r}
	var err error
	r.broker, err = troupe.Assemble(t.Context(), config,
		troupe.World{Env: env, Disk: slowDisk{r.disk, r}}, func(cause error) { t.Errorf("the broker stopped: %v", cause) })
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) connect(c client) {
	s := &socket{client: c}
	s.Handler = r.broker.Server.Accept(&s.Stream)
	r.sockets = append(r.sockets, s)
	r.until(c.ready)
}

func (r *rig) until(done func() bool) {
	for steps := 0; !done(); steps++ {
		if r.step(); steps > mostSteps {
			r.t.Fatal("the traffic has stalled")
		}
	}
}

// step gives each socket one read. The actors run after each, as they would on an event loop.
func (r *rig) step() {
	for _, s := range r.sockets {
		s.toBroker = append(s.toBroker, s.client.speak()...)
	}
	finished := r.started
	r.started = make([]operation, 0, 16)
	for _, f := range finished {
		if r.forgetful && f.op.Kind == journal.OpWrite {
			continue
		}
		if err := r.disk.Do(f.op); err != nil {
			r.t.Fatal(err)
		}
	}

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, s := range r.sockets {
		if n := min(len(s.toBroker), readBytes); n > 0 && !s.Paused {
			s.Handler.Input(s.toBroker[:n])
			s.toBroker, s.Woken = s.toBroker[n:], true
			r.settle()
		}
	}
	for _, f := range finished {
		f.done(nil)
		r.settle()
	}
	r.world.Advance(stepTime)
	r.settle()
	runtime.ReadMemStats(&after)
	r.allocations += float64(after.Mallocs - before.Mallocs)
	r.allocatedBytes += float64(after.TotalAlloc - before.TotalAlloc)

	for _, s := range r.sockets {
		s.client.hear(s.written)
		if s.written = s.written[:0]; s.Last || s.Aborted {
			r.t.Fatal("the broker has closed a connection")
		}
	}
}

func (r *rig) settle() {
	for busy := true; busy; {
		r.world.Drain()
		busy = false
		for _, s := range r.sockets {
			for s.Woken && !s.Last {
				var data []byte
				s.Woken, busy = false, true
				if data, s.Last = s.Handler.Output(r.scratch, writeBytes); len(data) > 0 {
					s.written, s.Woken = append(s.written, data...), true
					r.socketWrites++
				}
			}
		}
	}
}
