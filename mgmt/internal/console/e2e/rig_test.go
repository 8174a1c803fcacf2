package e2e

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/crypto/bcrypt"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/wire/client"
)

const password = "open-sesame"

var hash = sync.OnceValue(func() string { return string(must(bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost))) })

// A rig is a real broker, for a tab to be opened on.
type rig struct {
	*testing.T
	*admin.Client
	ctx    context.Context
	broker *troupe.Broker
	conn   *client.Conn
}

func start(t *testing.T, config troupe.Config) *rig {
	needBrowser(t)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	config.Listen, config.HTTP = []string{"127.0.0.1:0"}, "127.0.0.1:0"
	config.Logger, config.AlertDisk = slog.New(slog.DiscardHandler), troupe.None
	if config.DataDir == "" {
		config.Journal = "memory"
	}
	broker := must(troupe.Start(ctx, config))
	t.Cleanup(func() { broker.Close() })
	return &rig{T: t, Client: broker.Admin(), ctx: ctx, broker: broker, conn: must(broker.Connect(ctx))}
}

// withUsers gives each user a role of its own name, with every right on a pattern.
func withUsers(patterns map[string]string) troupe.Config {
	var document admin.Document
	for user, match := range patterns {
		document.Users = append(document.Users, admin.UserSpec{Name: user, PasswordHash: hash(), Roles: []string{user}})
		document.Permissions = append(document.Permissions, admin.Permission{
			PermissionID: admin.PermissionID{Role: user, Match: match}, Rights: admin.Rights{Create: true, Read: true, Write: true, Manage: true},
		})
	}
	return troupe.Config{Definitions: &document}
}

func (r *rig) url() string { return "http://" + r.broker.HTTPAddress() }

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) is(got, want any) {
	r.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		r.Fatalf("(-want +got)\n%s", diff)
	}
}

// dial connects over a socket, as a client that the console lists.
func (r *rig) dial(options ...client.DialOption) *client.Conn {
	conn := must(client.Dial(r.ctx, "troupe://"+r.broker.Addresses()[0], append(options, client.NoReconnect())...))
	r.Cleanup(func() { conn.Close() })
	return conn
}

// fill sends orders, whose property n counts from 1. It leaves no link open.
func (r *rig) fill(destination string, count int) {
	conn := must(r.broker.Connect(r.ctx))
	for n := 1; n <= count; n++ {
		r.ok(conn.Send(r.ctx, destination, order(n)))
	}
	r.ok(conn.Close())
}

func order(n int) client.Message {
	region := []string{"us", "eu"}[n%2]
	return client.Message{
		Body:          []byte(`{"order":` + strconv.Itoa(n) + `,"customer":"Ada Lovelace","paid":true,"items":[{"sku":"A-113","quantity":2}]}`),
		CorrelationID: "order-" + strconv.Itoa(n), Properties: map[string]any{"n": n, "region": region},
	}
}

// reject makes dead letters of all that a queue holds.
func (r *rig) reject(queue string) {
	count := r.depth(queue)
	subscription := must(r.conn.Subscribe(r.ctx, queue))
	for range count {
		r.ok(must(subscription.Receive(r.ctx)).Reject(r.ctx))
	}
	r.ok(subscription.Close(r.ctx))
	for count > 0 {
		count = r.depth(queue) // Each asking waits for the broker.
	}
}

func (r *rig) depth(queue string) int { return int(must(r.Queue(r.ctx, queue)).MessageCount) }

func (r *rig) messages(queue string) []admin.Message {
	return must(r.Messages(r.ctx, admin.MessageSearch{Name: queue})).Messages
}

// prepare leaves a branch in doubt, which has sent one message.
func (r *rig) prepare(global, destination string) {
	xid := client.Xid{Format: 1, Global: global, Branch: "b"}
	branch := must(r.conn.XA().Start(r.ctx, xid))
	r.ok(branch.Send(r.ctx, destination, order(1)))
	r.ok(branch.End(r.ctx))
	must(r.conn.XA().Prepare(r.ctx, xid))
}
