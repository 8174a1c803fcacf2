package mgmt

import (
	"errors"
	"net/http"

	"github.com/troupemq/troupe/actors/fault"
)

var errNotReady = errors.New(notReady.Error)

var statusByFault = map[fault.Code]int{
	fault.InvalidName:        http.StatusBadRequest,
	fault.InvalidValue:       http.StatusBadRequest,
	fault.NotFound:           http.StatusNotFound,
	fault.UnknownTransaction: http.StatusNotFound,
	fault.InUse:              http.StatusConflict,
	fault.WrongKind:          http.StatusConflict,
	fault.WrongState:         http.StatusConflict,
	fault.RolledBack:         http.StatusConflict,
	fault.HeuristicCommit:    http.StatusConflict,
	fault.HeuristicRollback:  http.StatusConflict,
	fault.ShuttingDown:       http.StatusServiceUnavailable,
	fault.DiskLow:            http.StatusServiceUnavailable,
}

// outcome answers with body, unless the broker gave an error.
func outcome(body any, err error) (int, any) {
	if err == nil {
		return http.StatusOK, body
	}
	if errors.Is(err, errNotReady) {
		return http.StatusServiceUnavailable, notReady
	}
	code, _ := errors.AsType[fault.Code](err)
	if status, known := statusByFault[code]; known {
		return status, errorBody{err.Error()}
	}
	return http.StatusInternalServerError, errorBody{err.Error()}
}
