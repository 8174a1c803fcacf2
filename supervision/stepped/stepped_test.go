package stepped_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/troupemq/troupe/supervision/stepped"
)

type turn func()

func (f turn) Run() { f() }

func TestSeedPicksTheOrderOfTurns(t *testing.T) {
	order := func(seed uint64) (ran []int) {
		world := stepped.NewWorld(seed)
		for i := range 20 {
			world.Scheduler.Schedule(turn(func() { ran = append(ran, i) }))
		}
		world.Drain()
		return ran
	}
	if !slices.IsSorted(order(0)) || !slices.Equal(order(1), order(1)) || slices.Equal(order(1), order(2)) {
		t.Errorf("seeds 0, 1 and 2 give %v, %v and %v", order(0), order(1), order(2))
	}
	if !slices.Equal(slices.Sorted(slices.Values(order(1))), order(0)) {
		t.Errorf("not every turn ran once: %v", order(1))
	}
}

func TestTimersFireInOrderAtTheirOwnTime(t *testing.T) {
	world := stepped.NewWorld(0)
	clock := world.Clock
	var fired []string
	note := func(name string) func() {
		return func() { fired = append(fired, fmt.Sprint(name, "@", clock.Elapsed())) }
	}
	clock.AfterFunc(9*time.Second, note("late"))
	first := clock.AfterFunc(2*time.Second, note("a"))
	stopped := clock.AfterFunc(2*time.Second, note("stopped"))
	clock.AfterFunc(2*time.Second, note("b"))
	clock.AfterFunc(time.Second, func() {
		world.Scheduler.Schedule(turn(func() { clock.AfterFunc(time.Second, note("answer")) }))
	})
	if !stopped.Stop() || stopped.Stop() {
		t.Error("only the first Stop prevents the call")
	}
	world.Advance(5 * time.Second)

	if want := []string{"a@2s", "b@2s", "answer@2s"}; !slices.Equal(fired, want) {
		t.Errorf("fired %v, want %v", fired, want)
	}
	if next, ok := clock.Next(); !ok || next != 4*time.Second || first.Stop() {
		t.Errorf("the next timer is in %v, or one that has fired could be stopped", next)
	}
}

func TestJumpMovesOnlyTheCalendar(t *testing.T) {
	var clock stepped.Clock
	start := clock.Now()
	clock.Advance(time.Minute)
	clock.Jump(-time.Hour)
	if moved := clock.Now().Sub(start); moved != -59*time.Minute || clock.Elapsed() != time.Minute {
		t.Errorf("the calendar moved by %v, and %v has elapsed", moved, clock.Elapsed())
	}
}
