package mgmt

import "net/http"

type statusBody struct {
	Status string `json:"status"`
}

var notReady = errorBody{"the broker is not accepting clients"}

func health(Source, request) (int, any) { return http.StatusOK, statusBody{"alive"} }

func readiness(source Source, _ request) (int, any) {
	if !source.Ready() {
		return http.StatusServiceUnavailable, notReady
	}
	return http.StatusOK, statusBody{"ready"}
}

func serverInfo(source Source, _ request) (int, any) {
	info := source.Info()
	if info.Acceptors == nil {
		info.Acceptors = []string{} // A list, not null.
	}
	return http.StatusOK, info
}
