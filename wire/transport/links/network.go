// Package links is the network between brokers: a few connections that each carry a lot, plain or over TLS.
//
// Each has a goroutine that reads and one that writes, so it never waits behind the clients on an event loop.
package links

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/transport/internal/netconn"
	"github.com/troupemq/troupe/wire/transport/secure"
)

const (
	// connectTimeout includes the handshakes.
	connectTimeout = 10 * time.Second
	acceptPause    = 50 * time.Millisecond
	// maxAccepted is far more than any group needs, and bounds what strangers can tie up.
	maxAccepted = 256
)

// Config describes a [Network].
type Config struct {
	// Cert and Key name PEM files, which are read again when they change. Without them the links are plain.
	Cert, Key string
	// CA names a PEM file of the authorities that a peer's certificate must come from, whichever end dials.
	// Without it, any certificate will do, and the peer proves that it knows Secret in a way that nobody can relay.
	CA, Secret string
	// AnyHost is for peers that are dialled at addresses which their certificates need not have. They prove Secret even with a CA.
	AnyHost bool
	// Aside, unless nil, shares the port with what is made by [Network.DialAside]. It is given each such socket, and
	// returns when it is done with it or the context ends. Both ends must have one, or neither.
	Aside func(ctx context.Context, socket net.Conn)
	// MaxAccepted bounds the connections that have come in. Zero is enough for a group.
	MaxAccepted int
	// Logger may be nil.
	Logger *slog.Logger
}

// A Network is a [supervision.Network] over TCP.
type Network struct {
	config      Config
	credentials *secure.Credentials // nil without TLS
	conns       netconn.Group
	accepted    chan struct{} // has a token for each connection that has come in
	accepting   sync.WaitGroup

	mu     sync.Mutex // orders Listen and Close
	ctx    context.Context
	cancel context.CancelFunc
}

// New reads the TLS files, if there are any. Close the network.
func New(config Config) (_ *Network, err error) {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	n := &Network{config: config, accepted: make(chan struct{}, cmp.Or(config.MaxAccepted, maxAccepted))}
	if config.Cert != "" {
		if n.credentials, err = secure.Load(secure.Files{Cert: config.Cert, Key: config.Key, ClientCA: config.CA}, config.Logger); err != nil {
			return nil, err
		}
	}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	return n, nil
}

// Dial implements [supervision.Network].
func (n *Network) Dial(address string, accept supervision.Acceptor) {
	n.conns.Connect(address, accept, func(ctx context.Context) (net.Conn, error) { return n.connect(ctx, address, mainLane) })
}

func (n *Network) connect(ctx context.Context, address string, lane byte) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	if err := n.writeLane(socket, lane); err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(address)
	return n.secure(ctx, socket, host)
}

// Listen implements [supervision.Network].
func (n *Network) Listen(address string, accept supervision.Acceptor) (supervision.Listener, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	socket, err := net.Listener(nil), net.ErrClosed
	if n.ctx.Err() == nil {
		socket, err = net.Listen("tcp", address)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err // The rest would repeat the address.
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen for replicas on %s: %w", address, err)
	}
	return n.Serve(socket, accept), nil
}

// Serve is Listen for a socket that is bound already. It must not be called during or after Close.
func (n *Network) Serve(socket net.Listener, accept supervision.Acceptor) supervision.Listener {
	l := listener{socket.Addr().String(), sync.OnceValue(socket.Close)}
	n.accepting.Go(func() {
		defer context.AfterFunc(n.ctx, func() { _ = l.Close() })()
		n.acceptAll(socket, accept)
	})
	return l
}

type listener struct {
	address string
	close   func() error
}

func (l listener) Address() string { return l.address }
func (l listener) Close() error    { return l.close() }

// acceptAll outlasts every error but its own end: the likely ones are shortages, which pass.
func (n *Network) acceptAll(from net.Listener, accept supervision.Acceptor) {
	for {
		socket, err := from.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			select {
			case <-n.ctx.Done():
			case <-time.After(acceptPause):
			}
			continue
		}
		select {
		case n.accepted <- struct{}{}:
			n.serve(socket, accept)
		default:
			_ = socket.Close() // Nothing was written.
		}
	}
}

func (n *Network) serve(socket net.Conn, accept supervision.Acceptor) {
	counting := func(stream supervision.Stream) supervision.Handler { return counted{accept(stream), n.accepted} }
	n.conns.Connect(socket.RemoteAddr().String(), counting, func(ctx context.Context) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		lane, err := n.readLane(ctx, socket)
		if err != nil {
			return nil, err
		}
		secured, err := n.secure(ctx, socket, "")
		if err != nil || lane == mainLane {
			return secured, err
		}
		n.config.Aside(ctx, secured)
		_ = socket.Close() // Aside has said all that it had to.
		return nil, errAside
	})
}

// A counted handler gives its token back.
type counted struct {
	supervision.Handler
	tokens chan struct{}
}

func (c counted) Closed(cause error) {
	<-c.tokens
	c.Handler.Closed(cause)
}

// Close closes the listeners and every connection, and returns when the handlers have had their Closed.
func (n *Network) Close() {
	n.mu.Lock()
	n.cancel()
	n.mu.Unlock()
	n.accepting.Wait()
	n.conns.Close()
	if n.credentials != nil {
		n.credentials.Close()
	}
}
