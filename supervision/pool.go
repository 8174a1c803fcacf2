package supervision

import "sync"

// A Turn is a short piece of work that never blocks.
type Turn interface{ Run() }

// A Scheduler decides when and where turns run. It is safe for concurrent use.
type Scheduler interface {
	// Schedule arranges one call of turn.Run. It never makes the call itself.
	Schedule(turn Turn)
	// Lend calls post, and may then run a few turns on the caller's goroutine.
	// Event loops post through it, which spares a thread wake-up on every hop.
	// The caller must hold no lock that a turn could take.
	Lend(post func())
}

const (
	// lentTurns bounds how long a lender is kept from its own work.
	lentTurns = 32
	// turnsPerRunner is how many turns may wait for each busy goroutine before
	// another is woken. A wake-up costs more than a typical turn.
	turnsPerRunner = 3
)

// A Pool is the production [Scheduler]: one FIFO queue and a fixed set of workers.
type Pool struct {
	size int
	wake chan struct{}
	done sync.WaitGroup

	mu    sync.Mutex
	ready FIFO[Turn]
	// Invariant: if a turn is ready, then runners > 0.
	runners int // lenders and workers that are awake
	asleep  int
	closed  bool
}

// NewPool starts a pool of the given number of workers.
func NewPool(workers int) *Pool {
	p := &Pool{size: workers, asleep: workers, wake: make(chan struct{}, workers)}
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
		if p.runners < p.size && p.ready.Len() > p.runners*turnsPerRunner {
			p.wakeWorker()
		}
	}
	p.mu.Unlock()
}

// Lend implements [Scheduler].
func (p *Pool) Lend(post func()) {
	p.mu.Lock()
	p.runners++
	p.mu.Unlock()

	post()

	p.mu.Lock()
	for n := 0; n < lentTurns && p.ready.Len() > 0; n++ {
		p.runOne()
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
func (p *Pool) runOne() {
	turn := p.ready.Pop()
	p.mu.Unlock()
	turn.Run()
	p.mu.Lock()
}
