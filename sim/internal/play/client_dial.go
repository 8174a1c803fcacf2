package play

import (
	"errors"
	"slices"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/sim/internal/check"
	"github.com/troupemq/troupe/sim/internal/guest"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/clientcore"
)

func (c *client) adopt(s speech) *client {
	if c.user = s.user; len(s.choices) > 0 {
		c.protocol, c.manners = s.choices[c.world.Rand.IntN(len(s.choices))], s.Manners
	}
	if c.protocol == amqpProtocol {
		c.broker.ledger.SlowToNotice()
		c.broker.linger = 2 * lingerPeriod
	}
	return c
}

func (c *client) isNative() bool { return c.protocol == nativeProtocol }

// native is for what the other protocols cannot say.
func (c *client) native() *clientcore.Conn { return c.conn.(guest.Native).Conn }

func (c *client) dial() {
	if c.resting || !c.busy() {
		return
	}
	if c.broker.draining { // That is what it would be told.
		c.broker, c.at = c.cluster.anyMember(), nil
	}
	var conn guest.Conn
	dial := func(address string) {
		c.process.Dial(address, func(stream supervision.Stream) supervision.Handler { return watched{conn.Accept(stream), c.poke} })
	}
	switch c.protocol {
	case amqpProtocol:
		conn = guest.NewAMQP(c.guestConfig())
	case stompProtocol:
		conn = guest.NewSTOMP(c.guestConfig())
	default:
		config := clientcore.Config{Clock: c.process, ClientID: c.clientID, User: c.login(), Password: password}
		if c.reconnects {
			config.Reconnect = &clientcore.Reconnect{Addresses: c.broker.addresses(), Dial: dial, Random: c.world.Rand, First: retryDelay / 4, Longest: 4 * c.restPeriod()}
		}
		conn = guest.Native{Conn: clientcore.New(config)}
	}
	c.conn, c.ready = conn, &clientcore.Call{Notify: c.poke}
	c.at = c.pickNode()
	dial(c.at.address())
	conn.Ready(c.ready)
}

// pickNode mostly finds the node that serves, as a client that is told where to go would.
func (c *client) pickNode() *node {
	b := c.broker
	if b.isAlone() || c.scripted || c.at == nil || c.world.Rand.IntN(3) > 0 {
		return b.host
	}
	return b.nodes[c.world.Rand.IntN(len(b.nodes))]
}

func (b *broker) addresses() (all []string) {
	for _, n := range b.nodes {
		all = append(all, n.address())
	}
	return all
}

// restPeriod is longer while an election may be under way, which would otherwise cost many events.
func (c *client) restPeriod() time.Duration {
	return max(retryDelay, c.broker.regime.takeover()/50)
}

// isStranded reports whether c is connected to a broker that has been overtaken. It then goes on with the
// links that it has, but begins no other and no transaction, which the ledger would take for the new broker's.
func (c *client) isStranded() bool { return c.at.isOvertaken() && c.conn.Err() == nil && !c.reconnects }

func (c *client) guestConfig() guest.Config {
	return guest.Config{
		Manners: c.manners, Process: c.process, Rand: c.world.Rand, Calendar: c.broker.calendar().Now, ClientID: c.clientID, User: c.login(), Password: password,
		Changed: c.poke, Forsaken: c.forsaken, Shaken: func() bool { return c.broker.panics > 0 },
		Breach: func(detail string) { c.report(check.Protocol, 0, c.machine.Name+" speaks "+c.protocol+": "+detail) },
	}
}

// forsaken has the ledger expect what a lost connection brings, although no fault has struck.
func (c *client) forsaken(cause error) {
	limited := slices.ContainsFunc(c.broker.setup.config.Settings, func(s troupe.Setting) bool { return s.MaxMessages > 0 || s.MaxSize > 0 })
	if errors.Is(cause, guest.ErrOverdue) && !c.disturbed && !limited && !c.broker.rearranged && !c.hasty {
		c.report(check.Stuck, 0, c.machine.Name+" has a transaction that does not end, with no fault and no hard limit about")
	}
	c.note(c.machine.Name, 0, "loses its connection: %v", cause)
	if !c.troubled {
		c.broker.ledger.Calm()
	}
}

// watched tells a client of its connection's end even if no call is waiting.
type watched struct {
	supervision.Handler
	closed func()
}

func (w watched) Closed(cause error) {
	w.Handler.Closed(cause)
	w.closed()
}
