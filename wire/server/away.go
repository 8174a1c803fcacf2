package server

import (
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/protocol"
)

// partingPatience is how long a client that is sent away may wait for its confirms.
const partingPatience = 10 * time.Second

// A parting is the end of a connection whose client is sent to another member. That one knows nothing of what was
// sent here, so a message that is sent again there would be doubled. Nothing more is read, and all that was is first confirmed.
type parting struct {
	timer         supervision.Timer
	overdue, told bool
}

// A confirmer is a protocol's handler that can tell whether it owes its peer the outcome of a send.
type confirmer interface{ Confirming() bool }

// AdvertiseElsewhere names the listeners of a cluster's other members, none as active, on the terms of [Server.Advertise].
func (s *Server) AdvertiseElsewhere(members func() []Member) { s.elsewhere = members }

// TurnClientsAway has the server send its clients, and those that come, to the other members; or else serve them again.
// The program that the broker lives in, and the links of members, are not clients. It does not block.
func (s *Server) TurnClientsAway(away bool) {
	if s.away.Store(away); !away {
		return
	}
	for _, c := range s.open.clients() {
		if !c.isBridge {
			c.raise(sentAway)
		}
	}
}

// Clients counts the connections that [Server.TurnClientsAway] is for, and those of other brokers' bridges.
func (s *Server) Clients() int { return len(s.open.clients()) }

func (c *conn) isClient() bool    { return c.way == inClear || c.way == overTLS }
func (c *conn) isUnwelcome() bool { return c.server.away.Load() && c.isClient() && !c.isBridge }

// ExpectBridge comes before the login. A bridge is not sent away, since only this broker can settle its batches.
func (c *conn) ExpectBridge() { c.isBridge = true }

func (c *conn) draining() *fault.Error {
	if other := protocol.ActiveOf(c.Members()); other != "" {
		return fault.New(fault.NotActive, "it is draining; another member of its cluster is at %s", other)
	}
	return fault.New(fault.NotActive, "it is draining; try another member of its cluster")
}

// Input implements [supervision.Handler].
func (c *conn) Input(data []byte) {
	if c.parting == nil {
		c.detector.Input(data)
	}
}

func (c *conn) beginParting(overdue bool) {
	if c.parting == nil {
		c.parting = &parting{timer: c.server.config.Clock.AfterFunc(partingPatience, func() { c.raise(lastCall) })}
	}
	c.parting.overdue = c.parting.overdue || overdue
}

func (c *conn) part() {
	if p := c.parting; !p.told && (p.overdue || !c.confirming()) {
		p.told = true
		c.Dismiss(c.draining())
		c.stream.Wake()
	}
}

func (d *detector) confirming() bool {
	switch handler := d.handler.(type) {
	case *tunnel:
		return handler.inner.confirming()
	case *compression:
		return handler.inner.confirming()
	case confirmer:
		return handler.Confirming()
	}
	return false
}
