package actors_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/supervision/seeded"
)

// A row is what an operator can see of a message, in a model of the queues "q" and "DLQ".
type row struct {
	body      string
	priority  int
	scheduled bool
	failures  uint32
	red       bool
}

type rows struct{ source, target []row }

func (r *rig) rowsOf(name string) (found []row) {
	r.Helper()
	var want actors.Counts
	for _, s := range r.storedIn(name, actors.Selection{}) {
		found = append(found, row{string(s.Message.Body), s.Message.Priority(), s.DueMillis != 0, s.Failures, string(s.Message.Head) == "red"})
		if want.Messages, want.SizeBytes = want.Messages+1, want.SizeBytes+s.Message.SizeBytes(); s.DueMillis != 0 {
			want.Scheduled++
		}
	}
	if got := r.countsOf(name); got.Messages != want.Messages || got.SizeBytes != want.SizeBytes || got.Scheduled != want.Scheduled || got.Delivering != 0 {
		r.Fatalf("%s counts %+v, and lists %+v", name, got, want)
	}
	return found
}

func (r *rig) rows() rows { return rows{r.rowsOf("q"), r.rowsOf(actors.DeadLetterQueue)} }

func (m rows) equal(other rows) bool {
	return slices.Equal(m.source, other.source) && slices.Equal(m.target, other.target)
}

// after takes no action for a purge.
func (m rows) after(c actors.Change) rows {
	next := rows{target: slices.Clone(m.target)}
	for _, w := range m.source {
		switch {
		case c.Filter != nil && !w.red:
			next.source = append(next.source, w)
		case c.Action == actors.Reprioritize:
			w.priority = c.Priority
			next.source = append(next.source, w)
		case c.Action == actors.Move || c.Action == actors.SendToDeadLetters:
			w.scheduled = w.scheduled && c.Action == actors.Move
			next.target = append(next.target, w)
		}
	}
	return next
}

func TestAChangeIsWholeOrAbsentWhateverFailsWhenever(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		r := newRig(t, actors.Config{MemoryLimitBytes: 32 << 10})
		r.producer(actors.DeadLetterQueue).lose()
		for round := range rapid.SampledFrom([]int{1, 1, 1, 1, 2}).Draw(t, "rounds") {
			r.producer("q").note(notes(rapid.IntRange(0, 48).Draw(t, "messages"), func(i int, n *note) {
				if everyThirdRed(i, n); i%7 == 0 {
					n.delay = time.Hour
				}
				n.body = fmt.Sprint(round, n.body)
			})...).lose()
			c := actors.Change{
				Action:   rapid.SampledFrom([]actors.Action{actors.Move, actors.Reprioritize, actors.Remove, actors.SendToDeadLetters, 0}).Draw(t, "action"),
				Priority: round, To: actors.DeadLetterQueue,
			}
			if c.Action != 0 && rapid.Bool().Draw(t, "filtered") {
				c.Selection = reds
			}
			before := r.rows()
			var done answerTo[actors.Done]
			if c.Action == 0 {
				r.queueNamed("q").Purge(&done)
			} else {
				r.queueNamed("q").Change(c, &done)
			}
			r.interrupt(t, &done)

			now, whole := r.rows(), before.after(c)
			if len(done.got) > 1 || len(done.got) == 1 && done.got[0].Err != nil && done.got[0].Err.Code != fault.Internal {
				t.Fatalf("answered %+v", done.got)
			}
			mayBeWhole, mayBeAbsent := len(done.got) == 0 || done.got[0].Err == nil, len(done.got) == 0 || done.got[0].Err != nil
			if (!mayBeWhole || !now.equal(whole)) && (!mayBeAbsent || !now.equal(before)) {
				t.Fatalf("answered %+v; the queues went from %d and %d to %d and %d", done.got, len(before.source), len(before.target), len(now.source), len(now.target))
			}
			if r.expectWithinLimit(); len(done.got) == 1 && done.got[0].Err != nil { // No record says that it has rolled back.
				if r.crash(); !r.rows().equal(now) {
					t.Fatal("a restart changed the outcome")
				}
			}
		}
		r.order((*actors.Broker).Purge, "q")
		r.order((*actors.Broker).Purge, actors.DeadLetterQueue)
		r.expectNoMemoryInUse()
	})
}

// interrupt crashes the broker, or fails one of the queues, at some point of their work.
func (r *rig) interrupt(t *rapid.T, done *answerTo[actors.Done]) {
	victim := rapid.SampledFrom([]string{"", "", "q", actors.DeadLetterQueue}).Draw(t, "victim")
	left := int(rapid.Uint64().Draw(t, "when") * 0x9e3779b97f4a7c15 >> 57) // Evenly, where rapid prefers the ends.
	if victim == "" {
		for ; left > 0; left-- {
			if !r.world.Scheduler.Step() {
				r.world.Clock.Advance(3 * time.Millisecond)
			}
		}
		if rapid.Bool().Draw(t, "through an export") {
			r.migrate()
		} else {
			r.crash()
		}
		return
	}
	r.watch = func(ref *supervision.Ref) {
		if ref.Kind() == "queue" && ref.Name() == victim {
			if left--; left == -1 {
				panic("a queue that was told to")
			}
		}
	}
	done.await(r)
	r.watch = nil
}
