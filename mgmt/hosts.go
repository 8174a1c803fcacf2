package mgmt

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// localHostsOnly guards a server on loopback against DNS rebinding, in which a
// web page reaches it through a name of the page's own that leads to 127.0.0.1.
func localHostsOnly(bound string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name := hostName(r.Host); !isLocalName(name, bound) {
			refuse(w, http.StatusForbidden,
				"unknown host %.200q: the API is bound to loopback; ask for localhost, or bind another address with --http", name)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// isLocalName says that no web page can own the name. An IP address cannot be
// rebound, and the name that was bound is the operator's.
func isLocalName(name, bound string) bool {
	_, err := netip.ParseAddr(name)
	// Only HTTP/1.0, as in a load balancer's probe, may leave the name out.
	return err == nil || name == "" || name == hostName(bound) || name == "localhost" || strings.HasSuffix(name, ".localhost")
}

// checkMayChange stands in for authentication, whatever address is bound: only
// a program on this machine may change the broker, and not for a web page or,
// as a proxy that says so, for somebody else.
func checkMayChange(r *http.Request, bound string) error {
	const rule = "the broker has no users, so it takes changes only from loopback"
	if peer, err := netip.ParseAddrPort(r.RemoteAddr); err != nil || !peer.Addr().IsLoopback() {
		return fmt.Errorf("%s, not from %s; run this on its machine", rule, r.RemoteAddr)
	}
	for _, header := range []string{"Forwarded", "X-Forwarded-For", "X-Real-Ip", "Via"} {
		if r.Header.Get(header) != "" {
			return fmt.Errorf("%s, not through a proxy, which the header %s shows", rule, header)
		}
	}
	if name := hostName(r.Host); !isLocalName(name, bound) {
		return fmt.Errorf("unknown host %.200q: %s; ask for localhost", name, rule)
	}
	if new(http.CrossOriginProtection).Check(r) != nil {
		return errors.New("a cross-site request may not change the broker")
	}
	return nil
}

func hostName(hostAndPort string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostAndPort}).Hostname(), "."))
}
