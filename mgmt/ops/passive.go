package ops

import (
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
)

// A Passive answers for a node that runs no broker. The users are in the
// journal, which it cannot read, so it tells only what needs no login.
type Passive struct {
	Describe func() admin.Server
	Node     Replicas
}

// Answers reports whether [Passive.Do] carries the operation out.
func (p *Passive) Answers(operation string) bool {
	return operation == "server.show" || operation == "replica.list" || operation == "replica.show"
}

// Do takes an input of the operation's own type. Its errors are all *admin.Error.
func (p *Passive) Do(operation string, input any) (any, error) {
	switch status := StatusOf(p.Node); operation {
	case "server.show":
		return Placed(p.Describe(), status), nil
	case "replica.list":
		return status, nil
	case "replica.show":
		member, err := memberOf(status, input.(bare.Name).Name)
		if err != nil {
			return nil, ErrorOf(err)
		}
		return member, nil
	}
	return nil, p.Refusal()
}

// Refusal is the answer to everything else.
func (p *Passive) Refusal() *admin.Error {
	refusal := NotActive(StatusOf(p.Node))
	refusal.Cause = fault.NotActive
	return refusal
}
