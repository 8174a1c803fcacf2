package troupetest

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/client"
	"github.com/troupemq/troupe/wire/clientcore"
	"github.com/troupemq/troupe/wire/transport"
)

const address = "troupetest:5672"

// A network carries connections to the broker until it is cut.
type network struct {
	*transport.Pipe
	loop   *loop
	clock  *clock
	cutErr error
}

func newNetwork(loop *loop, clock *clock, accept supervision.Acceptor) *network {
	n := &network{Pipe: transport.NewPipe(loop), loop: loop, clock: clock}
	_, _ = n.Listen(address, accept) // A new pipe has every address free.
	return n
}

func (n *network) connect(ctx context.Context, options []client.DialOption) (*client.Conn, error) {
	l := &line{network: n, clock: n.clock}
	return client.Dial(clientcore.WithWorld(ctx, clientcore.World{Network: l, Clock: l}), "troupe://"+address, append(slices.Clip(options), client.NoReconnect())...)
}

// cut ends every connection, and tells its client the reason.
func (n *network) cut(reason error) {
	n.cutErr = reason
	n.Close()
}

// A line stands between one client and the world, as its network, clock, stream and handler.
type line struct {
	*network
	*clock
	supervision.Stream
	supervision.Handler
}

func (l *line) Dial(address string, accept supervision.Acceptor) {
	l.Pipe.Dial(address, func(stream supervision.Stream) supervision.Handler {
		l.Stream = stream
		l.Handler = accept(l)
		return l
	})
}

func (l *line) Wake() { l.loop.admit(l.Stream.Wake) }

func (l *line) Closed(cause error) {
	if cause != nil && l.cutErr != nil {
		cause = l.cutErr
	}
	l.Handler.Closed(cause)
}

func (l *line) AfterFunc(d time.Duration, f func()) supervision.Timer {
	if d == clientcore.CloseTimeout {
		return l.closeDeadline(f)
	}
	return l.clock.AfterFunc(d, func() {
		f()
		l.Stream.Wake() // A timer's work belongs within the pause, so it is not for admit.
	})
}

// closeDeadline gives Conn.Close until the broker has done all that it can. On
// a clock that stands still, a Close behind a blocked send would wait for ever.
func (l *line) closeDeadline(giveUp func()) supervision.Timer {
	d := &deadline{}
	l.loop.whenIdle(func() {
		// Close may be only part of the way through. This turn waits for its lock.
		l.Stream.Wake()
		l.loop.whenIdle(func() {
			if d.Stop() {
				giveUp()
			}
		})
	})
	return d
}

type deadline struct{ ended atomic.Bool }

func (d *deadline) Stop() bool { return !d.ended.Swap(true) }
