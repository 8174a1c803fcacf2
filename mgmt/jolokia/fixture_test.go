package jolokia_test

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/crypto/bcrypt"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/jolokiatest"
)

const password = "open-sesame"

var passwordHash = sync.OnceValue(func() string {
	hash, _ := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	return string(hash)
})

// A fixture is a broker with the queues orders and stock, the topic prices and the profile batch.
type fixture struct {
	*troupe.Broker
	t    *testing.T
	log  *lockedText
	user string
}

func start(t *testing.T) fixture {
	t.Helper()
	t.Parallel()
	log := new(lockedText)
	b, err := troupe.Start(t.Context(), troupe.Config{
		Journal: "memory", HTTP: "127.0.0.1:0", Logger: slog.New(slog.NewTextHandler(log, nil)),
		Definitions: &admin.Document{
			Addresses: []admin.AddressSpec{{Name: "prices"}},
			Queues:    []admin.QueueSpec{{Name: "orders"}, {Name: "stock", JNDI: []string{"jms/a", "jms/b"}}},
			Profiles:  []admin.Profile{{Name: "batch", AckBatch: 7}},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { b.Close() })
	return fixture{Broker: b, t: t, log: log}
}

// withUsers adds root, who manages everything, clerk, who manages orders, and reader.
func (f fixture) withUsers() fixture {
	f.t.Helper()
	var d admin.Document
	for _, p := range []admin.Permission{
		{PermissionID: admin.PermissionID{Role: "root", Match: "#"}, Rights: admin.Rights{Manage: true}},
		{PermissionID: admin.PermissionID{Role: "clerk", Match: "orders.#"}, Rights: admin.Rights{Manage: true}},
		{PermissionID: admin.PermissionID{Role: "reader", Match: "#"}, Rights: admin.Rights{Read: true}},
	} {
		d.Permissions = append(d.Permissions, p)
		d.Users = append(d.Users, admin.UserSpec{Name: p.Role, PasswordHash: passwordHash(), Roles: []string{p.Role}})
	}
	if _, err := f.Admin().Apply(f.t.Context(), admin.Application{Document: &d}); err != nil {
		f.t.Fatal(err)
	}
	return f.as("root")
}

func (f fixture) as(user string) fixture {
	f.user = user
	return f
}

func (f fixture) client() *admin.Client {
	return admin.NewClient(jolokiatest.Transport("http://"+f.HTTPAddress(), f.user, password))
}

// send takes a path below /jolokia for a GET, or else the body of a POST.
func (f fixture) send(request string, headers ...string) (status int, body string) {
	f.t.Helper()
	method, url, content := http.MethodPost, "http://"+f.HTTPAddress()+"/jolokia", request
	if strings.HasPrefix(request, "/") || strings.HasPrefix(request, "?") {
		method, url, content = http.MethodGet, url+request, ""
	}
	r, err := http.NewRequestWithContext(f.t.Context(), method, url, strings.NewReader(content))
	if err != nil {
		f.t.Fatal(err)
	}
	if f.user != "" {
		r.SetBasicAuth(f.user, password)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		f.t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		f.t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

type answer struct {
	Status         int
	Value, Request any
	Error          string
}

func (f fixture) ask(request string) (a answer) {
	f.t.Helper()
	status, body := f.send(request)
	if err := json.Unmarshal([]byte(body), &a); err != nil || status != http.StatusOK {
		f.t.Fatalf("%s: HTTP status %d, %v: %.500s", request, status, err, body)
	}
	return a
}

// expect takes the value in JSON.
func (f fixture) expect(request, want string) {
	f.t.Helper()
	var wanted any
	if err := json.Unmarshal([]byte(want), &wanted); err != nil {
		f.t.Fatal(err)
	}
	if a := f.ask(request); a.Status != http.StatusOK {
		f.t.Errorf("%s: %d %s", request, a.Status, a.Error)
	} else if diff := cmp.Diff(wanted, a.Value); diff != "" {
		f.t.Errorf("%s (-want +got):\n%s", request, diff)
	}
}

func (f fixture) expectError(request string, status int, text string) {
	f.t.Helper()
	if a := f.ask(request); a.Status != status || !strings.Contains(a.Error, text) {
		f.t.Errorf("%.200s: got %d %q, want %d with %q", request, a.Status, a.Error, status, text)
	}
}

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *lockedText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
