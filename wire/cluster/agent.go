package cluster

import (
	"cmp"
	"fmt"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// The agent is a member's one actor.
type agent struct {
	*Member
	// ctx is that of its one incarnation: its failure stops the broker.
	ctx *supervision.Context
	// self has no ID until the first record is on disk. Until then, messages wait in early.
	self  Node
	early []any
	// draining hides the Member's, which clients see.
	draining bool
	// peers is by id, and includes those that are unreachable or have left.
	peers []*peer

	queues    *queues
	catalogue *catalogue
	parts     []part

	board
	calls
	lineage
	standing
	totals clusterinfo.Totals
}

func newAgent(m *Member) *agent {
	a := &agent{Member: m, board: board{postings: map[string][]byte{}}}
	a.queues, a.catalogue = newQueues(a), newCatalogue(a)
	a.parts = []part{a.catalogue, a.queues}
	return a
}

// A chore is a message that the agent carries out.
type chore func()

// after runs f in a turn, when d has passed.
func (a *agent) after(d time.Duration, f func()) supervision.Timer { return a.ctx.After(d, chore(f)) }

func (a *agent) Receive(ctx *supervision.Context, message any) {
	switch m := message.(type) {
	case supervision.Started:
		a.ctx = ctx
		a.recall()
	case stored:
		a.onStored(m)
	case actors.Stopping:
		a.stop()
	default:
		if a.self.ID == "" {
			a.early = append(a.early, message)
		} else {
			a.handle(message)
		}
	}
}

func (a *agent) handle(message any) {
	switch m := message.(type) {
	case chore:
		m()
	case View:
		a.onView(m)
	case heard:
		a.onHeard(m)
	case lineClosed:
		a.onClosed(m)
	case statusRequest:
		m.replyTo.Post(a.status())
	case drainRequest:
		a.onDrainRequest(m)
	case order:
		m.run(a)
	case clientURLs:
		a.urls = m
	default:
		for _, p := range a.parts {
			p.receive(a.ctx, message)
		}
	}
}

// recall takes up what the last incarnation stored, and begins the next.
func (a *agent) recall() {
	r, err := decodeRecord(a.config.Core.Membership())
	if err != nil {
		a.ctx.Fail(fmt.Errorf("what this member has stored about its cluster cannot be read: %w", err))
	}
	a.draining, a.runs, a.incarnation, a.urls = r.Draining, r.Runs, r.Incarnation, a.surroundings.ClientURLs
	for _, known := range r.Peers {
		a.peers = append(a.peers, &peer{Node: known.Node, left: known.Left, since: a.ctx.Now(), lostAt: a.ctx.Elapsed()})
	}
	a.reincarnate(func() {
		a.ctx.Log().Info("member of a cluster", "name", a.self.Name, "id", a.self.ID, "address", a.self.Address)
		a.seek()
		for _, p := range a.parts {
			p.start(a.ctx)
		}
		a.watchDrain()
		for _, message := range a.early {
			a.handle(message)
		}
		a.early = nil
	})
}

// reincarnate tells nobody of the new incarnation before it is on disk.
func (a *agent) reincarnate(then func()) {
	a.incarnation++
	a.runs = append(a.runs[max(0, len(a.runs)-keptRuns+1):], a.ctx.Random())
	next := Node{Incarnation: a.incarnation, Run: a.runs[len(a.runs)-1], Address: a.surroundings.Advertise}
	next.Name = cmp.Or(a.config.Name, next.Address[:min(len(next.Address), MaxNameBytes)])
	a.store(func(err *fault.Error) {
		if err != nil {
			return // The broker is stopping.
		}
		next.ID = a.identity
		a.self = next
		for _, p := range a.peers {
			a.lose(p, nil)
		}
		a.publish()
		a.surroundings.Membership.Announce(a.self, a.ref)
		then()
	})
}

func (a *agent) stop() {
	if a.self.ID != "" {
		leaves := a.draining && len(a.blockers()) == 0
		for _, p := range a.parts {
			p.receive(a.ctx, actors.Stopping{})
		}
		for _, p := range a.peers {
			if p.line != nil {
				p.line.sendLast(appendFarewell(nil, leaves))
			}
		}
	}
	for _, message := range a.early {
		turnAway(message)
	}
	a.stopped = true
	a.Stop()
	a.ctx.Stop()
}

func (a *agent) Flush(ctx *supervision.Context) {
	if a.self.ID == "" || a.stopped {
		return
	}
	a.endWaits()
	for _, p := range a.parts {
		p.flush(ctx)
	}
	a.postStanding()
	a.flushBoard()
}
