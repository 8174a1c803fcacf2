package cluster

import (
	"cmp"
	"sync/atomic"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/bridge"
)

// Config is what a member needs of its broker.
type Config struct {
	// Config is that of the broker's bridges, whose pump the links use.
	bridge.Config
	// Name is for people. Empty picks the member's address.
	Name, Secret string
	// AcceptLink serves the native protocol to the member with this id, which has proved who it is.
	AcceptLink func(stream supervision.Stream, id string) supervision.Handler
	// MemberChanged, unless nil, is called in a turn when the state of this member or another changes. It must not block.
	MemberChanged func(before, now clusterinfo.Member, isSelf bool)
	// TurnClientsAway, unless nil, is called when draining begins or ends, in a turn or by [Member.Start]. It must not block.
	TurnClientsAway func(draining bool)
	// Clients, unless nil, counts those that it has yet to be rid of.
	Clients func() int
}

// A Member is a broker's place in a cluster, for one tenure. It is safe for concurrent use.
type Member struct {
	config       Config
	surroundings Surroundings
	env          supervision.Env
	// ref is the agent's address. Only its own turns touch actor.
	ref      *supervision.Ref
	actor    *agent
	listener supervision.Listener

	// What the agent publishes. The porter is nil until the member knows who it is.
	porter   atomic.Pointer[porter]
	draining atomic.Bool
	open     openGates
}

// New opens the cluster's port, and adds what the agent needs to the configuration of a core that is yet to start.
// Call [Member.Start] once it has, and [Member.Stop] when it has stopped or could not start.
func New(runtime *supervision.Runtime, surroundings Surroundings, core *actors.Config) (_ *Member, err error) {
	m := &Member{surroundings: surroundings, env: runtime.Env()}
	m.actor = newAgent(m)
	m.ref = runtime.NewRef(supervision.Spec{Kind: "cluster", New: func() supervision.Actor { return m.actor }, Undelivered: supervision.RecipientFunc(turnAway)})
	if m.listener, err = surroundings.Network.Listen(surroundings.Listen, m.accept); err != nil {
		return nil, err
	}
	m.surroundings.Advertise = cmp.Or(surroundings.Advertise, m.listener.Address())
	for _, p := range m.actor.parts {
		p.configure(core)
	}
	return m, nil
}

// Start runs the agent among the core's actors.
func (m *Member) Start(config Config) {
	m.config = config
	stored, _ := decodeRecord(config.Core.Membership()) // The agent reports a fault.
	m.setDraining(stored.Draining)
	config.Core.EmployAt(m.ref)
}

// Stop closes the port and cuts every connection, for good.
func (m *Member) Stop() {
	// A peer that heard the gossip first would cut the line, and miss the farewell.
	if m.open.close(m.surroundings.Membership.Leave) {
		_ = m.listener.Close() // Nothing is written to it.
	}
}

// Status has a [clusterinfo.Status] posted to replyTo, or a *[fault.Error] if the member has stopped.
func (m *Member) Status(replyTo supervision.Recipient) { m.ref.Post(statusRequest{replyTo}) }

// SetDraining begins to drain, or resumes. Once that is on disk, replyTo gets an [actors.Done].
func (m *Member) SetDraining(draining bool, replyTo supervision.Recipient) {
	m.ref.Post(drainRequest{draining, replyTo})
}

// SetClientURLs replaces [Surroundings.ClientURLs].
func (m *Member) SetClientURLs(urls []string) { m.ref.Post(clientURLs(urls)) }

// Draining reports whether the member is draining or drained.
func (m *Member) Draining() bool { return m.draining.Load() }

// Elsewhere has the client URLs of the other members that serve clients. It is only to be read.
func (m *Member) Elsewhere() []string {
	if p := m.porter.Load(); p != nil {
		return p.elsewhere
	}
	return nil
}

func (m *Member) setDraining(draining bool) {
	if m.draining.Swap(draining) != draining && m.config.TurnClientsAway != nil {
		m.config.TurnClientsAway(draining)
	}
}

type (
	statusRequest struct{ replyTo supervision.Recipient }
	drainRequest  struct {
		draining bool
		replyTo  supervision.Recipient
	}
	clientURLs []string
)

var errStopped = &fault.Error{Code: fault.ShuttingDown}

func turnAway(message any) {
	switch m := message.(type) {
	case statusRequest:
		m.replyTo.Post(errStopped)
	case drainRequest:
		m.replyTo.Post(actors.Done{Err: errStopped})
	case order:
		m.replyTo.Post(actors.Done{Err: errStopped})
	case stored:
		m.then(errStopped)
	}
}
