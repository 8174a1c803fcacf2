package journal

import (
	"fmt"
	"maps"
	"time"

	"github.com/troupemq/troupe/supervision"
)

// Spec declares the journal actor, which takes *[Append], *[Replay],
// [ReplayNext] and [Close]. It ignores what comes after Close, and leaves the
// Disk open. A Log can run only one.
//
// After a failed write or sync nobody knows what the disk holds. So the actor
// confirms nothing more and escalates, and only a new [Open] can go on.
func (l *Log) Spec(holds []Hold) supervision.Spec {
	return supervision.Spec{
		Kind: "journal", OnFailure: supervision.Escalate,
		New: func() supervision.Actor { return l.newActor(holds) },
	}
}

// journalActor's parts each have a file: commit, seal, holds, reclaim, space and replay.
type journalActor struct {
	ctx     *supervision.Context
	disk    Disk
	options Options
	table   table

	// Invariant: start of segments[0] <= durable <= written. The last segment is
	// the one that holds written.
	segments         []*segment
	durable, written position

	commit  commitState
	seal    sealState
	holds   map[Holder]*hold
	reclaim reclaimState
	space   spaceState
	replays map[Holder]*replay
	reading int // reads in flight

	closing bool
}

func (l *Log) newActor(holds []Hold) *journalActor {
	if l.running {
		panic("journal: a second actor for one Log")
	}
	l.running = true
	end := l.manifest.seal
	a := &journalActor{
		disk: l.disk, options: l.options, table: maps.Clone(l.table),
		segments: l.segments, durable: end, written: end,
		commit:  commitState{acceptedID: end.id, encodedID: end.id},
		seal:    sealState{manifest: l.manifest},
		holds:   map[Holder]*hold{},
		reclaim: reclaimState{stirred: true},
		space:   spaceState{spares: l.spares},
		replays: map[Holder]*replay{},
	}
	a.space.nextBytes = a.sizeAfter(a.current().sizeBytes)
	for _, h := range holds {
		a.hold(h)
	}
	return a
}

func (a *journalActor) Receive(ctx *supervision.Context, message any) {
	switch message := message.(type) {
	case supervision.Started:
		a.ctx = ctx
	case *Append:
		a.accept(message)
	case *Replay:
		a.acceptReplay(message)
	case ReplayNext:
		a.replayNext(message.Holder)
	case Close:
		a.closing = true
	case *batch:
		a.batchWritten(message)
	case finished:
		message.then(opError(a.disk, message.op, message.err))
	case *alarm:
		message.timer = nil
	default:
		panic(fmt.Sprintf("journal: unexpected message %T", message))
	}
}

func (a *journalActor) Flush(ctx *supervision.Context) {
	a.write()
	a.confirm()
	if a.advanceReclaim() {
		a.write()
	}
	a.updateManifest()
	a.tendFiles()
	if a.closing && a.drained() && a.sealed() && !a.space.busy && a.reading == 0 {
		a.commit.lazyAlarm.stop()
		a.seal.idleAlarm.stop()
		ctx.Stop()
	}
}

func (a *journalActor) current() *segment { return a.segments[len(a.segments)-1] }

// finished is the completion of any operation but the write of a batch.
type finished struct {
	op   Op
	err  error
	then func(error)
}

// start begins op, and calls then in a later turn.
func (a *journalActor) start(op Op, then func(error)) {
	self := a.ctx.Self()
	a.disk.Start(op, func(err error) { self.Post(finished{op, err, then}) })
}

func (a *journalActor) must(err error) {
	if err != nil {
		a.ctx.Fail(err)
	}
}

// An alarm brings about a Flush. It is never moved: its owner looks at the
// clock then and sets it again, so a busy journal sets few timers.
type alarm struct{ timer supervision.Timer }

// passed reports whether the deadline has come, and otherwise sees to it that
// it is asked again in time. A deadline may only ever move later.
func (al *alarm) passed(ctx *supervision.Context, deadline time.Duration) bool {
	if al.timer != nil {
		return false
	}
	wait := deadline - ctx.Elapsed()
	if wait > 0 {
		al.timer = ctx.After(wait, al)
	}
	return wait <= 0
}

func (al *alarm) stop() {
	if al.timer != nil {
		al.timer.Stop()
	}
}
