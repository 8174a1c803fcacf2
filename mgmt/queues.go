package mgmt

import (
	"errors"
	"net/http"

	"github.com/troupemq/troupe/actors/fault"
)

// A Removal is the answer to purging or deleting a queue.
type Removal struct {
	Queue string `json:"queue"`
	// Removed counts messages.
	Removed int64 `json:"removed"`
}

func purgeQueue(source Source, r request) (int, any) {
	if r.query.Has("filter") {
		return http.StatusBadRequest, errorBody{"removing by filter is not supported; consume with the filter, or remove every message with all=true"}
	}
	if r.query.Get("all") != "true" {
		return http.StatusBadRequest, errorBody{"this removes every message of the queue; say so with all=true"}
	}
	removed, err := source.PurgeQueue(r.Context(), r.name)
	return outcome(Removal{r.name, removed}, err)
}

func deleteQueue(source Source, r request) (int, any) {
	removed, err := source.DeleteQueue(r.Context(), r.name)
	return outcome(Removal{r.name, removed}, err)
}

var statusByFault = map[fault.Code]int{
	fault.InvalidName:  http.StatusBadRequest,
	fault.InvalidValue: http.StatusBadRequest,
	fault.NotFound:     http.StatusNotFound,
	fault.InUse:        http.StatusConflict,
	fault.WrongKind:    http.StatusConflict,
	fault.ShuttingDown: http.StatusServiceUnavailable,
	fault.DiskLow:      http.StatusServiceUnavailable,
}

// outcome answers with body, unless the broker gave an error.
func outcome(body any, err error) (int, any) {
	if err == nil {
		return http.StatusOK, body
	}
	code, _ := errors.AsType[fault.Code](err)
	if status, known := statusByFault[code]; known {
		return status, errorBody{err.Error()}
	}
	return http.StatusInternalServerError, errorBody{err.Error()}
}
