package mgmt

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
)

// A route answers a GET with a status and a body for JSON.
type route func(Source) (status int, body any)

var routeByPath = map[string]route{
	"/healthz":       health,
	"/readyz":        readiness,
	"/api/v1/server": serverInfo,
}

type statusBody struct {
	Status string `json:"status"`
}

type errorBody struct {
	Error string `json:"error"`
}

func health(Source) (int, any) { return http.StatusOK, statusBody{"alive"} }

func readiness(source Source) (int, any) {
	if !source.Ready() {
		return http.StatusServiceUnavailable, errorBody{"the broker is not accepting clients"}
	}
	return http.StatusOK, statusBody{"ready"}
}

func serverInfo(source Source) (int, any) {
	info := source.Info()
	if info.Acceptors == nil {
		info.Acceptors = []string{} // A list, not null.
	}
	return http.StatusOK, info
}

func routes(source Source) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, known := routeByPath[r.URL.Path]
		query, err := url.ParseQuery(r.URL.RawQuery)
		switch {
		case !known:
			refuse(w, http.StatusNotFound, "no route %.200q; try /api/v1/server", r.URL.Path)
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			w.Header().Set("Allow", "GET, HEAD")
			refuse(w, http.StatusMethodNotAllowed, "%s takes GET, not %.20s", r.URL.Path, r.Method)
		case err != nil:
			refuse(w, http.StatusBadRequest, "malformed query: %v", err)
		case len(query) > 0:
			refuse(w, http.StatusBadRequest, "unknown parameter %.200q; %s takes none", slices.Sorted(maps.Keys(query))[0], r.URL.Path)
		default:
			status, body := answer(source)
			reply(w, status, body)
		}
	})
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
