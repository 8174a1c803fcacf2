package bridge

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/actors/brokerurl"
	"github.com/troupemq/troupe/supervision"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 5 * time.Second
	// windUpPatience bounds the wait for a pump that is winding up or leaving.
	windUpPatience = 10 * time.Second
	// steadyPeriod is how long a pump must run, if it moves nothing, to end a row of failures.
	steadyPeriod = 5 * time.Second
	// maxTries ends a round in which each host names yet another.
	maxTries = 64
)

// A keeper runs one pump after another for its bridge.
type keeper struct {
	*Bridges
	bridge  actors.Bridge
	deleted bool
	gauge   *gauge
	status  bridgeinfo.Status

	// chores come before the next pump. Each gets one try at each host. Those that are local come
	// first, since a topic's messages are kept only from when there is a subscription.
	localChores, chores []chore
	// members are what the far side last said of its nodes. untried are left of this round.
	members, untried, tried []string
	rounds                  int // that have failed in a row

	attempt   *attempt
	pump      *supervision.Ref
	windingUp bool
	ranFrom   time.Duration // -1 until the pump runs
	movedFrom uint64
	timer     supervision.Timer
	turn      uint64 // tells a timer that is stale
}

// A chore clears up after a definition that is leaving, or prepares for a new one.
type chore struct {
	bridge           actors.Bridge
	leaving, isLocal bool
}

type (
	// deleted is the last that a keeper hears of its bridge.
	deleted struct{}
	due     struct{ turn uint64 }
)

func (k *keeper) spec() supervision.Spec {
	return supervision.Spec{Kind: "bridge", Name: k.bridge.Name, OnFailure: supervision.Drop, New: func() supervision.Actor { return k }}
}

func (k *keeper) Receive(ctx *supervision.Context, message any) {
	switch m := message.(type) {
	case supervision.Started:
		k.status = *k.gauge.status.Load()
		k.planSubscription(k.bridge, false)
		k.next(ctx)
	case actors.Bridge:
		k.change(ctx, m)
	case deleted:
		k.deleted = true
		k.change(ctx, actors.Bridge{})
	case due:
		if m.turn == k.turn && k.attempt != nil {
			k.attempt.hangUp()
		} else if m.turn == k.turn {
			k.next(ctx)
		}
	case stateReport:
		if k.ranFrom < 0 {
			k.ranFrom = ctx.Elapsed()
			k.status.Connections++
		}
		k.enter(ctx, m.state, m.err)
	case errorReport:
		k.enter(ctx, k.status.State, m.err)
	case doubtReport:
		k.status.InDoubt = int(m)
	case membersReport:
		if !k.windingUp { // They may be those of a URL that the bridge no longer has.
			k.redirect(m)
		}
	case supervision.Down:
		k.onPumpDown(ctx, m.Cause)
	}
}

func (k *keeper) Flush(*supervision.Context) { k.gauge.status.Store(new(k.status)) }

func (k *keeper) enter(ctx *supervision.Context, state bridgeinfo.State, err error) {
	before := k.status
	if err != nil {
		k.status.LastError, k.status.LastErrorAt = err.Error(), ctx.Now()
	}
	if state == before.State || k.deleted {
		return
	}
	k.status.State, k.status.Since = state, ctx.Now()
	if state == bridgeinfo.Retrying {
		ctx.Log().Warn("a bridge is down, and its messages wait", "bridge", k.status.Name, "peer", k.status.Peer, "cause", k.status.LastError)
	} else if before.State == bridgeinfo.Retrying && state == bridgeinfo.Running {
		ctx.Log().Info("a bridge is running again", "bridge", k.status.Name, "peer", k.status.Peer)
	}
	if k.Flush(ctx); k.config.Changed != nil {
		k.config.Changed(before, k.gauge.read())
	}
}

func (k *keeper) after(ctx *supervision.Context, wait time.Duration) {
	k.cancelTimer()
	k.timer = ctx.After(wait, due{k.turn})
}

func (k *keeper) cancelTimer() {
	if k.turn++; k.timer != nil {
		k.timer.Stop()
	}
}

func (k *keeper) change(ctx *supervision.Context, now actors.Bridge) {
	before := k.bridge
	if k.bridge = now; before.Queue != now.Queue || before.Pull != now.Pull {
		k.chores = append(k.chores, chore{bridge: before, leaving: true})
		k.planSubscription(before, true)
	}
	if before.Queue != now.Queue || before.Pull != now.Pull || before.Filter != now.Filter {
		k.planSubscription(now, false)
	}
	if before.URL != now.URL && len(k.chores) == 0 {
		k.members = nil
	}
	if a := k.attempt; a != nil && (a.isLocal || a.isChore && len(k.localChores) == 0) {
		return
	}
	k.untried, k.tried, k.rounds = nil, nil, 0
	switch {
	case k.attempt == nil:
		k.resume(ctx)
	case !k.windingUp:
		k.windingUp = true
		k.pump.Post(windUp{})
		k.after(ctx, windUpPatience)
	}
}

func (k *keeper) planSubscription(b actors.Bridge, leaving bool) {
	if !b.Pull && bridgeinfo.HasSubscription(b) {
		k.localChores = append(k.localChores, chore{bridge: b, leaving: leaving, isLocal: true})
	}
}

// resume goes on under a new definition.
func (k *keeper) resume(ctx *supervision.Context) {
	if !k.bridge.Paused {
		k.enter(ctx, bridgeinfo.Connecting, nil)
	}
	k.next(ctx)
}

func (k *keeper) redirect(members []string) {
	if k.members = members; len(k.tried) >= maxTries {
		return
	}
	fresh := slices.DeleteFunc(slices.Clone(members), func(address string) bool { return slices.Contains(k.tried, address) })
	k.untried = slices.Concat(fresh, slices.DeleteFunc(k.untried, func(address string) bool { return slices.Contains(fresh, address) }))
}

// next starts the next attempt, if there is to be one.
func (k *keeper) next(ctx *supervision.Context) {
	k.cancelTimer()
	switch {
	case k.stopped.Load():
	case len(k.localChores) > 0:
		k.try(ctx, k.localChores[0], true)
	case len(k.chores) > 0:
		k.try(ctx, k.chores[0], true)
	case k.deleted:
		ctx.Stop()
	case k.bridge.Paused:
		k.enter(ctx, bridgeinfo.Paused, nil)
	default:
		k.try(ctx, chore{bridge: k.bridge}, false)
	}
}

func (k *keeper) try(ctx *supervision.Context, c chore, isChore bool) {
	b := c.bridge
	a := &attempt{Config: k.configFor(b), bridge: b, leaving: c.leaving, isChore: isChore, isLocal: c.isLocal, keeper: ctx.Self(), gauge: k.gauge}
	if a.isLocal {
		k.untried = nil
		k.spawn(ctx, a)
		return
	}
	if a.target, a.err = brokerurl.ParseTarget(b.URL); a.err == nil {
		a.network, a.err = k.config.Network(b, a.target.Secure)
	}
	if a.err != nil {
		k.untried = nil
		k.conclude(ctx, a)
		return
	}
	if len(k.untried) == 0 {
		k.untried, k.tried = slices.Clone(a.target.Addresses), nil
		k.redirect(k.members)
	}
	a.address, k.untried = k.untried[0], k.untried[1:]
	k.tried, k.status.Peer = append(k.tried, a.address), a.address
	k.spawn(ctx, a)
}

func (k *keeper) spawn(ctx *supervision.Context, a *attempt) {
	k.attempt, k.ranFrom, k.movedFrom = a, -1, k.gauge.moved.Load()
	if k.gauge.attempt.Store(a); k.stopped.Load() {
		a.hangUp()
	}
	k.pump = ctx.Spawn(supervision.Spec{Kind: "pump", Name: a.bridge.Name, OnFailure: supervision.Drop, New: func() supervision.Actor { return newPump(a) }})
	if ctx.Watch(k.pump, nil); a.isChore {
		k.after(ctx, windUpPatience)
	}
}

func (k *keeper) onPumpDown(ctx *supervision.Context, cause error) {
	a := k.attempt
	k.attempt, a.err = nil, cmp.Or(cause, a.err)
	k.gauge.attempt.Store(nil)
	a.hangUp()
	for _, session := range a.sessions {
		session.Post(actors.Commands{actors.CloseSession{}})
	}
	if k.windingUp {
		k.windingUp, k.untried = false, nil
		k.resume(ctx)
		return
	}
	if k.ranFrom >= 0 && (k.gauge.moved.Load() > k.movedFrom || ctx.Elapsed()-k.ranFrom >= steadyPeriod) {
		k.rounds = 0
	}
	k.conclude(ctx, a)
}

// conclude goes on to the next host at once, and to the next round after a back-off.
func (k *keeper) conclude(ctx *supervision.Context, a *attempt) {
	switch {
	case k.stopped.Load():
		return
	case a.isChore && (a.err == nil || len(k.untried) == 0):
		if a.err != nil && a.leaving {
			ctx.Log().Warn("a bridge that was deleted or changed could not clear up; look for its transactions and its subscription on both brokers",
				"bridge", a.bridge.Name, "cause", a.err.Error())
		}
		if a.isLocal {
			k.localChores = k.localChores[1:]
		} else {
			k.chores, k.members, k.untried = k.chores[1:], nil, nil
		}
	case !a.isChore:
		k.status.Failures++
		k.enter(ctx, bridgeinfo.Retrying, cmp.Or(a.err, errors.New("the connection ended")))
	}
	if a.isChore || len(k.untried) > 0 {
		k.next(ctx)
		return
	}
	k.after(ctx, backoff(k.rounds, ctx.Random()))
	k.rounds++
}

// backoff is spread over its upper half, so that many shops do not all come back at once.
func backoff(failures int, random uint64) time.Duration {
	wait := min(firstBackoff<<min(failures, 16), maxBackoff)
	return wait/2 + time.Duration(random%uint64(wait/2))
}
