package troupe

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/mgmt/ops"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/bridge"
	"github.com/troupemq/troupe/wire/formats"
)

// bridging keeps the bridges that run in step with those that are defined. A broker that has never had one has no actor for them.
type bridging struct {
	config  bridge.Config
	running atomic.Pointer[bridge.Bridges]
}

func (b *bridging) begin(core *actors.Broker, config Config, world World) {
	b.config = bridge.Config{
		Core: core, Env: world.Env, Network: world.BridgeNetwork, Checks: formats.Checks, ContentOf: formats.ContentOf, Changed: b.announce,
		MaxMessageBytes: config.largestMessageBytes(), PieceBytes: config.forActors().PieceBytes(), MaxCostBytes: config.forActors().LargestCostBytes(),
		MemoryLimitBytes: config.MemoryLimit,
	}
	if world.BridgeNetwork == nil {
		b.config.Network = func(actors.Bridge, bool) (supervision.Network, error) {
			return nil, errors.New("this broker has no network")
		}
	}
	stored := slices.Clone(core.Definitions().Bridges)
	for i := range stored {
		stored[i].Paused = stored[i].Paused || world.awaitsConfiguration
	}
	b.set(stored)
}

// Post takes the definitions, once they are on disk: a bridge's id must outlast any transaction that has it.
func (b *bridging) Post(definitions any) { b.set(definitions.(*actors.Definitions).Bridges) }

func (b *bridging) set(list []actors.Bridge) {
	if b.running.Load() == nil && len(list) > 0 {
		b.running.Store(bridge.Start(b.config))
	}
	if running := b.running.Load(); running != nil {
		running.Set(list)
	}
}

func (b *bridging) stop() {
	if running := b.running.Load(); running != nil {
		running.Stop()
	}
}

func (b *bridging) announce(before, now bridgeinfo.Status) {
	isUp := func(s bridgeinfo.Status) bool { return s.State == bridgeinfo.Running || s.State == bridgeinfo.Blocked }
	notice := actors.Notice{Type: ops.BridgeConnected, Remote: now.Peer, Detail: now.Name}
	switch {
	case now.State == bridgeinfo.Retrying:
		notice.Type, notice.Detail = ops.BridgeFailed, fmt.Sprintf("%s: %s", now.Name, now.LastError)
	case isUp(before) || !isUp(now):
		return
	}
	b.config.Core.Notify(notice)
}

// BridgeStatuses has one for each bridge, by name.
func (a *Assembly) BridgeStatuses() []bridgeinfo.Status {
	if running := a.bridges.running.Load(); running != nil {
		return running.Statuses()
	}
	return nil
}
