package supervision_test

import (
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/supervision/stepped"
)

// A storm is a tree of three levels with random policies, whose actors fail and
// stop at random. Each letter must be received or undelivered, exactly once.
type storm struct {
	runtime *supervision.Runtime
	top     *supervision.Ref
	ended   chan error
	letters atomic.Int64 // posted and not yet accounted for

	mu    sync.Mutex
	refs  []*supervision.Ref
	trace []string
}

type (
	letter       struct{}
	failingFlush struct{}
)

type stormActor struct {
	storm    *storm
	level    int
	failSoon bool
}

func startStorm(env supervision.Env) *storm {
	s := &storm{runtime: supervision.NewRuntime(env), ended: make(chan error, 2)}
	s.top = s.newRef(0, supervision.Respawn)
	s.runtime.Start(s.top, func(cause error) { s.ended <- cause })
	return s
}

func (s *storm) newRef(level int, policy supervision.Policy) *supervision.Ref {
	ref := s.runtime.NewRef(supervision.Spec{
		Kind:      string(rune('a' + level)),
		New:       func() supervision.Actor { return &stormActor{storm: s, level: level} },
		OnFailure: policy,
		Undelivered: supervision.RecipientFunc(func(message any) {
			if _, ok := message.(letter); ok {
				s.letters.Add(-1)
			}
		}),
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refs = append(s.refs, ref)
	return ref
}

func (a *stormActor) Receive(ctx *supervision.Context, message any) {
	switch message := message.(type) {
	case supervision.Started:
		for n := 0; n < 2 && a.level < 2; n++ {
			child := a.storm.newRef(a.level+1, supervision.Policy(ctx.Random()%3))
			ctx.Watch(child, nil)
			ctx.Adopt(child)
		}
	case letter:
		a.storm.letters.Add(-1)
	case failingFlush:
		a.failSoon = true
	case do:
		message(ctx)
	}
}

func (a *stormActor) Flush(ctx *supervision.Context) {
	a.storm.mu.Lock()
	a.storm.trace = append(a.storm.trace, ctx.Self().Kind())
	a.storm.mu.Unlock()
	if a.failSoon {
		ctx.Fail(errBroken)
	}
}

func (s *storm) strike(random *rand.Rand) {
	s.mu.Lock()
	ref := s.refs[random.IntN(len(s.refs))]
	s.mu.Unlock()
	switch random.IntN(8) {
	case 0, 1:
		ref.Post(fail)
	case 2:
		ref.Post(failingFlush{})
	case 3:
		ref.Stop()
	default:
		s.letters.Add(1)
		ref.Post(letter{})
	}
}

// expectAllStopped is for when the runtime has ended.
func (s *storm) expectAllStopped(t *testing.T, seed uint64) {
	t.Helper()
	for _, ref := range s.refs {
		s.letters.Add(1)
		ref.Post(letter{})
	}
	if lost := s.letters.Load(); lost != 0 {
		t.Fatalf("seed %d: %d letters were neither received nor undelivered", seed, lost)
	}
}

func steppedStorm(t *testing.T, seed uint64) (trace []string) {
	world, random := stepped.NewWorld(seed), rand.New(rand.NewPCG(seed, 2))
	s := startStorm(world.Env())
	for range random.IntN(40) {
		s.strike(random)
		for range random.IntN(6) {
			world.Scheduler.Step()
		}
		world.Clock.Advance(time.Duration(random.IntN(8)) * time.Millisecond)
	}
	s.top.Stop()
	world.Advance(time.Minute)
	if len(s.ended) != 1 {
		t.Fatalf("seed %d: the runtime ended %d times", seed, len(s.ended))
	}
	s.expectAllStopped(t, seed)
	return s.trace
}

func TestShutdownNeverHangs(t *testing.T) {
	for seed := range uint64(500) {
		steppedStorm(t, seed)
	}
}

func TestSeedReplaysTheSameTurns(t *testing.T) {
	for seed := range uint64(20) {
		if first, second := steppedStorm(t, seed), steppedStorm(t, seed); !slices.Equal(first, second) {
			t.Fatalf("seed %d ran\n%v and then\n%v", seed, first, second)
		}
	}
}

// hastyClock fires every timer at once, so that a respawn races with the stop before it.
type hastyClock struct{ supervision.Clock }

func (c hastyClock) AfterFunc(_ time.Duration, f func()) supervision.Timer {
	return c.Clock.AfterFunc(0, f)
}

func TestShutdownNeverHangsOnThePool(t *testing.T) {
	for seed := range uint64(100) {
		pool, random := supervision.NewPool(4), rand.New(rand.NewPCG(seed, 2))
		s := startStorm(supervision.Env{
			Clock: hastyClock{supervision.SystemClock()}, Scheduler: pool,
			Random: supervision.SystemRandom(), Logger: slog.New(slog.DiscardHandler),
		})
		for range random.IntN(60) {
			s.strike(random)
			pool.Lend(func() { s.strike(random) })
		}
		s.top.Stop()
		_ = await(t, s.ended) // The storm may have brought the top down first.
		pool.Close()
		s.expectAllStopped(t, seed)
	}
}
