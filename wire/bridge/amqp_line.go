package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"sync/atomic"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/amqp/peer"
	"github.com/troupemq/troupe/wire/protocol"
)

const (
	// amqpPatience is how long the far side may be silent, or take to answer the attach.
	amqpPatience = 20 * time.Second
	// A bridge is [bridgeinfo.Blocked] once stallLooks in a row have found it waiting, with no progress between them.
	lookPeriod, stallLooks = time.Second, 3
	// amqpWindow is how many messages may be unsettled. It covers 100,000 a second over a round trip of 80 ms.
	amqpWindow = 8192
)

// A flow is one direction of an [amqpLine].
type flow interface {
	attach() (*peer.Link, error)
	// onPeer takes the far side's events for the link, and onCore the session's. An error ends the line.
	onPeer(e *peer.Event) error
	onCore(event any) error
	// advance does what the latest events allow, and reports whether it has given the peer a message's bytes.
	advance() (bool, error)
	// waiting says what it waits for of the sink, if anything.
	waiting() error
	// idle reports whether nothing is under way.
	idle() bool
	heldBytes() int64
	// stop is the last call.
	stop()
}

// An amqpLine is the connection of an [amqpPump], with its one link.
type amqpLine struct {
	protocol.Conn
	pump *amqpPump
	peer *peer.Conn
	link *peer.Link
	flow flow

	born, looked time.Duration
	ticker       supervision.Timer
	ticks        tick
	stalledLooks int
	// ready is set once messages can flow, and stopped once the flow has been.
	ready, windingUp, stopped bool
	err                       error
}

type tick uint64

func newAMQPLine(p *amqpPump, stream supervision.Stream) *amqpLine {
	host, _, _ := net.SplitHostPort(p.address)
	if p.target.Path != "" {
		host = "vhost:" + p.target.Path // as RabbitMQ has it
	}
	l := &amqpLine{pump: p, born: p.Env.Clock.Elapsed()}
	l.peer = peer.New(peer.Config{
		ContainerID: "troupe-bridge-" + p.bridge.ID, Hostname: host, User: p.target.User, Password: p.target.Password, IdleTimeout: amqpPatience,
	})
	l.Init(&protocol.Config{
		Core: p, Clock: p.Env.Clock, Logger: p.Env.Logger, ContentOf: p.ContentOf, Overdrawn: new(atomic.Int64), Unfinished: new(atomic.Int64),
		MaxMessageBytes: p.MaxMessageBytes, PieceBytes: p.PieceBytes, MaxCostBytes: p.MaxCostBytes,
	}, stream, nil, l)
	if l.OpenSession(); p.bridge.Pull {
		l.flow = newAMQPPull(l)
	} else {
		l.flow = &amqpPush{amqpLine: l}
	}
	l.tick()
	return l
}

func (l *amqpLine) tick() {
	if l.ticks++; l.ticker != nil {
		l.ticker.Stop()
	}
	if l.Paused() {
		l.peer.Input(nil) // It cannot be heard, which is not its silence.
	}
	l.ticker = l.After(min(l.peer.Tick(l.Config.Clock.Now()), lookPeriod), l.ticks)
	switch now := l.Config.Clock.Elapsed(); {
	case !l.ready && now-l.born > amqpPatience:
		l.check(fmt.Errorf("the far side has not opened the link within %v", amqpPatience))
	case l.ready && now-l.looked >= lookPeriod:
		l.looked = now
		l.look()
	}
}

func (l *amqpLine) look() {
	if why := l.flow.waiting(); why == nil {
		l.progress()
	} else if l.stalledLooks++; l.stalledLooks == stallLooks {
		l.pump.blocked(why)
	}
}

func (l *amqpLine) progress() {
	if l.stalledLooks >= stallLooks {
		l.pump.running()
	}
	l.stalledLooks = 0
}

// run is called by the flow once both of its ends are open.
func (l *amqpLine) run() {
	l.ready, l.looked = true, l.Config.Clock.Elapsed()
	l.pump.flows.Store(true)
	l.pump.running()
}

// check ends the line if there is an error, or if the peer has ended.
func (l *amqpLine) check(err error) {
	if err != nil || l.peer.Done() {
		l.err = cmp.Or(l.err, err, l.peer.Err())
		l.Dismiss(nil)
	}
}

// Read implements [protocol.Codec].
func (l *amqpLine) Read(data []byte) *fault.Error {
	events := l.peer.Input(data)
	for i := 0; i < len(events) && !l.stopped; i++ {
		if err := l.onPeer(&events[i]); err != nil {
			l.check(cmp.Or(l.peer.Err(), err))
		}
	}
	l.check(nil)
	return nil
}

func (l *amqpLine) onPeer(e *peer.Event) (err error) {
	switch {
	case e.Kind == peer.Opened:
		if l.link, err = l.flow.attach(); err == nil {
			l.tick()
		}
	case e.Kind == peer.Detached && l.pump.leaving && (e.Err == nil || !l.ready):
		l.finish()
	case e.Kind == peer.Detached:
		err = e.Err
	case l.pump.leaving: // Closing the link deletes its subscription.
		l.ready = true
		l.link.Detach()
	default:
		err = l.flow.onPeer(e)
	}
	return err
}

// Handle implements [protocol.Codec].
func (l *amqpLine) Handle(event any) {
	switch e := event.(type) {
	case tick:
		if e == l.ticks {
			l.tick()
			l.check(nil)
		}
	case windUp:
		l.windingUp = true
	default:
		if !l.stopped {
			l.check(l.flow.onCore(event))
		}
	}
}

// Write implements [protocol.Codec].
func (l *amqpLine) Write(out []byte, room int) []byte {
	for more := true; more && len(out) < room && !l.Ending(); {
		var err error
		if more = false; l.ready && !l.stopped {
			more, err = l.flow.advance()
		}
		if l.windingUp && l.flow.idle() {
			l.finish()
		}
		before := len(out)
		out = l.peer.Output(out, room-len(out))
		more = more || len(out) > before
		l.check(err)
	}
	return out
}

// finish closes in good order. The far side's own close then shows that it has had every settlement.
func (l *amqpLine) finish() {
	l.stop()
	l.peer.Close()
}

func (l *amqpLine) stop() {
	if !l.stopped {
		l.stopped = true
		l.flow.stop()
	}
}

// Farewell implements [protocol.Codec].
func (l *amqpLine) Farewell(err *fault.Error) {
	if err != nil && l.err == nil {
		l.err = err
	}
	l.finish()
	l.Replies = l.peer.Output(l.Replies, math.MaxInt)
}

// Closed implements [supervision.Handler].
func (l *amqpLine) Closed(cause error) {
	if errors.Is(cause, io.EOF) {
		cause = errors.New("the far side closed the connection")
	}
	if !l.stopped {
		l.err = cause
	}
	l.ticker.Stop()
	l.stop()
	l.Conn.Closed(cause)
	l.pump.self.Post(lineEnded{l.err})
}

func (l *amqpLine) UnfinishedBytes() int64 { return l.flow.heldBytes() }

// The peer has its own heartbeats and time-out.
func (*amqpLine) Heartbeat()     {}
func (*amqpLine) MidFrame() bool { return false }
func (*amqpLine) Greeted() bool  { return true }
