package mgmt

import "net/http"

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
