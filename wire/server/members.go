package server

import (
	"hash/crc32"
	"net"
	"net/netip"
	"strings"

	"github.com/troupemq/troupe/wire/protocol"
)

// A Member is a listener of one of the nodes that stand in for each other.
type Member = protocol.Member

// Advertise has clients told of the members, this node included. Call it before the first Accept.
// The function is called on any goroutine, at each login and about once a second for each
// connection. It must not block, and what it returns is only read.
func (s *Server) Advertise(members func() []Member) { s.members = members }

// Members implements [protocol.Door]. A client that has not come over the network is not sent out onto it.
func (c *conn) Members() (alike []Member) {
	members, unwelcome := c.server.members, c.isUnwelcome()
	if unwelcome {
		members = c.server.elsewhere
	}
	if members == nil || !c.isClient() || strings.HasPrefix(c.stream.Remote(), "unix:") {
		return nil
	}
	for _, m := range members() {
		if m.TLS == (c.way == overTLS) && c.canReach(m.Address) {
			alike = append(alike, m)
		}
	}
	if unwelcome && len(alike) > 0 { // This spreads the clients over the others.
		alike[crc32.ChecksumIEEE([]byte(c.stream.Remote()))%uint32(len(alike))].Active = true
	}
	return alike
}

// canReach keeps a client on another machine from being sent to whatever listens on its own.
func (c *conn) canReach(address string) bool {
	if address == "" || strings.HasPrefix(address, "unix:") {
		return false
	}
	host, _, err := net.SplitHostPort(address)
	ip, _ := netip.ParseAddr(host)
	own := err == nil && (host == "" || host == "localhost" || ip.IsLoopback() || ip.IsUnspecified())
	return !own || isLocal(c.stream.Remote())
}
