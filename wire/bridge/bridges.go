package bridge

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/supervision"
)

// Config is what bridges need of their broker. Only Changed may be left out.
type Config struct {
	Core *actors.Broker
	Env  supervision.Env
	// Network is asked at each attempt for what dials a bridge's hosts, over TLS if secure.
	// It is called in a turn, and must not block.
	Network func(b actors.Bridge, secure bool) (supervision.Network, error)
	// Checks has one for each format, and is for what comes from another broker.
	Checks    map[actors.Format]actors.StoredCheck
	ContentOf actors.ContentReader
	// These three are this broker's, as in the configuration of its protocols.
	MaxMessageBytes, PieceBytes, MaxCostBytes int64
	// MemoryLimitBytes is the broker's. A bridge buffers a small part of that.
	MemoryLimitBytes int64
	// Changed is called, in a turn, when a bridge's State changes. It must not block.
	Changed func(before, now bridgeinfo.Status)
}

// Bridges runs the bridges of one broker. It is safe for concurrent use.
type Bridges struct {
	config  Config
	ref     *supervision.Ref
	gauges  atomic.Pointer[[]*gauge] // by name
	pulling atomic.Int64             // how many do
	stopped atomic.Bool
}

// Start runs no bridge until [Bridges.Set]. Its actors stop with the core's.
func Start(config Config) *Bridges {
	b := &Bridges{config: config}
	b.gauges.Store(new([]*gauge))
	b.ref = config.Core.Employ(supervision.Spec{Kind: "bridges", New: func() supervision.Actor { return &overseer{Bridges: b} }})
	return b
}

// Set says which bridges there are now. One that has changed or gone first finishes
// what it has under way, as far as the other broker lets it. Set does not wait.
func (b *Bridges) Set(list []actors.Bridge) { b.ref.Post(slices.Clone(list)) }

// Statuses has one for each bridge, by name. It may lag a moment behind [Bridges.Set].
func (b *Bridges) Statuses() []bridgeinfo.Status {
	var list []bridgeinfo.Status
	for _, g := range *b.gauges.Load() {
		list = append(list, g.read())
	}
	return list
}

// Stop cuts every connection, for good. What is in doubt is settled after the next start.
// A core that stops in good order does this itself, but not one that fails.
func (b *Bridges) Stop() {
	b.stopped.Store(true)
	for _, g := range *b.gauges.Load() {
		if a := g.attempt.Load(); a != nil {
			a.hangUp()
		}
	}
}

// configFor shares the memory out among the bridges that pull, since no budget counts what they are sent.
func (b *Bridges) configFor(bridge actors.Bridge) *Config {
	const withFullShare = 4
	config := b.config
	if bridge.Pull {
		config.MemoryLimitBytes = config.MemoryLimitBytes * withFullShare / max(b.pulling.Load(), withFullShare)
	}
	return &config
}

// The overseer has a keeper for each bridge.
type overseer struct {
	*Bridges
	kept []kept
}

type kept struct {
	actors.Bridge
	gauge *gauge
	ref   *supervision.Ref
}

func (o *overseer) Receive(ctx *supervision.Context, message any) {
	switch m := message.(type) {
	case []actors.Bridge:
		o.set(ctx, m)
	case actors.Stopping:
		o.Stop()
		ctx.Stop()
	}
}

func (o *overseer) set(ctx *supervision.Context, list []actors.Bridge) {
	slices.SortFunc(list, func(a, b actors.Bridge) int { return strings.Compare(a.Name, b.Name) })
	o.pulling.Store(int64(len(slices.DeleteFunc(slices.Clone(list), func(b actors.Bridge) bool { return !b.Pull }))))
	before := o.kept
	o.kept = nil
	var gauges []*gauge
	for _, b := range list {
		k := kept{Bridge: b}
		if i := slices.IndexFunc(before, func(old kept) bool { return old.Name == b.Name && old.ID == b.ID }); i >= 0 {
			if k.gauge, k.ref = before[i].gauge, before[i].ref; before[i].Bridge != b {
				k.ref.Post(b)
			}
			before = slices.Delete(before, i, i+1)
		} else {
			k.gauge = newGauge(b, ctx.Now())
			k.ref = ctx.Spawn((&keeper{Bridges: o.Bridges, bridge: b, gauge: k.gauge}).spec())
		}
		o.kept, gauges = append(o.kept, k), append(gauges, k.gauge)
	}
	o.gauges.Store(&gauges)
	for _, k := range before {
		k.ref.Post(deleted{})
	}
}

func (*overseer) Flush(*supervision.Context) {}
