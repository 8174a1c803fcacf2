package bridge

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/native"
)

const (
	// firstTick is the interval until the broker has named its own. The handshake may take silentTicks of them.
	firstTick = 2 * time.Second
	leastTick = 10 * time.Millisecond
	// silentTicks is three heartbeats, at two ticks to each.
	silentTicks = 2 * frame.MissedHeartbeats
)

// A remote makes another Troupe look like the core: it turns [actors.Commands] into
// the native protocol, and that into events. It has one consumer at a time.
type remote struct {
	stream supervision.Stream
	clock  supervision.Clock
	port   *supervision.Port
	pump   supervision.Recipient
	// bodyWindowBytes is the longest body that is delivered whole. The pump fetches a longer one.
	bodyWindowBytes int64
	err             error

	tick           time.Duration
	timer          supervision.Timer
	silent         int
	heartbeatIsDue bool

	writer      frame.Writer
	posted      []any
	orders      supervision.FIFO[order]
	published   int // of the messages of the first command
	lastSession uint64
	urgent      []byte // frames that may pass the orders
	// rest is what has yet to be written of a message on restLink.
	rest     frame.Content
	restLink uint64

	remoteInput
}

// An order is some commands for one session, which is opened with its first.
type order struct {
	session  uint64
	commands actors.Commands
}

// What a remote posts to its pump, apart from the core's events. hungUp is the last.
type (
	welcomed frame.Welcome
	hungUp   struct{ err error }
	members  []frame.Member
	tickDue  struct{}
)

// newRemote returns its port at once, though the stream may come later.
func newRemote(a *attempt, pump supervision.Recipient, bodyWindowBytes int64) *remote {
	r := &remote{clock: a.Env.Clock, pump: pump, bodyWindowBytes: bodyWindowBytes, tick: firstTick}
	r.urgent = r.writer.Hello([]byte(frame.Preamble), frame.Hello{
		MinVersion: frame.Version, MaxVersion: frame.Version, Client: frame.BridgeClient + a.bridge.Name,
		User: a.target.User, Password: a.target.Password, Pulse: len(a.target.Addresses) > 1,
	})
	// Nothing is posted before the first tick or the welcome, which both follow accept.
	r.port = supervision.NewPort(func() { r.stream.Wake() })
	return r
}

func (r *remote) accept(stream supervision.Stream) supervision.Handler {
	r.stream = stream
	r.awaitTick()
	return r
}

func (r *remote) session(number uint64) supervision.Recipient {
	return supervision.RecipientFunc(func(commands any) { r.port.Post(order{number, commands.(actors.Commands)}) })
}

func (r *remote) awaitTick() {
	r.timer = r.clock.AfterFunc(r.tick, func() { r.port.Post(tickDue{}) })
}

// onTick counts ticks and not time, so that a pause of this process is not blamed on the peer.
func (r *remote) onTick() {
	if r.silent++; r.silent > silentTicks {
		r.fail(fault.New(fault.Timeout, "the other broker has said nothing for %v", silentTicks*r.tick))
		return
	}
	r.heartbeatIsDue = r.welcomed
	r.awaitTick()
}

func (r *remote) fail(err error) {
	if r.err == nil {
		r.err = err
		r.stream.Abort()
	}
}

func (r *remote) Closed(cause error) {
	r.timer.Stop()
	r.port.Close()
	switch {
	case r.err != nil:
	case cause == nil:
		r.err = errors.New("the connection was cut")
	case errors.Is(cause, io.EOF):
		r.err = errors.New("the other side closed the connection")
	default:
		r.err = cause
	}
	r.pump.Post(hungUp{r.err})
}

func (r *remote) Output(out []byte, room int) ([]byte, bool) {
	r.posted = r.port.Take(r.posted)
	for _, message := range r.posted {
		if o, ok := message.(order); ok {
			r.orders.Push(o)
		} else {
			r.onTick()
		}
	}
	if clear(r.posted); r.err != nil || room == 0 {
		return nil, false
	}
	for len(out) < room && (r.rest.Len() > 0 || r.orders.Len() > 0) {
		out = r.writeNext(out)
	}
	out, r.urgent = append(out, r.urgent...), nil
	if r.heartbeatIsDue && len(out) == 0 {
		out = r.writer.Heartbeat(out)
	}
	r.heartbeatIsDue = false
	return out, false
}

// writeNext writes one frame at most.
func (r *remote) writeNext(out []byte) []byte {
	if r.rest.Len() > 0 {
		out = r.writer.Chunk(out, r.restLink, &r.rest)
		return r.wrote(out)
	}
	o := r.orders.At(0)
	if o.session > r.lastSession {
		r.lastSession = o.session
		return r.writer.OpenSession(out, frame.OpenSession{Session: o.session})
	}
	if len(o.commands) == 0 {
		r.orders.Pop()
		return out
	}
	publish, ok := o.commands[0].(actors.Publish)
	if !ok {
		out, o.commands = r.writeCommand(out, o.session, o.commands[0]), o.commands[1:]
		return out
	}
	m := publish.Messages[r.published]
	if publish.Messages[r.published], r.published = nil, r.published+1; r.published == len(publish.Messages) {
		o.commands, r.published = o.commands[1:], 0
	}
	return r.wrote(r.writeMessage(out, uint64(publish.Link), uint64(publish.Tx), m))
}

func (r *remote) wrote(out []byte) []byte {
	if r.rest.Len() == 0 {
		r.rest = frame.Content{} // Even empty, the slices would pin the message.
	}
	return out
}

// writeMessage takes a piece that has a Format as the preview of a head.
func (r *remote) writeMessage(out []byte, link, tx uint64, m *actors.Message) []byte {
	r.restLink = link
	switch {
	case m.Piece && m.Format != 0:
		r.rest = frame.Content{Body: m.Head}
		return r.writer.Piece(out, frame.Piece{Link: link, BodyBytes: m.LongBytes, Format: uint8(m.Format)}, &r.rest)
	case m.Piece:
		r.rest = frame.Content{Body: m.Body}
		return r.writer.Piece(out, frame.Piece{Link: link}, &r.rest)
	}
	r.rest = frame.Content{Head: m.Head, Body: m.Body}
	return r.writer.Send(out, frame.Send{Link: link, Durable: m.Durable, Terms: frame.Terms{Urgency: m.Urgency}, Tx: tx, Stored: native.StoredOf(m), Past: native.PastOf(m)}, &r.rest)
}

func (r *remote) writeCommand(out []byte, session uint64, command actors.Command) []byte {
	w := &r.writer
	switch c := command.(type) {
	case actors.Identify:
		return w.Identify(out, frame.Identify{Session: session, Request: c.Request, Instance: c.Instance})
	case actors.XA:
		return w.XA(out, frame.XA{Session: session, Request: c.Request, Op: frame.XAOp(c.Op), Tx: uint64(c.Tx), Timeout: c.Timeout, Xid: frame.Xid(c.Xid)})
	case actors.Unsubscribe:
		return w.Unsubscribe(out, frame.Unsubscribe{Session: session, Request: c.Request, Name: c.Name})
	case actors.CloseSession:
		return w.CloseSession(out, frame.CloseSession{Session: session})
	case actors.OpenProducer:
		return w.OpenProducer(out, frame.OpenProducer{
			Session: session, Link: uint64(c.Link), Destination: c.Destination, WindowMessages: actors.MaxWindowMessages, WindowBytes: c.WindowBytes, Relay: true,
			Transfer: uint8(c.Transfer), Into: c.Into,
		})
	case actors.Want:
		return w.Want(out, frame.Want{Link: uint64(c.Link), UsedBytes: c.UsedBytes, NeedBytes: c.NeedBytes})
	case actors.Abort:
		return w.Abort(out, frame.Abort{Link: uint64(c.Link)})
	case actors.OpenConsumer:
		r.inflow = inflow{link: uint64(c.Link)}
		return w.OpenConsumer(out, frame.OpenConsumer{
			Session: session, Link: uint64(c.Link), Source: c.Source, Filter: c.Filter, BodyWindowBytes: r.bodyWindowBytes,
			Subscription: c.Subscription, Durable: c.Durable, Shared: c.Shared, Relay: true,
		})
	case actors.Credit:
		r.inflow.allow(c)
		return w.Credit(out, frame.Credit{Link: uint64(c.Link), LimitMessages: c.LimitMessages, LimitBytes: c.LimitBytes, TakenBytes: c.TakenBytes})
	case actors.Settle:
		return w.Settle(out, frame.Settle{Link: uint64(c.Link), First: c.First, Last: c.Last, Outcome: frame.Outcome(c.Outcome), Tx: uint64(c.Tx)})
	case actors.Fetch:
		r.inflow.fetches++
		r.passPieces()
		return out
	}
	panic(fmt.Sprintf("bridge: no frame for %T", command))
}
