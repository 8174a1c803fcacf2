package world

import (
	"log/slog"
	"reflect"
	"time"

	"github.com/troupemq/troupe/supervision"
)

// A Machine has a name, a calendar clock, and one process at a time.
type Machine struct {
	Name           string
	world          *World
	skew, mostSkew time.Duration
	off            bool
	process        *Process
	// SentBytes is all that it has given to the network.
	SentBytes int64
}

// AddMachine makes a machine that others can dial by name.
func (w *World) AddMachine(name string) *Machine {
	if w.machines == nil {
		w.machines = map[string]*Machine{}
	}
	m := &Machine{Name: name, world: w}
	w.machines[name] = m
	return m
}

// Start turns the machine on and gives it a new process, in place of any other.
func (m *Machine) Start() *Process {
	m.Kill()
	m.off, m.process = false, &Process{machine: m, world: m.world}
	return m.process
}

// Kill ends the process at once. Its peers read what it had sent, and then the end.
func (m *Machine) Kill() {
	if p := m.process; p != nil && !p.dead {
		p.dead = true
		for _, e := range m.world.endpointsOn(m) {
			e.hangUp()
		}
		m.Thaw()
	}
}

// PowerOff ends the process and tells nobody. Its peers find out by a
// time-out, or when they write to the machine after it is back.
func (m *Machine) PowerOff() {
	if m.process != nil {
		m.process.dead = true
	}
	m.off = true
	for _, e := range m.world.endpointsOn(m) {
		e.closed = true
	}
	m.Thaw()
}

// Freeze keeps the process from running until [Machine.Thaw]. Its clocks go on, and what it is sent waits.
func (m *Machine) Freeze() {
	if m.process != nil {
		m.process.frozen = true
	}
}

// Thaw lets the process do, in any order, all that has fallen due.
func (m *Machine) Thaw() {
	p, w := m.process, m.world
	if p == nil || !p.frozen {
		return
	}
	for _, turn := range p.held {
		w.push(w.Vary(w.TurnDelay), p, turn)
	}
	p.frozen, p.held = false, nil
	m.receiveAgain()
}

// receiveAgain sends on what has waited for a frozen process.
func (m *Machine) receiveAgain() {
	for _, e := range m.world.endpoints {
		if e.peer.machine == m {
			e.transmit()
		}
	}
}

func (m *Machine) isFrozen() bool { return m.process != nil && m.process.frozen && !m.process.dead }

// SetClockBy gives the machine the calendar that other has now.
func (m *Machine) SetClockBy(other *Machine) { m.skew, m.mostSkew = other.skew, other.mostSkew }

// JumpClock moves the calendar, as an operator or a time server might.
func (m *Machine) JumpClock(d time.Duration) {
	m.skew += d
	m.mostSkew = max(m.mostSkew, m.skew)
}

// Now is what the calendar says.
func (m *Machine) Now() time.Time {
	const start = 1893456000 // 2030
	return time.Unix(start, int64(m.world.now)).Add(m.skew).UTC()
}

// Setback is how far the calendar is behind the furthest that it has been.
func (m *Machine) Setback() time.Duration { return m.mostSkew - m.skew }

// A Process is the clock, scheduler, randomness and network of one run of a
// program. Once it has died, none of its turns or timers runs.
type Process struct {
	machine *Machine
	world   *World
	dead    bool
	frozen  bool
	held    []supervision.Turn // while it is frozen
	ports   map[string]supervision.Acceptor
	laggard supervision.Turn // may be nil
}

// Env is the process as actors see it.
func (p *Process) Env(log *slog.Logger) supervision.Env {
	return supervision.Env{Clock: p, Scheduler: p, Random: p.world.Rand, Logger: log}
}

// Now implements [supervision.Clock].
func (p *Process) Now() time.Time { return p.machine.Now() }

// Elapsed implements [supervision.Clock].
func (p *Process) Elapsed() time.Duration { return p.world.now }

// AfterFunc implements [supervision.Clock].
func (p *Process) AfterFunc(d time.Duration, f func()) supervision.Timer {
	t := &timer{f: f}
	p.world.push(d, p, t)
	return t
}

// lagTurns is for about how many of a process's turns the same actor lags, or none does.
const lagTurns = 200

// Schedule implements [supervision.Scheduler]. For half of the time, one actor
// is slow at every turn: a race that it has to lose would otherwise be very rare.
func (p *Process) Schedule(turn supervision.Turn) {
	w := p.world
	switch draw := w.Rand.IntN(2 * lagTurns); {
	case draw == 0:
		p.laggard = nil
	case draw == 1 && reflect.TypeOf(turn).Kind() == reflect.Pointer:
		p.laggard = turn
	}
	if turn == p.laggard {
		w.push(time.Duration(w.Rand.Int64N(2*rareDelayFactor*int64(w.TurnDelay)+1)), p, turn)
	} else {
		w.push(w.Vary(w.TurnDelay), p, turn)
	}
}

// Lend implements [supervision.Scheduler].
func (p *Process) Lend(post func()) { post() }

// Later calls f after d. Unlike a timer, that is work in progress: see [World.Quiet].
func (p *Process) Later(d time.Duration, f func()) { p.world.push(d, p, call(f)) }
