package troupe

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/cluster"
	"github.com/troupemq/troupe/wire/server"
)

func (c Config) checkCluster() error {
	switch _, _, err := net.SplitHostPort(c.ClusterListen); {
	case len(c.MemberName) > cluster.MaxNameBytes || !utf8.ValidString(c.MemberName) || strings.ContainsFunc(c.MemberName, unicode.IsControl):
		return fmt.Errorf("--member-name %.80q must be text of at most %d bytes", c.MemberName, cluster.MaxNameBytes)
	case c.ClusterListen == "" && (len(c.Join) > 0 || c.ClusterAdvertise != ""):
		return errors.New("--join and --cluster-advertise are for a member of a cluster; give --cluster-listen, the HOST:PORT at which the others reach this one")
	case c.ClusterListen == "":
		return nil
	case err != nil:
		return fmt.Errorf("--cluster-listen %.300q must be HOST:PORT, such as 0.0.0.0:7946", c.ClusterListen)
	case c.ClusterAdvertise != "" && !isDialable(c.ClusterAdvertise):
		return fmt.Errorf("--cluster-advertise %.300q must be a HOST:PORT that other members can reach", c.ClusterAdvertise)
	}
	for _, address := range c.Join {
		if !isDialable(address) {
			return fmt.Errorf("--join %.300q must be the HOST:PORT of another member's --cluster-listen", address)
		}
		if err := c.checkSecretFor(address); err != nil {
			return err
		}
	}
	return c.checkSecretFor(c.ClusterListen)
}

func isDialable(address string) bool {
	host, port, _ := net.SplitHostPort(address)
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number != 0 && !isEveryAddress(host)
}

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

// IsMember reports whether the broker is a member of a cluster.
func (a *Assembly) IsMember() bool { return a.member != nil }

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
