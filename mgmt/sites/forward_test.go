package sites

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/httponly"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A front is a directory of mock sites, which passes /NAME/PATH on.
type front struct {
	*Directory
	server *httptest.Server
	sites  []Site
}

func newFront(t *testing.T, change func(*limits), mocks map[string]http.HandlerFunc) *front {
	f := &front{Directory: NewDirectory()}
	if change != nil {
		change(&f.limits)
	}
	for _, name := range slices.Sorted(maps.Keys(mocks)) {
		mock := httptest.NewServer(mocks[name])
		t.Cleanup(mock.Close)
		f.sites = append(f.sites, Site{name, mock.URL})
	}
	f.Set(must(NewList(f.sites, "")))
	f.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := strings.Split(r.URL.Path, "/")
		if err := f.Forward(w, Call{Request: r, Site: path[1], Path: path[2:], Permit: func() error { return nil }, Answered: func(int) {}}); err != nil {
			http.Error(w, err.Error(), int(err.(*admin.Error).Kind)) //nolint:errorlint // It promises that very type.
		}
	}))
	t.Cleanup(func() { f.Close(); f.server.Close() })
	return f
}

type answer struct {
	status int
	header http.Header
	body   string
	broken bool
}

func (f *front) ask(method, path string, body io.Reader, header http.Header) answer {
	request := must(http.NewRequest(method, f.server.URL+path, body))
	maps.Copy(request.Header, header)
	response, err := f.server.Client().Transport.RoundTrip(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(text), err != nil}
}

func (f *front) wants(t *testing.T, status int, part, path string) answer {
	t.Helper()
	got := f.ask(http.MethodGet, path, nil, nil)
	if got.status != status || !strings.Contains(got.body, part) || got.broken {
		t.Errorf("%s: got %+v, want %d %s", path, got, status, part)
	}
	return got
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func say(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestASiteGetsOnlyWhatIsMeantForIt(t *testing.T) {
	f := newFront(t, nil, map[string]http.HandlerFunc{"a": func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Method, " ", r.RequestURI, " ", r.Header["Authorization"], slices.Sorted(maps.Keys(r.Header)), string(must(io.ReadAll(r.Body))))
	}})
	header := http.Header{"Authorization": {"Bearer own"}, "Cookie": {"a=b"}, "Upgrade": {"h2c"}, "Origin": {"http://a"}, "Last-Event-Id": {"7"}}
	if got, want := f.ask("PUT", "/a/x?y=%2F", strings.NewReader("body"), header).body, "PUT /api/v1/x?y=%2F [] [Content-Length Forwarded Last-Event-Id User-Agent]body"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	header.Set(AuthorizationHeader, "Bearer theirs")
	if got := f.ask("GET", "/a/x", nil, header).body; !strings.Contains(got, "[Bearer theirs]") || strings.Contains(got, AuthorizationHeader) {
		t.Errorf("got %q", got)
	}
	if f.list.transport.Proxy != nil {
		t.Error("it would use a proxy")
	}
}

func TestAnAnswerCannotBeAPageOrAScript(t *testing.T) {
	f := newFront(t, nil, map[string]http.HandlerFunc{"a": func(w http.ResponseWriter, r *http.Request) {
		maps.Copy(w.Header(), http.Header{
			"Content-Type": r.URL.Query()["type"], "Content-Disposition": r.URL.Query()["as"], "Content-Security-Policy": {"default-src *"}, "X-Site": {"b"},
			"Set-Cookie": {"a=b"}, "Refresh": {"0"}, "Clear-Site-Data": {`"*"`}, "Access-Control-Allow-Origin": {"*"}, "Www-Authenticate": {"Basic"},
		})
		say(http.StatusUnauthorized, "<script></script>")(w, r)
	}})
	for query, want := range map[string]string{
		"type=text/html": download + " attachment", "type=text/javascript": download + " attachment", "type=image/svg%2Bxml": download + " attachment",
		"": download + " attachment", "type=text/plain,text/html": download + " attachment", "type=application/json&type=text/html": "application/json ",
		"type=text/plain%3Bcharset=utf-7": "text/plain; charset=utf-8 ", "type=a/b&as=inline%3Bfilename=m.bin": download + " attachment; filename=m.bin",
	} {
		got := f.wants(t, http.StatusUnauthorized, "<script>", "/a/x?"+query).header
		if kind := strings.Join(got["Content-Type"], ",") + " " + got.Get("Content-Disposition"); kind != want {
			t.Errorf("%s: got %q, want %q", query, kind, want)
		}
		for _, name := range []string{"Content-Type", "Content-Disposition", "Content-Length", "Date"} {
			got.Del(name)
		}
		if rest := fmt.Sprint(got); rest != `map[Content-Security-Policy:[default-src 'none'; frame-ancestors 'none'; sandbox] `+
			`Www-Authenticate:[Bearer realm="troupe site"] X-Content-Type-Options:[nosniff] X-Site:[a]]` {
			t.Errorf("%s: the other headers are %s", query, rest)
		}
	}
}

func TestWhatNoBrokerWouldAnswerIsABadGateway(t *testing.T) {
	raw := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprint(conn, text)
		}
	}
	f := newFront(t, nil, map[string]http.HandlerFunc{
		"redirect": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/elsewhere" {
				t.Error("the redirect was followed")
			}
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		},
		"upgrade": raw("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"),
		"garbage": raw(strings.Repeat("AMQP", 1000) + "\r\n\r\n"),
		"closes":  raw(""),
		"headers": raw("HTTP/1.1 200 OK\r\nA: " + strings.Repeat("a", maxHeaderBytes) + "\r\n\r\n"),
		"huge":    raw("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 99999999999\r\n\r\n"),
	})
	for _, site := range f.sites {
		if got := f.wants(t, http.StatusBadGateway, site.Name, "/"+site.Name+"/x"); got.header.Get(AnswerHeader) != "" || len(got.body) > 400 {
			t.Errorf("%s: got %+v", site.Name, got)
		}
	}
	if got := f.ask("POST", "/closes/x", nil, nil); !strings.Contains(got.body, "a change may have happened") {
		t.Errorf("got %+v", got)
	}
}

func TestAnAnswerIsBoundedInSizeAndTime(t *testing.T) {
	endless := func(contentType string, pause time.Duration) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", contentType)
			for r.Context().Err() == nil {
				fmt.Fprint(w, "0123456789")
				_ = http.NewResponseController(w).Flush()
				select {
				case <-r.Context().Done():
				case <-time.After(pause):
				}
			}
		}
	}
	mocks := map[string]http.HandlerFunc{
		"floods": endless("application/json", 0), "drips": endless(download, time.Millisecond), "stalls": endless(eventStream, time.Hour),
	}
	for name, change := range map[string]func(*limits){
		"floods": func(l *limits) { l.document = allowance{1000, time.Hour} },
		"drips":  func(l *limits) { l.download.time = 20 * time.Millisecond },
		"stalls": func(l *limits) { l.silence = 50 * time.Millisecond },
	} {
		f := newFront(t, change, map[string]http.HandlerFunc{name: mocks[name]})
		if got := f.ask("GET", "/"+name+"/x", nil, nil); !got.broken && got.status != http.StatusBadGateway || name == "floods" && len(got.body) > 1000 || f.Counts().Failed != 1 {
			t.Errorf("%s: got %+v and %+v", name, got, f.Counts())
		}
	}
	f := newFront(t, func(l *limits) { l.silence = 10 * time.Millisecond }, map[string]http.HandlerFunc{"mute": hang})
	f.wants(t, http.StatusBadGateway, "no answer within 10ms", "/mute/x")
}

func TestARequestIsBoundedInSize(t *testing.T) {
	var received atomic.Int64
	f := newFront(t, nil, map[string]http.HandlerFunc{"a": func(_ http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		received.Store(n)
	}})
	unknownLength := io.MultiReader(strings.NewReader(strings.Repeat("a", MaxRequestBytes+1)))
	if got := f.ask("POST", "/a/x", unknownLength, nil); got.status != http.StatusBadRequest || received.Load() > MaxRequestBytes {
		t.Errorf("got %+v, and the site %d bytes", got, received.Load())
	}
}

func TestADeadSiteHoldsUpNoOther(t *testing.T) {
	arrived := make(chan struct{})
	dead := func(w http.ResponseWriter, r *http.Request) { arrived <- struct{}{}; hang(w, r) }
	f := newFront(t, func(l *limits) { l.openToOne, l.openToAll = 2, 3 }, map[string]http.HandlerFunc{"dead": dead, "dead2": dead, "live": say(200, "fine")})
	var waiting sync.WaitGroup
	leaveHanging := func(path string) {
		waiting.Go(func() { f.wants(t, http.StatusBadGateway, "no longer listed", path) })
		<-arrived
	}
	leaveHanging("/dead/x")
	leaveHanging("/dead/x")
	f.Set(must(NewList(f.sites, ""))) // A reload neither ends them nor forgets them.
	f.wants(t, http.StatusServiceUnavailable, "2 requests to the site", "/dead/x")
	leaveHanging("/dead2/x")
	f.wants(t, http.StatusServiceUnavailable, "3 to all sites", "/live/x")

	f.Set(must(NewList([]Site{f.sites[0], f.sites[2]}, "")))
	for f.Counts().Open > 2 {
		runtime.Gosched()
	}
	f.wants(t, http.StatusOK, "fine", "/live/x")
	f.Set(must(NewList(nil, "")))
	waiting.Wait()
	f.wants(t, http.StatusNotFound, "no site", "/live/x")
}

func TestSitesAreProbedTogetherAndOnlyWhenAsked(t *testing.T) {
	var probes atomic.Int32
	var both sync.WaitGroup
	both.Add(2)
	ready := func(w http.ResponseWriter, r *http.Request) {
		if probes.Add(1) <= 2 {
			both.Done()
			both.Wait()
		}
		say(200, `{"status":"ready"}`)(w, r)
	}
	f := newFront(t, func(l *limits) { l.probeFresh, l.probeTimeout = time.Hour, time.Minute }, map[string]http.HandlerFunc{
		"a": ready, "b": ready, "recovering": say(503, ""), "web": say(200, "<html>"),
	})
	if probes.Load() != 0 {
		t.Error("nobody has asked")
	}
	var askers sync.WaitGroup
	for range 5 {
		askers.Go(func() {
			var got []string
			for _, site := range must(f.States(t.Context())) {
				got = append(got, fmt.Sprint(site.Name, " ", site.State, " ", site.Error != ""))
			}
			if want := []string{"a ready false", "b ready false", "recovering not-ready true", "web unreachable true"}; !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
	askers.Wait()
	must(f.States(t.Context()))
	f.limits.probeFresh = 0
	if must(f.States(t.Context())); probes.Load() != 4 {
		t.Errorf("two sites were probed %d times, and not once each and again when stale", probes.Load())
	}

	f = newFront(t, func(l *limits) { l.probeTimeout = 10 * time.Millisecond }, map[string]http.HandlerFunc{"mute": hang})
	if got := must(f.States(t.Context()))[0]; got.State != httponly.SiteUnreachable || got.Error != "no answer within 10ms" {
		t.Errorf("got %+v", got)
	}
}
