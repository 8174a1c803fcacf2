package troupe

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/journal/group"
	"github.com/troupemq/troupe/journal/group/seat"
	"github.com/troupemq/troupe/mgmt/login"
	"github.com/troupemq/troupe/mgmt/ops"
	"github.com/troupemq/troupe/mgmt/trace"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/amqp"
	"github.com/troupemq/troupe/wire/cluster"
	"github.com/troupemq/troupe/wire/formats"
	"github.com/troupemq/troupe/wire/protocol"
	"github.com/troupemq/troupe/wire/server"
	"github.com/troupemq/troupe/wire/transport/websocket"
)

// A World is all that a broker knows of the machine it runs on.
//
// World, [Assemble] and [RunReplica], with their types, are the simulator's hook.
// Unlike the rest of this package, they may change in any release.
type World struct {
	supervision.Env
	Disk journal.Disk
	// SegmentBytes and BatchBytes size the journal. Zero picks the defaults.
	SegmentBytes, BatchBytes int64
	// Version is what clients are told.
	Version string
	// Heartbeat is the interval that clients are given. Zero picks the default.
	Heartbeat time.Duration
	// Notices and Requests are as in [actors.Config].
	Notices, Requests supervision.Recipient
	// Traces is the history to go on with. Nil starts one, if the configuration asks for any.
	Traces *trace.History
	// NewDoorman makes what checks logins. Nil picks [login.NewInline], which is deterministic: it runs
	// bcrypt within the turn that asks, so give users a hash of the least cost, and it holds a refusal
	// back on Clock, by 50 ms to 2 s. A right password is answered at once, unless a wrong one from
	// the same host is ahead of it.
	NewDoorman func(login.House, supervision.Clock, *slog.Logger) *login.Doorman
	// BridgeNetwork returns what dials a bridge's hosts, over TLS if secure. Without it, no bridge connects.
	BridgeNetwork func(b actors.Bridge, secure bool) (supervision.Network, error)
	// Cluster, unless nil, makes the broker a member of a cluster, with the configuration's MemberName and ClusterSecret.
	Cluster *cluster.Surroundings

	// awaitsConfiguration holds the stored bridges until the definitions next change, since the broker's file may have changed them.
	awaitsConfiguration bool
}

// An Assembly is a broker without its listeners. See [World] before using it.
type Assembly struct {
	Runtime *supervision.Runtime
	Actors  *actors.Broker
	Server  *server.Server
	Doorman *login.Doorman
	// Traces is nil if there is no history.
	Traces *trace.History
	// ContentOf reads a message of any protocol.
	ContentOf actors.ContentReader
	Composer  ops.Composer
	bridges   bridging
	member    *cluster.Member // nil outside a cluster
}

func (c Config) forJournal(world World) journal.Options {
	return journal.Options{
		SegmentBytes: world.SegmentBytes, MaxBatchBytes: world.BatchBytes, Random: world.Random, Logger: world.Logger, MinFreeBytes: c.MinFreeDisk,
	}
}

// Assemble recovers a broker from the world's disk and starts its actors. When
// they have all stopped it calls stopped, in a turn, with the cause if they
// failed. It starts no goroutine. See [World] before using it.
func Assemble(ctx context.Context, config Config, world World, stopped func(cause error)) (*Assembly, error) {
	config, err := config.complete()
	if err != nil {
		return nil, err
	}
	origins, err := websocket.ParseOrigins(config.AllowOrigins)
	if err != nil {
		return nil, err
	}
	options := config.forJournal(world)
	options.Interrupt, options.Accept = ctx.Err, actors.CheckFormat
	log, err := journal.Open(world.Disk, options)
	if err != nil {
		return nil, err
	}
	a := &Assembly{Runtime: supervision.NewRuntime(world.Env), ContentOf: formats.ContentOf}
	core := config.forActors()
	a.Composer = ops.Composer{Compose: amqp.Compose, PieceBytes: int(core.PieceBytes()), MaxMessageBytes: config.largestMessageBytes()}
	core.Notices, core.Requests, core.Redefined = world.Notices, world.Requests, &a.bridges
	if a.Traces = world.Traces; a.Traces == nil {
		a.Traces = config.newHistory(world.Clock.Now())
	}
	if a.Traces != nil {
		core.Tracer = a.Traces
	}
	if config.Definitions != nil {
		core.Declared, _ = ops.Destinations(config.Definitions) // It has been checked.
	}
	if world.Cluster != nil {
		if a.member, err = cluster.New(a.Runtime, *world.Cluster, &core); err != nil {
			return nil, err
		}
	}
	a.Actors, err = actors.Start(a.Runtime, core, log, func(cause error) {
		a.bridges.stop()
		a.leaveCluster()
		stopped(cause)
	})
	if err != nil {
		a.leaveCluster()
		return nil, err
	}
	a.bridges.begin(a.Actors, config, world)
	if world.NewDoorman == nil {
		world.NewDoorman = login.NewInline
	}
	a.Doorman = world.NewDoorman(a.Actors, world.Clock, cmp.Or(world.Logger, config.Logger))
	a.Server = server.New(protocol.Config{
		Core: a.Actors, Clock: world.Clock, Logger: world.Logger, MaxMessageBytes: config.largestMessageBytes(), Version: world.Version,
		PieceBytes: config.forActors().PieceBytes(), MaxCostBytes: config.forActors().LargestCostBytes(), Heartbeat: world.Heartbeat,
		ContentOf: formats.ContentOf, Checks: formats.Checks, Overdrawn: new(atomic.Int64), Unfinished: new(atomic.Int64),
	})
	a.Server.Guard(a.Actors, a.Doorman)
	a.Server.AllowOrigins(origins)
	a.joinCluster(config)
	return a, nil
}

// A ReplicaWorld is what a member of a group knows of its machine, and of the broker that it is to run. See [World] before using it.
type ReplicaWorld struct {
	// Of World, the node uses the Env, the machine's own Disk and the sizes of the journal.
	World
	Host    seat.Host
	Network supervision.Network
	// Advertise, KeepBytes and Changed are as in [group.Config].
	Advertise group.Advertisement
	KeepBytes int64
	Changed   func(group.Status)
}

// RunReplica opens the node that config describes. It starts no goroutine. See [World] before using it.
func RunReplica(config Config, world ReplicaWorld) (*seat.Seat, error) {
	config, err := config.complete()
	if err != nil {
		return nil, err
	}
	return seat.Take(group.Config{
		Name: config.Node, Peers: config.peers(), Secret: config.ClusterSecret, Listen: config.ReplicaListen, Advertise: world.Advertise,
		Env: world.Env, Network: world.Network, Disk: world.Disk, Journal: config.forJournal(world.World),
		ElectionTimeout: config.ElectionTimeout, KeepBytes: world.KeepBytes, Changed: world.Changed,
	}, world.Host)
}
