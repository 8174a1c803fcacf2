// Package server stands between the transports and the protocols. It tells a
// connection's protocol from its first bytes, refuses those it does not speak,
// bounds the handshake, and keeps the list of connections. It never blocks.
package server

import (
	"cmp"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/protocol"
	"github.com/troupemq/troupe/wire/transport/websocket"
)

const (
	defaultMaxMessageBytes = 100 << 20
	defaultHeartbeat       = 5 * time.Second

	// handshakeTimeout is for TLS, WebSocket and the protocol's own greeting together.
	handshakeTimeout = 10 * time.Second
	// framePatience is how long a WebSocket frame that has begun may get no further byte.
	framePatience = 10 * time.Second
)

// A Server serves every protocol on any number of streams.
// It is safe for concurrent use.
type Server struct {
	config  protocol.Config
	origins websocket.Origins
	house   House
	doorman Doorman
	open    registry
	members func() []Member // may be nil
	passive *PassiveConfig  // nil for one that serves

	away      atomic.Bool
	elsewhere func() []Member // may be nil
}

// New returns a server that has no connections yet. Core and Clock are required.
// By default it logs nothing, takes messages of 100 MiB, and has a heartbeat of 5 s.
func New(config protocol.Config) *Server {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	config.MaxMessageBytes = cmp.Or(config.MaxMessageBytes, defaultMaxMessageBytes)
	config.Heartbeat = max(cmp.Or(config.Heartbeat, defaultHeartbeat), time.Millisecond)
	return &Server{
		config: config, house: unguarded{}, doorman: unguarded{},
		open: registry{byNumber: map[uint64]*conn{}, byUser: map[string]int{}, onGone: map[uint64][]func(){}},
	}
}

// Guard has logins checked, which otherwise all pass. Call it before the first Accept.
func (s *Server) Guard(house House, doorman Doorman) { s.house, s.doorman = house, doorman }

// AllowOrigins names the web pages that may open a WebSocket, in place of those
// from loopback. Call it before the first Accept.
func (s *Server) AllowOrigins(origins websocket.Origins) { s.origins = origins }

// Accept is a [supervision.Acceptor].
func (s *Server) Accept(stream supervision.Stream) supervision.Handler {
	return s.accept(stream, inClear)
}

// AcceptTLS is Accept for a stream that is encrypted.
func (s *Server) AcceptTLS(stream supervision.Stream) supervision.Handler {
	return s.accept(stream, overTLS)
}

// AcceptOwn is Accept for the program that the broker lives in, which is trusted unless it gives credentials.
func (s *Server) AcceptOwn(stream supervision.Stream) supervision.Handler {
	return s.accept(stream, inProcess)
}

// AcceptMember is Accept for a link from the cluster's member with this id, which has proved who it is.
func (s *Server) AcceptMember(stream supervision.Stream, id string) supervision.Handler {
	c := s.accept(stream, fromMember)
	c.member, c.nativeOnly = id, true
	return c
}

func (s *Server) accept(stream supervision.Stream, way way) *conn {
	c := &conn{detector: detector{server: s, stream: stream}, way: way}
	c.door = c
	c.deadline = s.config.Clock.AfterFunc(handshakeTimeout, func() { c.raise(deadlinePassed) })
	if c.entry = s.open.add(c); c.entry == nil {
		c.raise(shuttingDown)
	}
	return c
}

// Connections is the number of open connections.
func (s *Server) Connections() int { return s.open.count() }

// LoggedIn lists the connections that have logged in, in the order of their numbers.
func (s *Server) LoggedIn() []actors.Connection { return s.open.list() }

// Disconnect reports whether there is such a connection. If so it tells the peer why it ends, and
// calls gone, on any goroutine, once it has. That takes about a second at most.
func (s *Server) Disconnect(number uint64, why *fault.Error, gone func()) bool {
	c := s.open.watch(number, gone)
	if c != nil {
		c.dismissal.CompareAndSwap(nil, why)
		c.raise(dismissed)
	}
	return c != nil
}

// Shutdown tells every peer that the broker is stopping, closes its sessions,
// and refuses later connections. It does not block. It calls done, on any
// goroutine, when all connections have closed, which takes about a second at most.
func (s *Server) Shutdown(done func()) {
	conns := s.open.close(done)
	for _, c := range conns {
		c.raise(shuttingDown)
	}
	if len(conns) == 0 {
		done()
	}
}
