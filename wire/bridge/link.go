package bridge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/supervision"
)

// A Link is a bridge between two members of a cluster, which nobody has defined. It pushes from a queue of this one.
type Link struct {
	// Source and Sink are the members' identities.
	Source, Sink string
	Queue        string
	// To is the queue's address, or the destination of a [actors.TransferForwarded].
	To       string
	Transfer actors.Transfer
}

const linkPrefix = bridgeinfo.LinkPrefix

// ID is the same whenever the link is made, so that it finds what an earlier one has left in doubt.
func (l Link) ID() string {
	return fmt.Sprintf("%s%x", linkPrefix, actors.KeyOf([]byte(l.Source+">"+l.Sink+"/"+l.Queue)))
}

// A LinkBranch is one end of a link's batch.
type LinkBranch struct {
	// ID is the link's.
	ID           string
	Source, Sink string
	AtSink       bool
}

// LinkBranchOf reports false for the xid of anything else.
func LinkBranchOf(xid actors.Xid) (b LinkBranch, ok bool) {
	role, _, _ := strings.Cut(xid.Branch, ":")
	b.ID, _, _ = strings.Cut(xid.Global, "/")
	b.Source, b.Sink, ok = bridgeinfo.LinkEnds(xid)
	b.AtSink = role == sinkRole
	return b, ok && (b.AtSink || role == sourceRole)
}

// A Run is one pump of a link, over one connection. It belongs to the actor that has started it, which
// gets [RunNews], and at last a [supervision.Down] that has the Run as its tag.
type Run struct {
	attempt *attempt
	pump    *supervision.Ref
}

// RunNews has an Err, or a State that is [bridgeinfo.Running] or [bridgeinfo.Blocked], or both.
type RunNews struct {
	Run   *Run
	State bridgeinfo.State
	Err   error
}

// RunLink settles what the link has left in doubt, and then moves messages. It buffers less if others are running.
func (c *Config) RunLink(ctx *supervision.Context, l Link, network supervision.Network, others int) *Run {
	config := *c
	config.MemoryLimitBytes /= int64(1 + others)
	return start(ctx, &attempt{Config: &config, link: &l, bridge: actors.Bridge{ID: l.ID(), Name: l.Queue + ">" + l.Sink, To: l.To}, network: network})
}

// RecoverLink only settles what is in doubt, from either end. It ends a pump that the link still has.
func (c *Config) RecoverLink(ctx *supervision.Context, b LinkBranch, network supervision.Network) *Run {
	return start(ctx, &attempt{Config: c, leaving: true, bridge: actors.Bridge{ID: b.ID, Name: b.ID, Pull: b.AtSink}, network: network})
}

func start(ctx *supervision.Context, a *attempt) *Run {
	r, owner := &Run{attempt: a}, ctx.Self()
	a.gauge, a.keeper = &gauge{}, supervision.RecipientFunc(func(report any) {
		switch m := report.(type) {
		case stateReport:
			owner.Post(RunNews{r, m.state, m.err})
		case errorReport:
			owner.Post(RunNews{Run: r, Err: m.err})
		}
	})
	r.pump = ctx.Spawn(supervision.Spec{Kind: "pump", Name: a.bridge.Name, OnFailure: supervision.Drop, New: func() supervision.Actor { return newNativePump(a) }})
	ctx.Watch(r.pump, r)
	return r
}

// WindUp has the pump finish what it has under way, and end.
func (r *Run) WindUp() { r.pump.Post(windUp{}) }

// Cut ends its connection, and so the pump.
func (r *Run) Cut() { r.attempt.hangUp() }

// Moved is what has crossed so far.
func (r *Run) Moved() (messages, sizeBytes uint64) {
	return r.attempt.gauge.moved.Load(), r.attempt.gauge.movedBytes.Load()
}

// End must follow the [supervision.Down], whose cause it takes. It returns nil if the pump has ended in good order.
func (r *Run) End(cause error) error {
	r.Cut()
	for _, session := range r.attempt.sessions {
		session.Post(actors.Commands{actors.CloseSession{}})
	}
	return cmp.Or(cause, r.attempt.err)
}

// appetite is the part of a link's round that takes no more from the source than the sink has asked for.
type appetite struct {
	limit uint64 // as in [actors.Appetite]
	// turnedDown counts the deliveries that have gone back, and so count toward no limit.
	turnedDown uint64
	only       *actors.Filters
}

func (p *nativePump) onAppetite(a actors.Appetite) {
	if p.limit = a.LimitMessages; !a.Refilter {
		return
	}
	var err error
	if p.only, err = actors.CompileFilters(a.Filters); err != nil {
		p.stop(fmt.Errorf("the other member has a filter that this one cannot read: %w", err))
	}
}

func (p *nativePump) heedAppetite(credit *actors.Credit) {
	if credit.Only = p.only; p.held != nil {
		credit.LimitMessages = 0
	} else if p.link.Transfer.IsToQueue() {
		credit.LimitMessages = min(credit.LimitMessages, p.limit+p.turnedDown)
	}
}

// giveBack returns to a link's queue what a blocked sink has yet to take, since others may take it.
func (p *nativePump) giveBack() {
	if p.link == nil {
		return
	}
	i := slices.IndexFunc(p.batches, func(b *batch) bool { return b.step <= sealed })
	if i >= 0 && (len(p.batches[i].sent) > 0 || p.credit.LimitMessages > p.takenTag || p.waiting.Len() > 0) {
		p.finish(i)
	}
}

func keepPast(forward, m *actors.Message) {
	if forward.KeepPast(m); m.Rules != nil && (m.Rules.DueMillis != 0 || m.Rules.Topics != "") {
		forward.Rules = cmp.Or(forward.Rules, &actors.Rules{})
		forward.Rules.DueMillis, forward.Rules.Topics = m.Rules.DueMillis, m.Rules.Topics
	}
}
