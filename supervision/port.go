package supervision

import "sync"

// A Recipient takes messages from any goroutine, without blocking.
// If one Post returns before another begins, they are received in that order.
type Recipient interface{ Post(message any) }

// RecipientFunc adapts a function, which must do no more than pass the message on.
type RecipientFunc func(message any)

// Post implements [Recipient].
func (f RecipientFunc) Post(message any) { f(message) }

// A Port is a mailbox for code that is not an actor, such as a [Handler].
type Port struct {
	wake func()

	mu      sync.Mutex
	waiting []any
	closed  bool
}

// NewPort returns a port that calls wake when it stops being empty.
func NewPort(wake func()) *Port { return &Port{wake: wake} }

// Post implements [Recipient].
func (p *Port) Post(message any) {
	p.mu.Lock()
	first := len(p.waiting) == 0 && !p.closed
	if !p.closed {
		p.waiting = append(p.waiting, message)
	}
	p.mu.Unlock()
	if first {
		p.wake()
	}
}

// Take returns all that waits. The caller hands back the result of its last
// Take, or nil, for reuse.
func (p *Port) Take(spent []any) []any {
	clear(spent)
	p.mu.Lock()
	defer p.mu.Unlock()
	taken := p.waiting
	p.waiting = spent[:0]
	return taken
}

// Close drops what waits and all that is posted later.
func (p *Port) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed, p.waiting = true, nil
}
