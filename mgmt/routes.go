package mgmt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors"
)

// A route answers with a status and a body for JSON. Any method but GET changes
// the broker, so it must pass checkMayChange and waits for no deadline.
type route struct {
	method     string
	path       string // NAME stands for any one segment
	parameters []string
	answer     func(Source, request) (status int, body any)
}

type request struct {
	*http.Request
	name  string
	query url.Values
}

var routes = []route{
	{http.MethodGet, "/healthz", nil, health},
	{http.MethodGet, "/readyz", nil, readiness},
	{http.MethodGet, "/api/v1/server", nil, serverInfo},
	{http.MethodDelete, "/api/v1/queues/NAME", nil, deleteQueue},
	{http.MethodDelete, "/api/v1/queues/NAME/messages", []string{"all", "filter"}, purgeQueue},
	{http.MethodGet, "/api/v1/transactions", []string{"cursor", "limit"}, listTransactions},
	{http.MethodGet, "/api/v1/transactions/NAME", nil, showTransaction},
	{http.MethodPost, "/api/v1/transactions/NAME/commit", nil, changeTransaction(actors.XAHeuristicCommit, HeuristicCommit)},
	{http.MethodPost, "/api/v1/transactions/NAME/rollback", nil, changeTransaction(actors.XAHeuristicRollback, HeuristicRollback)},
	{http.MethodPost, "/api/v1/transactions/NAME/forget", nil, changeTransaction(actors.XAForget, Forgotten)},
}

// match splits the path before it unescapes it, and cleans nothing, since a
// name may hold slashes and dots.
func (r route) match(u *url.URL) (name string, matches bool) {
	// EscapedPath alone would turn %2F into a slash if another byte came unescaped.
	got, want := strings.Split(cmp.Or(u.RawPath, u.EscapedPath()), "/"), strings.Split(r.path, "/")
	if len(got) != len(want) {
		return "", false
	}
	for i := range want {
		switch segment, err := url.PathUnescape(got[i]); {
		case err == nil && want[i] == "NAME" && segment != "":
			name = segment
		case err != nil || segment != want[i]:
			return "", false
		}
	}
	return name, true
}

func (r route) methods() []string {
	if r.method == http.MethodGet {
		return []string{http.MethodGet, http.MethodHead}
	}
	return []string{r.method}
}

func (r route) parseQuery(text string) (url.Values, error) {
	query, err := url.ParseQuery(text)
	if err != nil {
		return nil, fmt.Errorf("malformed query: %w", err)
	}
	for _, key := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(r.parameters, key) {
			return nil, fmt.Errorf("unknown parameter %.200q; %s takes %s", key, r.path, cmp.Or(strings.Join(r.parameters, ", "), "none"))
		}
		if len(query[key]) > 1 {
			return nil, fmt.Errorf("the parameter %q is given twice", key)
		}
	}
	return query, nil
}

type router struct {
	source Source
	bound  string // the address as the operator wrote it
}

func (h router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, route := range routes {
		name, matches := route.match(r.URL)
		if !matches {
			continue
		}
		if slices.Contains(route.methods(), r.Method) {
			status, body := h.answer(w, route, request{Request: r, name: name})
			reply(w, status, body)
			return
		}
		allowed = append(allowed, route.methods()...)
	}
	if allowed == nil {
		refuse(w, http.StatusNotFound, "no route %.200q; try /api/v1/server", r.URL.Path)
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	refuse(w, http.StatusMethodNotAllowed, "%.200q takes %s, not %.20s", r.URL.Path, strings.Join(allowed, " or "), r.Method)
}

func (h router) answer(w http.ResponseWriter, route route, r request) (status int, body any) {
	var err error
	if route.method != http.MethodGet {
		if err = checkMayChange(r.Request, h.bound); err != nil {
			return http.StatusForbidden, errorBody{err.Error()}
		}
		// A body may hold a condition that its sender counts on.
		if r.ContentLength != 0 {
			return http.StatusBadRequest, errorBody{route.path + " takes no body"}
		}
		if !h.source.Ready() {
			return http.StatusServiceUnavailable, notReady
		}
		// The answer must get through however long the change takes.
		control := http.NewResponseController(w)
		_ = control.SetWriteDeadline(time.Time{}) // It fails only if the client has gone.
		defer func() { _ = control.SetWriteDeadline(time.Now().Add(requestTimeout)) }()
	}
	if r.query, err = route.parseQuery(r.URL.RawQuery); err != nil {
		return http.StatusBadRequest, errorBody{err.Error()}
	}
	return route.answer(h.source, r)
}

type errorBody struct {
	Error string `json:"error"`
}

func refuse(w http.ResponseWriter, status int, format string, args ...any) {
	reply(w, status, errorBody{fmt.Sprintf(format, args...)})
}

func reply(w http.ResponseWriter, status int, body any) {
	encoded, err := json.Marshal(body)
	if err != nil {
		refuse(w, http.StatusInternalServerError, "cannot encode the answer: %v", err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(append(encoded, '\n')) // If the client has gone, no one is left to tell.
}
