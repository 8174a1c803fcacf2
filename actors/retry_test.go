package actors_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/supervision/seeded"
)

const dlq = actors.DeadLetterQueue

// bury sends bodies to a queue, and on to the dead letters.
func (r *rig) bury(queue string, bodies ...string) []string {
	r.Helper()
	r.producer(queue).send(bodies...).lose()
	r.changes(queue, actors.Change{Action: actors.SendToDeadLetters}, len(bodies))
	return bodies
}

func (r *rig) census(s actors.Selection) actors.Census {
	r.Helper()
	q := r.queueNamed(dlq)
	return askFor[actors.Census](r, func(to supervision.Recipient) { q.GroupDeadLetters(s, to) })
}

func (r *rig) bodiesIn(queue string) (bodies []string) {
	r.Helper()
	for _, s := range r.storedIn(queue, actors.Selection{}) {
		bodies = append(bodies, string(s.Message.Body))
	}
	return bodies
}

// A watchedRetry has the time at which each message was reported back.
type watchedRetry struct {
	actors.RetryProgress
	rig    *rig
	cancel func()
	times  []time.Duration
}

// retry has yet to take its first step.
func (r *rig) retry(s actors.Selection, rate float64) *watchedRetry {
	r.Helper()
	w, span := &watchedRetry{rig: r}, r.census(s).Span
	s.Through = span.Through
	w.cancel = r.broker.StartRetry(actors.PacedRetry{Queue: r.queueNamed(dlq), Selection: s, After: span.After, Rate: rate, By: actors.Host}, w)
	return w
}

func (w *watchedRetry) Post(progress any) {
	if w.Ended {
		w.rig.Errorf("%+v came after the end", progress)
	}
	for w.RetryProgress = progress.(actors.RetryProgress); int64(len(w.times)) < w.Retried; {
		w.times = append(w.times, w.rig.world.Clock.Elapsed())
	}
}

func (w *watchedRetry) after(d time.Duration, want actors.RetryProgress) {
	w.rig.Helper()
	if w.rig.world.Advance(d); w.RetryProgress != want {
		w.rig.Fatalf("got %+v, want %+v", w.RetryProgress, want)
	}
}

func (w *watchedRetry) failsAfter(d time.Duration, want fault.Code) {
	w.rig.Helper()
	if w.rig.world.Advance(d); !w.Ended || codeOf(w.Err) != want {
		w.rig.Fatalf("got %+v, want %v", w.RetryProgress, want)
	}
}

func TestARetryHoldsItsRateOverAnySecondAlsoAfterAStall(t *testing.T) {
	for _, rate := range []float64{0.2, 1, 2.5, 15, 200} {
		r := newRig(t, actors.Config{})
		perWindow := int(math.Ceil(rate))
		window, bodies := time.Duration(float64(perWindow)/rate*float64(time.Second)), r.bury("q", numbered("m", 5*perWindow, 10)...)
		w := r.retry(actors.Selection{}, rate)
		r.world.Advance(window + window/2)
		r.disk.shut = true
		r.world.Advance(time.Minute)
		if w.Ended || w.Retried < int64(perWindow) {
			t.Fatalf("at %v: %+v", rate, w.RetryProgress)
		}
		r.disk.open()
		w.after(4*window, actors.RetryProgress{Retried: int64(len(bodies)), Ended: true})
		for i := perWindow; i < len(w.times); i++ {
			if took := w.times[i] - w.times[i-perWindow]; took < window {
				t.Fatalf("at %v, %d messages went within %v", rate, perWindow+1, took)
			}
		}
		if spread := w.times[perWindow-1] - w.times[0]; perWindow > 1 && spread < window/2 {
			t.Errorf("at %v, the first %d went within %v", rate, perWindow, spread)
		}
		r.holds("q", bodies...)
	}
}

func TestARetryGoesToOnlyTheSubscriptionThatFailedAndDoesNotLoop(t *testing.T) {
	r := newRig(t, actors.Config{})
	failing, other := r.consumer("topic://t::failing", 100), r.consumer("topic://t::other", 100)
	r.producer("topic://t").send("a", "b")
	failing.give(actors.Rejected, 1)
	failing.give(actors.Rejected, 2)
	w := r.retry(actors.Selection{}, 11) // The second change has room for two, and comes when "a" is dead again.
	w.after(0, actors.RetryProgress{Retried: 1})
	failing.give(actors.Rejected, 3)
	w.after(time.Minute, actors.RetryProgress{Retried: 2, Ended: true})
	failing.expect("a", "b", "a", "b")
	other.expect("a", "b")
	r.holds(dlq, "a")
}

func TestARetryPassesOverWhatHasNoOriginOrIsHeld(t *testing.T) {
	r := newRig(t, actors.Config{})
	r.bury("q", "held")
	r.consumer(dlq, 1).expect("held")
	nameless := r.consumer("topic://t", 1)
	r.producer("topic://t").send("nameless")
	nameless.give(actors.Rejected, 1)
	r.producer(dlq).send("ordinary")
	r.bury("deleted", "back")
	r.order((*actors.Broker).DeleteQueue, "deleted")
	if c := r.census(actors.Selection{}); len(c.Groups) != 3 || c.Groups[0].Held != 1 || c.Groups[1].Plain || !c.Groups[2].Plain || c.Ordinary != 1 {
		t.Fatalf("counted %+v", c)
	}
	r.retry(actors.Selection{Reason: actors.ReasonExpired}, 0).after(time.Second, actors.RetryProgress{Ended: true})
	r.retry(actors.Selection{}, 0).after(time.Second, actors.RetryProgress{Retried: 1, Passed: 1, Ended: true})
	r.holds("deleted", "back")
	if left := r.bodiesIn(dlq); !slices.Equal(left, []string{"held", "nameless", "ordinary"}) {
		t.Errorf("left %q", left)
	}
}

func TestARetryWaitsForRoomInItsOriginAndThenGivesUp(t *testing.T) {
	r := newRig(t, actors.Config{Settings: []actors.Setting{{Match: "q", MaxMessages: 3}}})
	bodies := slices.Concat(r.bury("q", "a", "b", "c"), r.bury("q", "d", "e", "f"), r.bury("q", "g"))
	const full = `the queue "q" is at its max_messages or max_size`
	w := r.retry(actors.Selection{}, 0)
	w.after(2*time.Minute, actors.RetryProgress{Retried: 3, Waiting: full})
	r.holds("q", bodies[:3]...)
	r.order((*actors.Broker).Purge, "q")
	w.after(actors.RetryPatience-time.Minute, actors.RetryProgress{Retried: 6, Waiting: full})
	w.failsAfter(2*time.Minute, fault.Full)
	r.holds("q", bodies[3:6]...)
	r.holds(dlq, "g")
}

func TestARetryWaitsForTheDiskAndHeedsNoPause(t *testing.T) {
	r := newRig(t, actors.Config{})
	r.bury("q", "a", "b")
	for _, name := range []string{"q", dlq} {
		askFor[actors.Done](r, func(to supervision.Recipient) { r.broker.Pause(name, true, to) })
	}
	r.disk.freeBytes = new(int64(100 << 20))
	r.crash()
	w := r.retry(actors.Selection{}, 0)
	w.after(time.Minute, actors.RetryProgress{Waiting: "the disk is short of room"})
	*r.disk.freeBytes = 1 << 39
	w.after(time.Minute, actors.RetryProgress{Retried: 2, Ended: true})
	r.holds("q", "a", "b")
}

func TestASlowRetryEndsPromptly(t *testing.T) {
	begin := func() (*rig, *watchedRetry) {
		r := newRig(t, actors.Config{})
		r.bury("q", "a", "b")
		w := r.retry(actors.Selection{}, 0.001)
		w.after(time.Minute, actors.RetryProgress{Retried: 1})
		return r, w
	}
	r, w := begin()
	w.cancel()
	w.after(0, actors.RetryProgress{Retried: 1, Ended: true, Canceled: true})
	r.world.Advance(time.Hour)
	r.holds(dlq, "b")

	r, w = begin()
	r.order((*actors.Broker).DeleteQueue, dlq)
	w.failsAfter(time.Second, fault.NotFound)

	r, w = begin()
	r.broker.Stop()
	w.failsAfter(0, fault.ShuttingDown)
	r.crash()
	r.holds(dlq, "b")

	r, w = begin()
	r.watch = func(ref *supervision.Ref) {
		if ref.Kind() == "retry" {
			panic("a retry that was told to")
		}
	}
	w.failsAfter(time.Second, fault.Internal)
}

func TestARetryReadsAPagedQueueOnceAndInStrides(t *testing.T) {
	r := newRig(t, actors.Config{MemoryLimitBytes: 256 << 10})
	r.bury("q", "first")
	r.bury("other", numbered("m", 9000, 20)...) // More than one change walks past.
	r.bury("q", numbered("n", 50, 20)...)
	r.crash()
	before := r.disk.read
	r.census(actors.Selection{Origin: "q"})
	onePass := r.disk.read - before
	r.expectWithinLimit()

	w := r.retry(actors.Selection{Origin: "q"}, 1000)
	before = r.disk.read
	for w.Retried == 0 && !w.Ended {
		if !r.world.Scheduler.Step() {
			r.settle()
		}
	}
	if read := r.disk.read - before; read > onePass*9/10 {
		t.Errorf("the first change held the queue for %d bytes of the walk's %d", read, onePass)
	}
	w.after(time.Second, actors.RetryProgress{Retried: 51, Ended: true})
	if read := r.disk.read - before; read > 2*onePass {
		t.Errorf("read %d bytes, where one pass takes %d", read, onePass)
	}
}

func TestACensusHasBoundedGroups(t *testing.T) {
	r := newRig(t, actors.Config{})
	for i := range actors.MaxDeadLetterGroups + 2 {
		r.bury(fmt.Sprint("q", i), "m")
	}
	r.bury("q0", "later")
	c := r.census(actors.Selection{})
	if first := c.Groups[0]; len(c.Groups) != actors.MaxDeadLetterGroups || c.Ungrouped != 2 || first.Count != 2 || first.SizeBytes != 6 || first.OldestMillis >= first.NewestMillis {
		t.Fatalf("%d groups and %d others, and the first is %+v", len(c.Groups), c.Ungrouped, first)
	}
	r.retry(actors.Selection{}, 0).after(time.Second, actors.RetryProgress{Retried: actors.MaxDeadLetterGroups + 3, Ended: true})
}

func TestRetriesMoveEachMessageOnceWhateverFailsWhenever(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		r := newRig(t, actors.Config{MemoryLimitBytes: 32 << 10})
		want := map[string][]string{}
		for round := range 3 {
			origin := []string{"q", "p"}[round%2]
			want[origin] = append(want[origin], r.bury(origin, numbered(fmt.Sprint(origin, round), rapid.IntRange(1, 4).Draw(t, "messages"), 10)...)...)
		}
		rate := rapid.SampledFrom([]float64{0, 10, 40}).Draw(t, "rate")
		w := r.retry(actors.Selection{}, rate)
		if rapid.Bool().Draw(t, "two at once") {
			r.retry(actors.Selection{Origin: "p"}, rate)
		}
		victim := rapid.SampledFrom([]string{"", "", "q", dlq}).Draw(t, "victim")
		left := int(rapid.Uint64().Draw(t, "when") * 0x9e3779b97f4a7c15 >> 58)
		if victim == "" {
			for ; left > 0; left-- {
				if !r.world.Scheduler.Step() {
					r.world.Clock.Advance(50 * time.Millisecond)
				}
			}
			r.crash()
			w = r.retry(actors.Selection{}, 0)
		}
		r.watch = func(ref *supervision.Ref) {
			if ref.Kind() == "queue" && ref.Name() == victim {
				if left--; left == -1 {
					panic("a queue that was told to")
				}
			}
		}
		for i := 0; i < 500 && !w.Ended; i++ {
			r.settle()
		}
		if r.watch = nil; !w.Ended || w.Err != nil {
			t.Fatalf("got %+v", w.RetryProgress)
		}
		r.crash()
		for _, origin := range []string{"q", "p", dlq} {
			if got := r.bodiesIn(origin); !slices.Equal(got, want[origin]) {
				t.Fatalf("%s has %s, want %s", origin, strings.Join(got, " "), strings.Join(want[origin], " "))
			}
		}
	})
}
