package ops

import (
	"cmp"
	"context"
	"log/slog"
	"reflect"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/trace"
	"github.com/troupemq/troupe/supervision"
)

// A Broker is all that the operations use. Whoever makes one fills in every field.
type Broker struct {
	Core *actors.Broker
	// Stopping is closed when the broker begins to stop, and Stopped when its actors have.
	Stopping, Stopped <-chan struct{}
	Now               func() time.Time
	Logger            *slog.Logger
	ContentOf         actors.ContentReader
	Composer
	// Traces is nil if the broker keeps no history.
	Traces *trace.History
	// Describe leaves the memory's figures to the operation.
	Describe func() admin.Server
	// ClientURL is where an AMQP client finds the broker, or empty.
	ClientURL func() string
	// Connections is in the order of their numbers.
	Connections func() []actors.Connection
	// Disconnect reports whether there is such a connection, and if so calls gone once it has ended.
	Disconnect func(number uint64, why *fault.Error, gone func()) bool
	// Bridges is in the order of their names. Random gives their ids.
	Bridges func() []bridgeinfo.Status
	Random  supervision.Random
	// Replicas is nil for a standalone broker.
	Replicas Replicas
	// Cluster is nil for a broker that is no member of one.
	Cluster Member
	// NeedsUsers says that strangers can reach it, and are not meant to get in.
	NeedsUsers bool
}

// A Manager carries out operations on one broker. It is safe for concurrent use.
type Manager struct {
	Broker
	// Lookout is set before the first call. It stays nil under a simulated clock.
	Lookout Lookout
	sampler sampler
	// defining is a lock, which lets one change of the definitions or the names happen at a time.
	defining chan struct{}
	// configuredNames are the addresses and queues of the broker's own file. That lock guards them.
	configuredNames claims
	// sending has a token for each test message that is on its way.
	sending      chan struct{}
	sendPatience time.Duration
	retries      retryBook
}

// New returns the manager of b.
func New(b Broker) *Manager {
	return &Manager{Broker: b, defining: make(chan struct{}, 1), sampler: sampler{turn: make(chan struct{}, 1)}, sending: make(chan struct{}, maxSends), sendPatience: sendPatience}
}

// A Caller is who asks for an operation.
type Caller struct {
	*actors.Login
	// Via is the way in, and Remote the peer. They are for the audit line.
	Via, Remote string
}

// A call is one operation under way.
type call struct {
	*Manager
	Caller
	ctx context.Context
	// queue is the one that its guard has found.
	queue actors.Queue
}

// Call carries out the operation of that name. Its errors are all *admin.Error, unless ctx has ended.
func (m *Manager) Call(ctx context.Context, who Caller, operation string, args Args) (any, error) {
	op := Lookup(operation)
	if op == nil {
		return nil, ErrorOf(notFound("operation", operation))
	}
	input, err := op.Decode(args)
	if err != nil {
		if op.Changes() {
			m.Audit(who, op.Name, "", err)
		}
		return nil, ErrorOf(err)
	}
	return m.Do(ctx, who, op, input)
}

// Do is [Manager.Call] for an input of op's own type. Every way in passes through it.
func (m *Manager) Do(ctx context.Context, who Caller, op *Operation, input any) (any, error) {
	c := &call{Manager: m, Caller: who, ctx: ctx}
	output, err := c.perform(op, input)
	if err != nil && !isContextError(err) {
		err = ErrorOf(err)
	}
	if op.Changes() {
		m.Audit(who, op.Name, op.describe(input), err)
	}
	if err != nil {
		if refusal := ErrorOf(err); refusal.Kind == admin.ErrForbidden {
			if d := m.Core.Definitions(); len(d.Users) > 0 && !hasAdministrator(d) {
				refusal.Message += `; no user may manage "#", so name one in the broker's --config file, and reload or restart it`
			}
			m.Core.Notify(actors.Notice{Type: actors.PermissionDenied, User: who.User, Remote: who.Remote, Detail: op.Name + ": " + refusal.Message})
		}
		return nil, err
	}
	return output, nil
}

func (c *call) perform(op *Operation, input any) (any, error) {
	if op.Changes() && !c.Trusted && !c.Local && len(c.Core.Definitions().Users) == 0 {
		return nil, fault.New(fault.Forbidden, "the broker has no users, so it takes changes only from its own machine, and not through a proxy")
	}
	value := reflect.ValueOf(input)
	if err := cmp.Or(c.ctx.Err(), op.check(value)); err != nil {
		return nil, err
	}
	if err := op.permit(c, value); err != nil {
		return nil, err
	}
	return op.run(c, input)
}

// Permit is the guard of what is served beside the table, such as a stream. It takes manage on address.
func (m *Manager) Permit(who Caller, address string) error {
	if err := m.Core.Definitions().Check(who.Login, actors.Manage, address); err != nil {
		return ErrorOf(err)
	}
	return nil
}

// Audit logs a change, or the attempt at one. The input has no secret in it.
func (m *Manager) Audit(who Caller, operation, input string, err error) {
	outcome := "ok"
	if err != nil {
		outcome = err.Error()
	}
	m.Logger.Info("audit", "operation", operation, "user", who.User, "via", who.Via, "remote", who.Remote, "input", input, "outcome", outcome)
}

// Client returns the typed way to call as who.
func (m *Manager) Client(who Caller) *admin.Client {
	return admin.NewClient(func(ctx context.Context, operation string, input, output any) error {
		result, err := m.Do(ctx, who, Lookup(operation), input)
		if err == nil {
			reflect.ValueOf(output).Elem().Set(reflect.ValueOf(result))
		}
		return err
	})
}
