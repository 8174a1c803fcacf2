package troupe

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/journal/group/seat"
	"github.com/troupemq/troupe/mgmt/login"
	"github.com/troupemq/troupe/mgmt/sites"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/client"
	"github.com/troupemq/troupe/wire/clientcore"
	"github.com/troupemq/troupe/wire/transport"
)

const (
	// inProcess is the broker's address on its own pipe.
	inProcess = "embedded:5672"
	// To try the pipe costs next to nothing, so a client in this process does so often.
	firstRedial, longestRedial = 10 * time.Millisecond, 100 * time.Millisecond
)

// A Broker is a running broker. It is safe for concurrent use.
//
// A standby, or a member of a group, is active only some of the time. While
// it is not, what needs its data fails with [ErrNotActive]. See [Broker.AwaitActive].
type Broker struct {
	config  Config
	started time.Time
	env     supervision.Env
	pool    *supervision.Pool
	tokens  login.Tokens
	sites   *sites.Directory
	pipe    *transport.Pipe
	sockets

	// current is nil between tenures, so that a broker that is not active keeps no message in memory.
	current atomic.Pointer[tenure]
	tenures atomic.Int64
	// journalKind is that of the last store that was opened.
	journalKind atomic.Pointer[string]
	// replica is nil outside a group, and deposed says that a store has been taken from this broker.
	replica atomic.Pointer[seat.Seat]
	deposed atomic.Bool
	// running is set once Start has opened the listeners.
	running atomic.Bool

	// declaring is a lock, which keeps a Reload and the start of a tenure apart.
	declaring chan struct{}
	declared  atomic.Pointer[Config]

	mu         sync.Mutex
	nextTenure chan struct{}  // closed and replaced when one begins
	escorts    sync.WaitGroup // added to under mu, until closing

	closing    context.Context
	beginClose context.CancelFunc
	retired    chan struct{} // the last tenure has ended
	done       chan struct{}
	err        error
}

// ErrNotActive means that a standby or a member of a group serves no clients for now. Test for it with errors.Is.
var ErrNotActive error = fault.NotActive

// Start recovers the broker's data and returns once it accepts clients. For a standby or a
// member of a group, it returns once the listeners are open: see [Broker.AwaitActive].
// The context bounds only the start; call [Broker.Close] to stop.
func Start(ctx context.Context, config Config) (*Broker, error) {
	config, err := config.complete()
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	b := &Broker{
		config: config, started: time.Now(), sites: sites.NewDirectory(), pool: supervision.NewPool(min(runtime.NumCPU(), runtime.GOMAXPROCS(0))),
		declaring: make(chan struct{}, 1), nextTenure: make(chan struct{}), retired: make(chan struct{}), done: make(chan struct{}),
	}
	b.env = supervision.Env{Clock: supervision.SystemClock(), Scheduler: b.pool, Random: supervision.SystemRandom(), Logger: config.Logger}
	b.env.System = supervision.NewRuntime(b.env).System()
	b.declared.Store(&config)
	b.closing, b.beginClose = context.WithCancel(context.Background())

	detach := context.AfterFunc(ctx, b.beginClose)
	live, err := b.open()
	if interrupted := !detach(); err != nil {
		if b.beginClose(); interrupted {
			err = errors.Join(ctx.Err(), withoutCancellation(err))
		}
		return nil, errors.Join(err, b.stopAccepting(), b.shutDown())
	} else if interrupted {
		b.run(live)
		return nil, errors.Join(ctx.Err(), b.err)
	}
	go b.run(live)
	return b, nil
}

func withoutCancellation(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// open returns the rest of the broker's life, which ends when it is closing or has failed.
func (b *Broker) open() (live func() error, err error) {
	if err = b.config.checkExposure(b.config.mayHaveUsers()); err != nil {
		return nil, err
	}
	if err = b.loadCredentials(); err != nil {
		return nil, err
	}
	listed, err := sites.NewList(b.config.Sites, b.config.SiteCA)
	if err != nil {
		return nil, err
	}
	b.sites.Set(listed)
	switch {
	case b.config.isReplica():
		return b.openReplica()
	case b.config.Standby:
		return b.openStandby()
	}
	return b.openAlone()
}

func (b *Broker) run(live func() error) {
	var refused error
	var door sync.WaitGroup
	door.Go(func() {
		<-b.closing.Done()
		refused = b.stopAccepting()
	})
	err := live()
	b.beginClose()
	door.Wait()
	b.err = errors.Join(err, refused, b.shutDown())
	close(b.done)
}

// shutDown undoes as much as open has done. No tenure is left.
func (b *Broker) shutDown() error {
	b.mu.Lock()
	close(b.retired)
	b.mu.Unlock()
	b.escorts.Wait()
	b.ActorSystem().Shutdown()
	err := b.closeSockets()
	b.sites.Close()
	if b.pipe != nil {
		b.pipe.Close()
	}
	b.pool.Close()
	return err
}

// Close disconnects the clients, syncs the journal, and returns when no goroutine or
// descriptor is left. The active member of a group first passes the lead on. If the
// broker had stopped by itself, Close returns the cause. It may be called more than once.
func (b *Broker) Close() error {
	b.beginClose()
	<-b.done
	return b.err
}

// Done is closed once the broker has stopped: after Close, or by itself because its
// journal failed or its group refused it. One that merely ceases to be active has not.
func (b *Broker) Done() <-chan struct{} { return b.done }

// Active reports whether the broker has its data at this moment, and so serves clients unless it is draining.
func (b *Broker) Active() bool {
	t := b.serving()
	return t != nil && t.holds()
}

// AwaitActive returns once the broker serves clients, which in a group it may never come to.
// If the broker stops first, the error is the cause, or else [client.ErrShuttingDown].
func (b *Broker) AwaitActive(ctx context.Context) error {
	for {
		b.mu.Lock()
		next := b.nextTenure
		b.mu.Unlock()
		if b.serving() != nil {
			return nil
		}
		select {
		case <-next:
		case <-b.done:
			return cmp.Or(b.err, client.ErrShuttingDown)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Connect opens a connection that uses no socket, and ends with the broker.
// It may do everything, unless [client.Credentials] make it a user's.
//
// On a standby or a member of a group it fails with [ErrNotActive] unless the broker is active.
// It then outlasts a change of roles, by waiting until this broker is active again.
func (b *Broker) Connect(ctx context.Context, options ...client.DialOption) (*client.Conn, error) {
	if _, refusal := b.tenure(); refusal != nil {
		return nil, refusal
	}
	if b.config.takesTurns() {
		options = append([]client.DialOption{client.ReconnectBackoff(firstRedial, longestRedial)}, options...)
	} else {
		options = append(slices.Clip(options), client.NoReconnect())
	}
	c, err := client.Dial(clientcore.WithWorld(ctx, clientcore.World{Network: b.pipe, Clock: b.env.Clock}), "troupe://"+inProcess, options...)
	if err == nil && b.config.takesTurns() && !b.escort(c) {
		_ = c.Close() // It has sent nothing.
		return nil, client.ErrShuttingDown
	}
	return c, err
}

// escort closes c after the last tenure, since it would try to reconnect for ever.
func (b *Broker) escort(c *client.Conn) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.isClosing() {
		return false
	}
	b.escorts.Go(func() {
		select {
		case <-c.Done():
		case <-b.retired:
			_ = c.Close() // Each call that is in doubt has an error of its own.
		}
	})
	return true
}

// ActorSystem is the system that the broker's actors live in, active or not. A program
// may spawn its own actors there, and should stop them before it calls Close.
func (b *Broker) ActorSystem() *actor.ActorSystem { return b.env.System }

func (b *Broker) isClosing() bool { return b.closing.Err() != nil }

// serving returns the tenure that lets clients in, or nil.
func (b *Broker) serving() *tenure {
	if t := b.current.Load(); t != nil && b.running.Load() && t.stopping.Err() == nil {
		return t
	}
	return nil
}

// tenure is serving with a reason for nil.
func (b *Broker) tenure() (*tenure, *fault.Error) {
	switch t := b.serving(); {
	case t != nil:
		return t, nil
	case b.isClosing() || !b.takesTurns():
		return nil, &fault.Error{Code: fault.ShuttingDown}
	}
	return nil, fault.New(fault.NotActive, "%s", b.passive().Refusal().Message)
}

func (b *Broker) takesTurns() bool { return b.config.takesTurns() || b.deposed.Load() }

// install lets clients in.
func (b *Broker) install(t *tenure) {
	b.tenures.Add(1)
	b.admitTo(t)
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.nextTenure)
	b.nextTenure = make(chan struct{})
}
