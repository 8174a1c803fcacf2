package play

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/journal/group"
	"github.com/troupemq/troupe/journal/group/seat"
	"github.com/troupemq/troupe/sim/internal/check"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/server"
)

// linkPort is where a member takes the others' links.
const linkPort = ":61617"

// replicated is the regime of a group. Each process runs the real [seat.Seat].
type replicated struct {
	*broker
	electionTimeout time.Duration
	keepBytes       int64

	members []*member // one for each node, in the same order
	// leaders has the node that has won each term, and winner is the last to have won one. Term is the latest with a broker.
	leaders map[uint64]*node
	winner  *node
	term    uint64
	// founded is set once the first elections are over.
	founded bool
	roster
}

// A member is a node's part in its group.
type member struct {
	*node
	group   *replicated
	replica *seat.Seat        // of the last process that has started
	list    map[string]string // as in its configuration, which may be out of date
	// A blank one has not been a voter since its disk was new. A rotted one has yet to be repaired.
	blank, rotted bool
	// barred says why it must not lead before it has joined anew, or is empty.
	barred string
}

func newGroup(b *broker, electionTimeout time.Duration, keepBytes int64) *replicated {
	g := &replicated{broker: b, electionTimeout: electionTimeout, keepBytes: keepBytes, leaders: map[uint64]*node{}}
	for _, n := range b.nodes {
		g.enrol(n)
	}
	return g
}

// found lets the first elections pass, of which there may be several with no fault about.
func (g *replicated) found() {
	if amiss := g.settle(g.takeover()); amiss != "" && !g.troubled && !g.failed() {
		g.report(check.Stuck, 0, g.name+" does not form a group: "+amiss)
	}
	g.founded = true
}

func (g *replicated) enrol(n *node) *member {
	m := &member{node: n, group: g, blank: true}
	g.members = append(g.members, m)
	return m
}

// asGroup returns nil for a broker that is none.
func (b *broker) asGroup() *replicated {
	g, _ := b.regime.(*replicated)
	return g
}

func (b *broker) isFounding() bool { return b.asGroup() != nil && !b.asGroup().founded }

func (g *replicated) memberOn(n *node) *member { return g.members[slices.Index(g.nodes, n)] }

func (g *replicated) takeover() time.Duration { return 10 * g.electionTimeout }

// idleElectionTimeout is what that of a group seems to be while clients are left to time out, with no fault about.
const idleElectionTimeout = 40 * time.Second

// idle slows the clocks of a group's nodes, or ends that. Their heartbeats would otherwise be most of a run's events.
func (b *broker) idle(slow bool) {
	if g := b.asGroup(); g != nil && slow {
		b.world.SetPace(&g.pace, int(idleElectionTimeout/g.electionTimeout))
	} else if g != nil {
		b.world.SetPace(&g.pace, 1)
	}
}

// advance lets d pass, and has the groups that are in good order idle for most of a long time.
func (p *play) advance(d time.Duration) {
	const margin = 10 * time.Second // for a failover to begin, and for a slow tick to end
	if d <= 3*margin || !slices.ContainsFunc(p.brokers, func(b *broker) bool { return b.asGroup() != nil }) {
		p.run(d, nil)
		return
	}
	p.run(margin, nil)
	for _, b := range p.brokers {
		b.idle(!p.troubled && b.regime.unsettled() == "")
	}
	p.run(d-2*margin, nil)
	for _, b := range p.brokers {
		b.idle(false)
	}
	p.run(margin, nil)
}

func (g *replicated) stop(n *node) { g.memberOn(n).replica.Stop() }

func (g *replicated) boot(n *node, disk journal.Disk) error {
	m, process, config := g.memberOn(n), n.process, g.setup.config
	if m.list == nil || m.blank || g.amended && g.world.Rand.IntN(3) > 0 {
		m.list = g.list()
	}
	config.Node, config.Replicas, config.ClusterSecret, config.ElectionTimeout = n.name, m.list, password, g.electionTimeout
	setting := troupe.ReplicaWorld{
		World: n.brokerWorld(disk), Network: process, Advertise: group.Advertisement{Clients: n.address()}, KeepBytes: g.keepBytes,
		Changed: m.changed,
		Host:    seat.Host{Later: func(step func()) { process.Later(g.world.Vary(g.world.TurnDelay), step) }, Serve: m.serve, Ended: m.ended},
	}
	setting.Clock = process.Background(&g.pace)
	replica, err := troupe.RunReplica(config, setting)
	if err != nil {
		return err
	}
	m.replica = replica
	passive := server.NewPassive(server.PassiveConfig{Clock: process, Logger: setting.Logger, Version: setting.Version, Members: m.advertised})
	_, err = process.Listen(n.address(), func(stream supervision.Stream) supervision.Handler {
		if t := n.tenure; t != nil && !t.closing {
			return t.assembly.Server.Accept(stream)
		}
		return passive.Accept(stream)
	})
	return err
}

func (m *member) advertised() (all []server.Member) {
	status := m.replica.Status()
	for _, other := range status.Members {
		all = append(all, server.Member{Address: other.Advertise.Clients, Active: other.Name == status.Leader && (other.Name != m.name || m.tenure != nil)})
	}
	return all
}

// serve is a [seat.Host.Serve].
func (m *member) serve(disk journal.Disk, stopped func(cause error)) (stop func(), err error) {
	g, term := m.group, m.replica.Status().Term
	var clientsGone bool
	var failure error
	leave := func(t *tenure) {
		if clientsGone && t.halted {
			t.end()
			stopped(failure)
		}
	}
	shutDown := func(t *tenure) {
		if t.closing {
			return
		}
		t.closing = true
		t.windDown()
		t.assembly.Server.Shutdown(func() {
			clientsGone = true
			leave(t)
			t.assembly.Actors.Stop()
		})
	}
	t, err := m.assemble(disk, func(t *tenure, cause error) {
		if failure = cause; cause != nil {
			m.explain("stopped", cause)
		} else if !t.closing {
			m.report(check.Unexpected, 0, m.name+" stopped for no reason")
		}
		leave(t)
		shutDown(t)
	})
	if err != nil {
		m.explain("did not start", err)
		return nil, err
	}
	m.checkMayLead(term)
	t.assembly.Server.Advertise(m.advertised)
	// A node that was frozen may get here after its successor.
	if m.tenure = t; term >= g.term {
		g.term = term
		t.begin()
	}
	return func() { shutDown(t) }, nil
}

func (m *member) checkMayLead(term uint64) {
	g := m.group
	switch {
	case m.barred != "":
		m.report(check.Leader, 0, fmt.Sprintf("%s leads, although it %s and has not caught up since", m.name, m.barred))
	case m.retired && term > g.term:
		m.report(check.Leader, 0, m.name+" leads, although it has been removed")
	case g.founded && !m.disturbed:
		m.report(check.Unexpected, 0, m.name+" takes over, and no fault explains it")
	}
	if g.founded {
		m.count("failover", m.name)
	}
	m.blank = false
}

// changed is a [troupe.ReplicaWorld.Changed].
func (m *member) changed(status group.Status) {
	m.emit(Note{Kind: LogNote, Who: m.name, What: fmt.Sprintf("is %s in term %d %s", status.State, status.Term, status.Detail)})
	switch status.State {
	case group.Repairing:
		if !m.rotted && m.barred == "" && !m.disk.Explains(journal.ErrDamaged) {
			m.report(check.Unexpected, 0, m.name+" has found damage that no fault explains: "+status.Detail)
		}
		if m.barred == "" {
			m.count("repair", m.name)
		}
		// One that still votes has yet to give up its files.
		m.blank, m.rotted, m.barred = true, m.rotted && seen(status, m.name).Voter, "has found damage"
	case group.Following, group.Electing:
		if seen(status, m.name).Voter {
			m.blank, m.barred = false, ""
		}
	case group.Leading:
		m.won(status.Term)
	case group.Joining, group.Unreachable:
	}
}

func (m *member) won(term uint64) {
	switch g := m.group; g.leaders[term] {
	case nil:
		g.leaders[term], g.winner = m.node, m.node
	case m.node:
	default:
		m.report(check.Leader, 0, fmt.Sprintf("%s and %s both lead in term %d", g.leaders[term].name, m.name, term))
	}
}

// seen returns the zero Member for one that status does not list.
func seen(status group.Status, name string) group.Member {
	if i := slices.IndexFunc(status.Members, func(m group.Member) bool { return m.Name == name }); i >= 0 {
		return status.Members[i]
	}
	return group.Member{}
}

// ended is a [seat.Host.Ended].
func (m *member) ended(cause error) {
	switch {
	case cause == nil && !m.stopping && !m.retired && m.group.leaving != m:
		m.report(check.Unexpected, 0, m.name+" ended for no reason")
	case cause != nil:
		m.explain("ended", cause)
	}
	m.exit(false)
}

// refusesRightly reports whether cause may be that of a node whose list is out of date.
func (g *replicated) refusesRightly(cause error) bool {
	return g.amended && errors.Is(cause, group.ErrRefused)
}

// unsettled holds every member to having all that the leader had a moment ago, and a vote.
func (g *replicated) unsettled() string {
	if g.pursue(); !g.runs() {
		return "no node runs the broker" + g.describe()
	}
	leader := g.memberOn(g.host)
	status := leader.replica.Status()
	switch {
	case g.tenure.closing || !leader.replica.Serving():
		return leader.name + " does not serve" + g.describe()
	case g.joining != nil || g.leaving != nil:
		return "a change of members is not made" + g.describe()
	}
	for _, m := range g.members {
		view := seen(status, m.name)
		switch {
		case m.retired || m == leader:
		case m.process == nil:
			return m.name + " is down"
		case m.blank || m.tenure != nil || !view.Voter || view.State != group.Following || !follows(m.replica.Status(), status):
			return m.name + " does not follow " + leader.name + g.describe()
		case view.LagBatches > 0:
			return fmt.Sprintf("%s lacks %d batches%s", m.name, view.LagBatches, g.describe())
		}
	}
	return ""
}

func follows(own, leader group.Status) bool {
	return own.State == group.Following && own.Term == leader.Term && own.Leader == leader.Name
}

func (g *replicated) describe() (text string) {
	for _, m := range g.members {
		if m.process != nil {
			s := m.replica.Status()
			text += fmt.Sprintf("; %s is %s in term %d at batch %d %s", m.name, s.State, s.Term, s.Committed, s.Detail)
		}
	}
	return text
}
