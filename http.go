package troupe

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"slices"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt"
	"github.com/troupemq/troupe/mgmt/archive"
	"github.com/troupemq/troupe/mgmt/jolokia"
	"github.com/troupemq/troupe/mgmt/metrics"
	"github.com/troupemq/troupe/mgmt/ops"
	"github.com/troupemq/troupe/wire/transport/gate"
)

// HTTPAddress is what [Config.HTTP] bound, or empty.
func (b *Broker) HTTPAddress() string {
	if b.http == nil {
		return ""
	}
	return b.http.Address()
}

// extras sends each request to the tenure of its moment.
func (b *Broker) extras() []mgmt.Extra {
	extras := extrasOf(nil)
	for i := range extras {
		extras[i].Serve = func(w http.ResponseWriter, r *http.Request, who ops.Caller) {
			if t, err := b.managed(); err != nil {
				mgmt.Refuse(w, err)
			} else {
				t.extras[i].Serve(w, r, who)
			}
		}
	}
	return extras
}

// extrasOf is what HTTP serves beside the table of operations. Only a Serve function looks at t.
func extrasOf(t *tenure) []mgmt.Extra {
	manager := func() *ops.Manager { return t.manager }
	return []mgmt.Extra{
		mgmt.Pprof(),
		jolokia.Extra(manager),
		{Path: "/metrics", Methods: []string{http.MethodGet}, Needs: metrics.Address, Serve: t.serveMetrics},
		{
			Path: "/api/v1/events", Methods: []string{http.MethodGet}, Needs: actors.NotificationAddress, Serve: t.serveEvents,
			Summary: "Follow the notifications, as server-sent events", ContentType: "text/event-stream",
		},
		mgmt.Bodies(manager),
		archive.Extra(t.backUp),
		mgmt.Tap(manager),
	}
}

func (b *Broker) serveHTTP() (err error) {
	if b.config.HTTP == "" {
		return nil
	}
	log, scheme := b.config.Logger, b.httpScheme()
	config := mgmt.Config{
		Address: b.config.HTTP, AllowHosts: append(slices.Clip(b.config.AllowHosts), b.config.ownHost()), Extras: b.extras(), Version: Version(), Logger: log,
		Manager: b.managerIfReady, Ready: b.Active, Draining: b.isDraining, Passive: b.passiveIfAny, PassiveMetrics: metrics.Passive(b.describe, role{b}, b.discoveryCounts()),
		Tokens: &b.tokens, Sites: b.sites,
		Layers: []mgmt.Layer{func(l net.Listener) net.Listener { return gate.ForHTTP(l, log) }},
		LogIn: func(ctx context.Context, c actors.Credentials) (string, error) {
			t, err := b.managed()
			if err != nil {
				return "", err
			}
			return t.assembly.Doorman.Check(ctx, c)
		},
	}
	if b.credentials != nil {
		config.Certified = b.credentials.Certifies
		config.Layers = append(config.Layers, func(l net.Listener) net.Listener { return tls.NewListener(l, b.credentials.ForHTTP()) })
	}
	if b.http, err = mgmt.Serve(config); err == nil {
		log.Info("listening", "protocol", scheme, "address", b.http.Address())
		log.Info("console", "url", consoleURL(scheme, b.http.Address()))
	}
	return err
}

// consoleURL names this machine in place of "every address", which a browser cannot open.
func consoleURL(scheme, bound string) string {
	if host, port, _ := net.SplitHostPort(bound); net.ParseIP(host).IsUnspecified() {
		bound = "localhost:" + port
	}
	return scheme + "://" + bound + "/"
}

func (b *Broker) managerIfReady() *ops.Manager {
	if t := b.serving(); t != nil {
		return t.manager
	}
	return nil
}

// passiveIfAny is nil for a broker that is only starting or stopping.
func (b *Broker) passiveIfAny() *ops.Passive {
	if b.takesTurns() {
		return b.passive()
	}
	return nil
}

func (b *Broker) httpScheme() string {
	if b.credentials != nil {
		return "https"
	}
	return "http"
}
