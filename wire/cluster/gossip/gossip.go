// Package gossip is a member's real surroundings: one port of TCP and UDP, which
// hashicorp/memberlist shares with the board and the links.
package gossip

import (
	"cmp"
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"fmt"
	"log"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/cluster"
	"github.com/troupemq/troupe/wire/transport/links"
)

const (
	// leavePatience is how long a stop waits for its news to go out.
	leavePatience    = 500 * time.Millisecond
	farewellPatience = 2 * time.Second
	// maxAccepted has room for the lines and links of the largest cluster.
	maxAccepted = 2048
	// keyRounds slows down guesses at the secret by somebody who has seen a datagram.
	keyRounds = 4096
)

// Config describes a [Gossip]. Only Listen is required.
type Config struct {
	// Listen and Advertise are HOST:PORT. OwnHost is a name of this machine, for when Listen has every address.
	Listen, Advertise, OwnHost string
	Join                       []string
	Secret                     string
	// Cert and Key name PEM files. With them, every stream has TLS. CA names one of the authorities that a peer's must come from.
	Cert, Key, CA string
	Logger        *slog.Logger
}

// A Gossip is a [cluster.Membership] and its [supervision.Network], for one tenure. Close it.
type Gossip struct {
	config  Config
	key     []byte
	address netip.AddrPort
	port    *port
	// leaving ends at Leave.
	leaving context.Context
	leave   context.CancelFunc
	running sync.WaitGroup
	// announced asks for self to be spread.
	announced chan struct{}
	// unknown ends at the first Announce, or at Leave.
	unknown context.Context
	know    context.CancelFunc

	mu      sync.Mutex
	self    cluster.Node
	views   supervision.Recipient
	alive   map[string]cluster.Node // by memberlist's name
	list    *memberlist.Memberlist  // nil until announced
	joins   []*target
	sought  map[string]*target
	ownName string
}

// Open binds the port. Nothing is sent before Announce.
func Open(ctx context.Context, config Config) (_ *Gossip, err error) {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	g := &Gossip{config: config, announced: make(chan struct{}, 1), alive: map[string]cluster.Node{}, sought: map[string]*target{}}
	if g.key, err = pbkdf2.Key(sha256.New, config.Secret, []byte("troupe cluster gossip 1"), keyRounds, 32); err != nil {
		return nil, err
	}
	if g.port, err = bind(config.Listen); err != nil {
		return nil, err
	}
	if g.address, err = config.advertised(ctx, g.port.tcp.Addr().(*net.TCPAddr).AddrPort()); err == nil {
		g.port.network, err = links.New(links.Config{
			Cert: config.Cert, Key: config.Key, CA: config.CA, AnyHost: true, Secret: config.Secret,
			Aside: g.port.takeStream, MaxAccepted: maxAccepted, Logger: config.Logger,
		})
	}
	if err != nil {
		g.port.unbind()
		return nil, err
	}
	g.port.advertised = g.address
	for _, address := range config.Join {
		g.joins = append(g.joins, &target{address: address})
	}
	g.leaving, g.leave = context.WithCancel(context.Background())
	g.unknown, g.know = context.WithCancel(g.leaving)
	g.running.Go(g.port.readDatagrams)
	g.running.Go(g.run)
	return g, nil
}

// Address is the HOST:PORT at which the others reach this node.
func (g *Gossip) Address() string { return g.address.String() }

// Listen implements [supervision.Network], once, for the port that is bound already. Callers wait in the
// socket's backlog until Announce: a member that is starting would hang up, which looks like a wrong port.
func (g *Gossip) Listen(_ string, accept supervision.Acceptor) (supervision.Listener, error) {
	return g.port.network.Serve(heldListener{g.port.tcp, g.unknown.Done()}, accept), nil
}

// Dial implements [supervision.Network].
func (g *Gossip) Dial(address string, accept supervision.Acceptor) {
	g.port.network.Dial(address, accept)
}

// Announce implements [cluster.Membership].
func (g *Gossip) Announce(self cluster.Node, views supervision.Recipient) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.self, g.views = self, views
	g.know()
	g.tell()
	select {
	case g.announced <- struct{}{}:
	default:
	}
}

// Leave implements [cluster.Membership].
func (g *Gossip) Leave() { g.leave() }

// AwaitLeave gives a member that has stopped a moment to take leave of its peers.
func (g *Gossip) AwaitLeave() {
	select {
	case <-g.leaving.Done():
	case <-time.After(farewellPatience):
	}
}

// Close tells the others, if Leave has not, and closes the port and every connection.
func (g *Gossip) Close() {
	g.leave()
	g.running.Wait()
	g.port.network.Close()
}

func (g *Gossip) run() {
	defer g.port.unbind()
	select {
	case <-g.announced:
	case <-g.leaving.Done():
		return
	}
	list, err := memberlist.Create(g.forMemberlist())
	if err != nil {
		g.config.Logger.Error("this member cannot look for the others", "error", err)
		return
	}
	g.beginSeeking(list)
	for {
		select {
		case <-g.announced:
			_ = list.UpdateNode(leavePatience) // The news goes on spreading after that.
		case <-g.leaving.Done():
			_ = list.Leave(leavePatience) // Those that have not heard will find out.
			_ = list.Shutdown()           // It only logs.
			return
		}
	}
}

func (g *Gossip) forMemberlist() *memberlist.Config {
	g.mu.Lock()
	defer g.mu.Unlock()
	// Each tenure is a new node to memberlist, which would not let a name move to another address while the old one may be alive.
	g.ownName = fmt.Sprintf("%s.%x", g.self.ID, g.self.Run)
	c := memberlist.DefaultLANConfig()
	c.Name, c.Transport, c.SecretKey, c.Delegate, c.Events = g.ownName, g.port, g.key, delegate{g}, delegate{g}
	c.TCPTimeout, c.GossipInterval, c.SuspicionMaxTimeoutMult = streamPatience, 100*time.Millisecond, 3
	c.Logger = log.New(logWriter{g.config.Logger}, "", 0)
	return c
}

// tell posts the view. It is called under the lock, so views come in order.
func (g *Gossip) tell() {
	if g.views == nil {
		return
	}
	var view cluster.View
	for _, name := range slices.Sorted(maps.Keys(g.alive)) {
		view.Nodes = append(view.Nodes, g.alive[name])
	}
	for _, t := range g.joins {
		view.Joins = append(view.Joins, t.describe())
	}
	g.views.Post(view)
}

// A logWriter has all that memberlist says at the debug level: what matters of it shows as a member's state.
type logWriter struct{ logger *slog.Logger }

func (w logWriter) Write(line []byte) (int, error) {
	w.logger.Debug("gossip", "said", strings.TrimSpace(string(line)))
	return len(line), nil
}
