package cli

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/admin"
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "TROUPE_") {
			_ = os.Unsetenv(name) // The name came from there.
		}
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A desk runs commands in this process, by default against its own broker.
type desk struct {
	t      *testing.T
	ctx    context.Context
	broker *troupe.Broker
	session
}

func newDesk(t *testing.T) *desk { return newDeskOf(t, troupe.Config{}) }

func newDeskOf(t *testing.T, config troupe.Config) *desk {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	config.Journal, config.Listen, config.HTTP = "memory", []string{"127.0.0.1:0"}, "127.0.0.1:0"
	b, err := troupe.Start(ctx, config)
	check(t, err)
	t.Cleanup(func() { b.Close() })
	return &desk{t, ctx, b, session{api: "http://" + b.HTTPAddress(), url: "troupe://" + b.Addresses()[0]}}
}

func quickHash(t *testing.T, password string) string {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	check(t, err)
	return string(hash)
}

// secure adds the user root, who may do anything.
func (d *desk) secure(password string) {
	_, err := d.broker.Admin().CreateRole(d.ctx, admin.RoleSpec{Name: "all", Match: "#", Rights: admin.Rights{Create: true, Read: true, Write: true, Manage: true}})
	check(d.t, err)
	_, err = d.broker.Admin().CreateUser(d.ctx, admin.UserSpec{Name: "root", PasswordHash: quickHash(d.t, password), Roles: []string{"all"}})
	check(d.t, err)
}

type result struct {
	t           *testing.T
	args        []string
	status      int
	out, errOut string
}

func (d *desk) execute(in io.Reader, out, errOut io.Writer, args []string) int {
	root := rootCommand()
	if len(args) > 0 && args[0] == "__complete" {
		registerFlagCompletions(root)
	}
	root.SetIn(in)
	root.SetOut(out)
	root.SetErr(errOut)
	return execute(context.WithValue(d.ctx, sessionKey{}, &d.session), root, args, "")
}

func (d *desk) feed(input string, args ...string) result {
	var out, errOut strings.Builder
	status := d.execute(strings.NewReader(input), &out, &errOut, args)
	return result{d.t, args, status, out.String(), errOut.String()}
}

func (d *desk) run(args ...string) result { return d.feed("", args...) }

func (d *desk) line(text string) result {
	s := splitWords(text, os.LookupEnv)
	check(d.t, s.err)
	return d.run(s.words...)
}

// exits checks the status and parts of the errors, and returns the output.
func (r result) exits(status int, parts ...string) string {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("%q: status %d, want %d:\n%s", r.args, r.status, status, r.errOut)
	}
	wantParts(r.t, r.errOut, parts...)
	return r.out
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
