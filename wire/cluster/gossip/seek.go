package gossip

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/troupemq/troupe/actors/clusterinfo"
)

const firstRetry, longestRetry = 100 * time.Millisecond, 3 * time.Second

// A target is an address that is joined whenever no live node is known there. Memberlist
// itself gives up on the dead, so this is what mends a partition. The Gossip's lock guards it.
type target struct {
	address string
	stop    context.CancelFunc
	joined  bool
	err     string
	erredAt time.Time
	// warned has the kinds of error that the log has had since the last success.
	warned []string
}

func (t *target) describe() clusterinfo.Join {
	return clusterinfo.Join{Address: t.address, Joined: t.joined, LastError: t.err, LastErrorAt: t.erredAt}
}

// Seek implements [cluster.Membership].
func (g *Gossip) Seek(addresses []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for address, t := range g.sought {
		if !slices.Contains(addresses, address) {
			if delete(g.sought, address); t.stop != nil {
				t.stop()
			}
		}
	}
	for _, address := range addresses {
		if g.sought[address] == nil && g.findJoin(address) < 0 {
			g.sought[address] = &target{address: address}
			g.pursue(g.sought[address])
		}
	}
}

// maxJoins bounds what [Gossip.Join] adds to.
const maxJoins = 256

func (g *Gossip) findJoin(address string) int {
	return slices.IndexFunc(g.joins, func(t *target) bool { return t.address == address })
}

// Join adds to [Config.Join].
func (g *Gossip) Join(address string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.findJoin(address) >= 0 {
		return nil
	} else if len(g.joins) >= maxJoins {
		return fmt.Errorf("this member has %d addresses to join already; forget some", len(g.joins))
	}
	t := &target{address: address}
	g.joins = append(g.joins, t)
	g.pursue(t)
	g.tell()
	return nil
}

// Unjoin takes an address out of [Config.Join], if it is there.
func (g *Gossip) Unjoin(address string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for i := g.findJoin(address); i >= 0; i = g.findJoin(address) {
		if stop := g.joins[i].stop; stop != nil {
			stop()
		}
		g.joins = slices.Delete(g.joins, i, i+1)
		g.tell()
	}
}

func (g *Gossip) beginSeeking(list *memberlist.Memberlist) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.list = list
	for _, t := range g.joins {
		g.pursue(t)
	}
	for _, t := range g.sought {
		g.pursue(t)
	}
}

func (g *Gossip) pursue(t *target) {
	if g.list == nil || g.leaving.Err() != nil {
		return
	}
	ctx, stop := context.WithCancel(g.leaving)
	t.stop = stop
	g.running.Go(func() {
		var found []string
		for pause := firstRetry; ; pause = min(2*pause, longestRetry) {
			var err error
			if !g.knowsAny(found) {
				found, err = g.join(ctx, t.address)
			}
			if ctx.Err() != nil {
				return
			}
			g.note(t, err)
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
		}
	})
}

func (g *Gossip) knowsAny(addresses []string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, n := range g.alive {
		if slices.Contains(addresses, n.Address) {
			return true
		}
	}
	return false
}

// join returns what address stands for. It resolves a name itself, since memberlist's look-up cannot be cut short.
func (g *Gossip) join(ctx context.Context, address string) (found []string, err error) {
	places, err := resolve(ctx, address)
	for _, place := range places {
		if place != g.address {
			found = append(found, place.String())
		}
	}
	if len(found) == 0 {
		return nil, err
	}
	if _, err = g.list.Join(found); err != nil {
		return found, explain(err)
	}
	return found, nil
}

func resolve(ctx context.Context, address string) (places []netip.AddrPort, err error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := net.DefaultResolver.LookupPort(ctx, "tcp", portText)
	if err != nil {
		return nil, err
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	for _, ip := range ips {
		places = append(places, netip.AddrPortFrom(ip.Unmap(), uint16(port)))
	}
	// A name that has both kinds of address is bound by its IPv4 one.
	if i := slices.IndexFunc(places, func(p netip.AddrPort) bool { return p.Addr().Is4() }); i > 0 {
		places[0], places[i] = places[i], places[0]
	}
	return places, err
}

// explain goes by the text, which is all that memberlist keeps of a cause.
func explain(err error) error {
	text := err.Error()
	if _, cause, ok := strings.Cut(text, "* failed to join "); ok {
		cause, _, _ = strings.Cut(cause, "\n")
		_, text, _ = strings.Cut(cause, ": ")
	}
	switch {
	case strings.Contains(text, "could decrypt"):
		text = "the two ends differ in their --cluster-secret"
	case strings.Contains(text, "TLS"):
	case strings.HasSuffix(text, "EOF") || strings.Contains(text, "reset by peer") || strings.Contains(text, "broken pipe") || strings.Contains(text, "not encrypted"):
		text = "what listens there does not answer as a member; check that it is a --cluster-listen port, and that either all members have --tls-cert or none has"
	}
	return errors.New(text)
}

const maxWarnings = 8

// kindOf leaves out the start of a network's error, which may name a port that differs at each try.
func kindOf(err error) string {
	text := err.Error()
	return text[strings.LastIndex(text, ":")+1:]
}

func (g *Gossip) note(t *target, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	before := *t
	if t.joined = err == nil; err != nil {
		t.err, t.erredAt = err.Error(), time.Now()
	}
	if !slices.Contains(g.joins, t) || t.joined && before.joined {
		return
	}
	if err == nil {
		t.warned = nil
	} else if kind := kindOf(err); !slices.Contains(t.warned, kind) && len(t.warned) < maxWarnings {
		t.warned = append(t.warned, kind)
		g.config.Logger.Warn("cannot join a member, and will go on trying", "address", t.address, "error", err)
	}
	g.tell()
}
