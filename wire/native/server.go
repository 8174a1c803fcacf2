// Package native is the broker's side of Troupe's own protocol, which
// docs/protocol.md specifies.
//
// A [Server] makes one [supervision.Handler] a connection. The handler turns
// frames into [actors.Commands] and events into frames, and holds the peer to
// its credit and limits. It knows no queue rule, and never blocks.
package native

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// Core is the broker behind the protocol.
type Core interface {
	// OpenSession starts a session, which takes [actors.Commands] and posts to
	// events. The number is unique among the sessions that share events.
	OpenSession(number uint64, events supervision.Recipient) supervision.Recipient
}

// ServerConfig is what a [Server] needs. Core and Clock are required.
type ServerConfig struct {
	Core  Core
	Clock supervision.Clock
	// Logger may be nil.
	Logger *slog.Logger
	// MaxMessageBytes bounds head and body together. 0 means 100 MiB.
	MaxMessageBytes int64
	// PieceBytes is the core's [actors.Config.PieceBytes]. With 0, every body comes whole.
	PieceBytes int64
	// MaxCostBytes is the core's [actors.Config.LargestCostBytes]. 0 is no limit.
	MaxCostBytes int64
	// Version names the broker to its clients.
	Version string
	// Heartbeat is the interval that both sides keep to. 0 means 5 s.
	Heartbeat time.Duration
}

const (
	defaultMaxMessageBytes = 100 << 20
	defaultHeartbeat       = 5 * time.Second

	handshakeTimeout = 10 * time.Second
	// lingerTimeout is how long a peer has to take its last frames.
	lingerTimeout = time.Second

	// These hold for one connection.
	maxSessions   = 4096
	maxLinks      = 4096
	maxReplyBytes = 4 << 20

	defaultWindowMessages = 1000
)

// The codec, which clients link, repeats these constants so as not to import
// the broker. Each line compiles only while its two agree.
var (
	_ = [1]struct{}{}[frame.MaxHeadBytes-actors.MaxHeadBytes]
	_ = [1]struct{}{}[frame.MaxProperties-actors.MaxProperties]
	_ = [1]struct{}{}[frame.OverheadBytes-actors.OverheadBytes]
	_ = [1]struct{}{}[actors.Outcome(frame.Released)-actors.Released]
	_ = [1]struct{}{}[actors.Outcome(frame.Failed)-actors.Failed]
	_ = [1]struct{}{}[actors.Outcome(frame.Rejected)-actors.Rejected]
	_ = [1]struct{}{}[actors.XAOp(frame.XAForget)-actors.XAForget]
	_ = [1]struct{}{}[frame.MaxXidBytes-actors.MaxXidBytes]
	_ = [1]struct{}{}[frame.MaxTransactions-actors.MaxSessionTransactions]
)

// A Server serves the native protocol on any number of streams.
// It is safe for concurrent use.
type Server struct {
	config ServerConfig
	open   registry
}

// NewServer returns a server that has no connections yet.
func NewServer(config ServerConfig) *Server {
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	config.MaxMessageBytes = cmp.Or(config.MaxMessageBytes, defaultMaxMessageBytes)
	config.Heartbeat = max(cmp.Or(config.Heartbeat, defaultHeartbeat), time.Millisecond)
	return &Server{config: config}
}

// Accept is a [supervision.Acceptor].
func (s *Server) Accept(stream supervision.Stream) supervision.Handler {
	c := &conn{server: s, stream: stream, port: supervision.NewPort(stream.Wake)}
	c.tickAfter(handshakeTimeout)
	if c.entry = s.open.add(c.port); c.entry == nil {
		c.port.Post(shutdown{})
	}
	return c
}

// Connections is the number of open connections.
func (s *Server) Connections() int { return s.open.count() }

// Shutdown tells every peer that the broker is stopping, closes its sessions,
// and refuses later connections. It does not block. It calls done, on any
// goroutine, when all connections have closed, which takes about a second at most.
func (s *Server) Shutdown(done func()) {
	ports := s.open.close(done)
	for _, port := range ports {
		port.Post(shutdown{})
	}
	if len(ports) == 0 {
		done()
	}
}
