package troupetest

import (
	"sync"

	"github.com/troupemq/troupe/supervision"
)

// A loop is a [supervision.Scheduler] that runs one turn at a time, in order:
// on its own goroutine, or on that of a caller of pause.
type loop struct {
	running sync.Mutex // held by whoever runs turns
	work    chan struct{}
	quit    chan struct{}
	worker  sync.WaitGroup

	mu     sync.Mutex // never held around a call, since clients schedule under their own lock
	turns  supervision.FIFO[supervision.Turn]
	idlers supervision.FIFO[func()]
	paused bool
	held   []func()
}

func startLoop() *loop {
	l := &loop{work: make(chan struct{}, 1), quit: make(chan struct{})}
	l.worker.Go(func() {
		for {
			select {
			case <-l.work:
				l.running.Lock()
				l.drain()
				l.running.Unlock()
			case <-l.quit:
				return
			}
		}
	})
	return l
}

func (l *loop) stop() {
	close(l.quit)
	l.worker.Wait()
}

func (l *loop) Schedule(turn supervision.Turn) {
	l.mu.Lock()
	l.turns.Push(turn)
	l.mu.Unlock()
	l.rouse()
}

func (l *loop) Lend(post func()) { post() }

// whenIdle calls f, as a turn, once no other is ready.
func (l *loop) whenIdle(f func()) {
	l.mu.Lock()
	l.idlers.Push(f)
	l.mu.Unlock()
	l.rouse()
}

func (l *loop) rouse() {
	select {
	case l.work <- struct{}{}:
	default:
	}
}

// admit calls wake, which brings in new work from the program, now or at the
// end of the pause. Otherwise busy goroutines could keep a pause from ever settling.
func (l *loop) admit(wake func()) {
	l.mu.Lock()
	paused := l.paused
	if paused {
		l.held = append(l.held, wake)
	}
	l.mu.Unlock()
	if !paused {
		wake()
	}
}

// pause calls act with no turn ready or running, and then runs those that it
// gave rise to. Calls must not overlap.
func (l *loop) pause(act func()) {
	l.setPaused(true)
	defer l.setPaused(false)
	l.running.Lock()
	defer l.running.Unlock()
	l.drain()
	act()
	l.drain()
}

func (l *loop) setPaused(paused bool) {
	l.mu.Lock()
	held := l.held
	l.paused, l.held = paused, nil
	l.mu.Unlock()
	for _, wake := range held {
		wake()
	}
}

// drain runs turns until none is ready. The caller holds running.
func (l *loop) drain() {
	for more := true; more; {
		more = l.step()
	}
}

func (l *loop) step() bool {
	l.mu.Lock()
	switch {
	case l.turns.Len() > 0:
		turn := l.turns.Pop()
		l.mu.Unlock()
		turn.Run()
	case l.idlers.Len() > 0:
		f := l.idlers.Pop()
		l.mu.Unlock()
		f()
	default:
		l.mu.Unlock()
		return false
	}
	return true
}

func (l *loop) dropTurns() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.turns = supervision.FIFO[supervision.Turn]{}
}
