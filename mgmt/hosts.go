package mgmt

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// localHostsOnly guards a server on loopback against DNS rebinding, in which a
// web page reaches it through a name of the page's own that leads to 127.0.0.1.
// An IP address cannot be rebound, and the name that was bound is the operator's.
func localHostsOnly(bound string, next http.Handler) http.Handler {
	boundName := hostName(bound)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := hostName(r.Host)
		_, err := netip.ParseAddr(name)
		// Only HTTP/1.0, as in a load balancer's probe, may leave the name out.
		if err == nil || name == "" || name == boundName || name == "localhost" || strings.HasSuffix(name, ".localhost") {
			next.ServeHTTP(w, r)
			return
		}
		refuse(w, http.StatusForbidden,
			"unknown host %.200q: the API is bound to loopback; ask for localhost, or bind another address with --http", name)
	})
}

func hostName(hostAndPort string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostAndPort}).Hostname(), "."))
}
