package supervision

import (
	"sync"
	"time"
)

// A Turn is a short piece of work that never blocks.
type Turn interface{ Run() }

// A Scheduler decides when and where turns run. It is safe for concurrent use.
type Scheduler interface {
	// Schedule arranges one call of turn.Run. It never makes the call itself.
	Schedule(turn Turn)
	// Lend calls post, and may then run a few turns on the caller's goroutine.
	// Whatever brings news from outside posts through it, which spares a thread wake-up on every hop.
	// The caller must hold no lock that a turn could take.
	Lend(post func())
}

const (
	// A lender is kept from its own work until it has run lentTurns, and lentTime has passed.
	lentTurns = 32
	lentTime  = 500 * time.Microsecond

	// Another worker is woken when, for each busy goroutine, more than turnsPerRunner
	// wait and are likely to take workPerRunner. A wake-up costs more than many short turns.
	turnsPerRunner = 3
	workPerRunner  = 200 * time.Microsecond
	// mostTurnsPerRunner holds however short turns have been, since the one that is running may be long.
	mostTurnsPerRunner = 64
	// recentTurns is about how many make up the average that this is judged by.
	recentTurns = 32
	// leastTurnTime is what a turn counts for on a clock that is too coarse to time it.
	leastTurnTime = time.Microsecond
)

// A Pool is the production [Scheduler]: one FIFO queue and a fixed set of workers.
type Pool struct {
	size  int
	start time.Time
	wake  chan struct{}
	done  sync.WaitGroup

	mu    sync.Mutex
	ready FIFO[Turn]
	// Invariant: if a turn is ready, then runners > 0.
	runners  int // lenders and workers that are awake
	asleep   int
	turnTime time.Duration // the recent average
	closed   bool
}

// NewPool starts a pool of the given number of workers.
func NewPool(workers int) *Pool {
	p := &Pool{size: workers, start: time.Now(), asleep: workers, wake: make(chan struct{}, workers)}
	for range workers {
		p.done.Go(p.work)
	}
	return p
}

// Schedule implements [Scheduler]. After Close it drops the turn.
func (p *Pool) Schedule(turn Turn) {
	p.mu.Lock()
	if !p.closed {
		p.ready.Push(turn)
		if p.runners < p.size && p.hasBacklog() {
			p.wakeWorker()
		}
	}
	p.mu.Unlock()
}

func (p *Pool) hasBacklog() bool {
	waiting := p.ready.Len()
	return waiting > p.runners*turnsPerRunner && time.Duration(waiting)*p.turnTime >= time.Duration(p.runners)*workPerRunner ||
		waiting > p.runners*mostTurnsPerRunner
}

// Lend implements [Scheduler].
func (p *Pool) Lend(post func()) {
	p.Enter()
	post()
	p.Leave()
}

// Enter is the first half of Lend, for a caller that posts in several steps.
// Turns may wait for its Leave, so it must not sleep before that.
func (p *Pool) Enter() {
	p.mu.Lock()
	p.runners++
	p.mu.Unlock()
}

// Leave is the second half of Lend.
func (p *Pool) Leave() {
	p.mu.Lock()
	for turns, spent := 0, time.Duration(0); p.ready.Len() > 0 && (turns < lentTurns || spent < lentTime); turns++ {
		spent += p.runOne()
	}
	p.runners--
	if p.ready.Len() > 0 && !p.closed {
		p.wakeWorker()
	}
	p.mu.Unlock()
}

// Close ends the workers once the turns already scheduled have run.
func (p *Pool) Close() {
	p.mu.Lock()
	if !p.closed {
		p.closed = true
		close(p.wake)
	}
	p.mu.Unlock()
	p.done.Wait()
}

func (p *Pool) wakeWorker() {
	if p.asleep > 0 {
		p.asleep--
		p.runners++
		p.wake <- struct{}{}
	}
}

func (p *Pool) work() {
	for range p.wake {
		p.mu.Lock()
		for p.ready.Len() > 0 {
			p.runOne()
		}
		p.runners--
		p.asleep++
		p.mu.Unlock()
	}
}

// runOne is entered and left with the lock held.
func (p *Pool) runOne() (took time.Duration) {
	turn := p.ready.Pop()
	p.mu.Unlock()
	began := time.Since(p.start)
	turn.Run()
	took = max(time.Since(p.start)-began, leastTurnTime)
	p.mu.Lock()
	p.turnTime += (min(took, workPerRunner) - p.turnTime) / recentTurns // One that lost its core says little.
	return took
}
