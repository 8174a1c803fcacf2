package mgmt_test

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/troupemq/troupe/mgmt"
)

type source struct {
	mgmt.Source
	ready atomic.Bool
	info  mgmt.ServerInfo
}

func (s *source) Ready() bool           { return s.ready.Load() }
func (s *source) Info() mgmt.ServerInfo { return s.info }

func serve(t *testing.T, s mgmt.Source) *mgmt.Server {
	server, err := mgmt.Serve("127.0.0.1:0", s, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
		goleak.VerifyNone(t)
	})
	return server
}

// ask sends a request to server. A host changes only the header.
func ask(t *testing.T, server *mgmt.Server, method, target, host string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequest(method, "http://"+server.Address()+target, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Host = host
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if kind := response.Header.Get("Content-Type"); kind != "application/json" {
		t.Errorf("%s answers with %s", target, kind)
	}
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, strings.TrimSpace(string(text))
}

func TestHealthyAtOnceAndReadyLater(t *testing.T) {
	s := &source{}
	server := serve(t, s)
	for _, step := range []struct {
		ready  bool
		path   string
		status int
	}{{false, "/healthz", 200}, {false, "/readyz", 503}, {true, "/readyz", 200}, {false, "/readyz", 503}} {
		s.ready.Store(step.ready)
		if status, body := ask(t, server, http.MethodGet, step.path, ""); status != step.status {
			t.Errorf("%+v: got %d %s", step, status, body)
		}
	}
}

func TestServerInfo(t *testing.T) {
	server := serve(t, &source{info: mgmt.ServerInfo{
		Version: "1.2.3", Started: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), ConnectionCount: 7,
		Journal: "aio", HAState: "active", Config: map[string]string{"data": "here"},
	}})
	const want = `{"version":"1.2.3","started":"2030-01-02T03:04:05Z","connectionCount":7,` +
		`"journal":"aio","haState":"active","acceptors":[],"config":{"data":"here"}}`
	if status, body := ask(t, server, http.MethodGet, "/api/v1/server", ""); status != http.StatusOK || body != want {
		t.Errorf("got %d %s", status, body)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	server := serve(t, &source{info: mgmt.ServerInfo{Config: func() {}}})
	for _, test := range []struct {
		method, target, host string
		status               int
		cause                string
	}{
		{"GET", "/api/v1/nothing", "", 404, "/api/v1/nothing"},
		{"GET", "/api/v1/server?verbose=1", "", 400, "verbose"},
		{"GET", "/readyz?a=%zz", "", 400, "%zz"},
		{"GET", "/api/v1/queues/q/messages?all=true", "", 405, "DELETE"},
		{"POST", "/api/v1/server", "", 405, "POST"},
		{"GET", "/api/v1/server", "rebound.example:8161", 403, "rebound.example"},
		{"GET", "/healthz", "localhost.example", 403, "localhost.example"},
		{"GET", "/api/v1/server", "", 500, "cannot encode"},
	} {
		status, body := ask(t, server, test.method, test.target, test.host)
		var refusal map[string]string
		if err := json.Unmarshal([]byte(body), &refusal); err != nil || status != test.status || !strings.Contains(refusal["error"], test.cause) {
			t.Errorf("%+v: got %d %s", test, status, body)
		}
	}
}

func TestLocalHostNamesAreServed(t *testing.T) {
	server := serve(t, &source{})
	for _, host := range []string{"localhost", "LOCALHOST.:9", "broker.localhost:8161", "127.0.0.1", "[::1]:8161"} {
		if status, body := ask(t, server, http.MethodGet, "/healthz", host); status != http.StatusOK {
			t.Errorf("%s: got %d %s", host, status, body)
		}
	}
}

func TestPortInUse(t *testing.T) {
	address := serve(t, &source{}).Address()
	if _, err := mgmt.Serve(address, &source{}, nil); err == nil || !strings.Contains(err.Error(), address) {
		t.Errorf("serving twice on %s: %v", address, err)
	}
}

func TestCloseEndsAnUnfinishedRequest(t *testing.T) {
	server := serve(t, &source{})
	socket, err := net.Dial("tcp", server.Address())
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	if _, err := io.WriteString(socket, "GET /healthz HTTP/1.1\r\n"); err != nil {
		t.Fatal(err)
	}
	ask(t, server, http.MethodGet, "/healthz", "") // So the first has been accepted.

	if err := server.Close(); err != nil {
		t.Fatal(err)
	}
	goleak.VerifyNone(t)
}
