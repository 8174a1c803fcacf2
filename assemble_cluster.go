package troupe

import (
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/mgmt/notify"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/cluster"
	"github.com/troupemq/troupe/wire/server"
)

func (a *Assembly) joinCluster(config Config) {
	if a.member == nil {
		return
	}
	a.Server.AdvertiseElsewhere(a.elsewhere)
	a.member.Start(cluster.Config{
		TurnClientsAway: a.Server.TurnClientsAway, Clients: a.Server.Clients,
		Config: a.bridges.config, Name: config.MemberName, Secret: config.ClusterSecret, AcceptLink: a.Server.AcceptMember,
		MemberChanged: a.announceMember,
	})
}

// elsewhere is where the clients of a draining member are sent.
func (a *Assembly) elsewhere() (listeners []server.Member) {
	for _, url := range a.member.Elsewhere() {
		scheme, address, _ := strings.Cut(url, "://")
		listeners = append(listeners, server.Member{Address: address, TLS: scheme == "troupes"})
	}
	return listeners
}

func (a *Assembly) leaveCluster() {
	if a.member != nil {
		a.member.Stop()
	}
}

// ClusterStatus has a clusterinfo.Status posted to replyTo, or a *[fault.Error] if the broker is no member or has stopped.
func (a *Assembly) ClusterStatus(replyTo supervision.Recipient) {
	if a.member == nil {
		replyTo.Post(errNoMember)
		return
	}
	a.member.Status(replyTo)
}

// SetDraining begins to drain the member, or has it resume. Once that is on disk, replyTo gets an [actors.Done].
func (a *Assembly) SetDraining(draining bool, replyTo supervision.Recipient) {
	if a.member == nil {
		replyTo.Post(actors.Done{Err: errNoMember})
		return
	}
	a.member.SetDraining(draining, replyTo)
}

// Draining reports whether the broker is a member that is draining or drained.
func (a *Assembly) Draining() bool { return a.member != nil && a.member.Draining() }

var errNoMember = fault.New(fault.InvalidValue, "this broker is no member of a cluster; start it with --cluster-listen")

func (a *Assembly) announceMember(before, now clusterinfo.Member, _ bool) {
	if notice, told := notify.MemberChange(before, now); told {
		a.Actors.Notify(notice)
	}
}
