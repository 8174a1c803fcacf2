package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/troupemq/troupe/mgmt/internal/console"
)

// A door keeps its port while the broker behind it is away. A port that is let go may be taken by another test.
type door struct {
	*httptest.Server
	behind atomic.Pointer[rig]
}

// newDoor hangs up on every call of the API until it leads to a broker.
func newDoor(t *testing.T) *door {
	d := &door{}
	hangUp := func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	d.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if file := console.Find(request.URL.Path); file != nil {
			file.ServeHTTP(w, request) // The browser asks for the icon when it likes.
		} else if r := d.behind.Load(); r != nil {
			proxy := httputil.ReverseProxy{Rewrite: func(out *httputil.ProxyRequest) { out.SetURL(must(url.Parse(r.url()))) }, ErrorHandler: hangUp}
			proxy.ServeHTTP(w, request)
		} else {
			hangUp(w, request, nil)
		}
	}))
	t.Cleanup(d.Close)
	return d
}

func (d *door) leadTo(r *rig) { d.behind.Store(r) }
