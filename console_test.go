package troupe_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/wire/transport/certtest"
)

// A webBroker is asked over HTTP, as the console asks.
type webBroker struct {
	*troupe.Broker
	t   *testing.T
	url string
	log *watchedLog
	web *http.Transport
}

func startWeb(t *testing.T, config troupe.Config) webBroker {
	b := webBroker{t: t, log: &watchedLog{changed: make(chan struct{}, 1)}, web: &http.Transport{DisableKeepAlives: true}}
	config.Journal, config.HTTP, config.Logger = "memory", anyPort, slog.New(slog.NewTextHandler(b.log, nil))
	b.Broker = start(t, config)
	b.url = "http://" + b.HTTPAddress()
	return b
}

// operators has root and ann, who manage everything, and shop, who manages orders. Each one's password is NAME-secret.
func operators() *admin.Document {
	d := &admin.Document{}
	for name, match := range map[string]string{"root": "#", "ann": "#", "shop": "orders.#"} {
		hash := must(bcrypt.GenerateFromPassword([]byte(name+"-secret"), bcrypt.MinCost))
		d.Users = append(d.Users, admin.UserSpec{Name: name, PasswordHash: string(hash), Certificate: "CN=" + name, Roles: []string{name}})
		d.Permissions = append(d.Permissions, admin.Permission{PermissionID: admin.PermissionID{Role: name, Match: match}, Rights: admin.Rights{Manage: true}})
	}
	return d
}

// open takes "METHOD PATH [BODY]", and headers as "NAME: VALUE".
func (b webBroker) open(request string, headers ...string) *http.Response {
	words := append(strings.SplitN(request, " ", 3), "")
	r := must(http.NewRequestWithContext(bounded(b.t), words[0], b.url+words[1], strings.NewReader(words[2])))
	for _, header := range append(headers, "X-Requested-With: troupe-console", "User-Agent: Mozilla/5.0") {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	return must(b.web.RoundTrip(r))
}

// wants checks the answer against "STATUS [PART OF THE BODY]".
func (b webBroker) wants(want, request string, headers ...string) (http.Header, []byte) {
	b.t.Helper()
	response := b.open(request, headers...)
	defer response.Body.Close()
	body := must(io.ReadAll(response.Body))
	if status, part, _ := strings.Cut(want, " "); fmt.Sprint(response.StatusCode) != status || !strings.Contains(string(body), part) {
		b.t.Errorf("%.200s: got %d %.300s, want %s", request, response.StatusCode, body, want)
	}
	if challenge := response.Header.Get("WWW-Authenticate"); strings.Contains(challenge, "Basic") {
		b.t.Errorf("%s would have the browser ask for a password", request)
	}
	return response.Header, body
}

// logIn returns the header that has the token. The prefix is a site's, or empty.
func (b webBroker) logIn(prefix, user string, headers ...string) string {
	b.t.Helper()
	_, body := b.wants("200", fmt.Sprintf(`POST %s/api/v1/session {"user":%q,"password":"%[2]s-secret"}`, prefix, user), headers...)
	var got struct {
		Token, User string
		Expires     time.Time
	}
	if err := json.Unmarshal(body, &got); err != nil || got.User != user || got.Expires.IsZero() {
		b.t.Fatalf("got %s", body)
	}
	if prefix != "" {
		return "X-Site-Authorization: Bearer " + got.Token
	}
	return "Authorization: Bearer " + got.Token
}

// follow opens a stream, and returns what reads it up to a line that has part. That is false if it ends before.
func (b webBroker) follow(path string, headers ...string) func(part string) bool {
	response := b.open("GET "+path, headers...)
	b.t.Cleanup(func() { response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	if !lines.Scan() || response.StatusCode != http.StatusOK {
		b.t.Fatalf("%s: got %d %s", path, response.StatusCode, lines.Text())
	}
	return func(part string) bool {
		for lines.Scan() {
			if strings.Contains(lines.Text(), part) {
				return true
			}
		}
		if response.Request.Context().Err() != nil {
			b.t.Errorf("%s neither ended nor had %q", path, part)
		}
		return false
	}
}

func TestTheConsoleLogsInAndOut(t *testing.T) {
	b := startWeb(t, troupe.Config{})
	b.log.await(t, "msg=console url="+b.url+"/")
	b.wants(`200 "user":"","needsLogin":false,"managesAll":true,"readOnly":false`, "GET /api/v1/session")
	b.wants(`200 "readOnly":true`, "GET /api/v1/session", "Via: 1.1 proxy")
	b.wants("409 no users", `POST /api/v1/session {"user":"ann","password":"x"}`)
	_, text := b.wants(`200 "scheme":"bearer"`, "GET /api/v1/openapi.json")
	for _, id := range []string{"session.show", "session.create", "session.delete", "site.list"} {
		if !strings.Contains(string(text), `"operationId":"`+id+`"`) {
			t.Errorf("the OpenAPI document lacks %s", id)
		}
	}

	b = startWeb(t, troupe.Config{Definitions: operators()})
	const nobody = `200 "user":"","needsLogin":true,"managesAll":false`
	b.wants(nobody, "GET /api/v1/session")
	b.wants("401", "GET /api/v1/queues")
	ann, shop := b.logIn("", "ann"), b.logIn("", "shop")
	events := b.follow("/api/v1/events", ann)
	b.wants("401 is wrong", `POST /api/v1/session {"user":"ann","password":"root-secret"}`)
	if !events("LOGIN_REFUSED") {
		t.Error("the stream has ended")
	}
	b.wants("400 secret", "POST /api/v1/session?user=ann&password=ann-secret")
	b.wants("400 8KiB", `POST /api/v1/session {"user":"`+strings.Repeat("a", 9000)+`"}`)
	b.wants("403 cross-site", `POST /api/v1/session {"user":"ann","password":"ann-secret"}`, "Origin: http://other.example")
	b.wants(`200 "user":"ann","needsLogin":true,"managesAll":true`, "GET /api/v1/session", ann)
	b.wants(`200 "user":"shop","needsLogin":true,"managesAll":false`, "GET /api/v1/session", shop)
	b.wants("200 troupe_login_tokens 2", "GET /metrics", ann)

	b.wants("403", "GET /api/v1/server", shop)
	b.wants("200", `PATCH /api/v1/users/shop {"roles":["root"]}`, ann)
	b.wants("200", "GET /api/v1/server", shop)

	b.wants("200", "DELETE /api/v1/session", ann)
	events("its end")
	b.wants("401 log in again", "GET /api/v1/queues", ann)
	b.wants(nobody, "GET /api/v1/session", ann)
	b.wants("200", "DELETE /api/v1/session", ann)
	b.wants("200", "GET /api/v1/queues", shop)

	b.log.await(t, "operation=session.create user=ann via=http")
	b.log.await(t, "operation=session.delete user=ann via=http")
	must(0, b.Close())
	if log := b.log.text.String(); strings.Contains(log, "-secret") || strings.Contains(log, strings.Fields(ann)[2]) {
		t.Errorf("the log has a secret:\n%s", log)
	}
}

func TestATokenEndsForGoodWithItsUserOrPassword(t *testing.T) {
	config := troupe.Config{Definitions: operators()}
	b := startWeb(t, config)
	root := b.logIn("", "root")
	for _, change := range []string{`PATCH /api/v1/users/ann {"passwordHash":"` + clerkHash + `"}`, "DELETE /api/v1/users/ann"} {
		ann := b.logIn("", "ann")
		events := b.follow("/api/v1/events", ann)
		b.wants("200", change, root)
		events("its end")
		must(0, b.Reload(t.Context(), config)) // The user is back, with the same hash.
		b.wants("401", "GET /api/v1/queues", ann)
	}
	b.wants(`200 "name":"root"`, `PATCH /api/v1/users/root {"passwordHash":"`+clerkHash+`"}`, root)
	b.wants("401", "GET /api/v1/queues", root)
}

func TestACertificateNeedsNoTokenAndGetsNone(t *testing.T) {
	l := listen(t, func(c *troupe.Config, a *certtest.Authority) { c.TLSClientCA, c.Definitions = a.File, operators() })
	b := webBroker{t: t, url: "https://" + l.HTTPAddress(), web: &http.Transport{TLSClientConfig: l.authority.Client(l.authority.Issue("ann")), DisableKeepAlives: true}}
	b.wants(`200 "user":"ann"`, "GET /api/v1/session")
	b.wants("401", `POST /api/v1/session {"user":"ann"}`)
	b.wants(`200 "user":"shop"`, "GET /api/v1/session", b.logIn("", "shop"))
}
