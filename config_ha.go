package troupe

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/troupemq/troupe/journal/group"
	"github.com/troupemq/troupe/journal/postgres"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/ops"
	"github.com/troupemq/troupe/wire/cluster"
)

const (
	leastElectionTimeout   = 50 * time.Millisecond
	longestElectionTimeout = time.Minute
)

func (c Config) isReplica() bool { return len(c.Replicas) > 0 }

func (c Config) inDatabase() bool { return postgres.IsURL(c.Journal) }

func (c Config) hasDataDir() bool { return c.Journal != "memory" && !c.inDatabase() }

// takesTurns says that the process is meant to outlast its broker.
func (c Config) takesTurns() bool { return c.Standby || c.isReplica() }

// place is where the journal is, for messages.
func (c Config) place() string {
	if c.inDatabase() {
		return postgres.Redact(c.Journal)
	}
	return c.DataDir
}

func (c Config) peers() (peers []group.Peer) {
	for _, name := range slices.Sorted(maps.Keys(c.Replicas)) {
		peers = append(peers, group.Peer{Name: name, Address: c.Replicas[name]})
	}
	return peers
}

func (c Config) checkAvailability() error {
	switch {
	case c.Advertise != "" && !isDialable(c.Advertise):
		return fmt.Errorf("--advertise %.300q must be a HOST:PORT that clients can reach, such as mq1.example:5672", c.Advertise)
	case c.Standby && c.Journal == "memory":
		return errors.New("--standby waits for a store that it shares, and a journal in memory is none")
	case c.ReplicaCA != "" && c.TLSCert == "" && (c.isReplica() || c.ClusterListen != ""):
		return errors.New("--replica-ca checks the certificates of members, so this one needs its own; give --tls-cert and --tls-key")
	case c.isReplica():
		return c.checkGroup()
	case c.Node != "":
		return errors.New("--node names a member of a group; list them all with --replicas, each as NAME=HOST:PORT")
	case c.ReplicaListen != "" || c.ReplicaCA != "" && c.ClusterListen == "" || c.ElectionTimeout != 0:
		return errors.New("--replica-listen, --replica-ca and --election-timeout are for a member of a group; give --node and --replicas, or for --replica-ca --cluster-listen")
	}
	return nil
}

func (c Config) checkGroup() error {
	switch _, listed := c.Replicas[c.Node]; {
	case c.Standby:
		return errors.New("--replicas excludes --standby: the members of a group share no store, and take over by themselves")
	case c.inDatabase():
		return errors.New("--replicas excludes a postgres:// journal: each member of a group keeps its own copy, in --data")
	case c.Journal == "memory":
		return errors.New("--replicas excludes a journal in memory: each member of a group keeps its own copy, in --data")
	case c.Node == "":
		return errors.New("--replicas needs --node, which says which of them this one is")
	case !listed:
		return fmt.Errorf("--node %.80q is not in --replicas, which must list this node too", c.Node)
	case c.ElectionTimeout < leastElectionTimeout || c.ElectionTimeout > longestElectionTimeout:
		return fmt.Errorf("an --election-timeout of %v is out of range; it is from 50ms to 1m", c.ElectionTimeout)
	}
	nameAt := map[string]string{}
	for _, peer := range c.peers() {
		if err := ops.CheckReplica(admin.ReplicaSpec(peer)); err != nil {
			return fmt.Errorf("--replicas: %w", err)
		}
		if other, taken := nameAt[peer.Address]; taken {
			return fmt.Errorf("--replicas: %s and %s have the same address, %s", other, peer.Name, peer.Address)
		}
		if err := c.checkSecretFor(peer.Address); err != nil {
			return err
		}
		nameAt[peer.Address] = peer.Name
	}
	if own := c.Replicas[c.Node]; slices.Contains(slices.Concat(c.Listen, c.ListenTLS, []string{c.HTTP}), own) {
		return fmt.Errorf("--replicas: the address %s is also that of a listener; a member needs a port of its own for replication", own)
	}
	if c.ReplicaListen == "" {
		return nil
	}
	if _, _, err := net.SplitHostPort(c.ReplicaListen); err != nil {
		return fmt.Errorf("--replica-listen %.300q must be HOST:PORT", c.ReplicaListen)
	}
	return c.checkSecretFor(c.ReplicaListen)
}

func (c Config) checkSecretFor(address string) error {
	if c.ClusterSecret == "" && !isLoopback(address) {
		return fmt.Errorf("--cluster-secret is required, since %s is not on loopback: anybody who can reach a member could read and change its messages", address)
	}
	return nil
}

func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	ip, _ := netip.ParseAddr(host)
	return host == "localhost" || ip.IsLoopback()
}

func isEveryAddress(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return host == "" || ip.IsUnspecified()
}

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
