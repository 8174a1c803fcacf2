package cluster

// queues is the part that moves messages toward the members that have consumers for them.
type queues struct {
	idlePart
	agent *agent
}

func newQueues(a *agent) *queues { return &queues{agent: a} }
