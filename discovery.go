package troupe

import (
	"errors"
	"fmt"
	"slices"

	"github.com/troupemq/troupe/mgmt/metrics"
	"github.com/troupemq/troupe/wire/discovery"
)

func (c Config) checkDiscovery() error {
	switch {
	case c.Discovery == "" && c.DiscoveryAddress != "":
		return errors.New("--discovery-address needs --discovery, which names the group to answer for")
	case c.Discovery == "":
		return nil
	case c.Advertise == "" && len(onNetwork(slices.Concat(c.Listen, c.ListenTLS))) == 0:
		return errors.New("--discovery has no URL to answer with; give --listen or --listen-tls a HOST:PORT")
	}
	if err := discovery.CheckGroup(c.Discovery); err != nil {
		return fmt.Errorf("--discovery: %w", err)
	}
	if _, err := discovery.ParseAddress(c.DiscoveryAddress); err != nil {
		return fmt.Errorf("--discovery-address: %w", err)
	}
	return nil
}

// serveDiscovery comes after the listeners, and like them outlasts the tenures.
func (b *Broker) serveDiscovery() error {
	c := b.config
	if c.Discovery == "" {
		return nil
	}
	address, _ := discovery.ParseAddress(c.DiscoveryAddress) // It has been checked.
	responder, err := discovery.Listen(discovery.Config{Group: c.Discovery, Address: address, Secret: c.ClusterSecret, Describe: b.discovered})
	if err != nil {
		return fmt.Errorf("--discovery: %w", err)
	}
	b.responder.Store(responder)
	c.Logger.Info("discoverable", "group", c.Discovery, "at", address, "signed", c.ClusterSecret != "")
	return nil
}

func (b *Broker) discovered() discovery.Answer {
	a := discovery.Answer{Node: b.config.Node, Active: b.Active() && !b.isDraining()}
	add := func(address string, overTLS bool) {
		if overTLS {
			a.URLs = append(a.URLs, "troupes://"+address)
		} else {
			a.URLs = append(a.URLs, "troupe://"+address)
		}
	}
	if b.config.Advertise != "" {
		add(b.advertised())
	} else {
		for i, bound := range [][]string{b.addresses, b.tlsAddresses} {
			bound = onNetwork(bound)
			if len(bound) > 0 { // The first that another machine can reach, or else the first.
				add(b.reachable(bound[max(0, slices.IndexFunc(bound, func(a string) bool { return !isLoopback(a) }))]), i == 1)
			}
		}
	}
	for _, m := range b.members() {
		if m.Address != "" {
			add(m.Address, m.TLS)
		}
	}
	return a
}

func (b *Broker) discoveryCounts() metrics.Discovery {
	return func() (answered, ignored, dropped int64, on bool) {
		if responder := b.responder.Load(); responder != nil {
			counts := responder.Counts()
			return counts.Answered, counts.Ignored, counts.Dropped, true
		}
		return 0, 0, 0, false
	}
}
