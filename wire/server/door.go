package server

import (
	"net/netip"
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
)

// A House is the broker, as far as logins go.
type House interface {
	Definitions() *actors.Definitions
	Notify(actors.Notice)
}

// A Doorman says which user a peer is. It calls done as [protocol.Door] does.
type Doorman interface {
	LogIn(c actors.Credentials, done func(user string, err *fault.Error))
}

// unguarded is both, for a server that has been given neither.
type unguarded struct{}

func (unguarded) Definitions() *actors.Definitions { return &actors.Definitions{} }
func (unguarded) Notify(actors.Notice)             {}

func (unguarded) LogIn(_ actors.Credentials, done func(string, *fault.Error)) { done("", nil) }

// Definitions implements [protocol.Door].
func (c *conn) Definitions() *actors.Definitions { return c.server.house.Definitions() }

// Check implements [protocol.Door].
func (c *conn) Check(user, password string, done func(string, *fault.Error)) {
	if c.trusted = c.way == fromMember || c.way == inProcess && user == "" && password == ""; c.trusted {
		done("", nil)
		return
	}
	c.server.doorman.LogIn(actors.Credentials{User: user, Password: password, Subject: c.stream.Subject(), Remote: c.stream.Remote()}, done)
}

// Admit implements [protocol.Door].
func (c *conn) Admit(protocol, user string) (*actors.Login, *fault.Error) {
	s, remote := c.server, c.stream.Remote()
	if s.passive != nil {
		return nil, c.redirect(protocol)
	}
	if c.isUnwelcome() {
		return nil, c.draining()
	}
	_, tunnelled := c.handler.(*tunnel)
	record := &actors.Connection{
		Login:    &actors.Login{User: user, Trusted: c.trusted, Member: c.member, Local: c.way == inProcess || isLocal(remote), Remote: remote},
		Protocol: protocol, WebSocket: tunnelled, TLS: c.way == overTLS, Since: s.config.Clock.Now(),
	}
	if err := s.open.admit(c, record, s.house); err != nil {
		s.config.Logger.Warn("login refused", "remote", remote, "user", user, "reason", err.Detail)
		s.house.Notify(actors.Notice{Type: actors.LoginRefused, User: user, Remote: remote, Detail: err.Detail})
		return nil, err
	}
	if c.notify(actors.ConnectionCreated); c.isUnwelcome() { // Either this finds the drain, or the drain finds this.
		c.raise(sentAway)
	}
	return record.Login, nil
}

func (c *conn) notify(what actors.NoticeType) {
	if r := c.record; r != nil {
		c.server.house.Notify(actors.Notice{Type: what, User: r.User, Connection: r.Connection, Remote: r.Remote, Detail: r.Protocol})
	}
}

func isLocal(remote string) bool {
	peer, _ := netip.ParseAddrPort(remote)
	return peer.Addr().IsLoopback() || strings.HasPrefix(remote, "unix:")
}

// mayStay is asked of a login before it is counted among its user's connections.
func mayStay(who *actors.Login, d *actors.Definitions, connections int) *fault.Error {
	switch u := d.User(who.User); {
	case who.Trusted || len(d.Users) == 0:
	case u == nil:
		return fault.New(fault.Unauthenticated, "the broker's users changed during the login; log in again")
	case u.MaxConnections > 0 && connections >= u.MaxConnections:
		return fault.New(fault.LimitExceeded, "the user %q has its limit of %d connections; close one, or raise max_connections", u.Name, u.MaxConnections)
	}
	return nil
}
