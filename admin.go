package troupe

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/journal/postgres"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/ops"
	"github.com/troupemq/troupe/wire/formats"
)

var host = ops.Caller{Login: actors.Host, Via: "go"}

// Admin manages the broker, with every right. While the broker is not active, only Server, Replicas and Replica work.
func (b *Broker) Admin() *admin.Client {
	return admin.NewClient(func(ctx context.Context, operation string, input, output any) error {
		var result any
		t, err := b.managed()
		switch {
		case err == nil:
			result, err = t.manager.Do(ctx, host, ops.Lookup(operation), input)
		case !b.isClosing() && b.takesTurns():
			result, err = b.passive().Do(operation, input)
		}
		if err == nil {
			reflect.ValueOf(output).Elem().Set(reflect.ValueOf(result))
		}
		return err
	})
}

// managed is [Broker.tenure] for an operator, whose errors are *admin.Error.
func (b *Broker) managed() (*tenure, error) {
	switch t, refusal := b.tenure(); {
	case refusal == nil:
		return t, nil
	case refusal.Code == fault.NotActive:
		return nil, b.passive().Refusal()
	default:
		return nil, ops.ErrorOf(refusal)
	}
}

func (t *tenure) startManaging() {
	b := t.broker
	t.manager = ops.New(ops.Broker{
		Core: t.assembly.Actors, Stopping: t.stopping.Done(), Stopped: t.halted, Now: b.env.Clock.Now, Logger: b.config.Logger, ContentOf: formats.ContentOf,
		Describe: t.describe, Traces: t.assembly.Traces, ClientURL: b.clientURL, Composer: t.assembly.Composer, Replicas: role{b},
		Connections: t.assembly.Server.LoggedIn, Disconnect: t.assembly.Server.Disconnect, NeedsUsers: b.config.exposed() != "",
		Bridges: t.assembly.BridgeStatuses, Random: b.env.Random, Cluster: t.managedMember(),
	})
}

// describe has only what needs no login.
func (b *Broker) describe() admin.Server {
	server := admin.Server{Version: Version(), Started: b.started, Journal: b.config.Journal, Acceptors: []string{}, Config: map[string]any{}}
	if b.running.Load() {
		server.Acceptors = append(server.Acceptors, slices.Concat(b.addresses, b.tlsAddresses)...)
	}
	if kind := b.journalKind.Load(); kind != nil {
		server.Journal = *kind
	} else if b.config.inDatabase() {
		server.Journal = "postgres"
	}
	return server
}

func (t *tenure) describe() admin.Server {
	server, config := t.broker.describe(), t.config
	server.ConnectionCount = t.assembly.Server.Connections()
	config.Settings, config.Journal = t.manager.ConfiguredSettings(), postgres.Redact(config.Journal)
	encoded, _ := json.Marshal(config) // Its other secrets have no JSON, and its numbers have been checked.
	_ = json.Unmarshal(encoded, &server.Config)
	return server
}

func (b *Broker) clientURL() string {
	switch address, overTLS := b.advertised(); {
	case address == "":
		return ""
	case overTLS:
		return "amqps://" + address
	default:
		return "amqp://" + address
	}
}

// Tap shows what is sent to an address from now on, without consuming it or slowing
// it. The address need not exist. ctx bounds only the opening; close the tap to end it.
func (b *Broker) Tap(ctx context.Context, spec admin.TapSpec) (admin.Tap, error) {
	active, err := b.managed()
	if err != nil {
		return nil, err
	}
	t, err := active.manager.Tap(ctx, host, spec)
	if err != nil {
		return nil, err
	}
	return t, nil
}
