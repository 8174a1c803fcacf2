// Package surface holds Troupe to what programs and scripts may rely on. It has only tests.
//
// testdata/go.txt lists the public Go API, and testdata/names.txt the commands, flags,
// variables, YAML keys, operations and routes. A line, once released, stays as it is. To record new ones:
//
//	go test ./cmd/internal/surface -record
package surface
