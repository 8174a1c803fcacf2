package gossip

import (
	"context"
	"fmt"
	"net"
	"net/netip"
)

// advertised is where the others are to reach a node that has bound this.
func (c Config) advertised(ctx context.Context, bound netip.AddrPort) (netip.AddrPort, error) {
	if c.Advertise != "" {
		places, err := resolve(ctx, c.Advertise)
		if err != nil {
			return bound, fmt.Errorf("--cluster-advertise: %w", err)
		}
		return places[0], nil
	}
	ip := bound.Addr().Unmap()
	if ip.IsUnspecified() {
		ip = c.ownIP(ctx)
	}
	return netip.AddrPortFrom(ip, bound.Port()), nil
}

// ownIP passes over loopback while it can, since a member on another machine may join later.
func (c Config) ownIP(ctx context.Context) netip.Addr {
	if c.OwnHost != "" {
		if places, err := resolve(ctx, net.JoinHostPort(c.OwnHost, "0")); err == nil && !places[0].Addr().IsLoopback() {
			return places[0].Addr()
		}
	}
	for _, address := range c.Join {
		// This asks for a route, and sends nothing.
		if socket, err := new(net.Dialer).DialContext(ctx, "udp", address); err == nil {
			ip := socket.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()
			if _ = socket.Close(); !ip.IsLoopback() {
				return ip
			}
		}
	}
	own, _ := net.InterfaceAddrs() // Without any, there is loopback.
	return firstReachable(own)
}

// firstReachable prefers IPv4.
func firstReachable(own []net.Addr) netip.Addr {
	best := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	for _, address := range own {
		prefix, err := netip.ParsePrefix(address.String())
		if ip := prefix.Addr(); err == nil && ip.IsGlobalUnicast() && (best.IsLoopback() || ip.Is4() && !best.Is4()) {
			best = ip
		}
	}
	return best
}
