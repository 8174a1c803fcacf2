package mgmt

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
	"github.com/troupemq/troupe/mgmt/ops"
)

// BodyType is that of every download of a body, whatever its sender says, so that no browser shows one.
const BodyType = "application/octet-stream"

// maxDownloads bounds their memory, which is a head and a piece for each.
const maxDownloads = 64

var unsafeInFileName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// Bodies serves the whole body of a message, as a download.
func Bodies(manager func() *ops.Manager) Extra {
	op, downloads := ops.BodyOperation, make(chan struct{}, maxDownloads)
	serve := func(w http.ResponseWriter, r *http.Request, who ops.Caller) {
		in, err := inputOf(op, r)
		var body any
		if err == nil {
			body, err = manager().Do(r.Context(), who, op, in)
		}
		if err != nil {
			Refuse(w, err)
			return
		}
		select {
		case downloads <- struct{}{}:
			defer func() { <-downloads }()
			download(w, r, body.(*ops.Body), fileName(in.(bare.BodyID)))
		default:
			Refuse(w, refusal(admin.ErrUnavailable, "%d other bodies are being downloaded; try again", maxDownloads))
		}
	}
	return Extra{Path: apiRoot + op.Paths[0], Methods: []string{http.MethodGet}, Serve: serve, ContentType: BodyType, Operation: op}
}

// inputOf is for an operation that is served beside the table, by GET.
func inputOf(op *ops.Operation, r *http.Request) (any, error) {
	args, err := (&route{segments: strings.Split(apiRoot+op.Paths[0], "/"), op: op}).argsOf(segmentsOf(r.URL), r.URL.RawQuery, nil)
	if err != nil {
		return nil, err
	}
	return op.Decode(args)
}

func fileName(of bare.BodyID) string {
	return unsafeInFileName.ReplaceAllString(fmt.Sprintf("message-%.100s-%.20s", of.Name, of.ID), "_") + ".bin"
}

func download(w http.ResponseWriter, r *http.Request, body *ops.Body, name string) {
	w.Header().Set("Content-Type", BodyType)
	w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
	w.Header().Set("Content-Length", strconv.FormatInt(body.SizeBytes, 10))
	// The flush gives up the request's turn, so the reader may be as slow as it likes.
	if http.NewResponseController(w).Flush() != nil || r.Method == http.MethodHead {
		return
	}
	if _, err := io.Copy(w, body); err != nil {
		panic(http.ErrAbortHandler) // It is too late for a status, and the length tells the client.
	}
}
