package troupe

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/troupemq/troupe/mgmt"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/discovery"
	"github.com/troupemq/troupe/wire/server"
	"github.com/troupemq/troupe/wire/transport"
	"github.com/troupemq/troupe/wire/transport/eventloop"
	"github.com/troupemq/troupe/wire/transport/secure"
	"github.com/troupemq/troupe/wire/transport/websocket"
)

// sockets is the part of a [Broker] that other processes reach. Any of it may be nil.
type sockets struct {
	credentials *secure.Credentials
	http        *mgmt.Server
	network     *eventloop.Network
	tls         *secure.Server
	responder   atomic.Pointer[discovery.Responder]

	listeners               []supervision.Listener
	addresses, tlsAddresses []string
	shutters                shutters
}

// Addresses is what [Config.Listen] bound, with the ports filled in.
func (b *Broker) Addresses() []string { return slices.Clone(b.addresses) }

// TLSAddresses is what [Config.ListenTLS] bound, with the ports filled in.
func (b *Broker) TLSAddresses() []string { return slices.Clone(b.tlsAddresses) }

// Connections is the number of open connections of clients, those in this process included.
func (b *Broker) Connections() int {
	if t := b.current.Load(); t != nil {
		return t.assembly.Server.Connections()
	}
	return 0
}

func (b *Broker) loadCredentials() (err error) {
	if c := b.config; c.TLSCert != "" {
		files := secure.Files{Cert: c.TLSCert, Key: c.TLSKey, ClientCA: c.TLSClientCA, ClientOptional: c.TLSClientOptional}
		b.credentials, err = secure.Load(files, c.Logger)
	}
	return err
}

// admitting is the tenure that answers new connections, or nil. That of a broker that will never stand by does so to its end.
func (b *Broker) admitting() *tenure {
	if t := b.current.Load(); t != nil && (t.stopping.Err() == nil || !b.takesTurns()) {
		return t
	}
	return nil
}

// acceptor sends each stream to the tenure of its moment, and while there is none to passive.
func (b *Broker) acceptor(active func(*server.Server, supervision.Stream) supervision.Handler, passive supervision.Acceptor) supervision.Acceptor {
	return func(stream supervision.Stream) supervision.Handler {
		if t := b.admitting(); t != nil {
			return active(t.assembly.Server, stream)
		}
		return passive(stream)
	}
}

// serveClients opens the listeners, which outlast the tenures.
func (b *Broker) serveClients() (err error) {
	defer func() {
		b.shutSpare()
		if err == nil {
			err = b.serveDiscovery()
		}
		if t := b.current.Load(); t != nil && t.gossip != nil {
			t.assembly.member.SetClientURLs(t.clientURLs())
		}
		b.running.Store(err == nil)
	}()
	config := server.PassiveConfig{Clock: b.env.Clock, Logger: b.config.Logger, Version: Version()}
	b.pipe = transport.NewPipe(b.pool)
	if _, err = b.pipe.Listen(inProcess, b.acceptor((*server.Server).AcceptOwn, server.NewPassive(config).Accept)); err != nil {
		return err
	}
	config.Origins, _ = websocket.ParseOrigins(b.config.AllowOrigins) // They have been checked.
	config.Members, config.RefusingSTOMP = b.members, b.shutForSTOMP
	passive := server.NewPassive(config)
	if len(b.config.Listen)+len(b.config.ListenTLS) == 0 {
		return nil
	}
	if b.network, err = eventloop.New(eventloop.Config{Scheduler: b.pool, Logger: b.config.Logger}); err != nil {
		return err
	}
	if b.addresses, err = b.listen("plain", b.config.Listen, b.acceptor((*server.Server).Accept, passive.Accept)); err != nil || b.credentials == nil {
		return err
	}
	b.tls = secure.NewServer(b.credentials, b.env.Clock, b.config.Logger, server.ProtocolOf)
	b.tlsAddresses, err = b.listen("tls", b.config.ListenTLS, b.tls.Wrap(b.acceptor((*server.Server).AcceptTLS, passive.AcceptTLS)))
	return err
}

func (b *Broker) listen(kind string, addresses []string, accept supervision.Acceptor) (bound []string, err error) {
	for _, address := range addresses {
		listener, err := b.bind(address, accept, len(onNetwork(bound)) == 0)
		if err != nil {
			return nil, err
		}
		b.listeners, bound = append(b.listeners, listener), append(bound, listener.Address())
		b.config.Logger.Info("listening", "protocol", kind, "address", listener.Address())
	}
	return bound, nil
}

func (b *Broker) bind(address string, accept supervision.Acceptor, first bool) (supervision.Listener, error) {
	if strings.HasPrefix(address, transport.UnixPrefix) {
		return b.network.Listen(address, accept)
	}
	shutter, err := b.network.ListenShuttered(address, accept)
	if err == nil {
		b.addShutter(shutter, first)
	}
	return shutter, err
}

func (s *sockets) stopAccepting() error {
	var errs []error
	if responder := s.responder.Load(); responder != nil {
		errs = append(errs, responder.Close())
	}
	for _, listener := range s.listeners {
		errs = append(errs, listener.Close())
	}
	return errors.Join(errs...)
}

func (s *sockets) closeSockets() error {
	var errs []error
	if s.network != nil {
		errs = append(errs, s.network.Close())
	}
	if s.tls != nil {
		s.tls.Wait()
	}
	if s.http != nil {
		errs = append(errs, s.http.Close())
	}
	if s.credentials != nil {
		s.credentials.Close()
	}
	return errors.Join(errs...)
}

func (c Config) checkListeners() error {
	switch {
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("a certificate and its key go together; give both --tls-cert and --tls-key")
	case c.TLSCert == "" && len(c.ListenTLS) > 0:
		return errors.New("--listen-tls needs a certificate; give --tls-cert and --tls-key")
	case c.TLSClientCA != "" && len(c.ListenTLS) == 0 && (c.HTTP == "" || c.TLSCert == ""):
		return errors.New("--tls-client-ca would check no client; give --listen-tls")
	case c.TLSClientOptional && c.TLSClientCA == "":
		return errors.New("--tls-client-optional needs --tls-client-ca")
	}
	for _, address := range slices.Concat(c.Listen, c.ListenTLS) {
		if path, isUnix := strings.CutPrefix(address, transport.UnixPrefix); isUnix && path != "" {
			continue
		}
		if err := checkAddress(address); err != nil {
			return err
		}
	}
	if _, err := websocket.ParseOrigins(c.AllowOrigins); err != nil {
		return fmt.Errorf("--allow-origin: %w", err)
	}
	if err := mgmt.CheckHosts(c.AllowHosts); err != nil {
		return fmt.Errorf("--allow-host: %w", err)
	}
	if c.HTTP == "" {
		return nil
	}
	return checkAddress(c.HTTP)
}

func checkAddress(address string) error {
	if _, _, err := net.SplitHostPort(address); err != nil || address == transport.UnixPrefix {
		return fmt.Errorf("cannot listen on %q: it must be HOST:PORT, such as 127.0.0.1:5672, or for clients unix:PATH", address)
	}
	return nil
}

// exposed returns an address that other machines can reach, if there is one and strangers are not meant to get in.
func (c Config) exposed() string {
	for _, address := range slices.Concat(c.Listen, c.ListenTLS, []string{c.HTTP}) {
		if !c.AllowAnonymous && address != "" && !strings.HasPrefix(address, transport.UnixPrefix) && !isLoopback(address) {
			return address
		}
	}
	return ""
}

// mayHaveUsers can tell before recovery that there will be none, and so spare a new directory and a port.
func (c Config) mayHaveUsers() bool {
	if c.Definitions != nil && len(c.Definitions.Users) > 0 || c.isReplica() || c.inDatabase() {
		return true
	}
	_, err := os.Stat(c.DataDir)
	return c.Journal != "memory" && !errors.Is(err, os.ErrNotExist)
}

// checkExposure must pass after recovery, before anything but a health check is served.
func (c Config) checkExposure(hasUsers bool) error {
	if address := c.exposed(); address != "" && !hasUsers {
		return fmt.Errorf("will not listen on %q: with no users, anybody who can reach it could use the broker; "+
			"add a user, bind 127.0.0.1, or pass --allow-anonymous", address)
	}
	return nil
}
