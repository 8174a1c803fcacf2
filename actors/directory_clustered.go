package actors

import "strings"

// isClustered reports whether the members of a cluster share q, were this broker one. It is set
// before q starts, and changes only with the settings, just before q gets a [newPolicy].
func (q *queueInfo) isClustered() bool { return q.clustered.Load() }

func (d *directory) classify(q *queueInfo) {
	q.clustered.Store(q.name != "" && !q.temporary && !q.isShadow() && !IsOutbox(q.name) && !isBridgeSubscription(q) && d.settings().clusters(q.address))
}

// isBridgeSubscription goes by the name, since the bridge may be another broker's.
func isBridgeSubscription(q *queueInfo) bool {
	id, ok := strings.CutPrefix(q.name, "bridge-")
	return ok && q.naming == shared && len(id) == 32 && strings.Trim(id, "0123456789abcdef") == ""
}
