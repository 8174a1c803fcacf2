package troupe

import (
	"net"
	"slices"

	"github.com/troupemq/troupe/mgmt/ops"
	"github.com/troupemq/troupe/wire/cluster"
	"github.com/troupemq/troupe/wire/cluster/gossip"
)

// ClusterAddress is where other members reach this one, with the port filled in. It is empty unless the broker is an active member.
func (b *Broker) ClusterAddress() string {
	if t := b.current.Load(); t != nil && t.gossip != nil {
		return t.gossip.Address()
	}
	return ""
}

func (b *Broker) isDraining() bool {
	t := b.serving()
	return t != nil && t.assembly.Draining()
}

// openClusterPort returns nil for a broker that is no member.
func (t *tenure) openClusterPort() (_ *cluster.Surroundings, err error) {
	c := t.config
	if c.ClusterListen == "" {
		return nil, nil
	}
	t.gossip, err = gossip.Open(t.stopping, gossip.Config{
		Listen: c.ClusterListen, Advertise: c.ClusterAdvertise, OwnHost: c.ownHost(), Join: c.Join,
		Secret: c.ClusterSecret, Cert: c.TLSCert, Key: c.TLSKey, CA: c.ReplicaCA, Logger: c.Logger,
	})
	if err != nil {
		return nil, err
	}
	c.Logger.Info("open to the cluster", "address", t.gossip.Address(), "tls", c.TLSCert != "")
	return &cluster.Surroundings{Membership: t.gossip, Network: t.gossip, Advertise: t.gossip.Address(), ClientURLs: t.clientURLs()}, nil
}

func (t *tenure) closeClusterPort() {
	if t.gossip == nil {
		return
	}
	if t.assembly != nil {
		t.gossip.AwaitLeave()
	}
	t.gossip.Close()
}

// clientURLs has one for each kind of listener. The first tenure of a broker that is alone begins before there are any.
func (t *tenure) clientURLs() (urls []string) {
	b := t.broker
	schemes := map[bool]string{false: "troupe://", true: "troupes://"}
	if t.config.Advertise != "" {
		address, overTLS := b.advertised()
		return []string{schemes[overTLS] + address}
	}
	for i, bound := range [][]string{onNetwork(b.addresses), onNetwork(b.tlsAddresses)} {
		if len(bound) == 0 {
			continue
		}
		host, port, _ := net.SplitHostPort(b.reachable(bound[max(0, slices.IndexFunc(bound, func(a string) bool { return !isLoopback(a) }))]))
		if isEveryAddress(host) {
			host, _, _ = net.SplitHostPort(t.gossip.Address())
		}
		urls = append(urls, schemes[i == 1]+net.JoinHostPort(host, port))
	}
	return urls
}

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
