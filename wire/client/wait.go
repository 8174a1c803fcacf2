package client

import (
	"context"
	"sync"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/clientcore"
)

// A waiter is a call that a goroutine can block on.
type waiter struct {
	clientcore.Call
	done   chan struct{}
	signal func()
}

var waiters = sync.Pool{New: func() any {
	w := &waiter{done: make(chan struct{}, 1)}
	w.signal = func() { w.done <- struct{}{} }
	return w
}}

// run calls start under the lock, and waits until its call ends or ctx does.
// The caller reads the results and frees the waiter.
func (c *Conn) run(ctx context.Context, start func(*clientcore.Call)) *waiter {
	w := waiters.Get().(*waiter)
	if c.begin(w, start) {
		return w
	}
	select {
	case <-w.done:
	case <-ctx.Done():
		c.mu.Lock()
		w.Cancel(ctx.Err())
		c.mu.Unlock()
		<-w.done
	}
	return w
}

// begin reports whether the call ended at once, which costs no channel operation.
func (c *Conn) begin(w *waiter, start func(*clientcore.Call)) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if start(&w.Call); w.Done() {
		return true
	}
	w.Notify = w.signal
	return false
}

func (c *Conn) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

// free returns the call's error.
func (w *waiter) free() error {
	err := w.Err
	w.Call = clientcore.Call{}
	waiters.Put(w)
	return err
}

// handler is the core as the transport sees it, behind the lock.
type handler struct{ *Conn }

func (c *Conn) accept(stream supervision.Stream) supervision.Handler {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.core.Accept(stream)
	return handler{c}
}

func (h handler) Input(data []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.core.Input(data)
}

func (h handler) Output(scratch []byte, room int) ([]byte, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.core.Output(scratch, room)
}

func (h handler) Closed(cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.core.Closed(cause)
}
