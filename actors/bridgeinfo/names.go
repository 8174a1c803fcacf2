package bridgeinfo

import (
	"strings"

	"github.com/troupemq/troupe/actors"
)

// XidFormat is that of a batch's branches, whichever broker has the bridge. It spells "TRBR".
const XidFormat = actors.RelayXidFormat

// LinkPrefix begins the id of a link between the members of a cluster, which is a bridge that has no definition.
const LinkPrefix = actors.LinkXidPrefix

// LinkEnds returns the members that a branch of a link's batch is between.
func LinkEnds(xid actors.Xid) (source, sink string, ok bool) {
	_, ends, _ := strings.Cut(xid.Branch, ":")
	source, sink, ok = strings.Cut(ends, ">")
	return source, sink, ok && xid.Format == XidFormat && strings.HasPrefix(xid.Global, LinkPrefix)
}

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
