package bridge

import (
	"sync/atomic"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/actors/brokerurl"
	"github.com/troupemq/troupe/supervision"
)

// An attempt is what a keeper gives a pump: one try at one host. Its methods are for
// that pump's turns. However the pump ends, its connection is cut and its sessions are closed.
//
// A pump gets [supervision.Started], perhaps [windUp], and whatever it has posted to itself.
type attempt struct {
	*Config
	bridge  actors.Bridge
	target  brokerurl.Target
	address string
	// leaving says that the bridge has been deleted, or no longer has these ends. The pump
	// is to move nothing, but to settle what is in doubt, drop its subscription, and end.
	leaving bool
	// isChore is set for one that is leaving, and for a [subscriber], which is local.
	isChore, isLocal bool
	// link is nil unless it is between members of a cluster.
	link *Link

	network  supervision.Network
	keeper   supervision.Recipient
	gauge    *gauge
	sessions []supervision.Recipient
	stream   atomic.Pointer[supervision.Stream]
	over     atomic.Bool
	err      error
}

// windUp asks a pump to take no more messages, finish those under way, and end.
// After [windUpPatience] its connection is cut.
type windUp struct{}

// newPump makes the actor of an attempt.
func newPump(a *attempt) supervision.Actor {
	if a.isLocal {
		return subscriber{a}
	}
	if a.target.AMQP {
		return newAMQPPump(a)
	}
	return newNativePump(a)
}

// dial connects to the attempt's host, once.
func (a *attempt) dial(accept supervision.Acceptor) {
	a.network.Dial(a.address, func(stream supervision.Stream) supervision.Handler {
		if a.stream.Store(&stream); a.over.Load() {
			stream.Abort()
		}
		return a.layered(accept)(stream)
	})
}

// hangUp is safe for concurrent use.
func (a *attempt) hangUp() {
	a.over.Store(true)
	if stream := a.stream.Load(); stream != nil {
		(*stream).Abort()
	}
}

// openSession starts one on this broker, which may do everything.
func (a *attempt) openSession(number uint64, events supervision.Recipient) supervision.Recipient {
	session := a.Core.OpenSession(&actors.Login{Trusted: true, Local: true, Remote: "bridge " + a.bridge.Name}, number, events)
	// A pump has no more than two open, and has closed any before those.
	a.sessions = append(a.sessions[max(0, len(a.sessions)-1):], session)
	return session
}

// What a pump tells its keeper.
type (
	stateReport struct {
		state bridgeinfo.State
		err   error
	}
	errorReport   struct{ err error }
	doubtReport   int
	membersReport []string
)

// running says that messages can flow, at first and after blocked.
func (a *attempt) running() { a.keeper.Post(stateReport{state: bridgeinfo.Running}) }

func (a *attempt) blocked(why error) { a.keeper.Post(stateReport{bridgeinfo.Blocked, why}) }

// note makes err the last error, though the pump goes on.
func (a *attempt) note(err error) { a.keeper.Post(errorReport{err}) }

// redirect names hosts to try before those of the URL, the likeliest first.
func (a *attempt) redirect(addresses []string) { a.keeper.Post(membersReport(addresses)) }

func (a *attempt) moved(messages int, sizeBytes int64) {
	a.gauge.moved.Add(uint64(messages))
	a.gauge.movedBytes.Add(uint64(sizeBytes))
}

// refused counts a message that is dead-lettered.
func (a *attempt) refused(why error) {
	a.gauge.refused.Add(1)
	a.note(why)
}

// end stops the pump. The first err counts, and is nil only after [windUp] or for one that is leaving.
func (a *attempt) end(ctx *supervision.Context, err error) {
	if a.err == nil {
		a.err = err
	}
	ctx.Stop()
}
