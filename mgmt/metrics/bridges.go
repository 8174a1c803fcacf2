package metrics

import "github.com/troupemq/troupe/mgmt/admin"

// Only an operator names a bridge, so each has series of its own.
var (
	bridgeState    = gauge("bridge_state", "1 for the state that a bridge is in.", "bridge", "state")
	bridgeInDoubt  = gauge("bridge_transactions_in_doubt", "Transactions of a bridge that wait for another broker or an operator.", "bridge")
	bridgeMoved    = counter("bridge_messages_moved", "Messages that have crossed a bridge.", "bridge")
	bridgeBytes    = counter("bridge_moved_bytes", "The sizes of those messages.", "bridge")
	bridgeRefused  = counter("bridge_messages_refused", "Messages that a bridge's destination has refused.", "bridge")
	bridgeConnects = counter("bridge_connections", "Attempts that have got a bridge running.", "bridge")
	bridgeFailures = counter("bridge_failures", "Attempts of a bridge that have ended in an error.", "bridge")
)

func (c *collector) collectBridges(s scrape) {
	for _, b := range c.BridgeStatuses(c.Core.Definitions().Bridges) {
		for _, state := range bridgeStates {
			put(s, bridgeState, oneIf(b.State == state), b.Name, state)
		}
		put(s, bridgeInDoubt, b.InDoubtCount, b.Name)
		put(s, bridgeMoved, b.MessagesMoved, b.Name)
		put(s, bridgeBytes, b.MovedBytes, b.Name)
		put(s, bridgeRefused, b.MessagesRefused, b.Name)
		put(s, bridgeConnects, b.Connections, b.Name)
		put(s, bridgeFailures, b.Failures, b.Name)
	}
}

var bridgeStates = []string{admin.BridgeConnecting, admin.BridgeRunning, admin.BridgeBlocked, admin.BridgeRetrying, admin.BridgePaused}
