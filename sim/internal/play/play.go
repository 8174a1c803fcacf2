// Package play performs a script: real brokers and clients in a simulated
// world, with the checkers watching.
//
// The language is the table in words.go. [Compile] checks a script against it,
// and [Program.Run] performs it from a seed.
package play

import (
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupemq/troupe/sim/internal/check"
	"github.com/troupemq/troupe/sim/internal/world"
)

// A Violation is a broken promise.
type Violation struct {
	Check  string
	Detail string
	At     time.Duration
	// Line is the step that was running, or 0 after the last.
	Line int
	// Message is the number of the message concerned, or 0.
	Message int64
}

// An Outcome is what a run came to.
type Outcome struct {
	Hash       uint64
	Events     uint64
	Elapsed    time.Duration
	Messages   int64
	Faults     map[string]int
	Violations []Violation
	// BusyFaults counts those of Faults that struck while a message awaited its confirm.
	BusyFaults map[string]int
}

// A Note is one line of a run's timeline.
type Note struct {
	At time.Duration
	// Who is a client's role, "script", or a broker's name followed by one of its actors.
	Who  string
	What string
	// Messages are the numbers of those that it concerns.
	Messages []int64
	Kind     NoteKind
}

// A NoteKind says where a [Note] comes from.
type NoteKind string

// The kinds of note.
const (
	StepNote      NoteKind = "step"
	FaultNote     NoteKind = "fault"
	ClientNote    NoteKind = "client"
	ActorNote     NoteKind = "actor"
	LogNote       NoteKind = "log"
	ViolationNote NoteKind = "violation"
)

// maxViolations is enough to see a pattern. The first ends the run, but one event can bring many.
const maxViolations = 10

// play is the state of one run.
type play struct {
	world   *world.World
	physics world.Physics // what heal goes back to
	trace   func(Note)
	outcome Outcome
	line    int
	// system serves every broker and restart, since making one takes longer than most runs.
	system *actor.ActorSystem

	brokers     []*broker
	bridges     []*bridge
	cluster     *cluster // nil with no member
	clients     map[string]*client
	clientOrder []*client
	producers   map[string]*producer
	consumers   map[string]*consumer
	workers     map[string]*worker

	messages   int64
	poisoned   bool // some message is
	disturbed  bool // there has been a fault
	troubled   bool // one lasts until heal
	everFrozen bool // some node has been
	auditing   bool
	finishing  bool
}

func newPlay(seed uint64, trace func(Note)) *play {
	return &play{world: world.New(seed), physics: world.DefaultPhysics(), trace: trace, outcome: Outcome{Faults: map[string]int{}, BusyFaults: map[string]int{}}}
}

// Run performs the program, then ends every fault and checks that all drains.
// Trace, if not nil, gets the timeline; it does not change the run.
func (program *Program) Run(seed uint64, trace func(Note)) (outcome Outcome) {
	p := newPlay(seed, trace)
	defer func() {
		// Actors contain their own panics. This is for recovery, the client and the simulator itself.
		if reason := recover(); reason != nil {
			p.report(check.Unexpected, 0, fmt.Sprintf("panic: %v\n%s", reason, debug.Stack()))
		}
		outcome = p.outcome
		outcome.Hash, outcome.Events, outcome.Elapsed, outcome.Messages = p.world.Hash(), p.world.Events(), p.world.Now(), p.messages
	}()
	for _, step := range program.steps {
		if p.failed() {
			return
		}
		p.line = step.Line
		p.emit(Note{Kind: StepNote, Who: "script", What: step.String()})
		step.perform(p)
	}
	if p.line = 0; !p.failed() {
		p.finish()
	}
	return
}

func (p *play) failed() bool { return len(p.outcome.Violations) > 0 }

func (p *play) report(check string, message int64, detail string) {
	if len(p.outcome.Violations) < maxViolations {
		p.outcome.Violations = append(p.outcome.Violations, Violation{check, detail, p.world.Now(), p.line, message})
		p.emit(Note{Kind: ViolationNote, Who: "checker", What: check + ": " + detail, Messages: concerning(message)})
	}
}

func concerning(message int64) []int64 {
	if message == 0 {
		return nil
	}
	return []int64{message}
}

func (p *play) emit(note Note) {
	if p.trace != nil {
		note.At = p.world.Now()
		p.trace(note)
	}
}

func (p *play) note(who string, message int64, format string, args ...any) {
	if p.trace != nil {
		p.emit(Note{Kind: ClientNote, Who: who, What: fmt.Sprintf(format, args...), Messages: concerning(message)})
	}
}

// fault counts a fault that has struck who.
func (p *play) fault(kind, who string) {
	p.count(kind, who)
	// No promise depends on the calendar, so a jump excuses nothing.
	if kind == "clock-jump" {
		return
	}
	p.cluster.disturb()
	if p.disturbed = true; !p.troubled {
		for _, b := range p.brokers {
			b.ledger.Calm()
		}
	}
}

func (p *play) count(kind, who string) {
	p.outcome.Faults[kind]++
	if slices.ContainsFunc(p.brokers, func(b *broker) bool { return b.ledger.Busy() }) ||
		slices.ContainsFunc(p.bridges, func(g *bridge) bool { return g.crossing.Senders.Busy() }) || p.cluster != nil && p.cluster.checker.Senders.Busy() {
		p.outcome.BusyFaults[kind]++
	}
	p.emit(Note{Kind: FaultNote, Who: who, What: kind})
}

// lastingFault counts a fault that goes on until heal.
func (p *play) lastingFault(kind, who string) {
	p.troubled = true
	p.fault(kind, who)
	for _, b := range p.brokers {
		b.ledger.Troubled()
	}
}

func (p *play) heal() {
	for _, b := range p.brokers {
		b.eachDisk((*world.Disk).Free)
	}
	p.healAllButRoom()
}

func (p *play) healAllButRoom() {
	p.world.Physics = p.physics
	p.world.Heal()
	for _, b := range p.brokers {
		for _, n := range b.nodes {
			n.machine.Thaw()
			n.disk.Heal()
		}
		if p.troubled {
			b.ledger.Calm()
		}
	}
	if p.troubled {
		p.troubled = false
		p.cluster.healed()
	}
}

const (
	// quietPeriod is longer than any delay that the broker or the client adds to work in hand.
	quietPeriod = 150 * time.Millisecond
	// patience bounds a step while background clients keep the world busy.
	patience = 5 * time.Second
	// maxEvents ends a run in which something spins without end.
	maxEvents = 50_000_000
)

// run lets d pass, or less if done, which may be nil, says so.
func (p *play) run(d time.Duration, done func() bool) {
	p.world.Run(d, func() bool {
		if p.world.Events() == maxEvents {
			p.report(check.Stuck, 0, fmt.Sprintf("the run has reached its limit of %d events", maxEvents))
		}
		return p.failed() || done != nil && done()
	})
}

// await runs until done, or until nothing more will happen soon. It reports which.
func (p *play) await(done func() bool) bool {
	p.run(patience, func() bool { return done() || p.world.Quiet(quietPeriod) })
	return done()
}
