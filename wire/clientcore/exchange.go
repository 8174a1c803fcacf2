package clientcore

import (
	"strconv"

	"github.com/troupemq/troupe/actors/fault"
)

// exchanges is a connection's requests that await their replies, which all come to one temporary queue.
type exchanges struct {
	queue   *Temporary
	replies *Subscription
	count   uint64
	byID    map[string]*exchange
	waiting line
}

// An exchange is one request and its reply.
type exchange struct {
	all  *exchanges
	id   string
	call *Call
	send Call
}

// OpenReplies ends call when [Conn.Request] may be used. It does nothing if that is so already.
func (c *Conn) OpenReplies(call *Call) {
	switch x := &c.exchanges; {
	case x.queue == nil || x.queue.err != nil:
		x.queue, x.replies = c.OpenTemporary(false, call), nil
	case x.queue.name == "":
		call.start()
		x.queue.opening.push(call)
	default:
		call.start()
		call.finish(nil)
	}
}

// Request sends m with the connection's own ReplyTo and, unless it has one, a
// new CorrelationID. It ends call with the first reply that has that id, as
// [Call.Delivery], which needs no ack. A reply that nobody awaits is dropped.
func (c *Conn) Request(destination string, m Message, call *Call) {
	call.start()
	x := &c.exchanges
	switch {
	case x.queue != nil && x.queue.err != nil:
		call.finish(x.queue.err)
	case x.queue == nil || x.queue.name == "":
		call.finish(fault.New(fault.WrongState, "the queue for replies has not been opened"))
	case m.ReplyTo != "":
		call.finish(fault.New(fault.InvalidValue, "a request is given its ReplyTo; leave that empty"))
	case x.byID[m.CorrelationID] != nil:
		call.finish(fault.New(fault.InvalidValue, "another request with the correlation id %.64q awaits its reply", m.CorrelationID))
	}
	if call.done {
		return
	}
	if x.replies == nil || x.replies.err != nil {
		x.replies = c.Subscribe(x.queue.name, SubscriptionConfig{PrefetchMessages: DefaultPrefetchMessages, AutoAckBatch: 1, UnconfirmedAcks: true}, nil)
	}
	for m.ReplyTo = x.queue.name; m.CorrelationID == "" || x.byID[m.CorrelationID] != nil; {
		x.count++
		m.CorrelationID = x.queue.name + "/" + strconv.FormatUint(x.count, 10)
	}
	if x.byID == nil {
		x.byID = map[string]*exchange{}
	}
	e := &exchange{all: x, id: m.CorrelationID, call: call}
	x.byID[e.id], call.follower = e, e
	x.waiting.push(call)
	e.send.Notify = func() {
		if e.send.Err != nil && e.call != nil {
			e.call.finish(e.send.Err)
		}
	}
	c.SharedProducer(destination).Send(m, &e.send)
	c.wake()
}

// ended withdraws a request that has yet to go.
func (e *exchange) ended(_ *Call, err error) error {
	e.call = nil
	delete(e.all.byID, e.id)
	e.send.Cancel(ErrClosed)
	return err
}

// match hands out the replies that have come.
func (x *exchanges) match() {
	s := x.replies
	if s == nil {
		return
	}
	for s.Buffered() > 0 {
		var reply Call
		if s.Receive(&reply); reply.Err != nil {
			break
		}
		if e := x.byID[reply.Delivery.CorrelationID]; e != nil {
			e.call.Delivery = reply.Delivery
			e.call.finish(nil)
		}
	}
	s.acks.anyUnconfirmed = false // The queue does not outlast the connection, so its acks leave nothing in doubt.
	if s.err != nil {
		x.fail(s.err)
	}
}

func (x *exchanges) fail(err error) { x.waiting.finishAll(err) }
