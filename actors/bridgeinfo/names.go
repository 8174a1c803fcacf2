package bridgeinfo

import (
	"strings"

	"github.com/troupemq/troupe/actors"
)

// XidFormat is that of a batch's branches, whichever broker has the bridge. It spells "TRBR".
const XidFormat = 0x54524252

// HasSubscription reports whether b takes from a topic, and so has a durable subscription of its own.
func HasSubscription(b actors.Bridge) bool {
	_, queue, _ := strings.Cut(b.Queue, "::")
	return strings.HasPrefix(b.Queue, actors.TopicPrefix) && queue == ""
}

// SubscriptionOf names that subscription.
func SubscriptionOf(b actors.Bridge) string { return "bridge-" + b.ID }

// SubscriberOf opens that subscription, and creates it if need be.
func SubscriberOf(b actors.Bridge) actors.OpenConsumer {
	return actors.OpenConsumer{Source: b.Queue, Filter: b.Filter, Subscription: SubscriptionOf(b), Durable: true, Shared: true, Relay: true}
}
