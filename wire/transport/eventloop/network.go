// Package eventloop serves the broker's TCP and Unix sockets on gnet event loops.
//
// The net package accepts each socket, which is then enrolled in a gnet client
// engine: gnet's own acceptor stops for good when descriptors run out.
//
// On Windows gnet writes with a blocking call, so one peer that does not read
// would stop its whole loop. There each connection has two goroutines instead.
//
// Importing this package releases gnet's global goroutine pool, whose two
// goroutines would fail the leak test of every program that embeds the broker.
// A program that uses that pool itself (it is behind gnet's EventLoop.Register
// and EventLoop.Enroll) calls goroutine.DefaultWorkerPool.Reboot first.
package eventloop

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/transport/internal/netconn"
)

// Config is what a [Network] is made with.
type Config struct {
	// Scheduler runs the actors that handlers post to. It is required.
	Scheduler *supervision.Pool
	// Loops is the number of event loops. Zero means one for every two cores.
	Loops int
	// Logger may be nil, which logs nothing.
	Logger *slog.Logger
}

// A Network is a [supervision.Network] over sockets. An address is HOST:PORT or unix:PATH.
type Network struct {
	loops     *loops
	logger    *slog.Logger
	dialed    netconn.Group
	accepting sync.WaitGroup
	close     func() error

	mu     sync.Mutex // orders Listen and Close
	ctx    context.Context
	cancel context.CancelFunc
}

// New starts the event loops. Close the network before its scheduler.
func New(config Config) (*Network, error) {
	if config.Scheduler == nil {
		return nil, errors.New("eventloop: Config.Scheduler is required")
	}
	if config.Loops <= 0 {
		config.Loops = max(1, min(runtime.NumCPU(), runtime.GOMAXPROCS(0))/2)
	}
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	loops, err := startLoops(config)
	if err != nil {
		return nil, fmt.Errorf("cannot start the event loops: %w", err)
	}
	n := &Network{loops: loops, logger: config.Logger}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.close = sync.OnceValue(n.stop)
	return n, nil
}

// Dial implements [supervision.Network] as transport.Dial does, but Close also
// ends these connections.
func (n *Network) Dial(address string, accept supervision.Acceptor) { n.dialed.Dial(address, accept) }

// Close closes the listeners, and ends every connection at once with the cause
// net.ErrClosed. When it returns, every handler has had its Closed. So the
// caller must not be a handler or an actor, nor hold a lock that one takes.
func (n *Network) Close() error { return n.close() }

func (n *Network) stop() error {
	n.mu.Lock()
	n.cancel()
	n.mu.Unlock()
	n.accepting.Wait() // Enrolling in a loop that has stopped would never return.
	n.dialed.Close()
	defer n.loops.gate.Close()
	return n.loops.stop()
}
