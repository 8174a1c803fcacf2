package bridge

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

const queuePrefix = "queue://"

// split takes a destination apart. The queue is empty unless it is named as ADDRESS::QUEUE.
func split(destination string) (address, queue string) {
	address, queue, _ = strings.Cut(strings.TrimPrefix(strings.TrimPrefix(destination, queuePrefix), actors.TopicPrefix), "::")
	return address, queue
}

// feeds reports whether what is sent to one destination of a broker may reach a consumer of another.
func feeds(to, from string) bool {
	toAddress, toQueue := split(to)
	fromAddress, fromQueue := split(from)
	return toAddress == fromAddress && (toQueue == "" || toQueue == cmp.Or(fromQueue, fromAddress))
}

// consumerOf opens b's source. A bare name must be a queue's, since a subscription that is not durable would lose messages.
func consumerOf(b actors.Bridge) actors.OpenConsumer {
	if bridgeinfo.HasSubscription(b) {
		return bridgeinfo.SubscriberOf(b)
	}
	c := actors.OpenConsumer{Source: b.Queue, Filter: b.Filter, Relay: true}
	if !strings.Contains(b.Queue, "://") && !strings.Contains(b.Queue, "::") {
		c.Source = queuePrefix + b.Queue
	}
	return c
}

// A subscriber is an attempt that only creates the subscription of a bridge that pushes, or deletes it if the
// bridge is leaving. It needs no other broker, so a topic's messages wait for one that cannot be reached.
type subscriber struct{ *attempt }

func (s subscriber) Receive(ctx *supervision.Context, message any) {
	var err *fault.Error
	switch m := message.(type) {
	case supervision.Started:
		var command actors.Command = actors.Unsubscribe{Request: 2, Name: bridgeinfo.SubscriptionOf(s.bridge)}
		if !s.leaving {
			command = consumerOf(s.bridge)
		}
		s.openSession(1, ctx.Self()).Post(actors.Commands{actors.Identify{Request: 1, Instance: instanceOf(s.bridge, sourceRole)}, command})
		return
	case actors.LinkOpened:
	case actors.LinkClosed:
		err = m.Err
	case actors.SessionClosed:
		err = m.Err
	case actors.Answer:
		if m.Request == 1 {
			return
		}
		if m.Err != nil && m.Err.Code != fault.NotFound {
			err = m.Err
		}
	default:
		return
	}
	if err != nil {
		s.end(ctx, fmt.Errorf("this broker: %w", err))
	}
	s.end(ctx, nil)
}

func (subscriber) Flush(*supervision.Context) {}
