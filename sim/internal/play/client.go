package play

import (
	"errors"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/sim/internal/check"
	"github.com/troupemq/troupe/sim/internal/guest"
	"github.com/troupemq/troupe/sim/internal/world"
	"github.com/troupemq/troupe/wire/clientcore"
)

const retryDelay = 40 * time.Millisecond

// A client is an application on a machine of its own, with one connection, which its roles share.
type client struct {
	*play
	machine *world.Machine
	process *world.Process // nil while it is dead
	broker  *broker
	roles   []role
	// scripted clients do only what a step asks, and dial only then.
	scripted bool
	// reconnects leaves it to the Go client to dial again, and to resend.
	reconnects bool

	protocol string
	manners  guest.Manners
	clientID string
	user     string
	// hasty has a worker whose time-out is shorter than the default.
	hasty bool

	conn    guest.Conn
	at      *node // that it dialled
	ready   *clientcore.Call
	resting bool // it has lost a connection, and waits before it dials
	leaving bool
	due     bool // a step is scheduled
}

// A role is a producer, a consumer or a worker.
type role interface {
	// step does all that can be done now, on a connection that is ready.
	step()
	// abandon gives up on its link, whose connection or process has gone.
	abandon(cause error)
	// busy reports whether it needs a connection.
	busy() bool
}

func (p *play) newClient(name string, b *broker, scripted bool) *client {
	c := &client{play: p, machine: p.world.AddMachine(name), broker: b, scripted: scripted, protocol: nativeProtocol}
	c.process = c.machine.Start()
	p.clients, p.clientOrder = setDefault(p.clients, name, c), append(p.clientOrder, c)
	return c
}

func setDefault[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}

func (c *client) newCall() *clientcore.Call { return &clientcore.Call{Notify: c.poke} }

// poke schedules a step. The client's callbacks may do no more than that.
func (c *client) poke() {
	if !c.due && c.process != nil {
		c.due = true
		c.process.Schedule(c)
	}
}

// sleep clears *sleeping after about d. Unlike a timer, that counts as work in progress.
func (c *client) sleep(sleeping *bool, d time.Duration) {
	*sleeping = true
	c.process.Later(c.world.Vary(d), func() {
		*sleeping = false
		c.poke()
	})
}

// Run implements [supervision.Turn].
func (c *client) Run() {
	c.due = false
	if c.conn == nil {
		c.dial()
	}
	if c.conn == nil || !c.ready.Done() {
		return
	}
	// The roles go first also when it has ended, to collect the answers that came before.
	if c.ready.Err == nil {
		for _, r := range c.roles {
			r.step()
		}
	}
	if c.conn == nil { // It has moved.
		return
	}
	if err := c.conn.Err(); err != nil {
		c.judge(err)
		c.drop(err)
		if !c.scripted {
			c.sleep(&c.resting, c.restPeriod())
		}
	} else if c.leaving && !c.busy() {
		c.conn.Close(c.newCall())
		c.conn = nil
	}
}

func (c *client) busy() bool {
	for _, r := range c.roles {
		if r.busy() {
			return true
		}
	}
	return false
}

func (c *client) drop(cause error) {
	c.conn = nil
	for _, r := range c.roles {
		r.abandon(cause)
	}
}

var errKilled = errors.New("the client was killed")

// kill ends the client's process, and starts another after downtime.
func (c *client) kill(downtime time.Duration) {
	if c.process == nil {
		return
	}
	c.machine.Kill()
	c.process, c.due, c.resting = nil, false, false
	c.drop(errKilled)
	c.world.Later(downtime, func() {
		c.process = c.machine.Start()
		c.poke()
	})
}

// judge reports an error that nothing in the scenario explains.
func (c *client) judge(err error) {
	switch {
	case err == nil, errors.Is(err, errKilled), errors.Is(err, guest.ErrRefusal), errors.Is(err, guest.ErrOverdue), refusal(err):
	case errors.Is(err, fault.NotActive) && !c.broker.isAlone():
	case c.broker.isMember() && c.outcome.Faults["drain"] > 0 && !errors.Is(err, fault.Protocol) && !errors.Is(err, fault.Internal):
	case closedAsStalled(err) && c.disturbed:
	case denied(err) && c.broker.guarded:
		// Whoever got in before there were users has to log in afresh.
		if errors.Is(err, fault.Unauthenticated) && !c.reconnects {
			c.machine.Disconnect()
		}
	case denied(err), errors.Is(err, fault.Protocol), errors.Is(err, fault.Internal) && c.broker.panics == 0, !c.disturbed:
		c.report(check.Unexpected, 0, c.machine.Name+" got an error that no fault explains: "+err.Error())
	}
}

// closedAsStalled has only the text to tell this limit from those of a user.
func closedAsStalled(err error) bool {
	return errors.Is(err, fault.LimitExceeded) && strings.Contains(err.Error(), "the client read nothing")
}

// refusal reports whether err is the broker's answer to what the scenario asked for.
func refusal(err error) bool { return turnedDown(err) || misnamed(err) }

// turnedDown reports whether err says that one message is surely in no queue.
func turnedDown(err error) bool { return errors.Is(err, fault.TooLarge) || errors.Is(err, fault.Full) }

func misnamed(err error) bool {
	return errors.Is(err, fault.InvalidName) || errors.Is(err, fault.WrongKind) || errors.Is(err, fault.NotFound) || errors.Is(err, fault.InvalidFilter)
}
