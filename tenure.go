package troupe

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/mgmt"
	"github.com/troupemq/troupe/mgmt/courier"
	"github.com/troupemq/troupe/mgmt/login"
	"github.com/troupemq/troupe/mgmt/notify"
	"github.com/troupemq/troupe/mgmt/ops"
	"github.com/troupemq/troupe/mgmt/trace"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/supervision/stoppable"
	"github.com/troupemq/troupe/wire/cluster/gossip"
	"github.com/troupemq/troupe/wire/hosted"
	"github.com/troupemq/troupe/wire/transport/links"
)

// A tenure is one stretch of being active: a journal, the actors on it, and what serves
// and watches them. A [Broker] has one at a time, and lends it the listeners.
type tenure struct {
	broker   *Broker
	config   Config
	began    time.Time
	clock    *stoppable.Clock
	disk     journal.Disk
	assembly *Assembly
	manager  *ops.Manager
	extras   []mgmt.Extra
	outbound links.Outbound
	gossip   *gossip.Gossip // nil outside a cluster
	traces   trace.Writer
	monitoring

	stopping  context.Context // also ends when the broker is closing
	beginStop context.CancelFunc
	halted    chan struct{} // the actors have stopped
	failure   error         // why, if not by request
}

// beginTenure recovers a broker from disk, and lets clients in. The disk stays the caller's to close.
func (b *Broker) beginTenure(disk journal.Disk) (*tenure, error) {
	t := &tenure{broker: b, config: *b.declared.Load(), began: time.Now(), clock: stoppable.NewClock(b.env.Clock), disk: disk, halted: make(chan struct{})}
	t.stopping, t.beginStop = context.WithCancel(b.closing)
	if remote, ok := disk.(journal.Remote); ok {
		context.AfterFunc(t.stopping, remote.StopWaiting)
	}
	if err := t.open(); err != nil {
		if b.isClosing() && errors.Is(err, fault.ShuttingDown) {
			err = context.Canceled // Callers know a start that was called off by this alone.
		}
		return nil, cmp.Or(t.end(), err) // If the actors have failed, err only follows from that.
	}
	return t, nil
}

func (t *tenure) open() error {
	b := t.broker
	traces, err := t.loadHistory()
	if err != nil {
		return err
	}
	t.hub, t.requests = notify.NewHub(b.env.Clock.Now), courier.NewInbox()
	world := World{Env: b.env, Disk: t.disk, Version: Version(), Notices: t.notices(), Requests: t.requests, Traces: traces}
	world.Clock, world.Restarting = t.clock, t.noteRestart
	world.BridgeNetwork, world.awaitsConfiguration = t.bridgeNetwork, true
	world.NewDoorman = func(house login.House, _ supervision.Clock, log *slog.Logger) *login.Doorman {
		return login.New(house, b.env.Clock, log) // A refusal that it holds back is still to reach a caller over HTTP.
	}
	if world.Cluster, err = t.openClusterPort(); err != nil {
		return err
	}
	t.assembly, err = Assemble(t.stopping, t.config, world, func(cause error) {
		t.failure = cause
		t.beginStop()
		close(t.halted)
	})
	if err != nil {
		return err
	}
	if t.config.isReplica() {
		t.assembly.Server.Advertise(b.members)
	}
	t.startManaging()

	b.declaring <- struct{}{}
	defer func() { <-b.declaring }()
	if err := t.configure(t.stopping, *b.declared.Load()); err != nil {
		return err
	}
	t.startWatching()
	if err := t.config.checkExposure(len(t.assembly.Actors.Definitions().Users) > 0); err != nil {
		return err
	}
	t.extras = extrasOf(t)
	b.install(t)
	t.tellOfRole()
	return nil
}

func (t *tenure) logReady(since time.Time) {
	t.config.Logger.Info("ready", "version", Version(), "journal", t.disk.Kind(), "data", t.config.place(),
		"memory_limit", t.config.MemoryLimit, "took", time.Since(since).Round(time.Millisecond))
}

// holds reports whether no other broker can have taken over.
func (t *tenure) holds() bool {
	if replica := t.broker.replica.Load(); replica != nil {
		return replica.Serving()
	}
	owned, ok := t.disk.(journal.Owned)
	return !ok || owned.Held()
}

// end undoes as much as open has done, from the clients' end inward. It returns why the actors failed, if they did.
func (t *tenure) end() error {
	t.beginStop()
	if t.assembly == nil {
		t.closeClusterPort()
		return nil
	}
	t.broker.shutSpare()
	t.tellOfRole()
	disconnected := make(chan struct{})
	t.assembly.Server.Shutdown(func() { close(disconnected) })
	<-disconnected
	t.assembly.Doorman.Close()
	t.assembly.Actors.Stop()
	<-t.halted
	t.outbound.Close()
	t.closeClusterPort()
	t.endWatching()
	t.clock.StopAll()
	t.broker.current.Store(nil)
	t.broker.ActorSystem().EventStream.Publish(hosted.Halted{Core: t.assembly.Actors})
	return t.failure
}

func (t *tenure) bridgeNetwork(b actors.Bridge, secure bool) (supervision.Network, error) {
	if !secure {
		return t.outbound.Network(nil), nil
	}
	return t.outbound.Network(new(links.ClientTLS(b.TLS))), nil
}
