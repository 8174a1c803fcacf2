package bridge_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/bridge"
	"github.com/troupemq/troupe/wire/formats"
	"github.com/troupemq/troupe/wire/internal/brokertest/fleet"
)

// A twoSites is a fleet of two brokers with a bridge between them.
type twoSites struct {
	*fleet.Fleet
	// near has the bridge.
	near, far *site
	// source and sink are those two, in the bridge's direction.
	source, sink *site
	bridges      []actors.Bridge
	// impostors answer at their addresses in place of a broker.
	impostors map[string]supervision.Acceptor
}

type site struct {
	*twoSites
	*fleet.Node
	running *bridge.Bridges
}

// newSites has a bridge from "out" to "in", which is not started yet.
func newSites(tb testing.TB, seed uint64, pull bool, source, sink troupe.Config) *twoSites {
	r := &twoSites{Fleet: fleet.New(tb, seed, 5*time.Millisecond)}
	r.source, r.sink = &site{twoSites: r, Node: r.NewNode("source", source)}, &site{twoSites: r, Node: r.NewNode("sink", sink)}
	if r.near, r.far = r.source, r.sink; pull {
		r.near, r.far = r.sink, r.source
	}
	r.source.boot()
	r.sink.boot()
	tb.Cleanup(func() {
		if tb.Failed() {
			tb.Logf("the bridge: %+v", r.status())
		}
	})
	return r
}

func bothWays(t *testing.T, test func(t *testing.T, pull bool)) {
	t.Run("push", func(t *testing.T) { test(t, false) })
	t.Run("pull", func(t *testing.T) { test(t, true) })
}

func (s *site) boot() {
	env := s.Boot(nil)
	if s != s.near {
		return
	}
	sizes := actors.Config{MemoryLimitBytes: s.Config.MemoryLimit, Volatile: s.Config.Journal != ""}
	s.running = bridge.Start(bridge.Config{
		Core: s.Broker.Actors, Env: env, Checks: formats.Checks, ContentOf: s.Broker.ContentOf, MemoryLimitBytes: s.Config.MemoryLimit,
		Network:         func(actors.Bridge, bool) (supervision.Network, error) { return s, nil },
		MaxMessageBytes: s.Broker.Composer.MaxMessageBytes, PieceBytes: sizes.PieceBytes(), MaxCostBytes: sizes.LargestCostBytes(),
	})
	s.running.Set(s.bridges)
}

// crash tells the other end of its connections nothing.
func (s *site) crash() {
	s.LosePower()
	s.boot()
}

// define sets the one bridge.
func (r *twoSites) define(changes ...func(*actors.Bridge)) {
	b := actors.Bridge{Name: "shop", ID: "0123456789abcdef", Queue: "out", To: "in", URL: "troupe://far", Pull: r.near == r.sink}
	for _, change := range changes {
		change(&b)
	}
	r.bridges = []actors.Bridge{b}
	r.near.running.Set(r.bridges)
}

func (r *twoSites) status() bridgeinfo.Status {
	if list := r.near.running.Statuses(); len(list) > 0 {
		return list[0]
	}
	return bridgeinfo.Status{}
}

func (*site) Listen(string, supervision.Acceptor) (supervision.Listener, error) {
	return nil, errors.ErrUnsupported
}

func (s *site) Dial(address string, accept supervision.Acceptor) {
	switch dialer := s.Plug(accept); {
	case s.impostors[address] != nil:
		dialer.Connect(s.far.Node, s.impostors[address])
	case address == "far:5672":
		dialer.Connect(s.far.Node, s.far.Broker.Server.Accept)
	case address == "near:5672":
		dialer.Connect(s.Node, s.Broker.Server.Accept)
	default:
		dialer.Close(fmt.Errorf("no route to %s", address))
	}
}

func (r *twoSites) expectNothingLeft() {
	r.Helper()
	r.Until("no branch is left", func() bool {
		return len(r.source.Branches())+len(r.sink.Branches()) == 0 || r.passes(100*time.Millisecond)
	})
	r.source.Consume("out").Expect()
}

func (r *twoSites) passes(d time.Duration) bool {
	r.Pass(d)
	return false
}
