package cli

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestHealthNeedsNoLogin(t *testing.T) {
	d := newDesk(t)
	d.secure("secret")
	d.user = "root"
	wantText(t, d.line("health --timeout 1m").exits(0), "alive\n")
	wantText(t, d.line("health --timeout 1m --ready").exits(0), "ready\n")
	d.line("health --timeout 0").exits(2, "above 0")

	standby := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/healthz" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer standby.Close()
	d.api = standby.URL
	d.line("health --timeout 1m").exits(0)
	d.line("health --timeout 1m --ready").exits(1, "not ready")
	standby.Close()
	d.line("health").exits(1, "not alive")
}
