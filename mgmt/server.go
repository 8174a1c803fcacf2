// Package mgmt serves a broker's management API over HTTP. Start with [Serve].
package mgmt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/login"
	"github.com/troupemq/troupe/mgmt/ops"
	"github.com/troupemq/troupe/mgmt/sites"
)

const (
	headerTimeout  = 10 * time.Second
	requestTimeout = 30 * time.Second
	idleTimeout    = 2 * time.Minute
	// maxHeaderBytes has room for the longest filter, with every byte escaped.
	maxHeaderBytes = 256 << 10
	// closeGrace is how long Close lets requests finish.
	closeGrace = 250 * time.Millisecond
)

// A Config describes a [Server]. Its functions are called concurrently.
type Config struct {
	// Address is the HOST:PORT to bind.
	Address string
	Layers  []Layer
	// AllowHosts are further names that it may be asked for by, and Certified, unless nil, tells of more.
	AllowHosts []string
	Certified  func(name string) bool
	// Manager returns nil while the broker accepts no clients.
	Manager func() *ops.Manager
	// Draining, unless nil, is the other reason for /readyz to be 503.
	Draining func() bool
	// Ready, unless nil, must agree with Manager for /readyz to be 200. It may block briefly.
	Ready func() bool
	// Passive, unless it is or returns nil, answers while there is no Manager, and PassiveMetrics then serves /metrics.
	Passive        func() *ops.Passive
	PassiveMetrics http.Handler
	// LogIn returns whose the credentials are. Like an Extra, it is called only once there has been a Manager.
	LogIn func(context.Context, actors.Credentials) (user string, err error)
	// Tokens and Sites may be nil, for none so far.
	Tokens *login.Tokens
	Sites  *sites.Directory
	Extras []Extra
	// Version is the broker's, for the OpenAPI document.
	Version string
	Logger  *slog.Logger
}

// An Extra is served beside the table of operations, after the same checks of the host, the site and the login.
type Extra struct {
	// Path, if it ends in a slash, is a prefix. It then matches without that slash too.
	Path string
	// Methods has HEAD if it has GET. With any other, even a GET is taken to change the broker.
	Methods []string
	// Needs is the address on which it takes the right to manage, or empty for any login.
	Needs string
	// Serve may take as long as it likes, but must return when the request's context
	// ends. Few requests are served at once: a stream gives up its turn by flushing.
	Serve func(http.ResponseWriter, *http.Request, ops.Caller)
	// Summary and ContentType describe one under /api/v1 in the OpenAPI document.
	Summary, ContentType string
	// Operation, if it has one, gives that document its name, its parameters and its right.
	Operation *ops.Operation
}

// A Server serves the routes on one address.
type Server struct {
	address string
	http    *http.Server
	cancel  func()         // ends the context of every request
	running sync.WaitGroup // the accepting goroutine, and one for each connection
}

// A Layer stands between the port and the server, as TLS does.
type Layer func(net.Listener) net.Listener

// Serve binds the address and serves it in the background.
func Serve(config Config) (*Server, error) {
	address, log := config.Address, cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	listener, err := net.Listen("tcp", address)
	if err != nil {
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err // The rest would repeat the address.
		}
		return nil, fmt.Errorf("cannot serve HTTP on %s: %w", address, err)
	}

	for _, layer := range config.Layers {
		listener = layer(listener)
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{address: listener.Addr().String(), cancel: cancel}
	s.http = &http.Server{
		Handler:           newHandler(config),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      requestTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ConnState:         s.countConn,
	}
	s.running.Go(func() {
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the management API has stopped", "address", s.address, "cause", err.Error())
		}
	})
	return s, nil
}

func (s *Server) countConn(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.running.Add(1)
	case http.StateClosed, http.StateHijacked:
		s.running.Done()
	}
}

// Address is what was bound, with the port filled in.
func (s *Server) Address() string { return s.address }

// Close cancels the requests, gives them a moment to answer, and then ends every
// connection. Once it returns, no function of the Config is called again.
func (s *Server) Close() error {
	s.cancel()
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	err := s.http.Shutdown(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = s.http.Close()
	}
	s.running.Wait()
	return err
}
