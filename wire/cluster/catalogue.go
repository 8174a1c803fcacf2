package cluster

// catalogue is the part that has the clustered addresses and queues exist on each member.
type catalogue struct {
	idlePart
	agent *agent
}

func newCatalogue(a *agent) *catalogue { return &catalogue{agent: a} }
