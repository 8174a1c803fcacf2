package bench

import (
	"cmp"
	"context"
	"sync"
)

// waiters are those of a connection or of one link, so that a frame wakes only
// whom it concerns. The connection's lock is that of all their conditions.
type waiters struct {
	changed sync.Cond
	err     error // why it has ended

	// watched is the last context waited under. To watch it anew for each wait would cost more than the wait.
	watched context.Context
}

// await is called under the lock. It returns when ready, which may be nil, has
// said so once, and gives up when w or its connection has ended.
func (w *waiters) await(ctx context.Context, conn *waiters, ready func() bool) error {
	for {
		if err := cmp.Or(w.err, conn.err); err != nil || ready == nil || ready() {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if ctx != w.watched {
			w.watched = ctx
			context.AfterFunc(ctx, w.rouse)
		}
		w.changed.Wait()
	}
}

func (w *waiters) rouse() {
	w.changed.L.Lock()
	defer w.changed.L.Unlock()
	w.changed.Broadcast()
}
