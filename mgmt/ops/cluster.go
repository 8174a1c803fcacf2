package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
	"github.com/troupemq/troupe/supervision"
)

// A Member is a broker's place in a scale-out cluster. The changes are answered with an [actors.Done].
type Member interface {
	// Status is answered with a [clusterinfo.Status], and Examine with a [clusterinfo.Outlook].
	Status(replyTo supervision.Recipient)
	Examine(queues []actors.Queue, replyTo supervision.Recipient)
	SetDraining(draining bool, replyTo supervision.Recipient)
	Forget(id string, replyTo supervision.Recipient)
	// Join and Unjoin change the addresses that it keeps trying.
	Join(address string) error
	Unjoin(address string)
}

var errNoMember = fault.New(fault.WrongState, "this broker is no member of a cluster; start it with --cluster-listen")

// ClusterStatus is empty for a broker that is no member.
func (m *Manager) ClusterStatus(ctx context.Context) (clusterinfo.Status, error) {
	if m.Cluster == nil {
		return clusterinfo.Status{}, nil
	}
	answer, err := Await[any](ctx, m, m.Cluster.Status)
	if refusal, refused := answer.(*fault.Error); refused {
		err = refusal
	}
	status, _ := answer.(clusterinfo.Status)
	return status, err
}

func describeMembers(s clusterinfo.Status) []admin.ClusterMember {
	if s.Self.ID == "" {
		return []admin.ClusterMember{}
	}
	members := mapped(append([]clusterinfo.Member{s.Self}, s.Members...), func(m clusterinfo.Member) admin.ClusterMember {
		return admin.ClusterMember{
			Name: m.Name, ID: m.ID, Self: m.ID == s.Self.ID, State: string(m.State), Since: m.Since.UTC(), Address: m.Address,
			ClientURLs: copied(m.ClientURLs), LastError: m.LastError, LastErrorTime: m.LastErrorAt.UTC(),
		}
	})
	slices.SortFunc(members, func(a, b admin.ClusterMember) int { return strings.Compare(memberKey(a), memberKey(b)) })
	return members
}

// memberKey has the id, since a member that has lost its data comes back as another of the same name.
func memberKey(m admin.ClusterMember) string { return m.Name + "\x00" + m.ID }

func showCluster(c *call, _ bare.Nothing) (admin.Cluster, error) {
	s, err := c.ClusterStatus(c.ctx)
	return admin.Cluster{
		State: cmp.Or(string(s.Self.State), admin.NoMember), Name: s.Self.Name, ID: s.Self.ID, Members: describeMembers(s),
		LinkCount: len(s.Links), MessagesMoved: int64(s.Totals.Moved), MovedBytes: int64(s.Totals.MovedBytes), InDoubtCount: s.Totals.InDoubt,
		Joins: mapped(s.Joins, func(j clusterinfo.Join) admin.ClusterJoin {
			return admin.ClusterJoin{Address: j.Address, Joined: j.Joined, LastError: j.LastError}
		}),
		Conflicts: mapped(s.Conflicts, func(one clusterinfo.Conflict) admin.ClusterConflict {
			return admin.ClusterConflict{Name: one.Name, Member: one.Peer, Detail: one.Detail}
		}),
		Remaining: mapped(s.Blockers, func(b clusterinfo.Blocker) admin.ClusterRemainder { return admin.ClusterRemainder(b) }),
	}, err
}

func listMembers(c *call, in admin.Page) (out admin.ClusterMembers, _ error) {
	s, err := c.ClusterStatus(c.ctx)
	if err == nil {
		out.Members, out.Next, err = pageOf(in, describeMembers(s), memberKey)
	}
	return out, err
}

func listLinks(c *call, in admin.Page) (out admin.ClusterLinks, _ error) {
	s, err := c.ClusterStatus(c.ctx)
	if err != nil {
		return out, err
	}
	links := mapped(s.Links, func(l clusterinfo.Link) admin.ClusterLink {
		return admin.ClusterLink{
			Queue: l.Queue, Member: l.Peer, MemberID: l.PeerID, State: string(l.State), Since: l.Since.UTC(), LastError: l.LastError, LastErrorTime: l.LastErrorAt.UTC(),
			MessagesMoved: int64(l.Moved), MovedBytes: int64(l.MovedBytes), InDoubtCount: l.InDoubt,
		}
	})
	out.Links, out.Next, err = pageOf(in, links, func(l admin.ClusterLink) string { return l.Queue + "\x00" + l.Member + "\x00" + l.MemberID })
	return out, err
}

func (c *call) changeMember(ask func(replyTo supervision.Recipient)) (admin.Cluster, error) {
	if c.Cluster == nil {
		return admin.Cluster{}, errNoMember
	}
	if _, err := c.done(ask); err != nil {
		return admin.Cluster{}, err
	}
	return showCluster(c, bare.Nothing{})
}

func drain(draining bool) func(*call, bare.Nothing) (admin.Cluster, error) {
	return func(c *call, _ bare.Nothing) (admin.Cluster, error) {
		return c.changeMember(func(replyTo supervision.Recipient) { c.Cluster.SetDraining(draining, replyTo) })
	}
}

func joinCluster(c *call, in bare.JoinSpec) (admin.Cluster, error) {
	if c.Cluster == nil {
		return admin.Cluster{}, errNoMember
	}
	if err := c.Cluster.Join(in.Address); err != nil {
		return admin.Cluster{}, invalid("%v", err)
	}
	return showCluster(c, bare.Nothing{})
}

// forgetMember also takes an address that was to be joined, and where nobody has been met.
func forgetMember(c *call, in bare.MemberName) (admin.Cluster, error) {
	s, err := c.ClusterStatus(c.ctx)
	if err != nil || c.Cluster == nil {
		return admin.Cluster{}, cmp.Or[error](err, errNoMember)
	}
	members := describeMembers(s)
	gone, err := goneMember(slices.Clone(members), in.Name)
	if errors.Is(err, fault.NotFound) && slices.ContainsFunc(s.Joins, func(j clusterinfo.Join) bool { return j.Address == in.Name && !j.Joined }) {
		c.Cluster.Unjoin(in.Name)
		return showCluster(c, bare.Nothing{})
	} else if err != nil {
		return admin.Cluster{}, err
	}
	if !slices.ContainsFunc(members, func(m admin.ClusterMember) bool { return m.Address == gone.Address && m.ID != gone.ID }) {
		c.Cluster.Unjoin(gone.Address)
	}
	return c.changeMember(func(replyTo supervision.Recipient) { c.Cluster.Forget(gone.ID, replyTo) })
}

// goneMember passes over a member that is present, which may have taken the name of one that is gone.
func goneMember(members []admin.ClusterMember, name string) (none admin.ClusterMember, _ error) {
	named := slices.DeleteFunc(members, func(m admin.ClusterMember) bool { return m.Name != name && m.ID != name && m.Address != name })
	if len(named) == 0 {
		return none, notFound("member", name)
	}
	state := named[0].State
	gone := slices.DeleteFunc(named, func(m admin.ClusterMember) bool {
		return m.State != admin.MemberUnreachable && m.State != admin.MemberLeft
	})
	switch len(gone) {
	case 0:
		return none, fault.New(fault.WrongState, "the member %q is %s, and only one that is gone can be forgotten; drain it and stop it", name, state)
	case 1:
		return gone[0], nil
	}
	return none, fault.New(fault.WrongState, "several members are called %q; give one of the ids %s", name,
		strings.Join(mapped(gone, func(m admin.ClusterMember) string { return m.ID }), ", "))
}
