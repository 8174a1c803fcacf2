package troupe

import (
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/mgmt/notify"
	"github.com/troupemq/troupe/mgmt/ops"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/cluster"
)

// A managedMember holds an operator's address to the rules for --join.
type managedMember struct {
	*cluster.Member
	config Config
}

func (t *tenure) managedMember() ops.Member {
	if t.assembly.member == nil {
		return nil
	}
	return managedMember{t.assembly.member, t.broker.config}
}

func (m managedMember) Join(address string, replyTo supervision.Recipient) {
	m.config.Join = []string{address}
	if err := m.config.checkCluster(); err != nil {
		replyTo.Post(actors.Done{Err: fault.New(fault.InvalidValue, "%v", err)})
		return
	}
	m.Member.Join(address, replyTo)
}

func (a *Assembly) announceMember(before, now clusterinfo.Member, _ bool) {
	if notice, told := notify.MemberChange(before, now); told {
		a.Actors.Notify(notice)
	}
}
