package troupe

import (
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/mgmt/notify"
	"github.com/troupemq/troupe/mgmt/ops"
	"github.com/troupemq/troupe/wire/cluster"
	"github.com/troupemq/troupe/wire/cluster/gossip"
)

// A managedMember is the agent with its membership, as an operator has them.
type managedMember struct {
	*cluster.Member
	gossip *gossip.Gossip
	config Config
}

func (t *tenure) managedMember() ops.Member {
	if t.assembly.member == nil {
		return nil
	}
	return managedMember{t.assembly.member, t.gossip, t.broker.config}
}

// Join holds the address to the rules for --join.
func (m managedMember) Join(address string) error {
	m.config.Join = []string{address}
	if err := m.config.checkCluster(); err != nil {
		return err
	}
	return m.gossip.Join(address)
}

func (m managedMember) Unjoin(address string) { m.gossip.Unjoin(address) }

func (a *Assembly) announceMember(before, now clusterinfo.Member, _ bool) {
	if notice, told := notify.MemberChange(before, now); told {
		a.Actors.Notify(notice)
	}
}
