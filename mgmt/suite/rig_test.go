package suite

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/crypto/bcrypt"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/jolokiatest"
	"github.com/troupemq/troupe/mgmt/ops"
	"github.com/troupemq/troupe/mgmt/remote"
	"github.com/troupemq/troupe/wire/client"
)

const password = "open-sesame"

// hash is as cheap as bcrypt gets, which is still slow under the race detector.
var hash = sync.OnceValue(func() string { return string(must(bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost))) })

// A rig is a real broker, and one way to manage it.
type rig struct {
	*testing.T
	*admin.Client
	ctx    context.Context
	broker *troupe.Broker
	config troupe.Config
	way    way
	log    *logBuffer
}

// A way in has no transport if it is the embedded broker's own.
type way struct {
	name      string
	transport func(r *rig, user string) admin.Transport
}

var (
	byGo   = way{name: "go"}
	byHTTP = way{"http", overHTTP}

	// waysIn are those that log in.
	waysIn = []way{byHTTP, {"jolokia", overJolokia}, {"message", overMessages}}
)

func overHTTP(r *rig, user string) admin.Transport {
	return func(ctx context.Context, operation string, input, output any) error {
		answer, err := r.remote(user).Call(ctx, operation, must(ops.Lookup(operation).Args(input)))
		if err != nil {
			return err
		}
		return json.Unmarshal(answer, output)
	}
}

func overJolokia(r *rig, user string) admin.Transport {
	c := r.remote(user)
	return jolokiatest.Transport(c.URL+"/jolokia", c.User, c.Password)
}

// overMessages connects anew for each call, so that no connection of its own is ever listed for long.
func overMessages(r *rig, user string) admin.Transport {
	return func(ctx context.Context, operation string, input, output any) error {
		conn, err := r.tryDial(user)
		var reply *client.Delivery
		if err == nil {
			defer conn.Close()
			body := must(json.Marshal(must(ops.Lookup(operation).Args(input))))
			reply, err = conn.Request(ctx, admin.ManagementAddress, client.Message{Body: body, Properties: map[string]any{admin.OperationProperty: operation}})
		}
		switch {
		case errors.Is(err, client.ErrUnauthenticated):
			return &admin.Error{Kind: admin.ErrUnauthenticated, Message: err.Error()}
		case errors.Is(err, client.ErrForbidden):
			return &admin.Error{Kind: admin.ErrForbidden, Message: err.Error()}
		case err != nil:
			return err
		}
		if status := must(strconv.Atoi(reply.Properties[admin.StatusProperty].(string))); status != 200 {
			refusal := &admin.Error{Kind: admin.Kind(status)}
			return cmp.Or[error](json.Unmarshal(reply.Body, refusal), refusal)
		}
		return json.Unmarshal(reply.Body, output)
	}
}

// everyWay runs one test through each, on a broker of its own.
func everyWay(t *testing.T, config troupe.Config, test func(r *rig)) {
	t.Parallel()
	for _, w := range append([]way{byGo}, waysIn...) {
		t.Run(w.name, func(t *testing.T) { test(start(t, w, config)) })
	}
}

// withUsers gives each of permissions a user of its role's name, and adds root, who may do everything.
func withUsers(config troupe.Config, permissions ...admin.Permission) troupe.Config {
	all := admin.Rights{Create: true, Read: true, Write: true, Manage: true}
	config.Definitions = &admin.Document{Permissions: append(permissions, grant("root", "#", all))}
	seen := map[string]bool{}
	for _, p := range config.Definitions.Permissions {
		if !seen[p.Role] {
			config.Definitions.Users = append(config.Definitions.Users, admin.UserSpec{Name: p.Role, PasswordHash: hash(), Roles: []string{p.Role}})
		}
		seen[p.Role] = true
	}
	return config
}

func grant(role, match string, rights admin.Rights) admin.Permission {
	return admin.Permission{PermissionID: admin.PermissionID{Role: role, Match: match}, Rights: rights}
}

func start(t *testing.T, w way, config troupe.Config) *rig {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	r := &rig{T: t, ctx: ctx, way: w, log: &logBuffer{}}
	config.Listen, config.HTTP, config.Logger = []string{"127.0.0.1:0"}, "127.0.0.1:0", slog.New(slog.NewTextHandler(r.log, nil))
	if config.Journal = cmp.Or(config.Journal, "memory"); config.Journal != "memory" {
		config.DataDir = t.TempDir()
	}
	config.AlertDisk = cmp.Or(config.AlertDisk, troupe.None)
	r.config = config
	r.open()
	t.Cleanup(func() { r.ok(r.broker.Close()) })
	return r
}

func (r *rig) open() {
	r.broker = must(troupe.Start(r.ctx, r.config))
	if r.Client = r.broker.Admin(); r.way.transport != nil {
		r.Client = admin.NewClient(r.way.transport(r, "root"))
	}
}

func (r *rig) restart() {
	r.ok(r.broker.Close())
	r.open()
}

func (r *rig) remote(user string) remote.Client {
	c := remote.Client{URL: "http://" + r.broker.HTTPAddress(), User: user}
	if user != "" {
		c.Password = password
	}
	return c
}

func (r *rig) tryDial(user string, options ...client.DialOption) (*client.Conn, error) {
	if options = append(options, client.NoReconnect()); user != "" {
		options = append(options, client.Credentials(user, password))
	}
	return client.Dial(r.ctx, "troupe://"+r.broker.Addresses()[0], options...)
}

func (r *rig) dial(user string, options ...client.DialOption) *client.Conn {
	conn := must(r.tryDial(user, options...))
	r.Cleanup(func() { conn.Close() })
	return conn
}

// fill sends a message for each body, whose property n counts from 1. It leaves no link open.
func (r *rig) fill(destination string, bodies ...string) {
	conn := must(r.broker.Connect(r.ctx))
	for i, body := range bodies {
		r.ok(conn.Send(r.ctx, destination, client.Message{Body: []byte(body), Properties: map[string]any{"n": i + 1}}))
	}
	r.ok(conn.Close())
}

// bodies lists a queue, in order of arrival.
func (r *rig) bodies(queue string) (bodies []string) {
	for _, m := range must(r.Messages(r.ctx, admin.MessageSearch{Name: queue})).Messages {
		bodies = append(bodies, must(r.Message(r.ctx, admin.MessageID{Name: queue, ID: m.ID})).Body)
	}
	return bodies
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) is(got, want any) {
	r.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		r.Fatalf("(-want +got)\n%s", diff)
	}
}

func (r *rig) fails(kind, err error) {
	r.Helper()
	if !errors.Is(err, kind) {
		r.Errorf("got %v, want %v", err, kind)
	}
}

// eventually asks again and again, and each asking waits for the broker.
func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for !holds() {
		if r.ctx.Err() != nil {
			r.Fatal("never: " + what)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }

func each[T, U any](list []T, of func(T) U) (out []U) {
	for _, item := range list {
		out = append(out, of(item))
	}
	return out
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
