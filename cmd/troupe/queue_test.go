package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

func serveWithAPI(t *testing.T, dir string, flags ...string) broker {
	t.Helper()
	return serve(t, dir, append(flags, "--http", "127.0.0.1:0")...)
}

func (b broker) admin(args ...string) *process {
	return command(b.t, append(args, "--api", "http://"+b.HTTPAddress)...)
}

func TestPurgeAndDeleteSurviveAKill(t *testing.T) {
	const odd = "é/messages?all=true %2F+"
	dir := t.TempDir()
	b := serveWithAPI(t, dir)
	for _, queue := range []string{odd, "deleted", "kept"} {
		b.command("send", queue).input(numberedLines(1, 3)).exits(0)
	}
	wantText(t, b.admin("queue", "purge", odd).exits(0), "purged "+odd+": 3 messages removed\n")
	wantText(t, b.admin("queue", "delete", "deleted", "--json").exits(0), `{"queue":"deleted","removed":3}`+"\n")
	b.Kill()

	b = serveWithAPI(t, dir)
	wantText(t, b.admin("queue", "delete", odd).exits(0), "deleted "+odd+": 0 messages removed\n")
	wantText(t, b.admin("queue", "purge", "deleted").exits(1, "not found", "deleted"), "")
	b.holds("deleted", "")
	b.holds("kept", numberedLines(1, 3))
}

func TestAQueueInUseIsNotDeleted(t *testing.T) {
	b := serveWithAPI(t, t.TempDir())
	_, err := b.dial().Subscribe(bounded(t), "q")
	check(t, err)
	b.admin("queue", "delete", "q").exits(1, "in use")
}

func TestAnAdminCommandSaysWhenItHasNotReachedABroker(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); r.URL.Path {
		case "/api/v1/queues/moved":
			http.Redirect(w, r, "/api/v1/queues/elsewhere", http.StatusTemporaryRedirect)
		case "/api/v1/queues/who":
			http.Error(w, fmt.Sprintf(`{"error": "%s has %s"}`, user, password), http.StatusUnauthorized)
		default:
			fmt.Fprint(w, "{}")
		}
	}))
	defer other.Close()
	command(t, "queue", "delete", "q", "--api", other.URL).exits(1, "not as a Troupe broker")
	command(t, "queue", "delete", "moved", "--api", other.URL).exits(1, "307")
	command(t, "queue", "delete", "who", "--api", other.URL, "--user", "shop", "--password", "key").exits(1, "shop has key")
	command(t, "queue", "delete", "q").exits(1, "no answer from")

	closed, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, closed.Close())
	command(t, "queue", "purge", "q", "--api", "http://"+closed.Addr().String()).exits(1, "troupe serve", "--api")
}
