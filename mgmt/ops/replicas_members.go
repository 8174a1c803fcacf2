package ops

import (
	"errors"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/journal/group"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
)

var (
	nodeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)
	hostName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._-]{0,252}$`)
)

// CheckReplica finds what would keep any group from taking a node.
func CheckReplica(in admin.ReplicaSpec) error {
	host, portText, err := net.SplitHostPort(in.Address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	ip, ipErr := netip.ParseAddr(host)
	switch {
	case !nodeName.MatchString(in.Name):
		return invalid("the node's name %.80q must be 1 to 63 letters, digits, dots, hyphens and underscores, and start with a letter or digit", in.Name)
	case in.Name == "hand-over":
		return invalid("a node cannot be named %q, which is a route of the API", in.Name)
	case strings.Contains(in.Address, "@"): // It may be a URL with a password.
		return invalid("the address of %s must be HOST:PORT, with no user", in.Name)
	case err != nil || portErr != nil || port == 0 || ipErr != nil && !hostName.MatchString(host) || strings.ContainsAny(host, ",= "):
		return invalid("the address %.300q must be HOST:PORT, with a port from 1 to 65535", in.Address)
	case ip.IsUnspecified():
		return invalid("the address %q names no machine; give one that the other members can reach", in.Address)
	}
	return nil
}

// group returns the status of a node that is in one.
func (c *call) group() (admin.Replicas, error) {
	status := StatusOf(c.Replicas)
	if status.Mode != admin.ModeReplicated {
		return status, &admin.Error{Kind: admin.ErrConflict, Message: "this broker is not in a group; start it with --node and --replicas"}
	}
	return status, nil
}

func memberOf(status admin.Replicas, name string) (admin.Replica, error) {
	member := status.Member(name)
	if member.Name == "" {
		return member, notFound("replica", name)
	}
	return member, nil
}

func listReplicas(c *call, _ bare.Nothing) (admin.Replicas, error) { return StatusOf(c.Replicas), nil }

func showReplica(c *call, in bare.Name) (admin.Replica, error) {
	return memberOf(StatusOf(c.Replicas), in.Name)
}

// The changes leave it to the group to say who is a member, since the status may be a moment old.

func addReplica(c *call, in admin.ReplicaSpec) (admin.Replica, error) {
	if err := CheckReplica(in); err != nil {
		return admin.Replica{}, err
	}
	if _, err := c.group(); err != nil {
		return admin.Replica{}, err
	}
	if err := c.Replicas.Add(c.ctx, group.Peer{Name: in.Name, Address: in.Address}); err != nil {
		return admin.Replica{}, groupError(err)
	}
	if member := c.Replicas.Status().Member(in.Name); member.Name != "" {
		return member, nil
	}
	return admin.Replica{Name: in.Name, Address: in.Address, State: admin.ReplicaUnreachable}, nil
}

func removeReplica(c *call, in bare.Name) (bare.Nothing, error) {
	_, err := c.group()
	if err == nil {
		err = groupError(c.Replicas.Remove(c.ctx, in.Name))
	}
	return bare.Nothing{}, err
}

func handOver(c *call, in bare.Successor) (admin.HandOver, error) {
	status, err := c.group()
	if err != nil {
		return admin.HandOver{}, err
	}
	successor, err := c.Replicas.HandOver(in.Name)
	return admin.HandOver{From: status.Node, To: successor, API: status.Member(successor).API}, groupError(err)
}

// groupError gives the errors of package group their kinds.
func groupError(err error) error {
	kind := admin.ErrUnavailable
	switch {
	case errors.Is(err, group.ErrUnknownMember):
		kind = admin.ErrNotFound
	case errors.Is(err, group.ErrBadChange):
		kind = admin.ErrConflict
	case !errors.Is(err, group.ErrReopen) && !errors.Is(err, journal.ErrFenced):
		return err
	}
	return &admin.Error{Kind: kind, Message: err.Error(), Cause: err}
}
