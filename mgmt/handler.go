package mgmt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/console"
	"github.com/troupemq/troupe/mgmt/login"
	"github.com/troupemq/troupe/mgmt/ops"
	"github.com/troupemq/troupe/mgmt/sites"
)

var errNotReady = refusal(admin.ErrUnavailable, "the broker is not accepting clients")

type handler struct {
	Config
	hosts  hosts
	routes []route
	// working is for the requests that are being answered, and large for those of them that have a large body.
	working, large turns
}

func newHandler(config Config) *handler {
	config.Tokens, config.Sites = cmp.Or(config.Tokens, &login.Tokens{}), cmp.Or(config.Sites, sites.NewDirectory())
	return &handler{
		Config: config, hosts: hostsOf(config), routes: routesOf(withOpenAPI(config.Version, config.Extras)),
		working: make(turns, maxWorking), large: make(turns, maxLargeBodies),
	}
}

func (h *handler) ServeHTTP(to http.ResponseWriter, r *http.Request) {
	w := newResponse(to, r)
	defer w.extendDeadline() // The server has yet to write what is buffered.
	var err error
	if r.URL.Path == "/healthz" || r.URL.Path == "/readyz" {
		err = h.probe(w, r)
	} else if file := console.Find(r.URL.Path); file != nil {
		err = h.serveConsole(w, r, file)
	} else {
		err = h.serve(w, r)
	}
	if err != nil {
		Refuse(w, err)
	}
}

// probe answers anybody by any name, and tells them nothing else.
func (h *handler) probe(w http.ResponseWriter, r *http.Request) error {
	status := "alive"
	switch {
	case !reads(r.Method):
		return wrongMethod(w, r, withHead(http.MethodGet))
	case r.URL.RawQuery != "":
		return refusal(admin.ErrInvalid, "%s takes no parameters, such as %.80q", r.URL.Path, r.URL.RawQuery)
	case r.URL.Path == "/healthz":
	case h.Manager() == nil || h.Ready != nil && !h.Ready():
		return errNotReady
	case h.Draining != nil && h.Draining():
		return refusal(admin.ErrUnavailable, "the broker is not accepting clients: it is %s", admin.MemberDraining)
	default:
		status = "ready"
	}
	return reply(w, http.StatusOK, map[string]string{"status": status})
}

// serveConsole works during recovery, and for a link from any site: the files hold nothing of the broker's.
func (h *handler) serveConsole(w http.ResponseWriter, r *http.Request, file *console.File) error {
	if err := h.hosts.check(r.Host); err != nil {
		return err
	}
	if !reads(r.Method) {
		return wrongMethod(w, r, withHead(http.MethodGet))
	}
	file.ServeHTTP(w, r)
	return nil
}

func (h *handler) serve(w *response, r *http.Request) error {
	path := segmentsOf(r.URL)
	route, allowed := find(h.routes, r.Method, path)
	if err := h.hosts.check(r.Host); err != nil {
		return err
	}
	if err := checkSite(r, route); err != nil {
		return err
	}
	manager := h.Manager()
	if manager == nil {
		return h.servePassive(w, r, path, route)
	}
	v := &visit{
		Request: r, path: path, route: route, manager: manager, definitions: manager.Core.Definitions(),
		who: ops.Caller{Login: &actors.Login{Local: isLocal(r)}, Via: "http", Remote: r.RemoteAddr},
	}
	if route != nil && route.own != nil && route.own.open {
		return route.own.serve(h, w, v)
	}
	done, err := h.identify(v)
	defer done()
	switch {
	case err != nil:
		return err
	case len(allowed) == 0:
		return refusal(admin.ErrNotFound, "no route %.200q; %s/openapi.json lists them", r.URL.Path, apiRoot)
	case route == nil:
		return wrongMethod(w, r, allowed)
	case route.own != nil:
		return route.own.serve(h, w, v)
	}
	return h.work(w, v)
}

// work answers with an operation of the table or an Extra, when it is the request's turn.
func (h *handler) work(w *response, v *visit) error {
	r, route, manager, who := v.Request, v.route, v.manager, v.who
	if route.extra != nil && route.extra.Needs != "" {
		if err := manager.Permit(who, route.extra.Needs); err != nil {
			return err
		}
	}

	// The body comes before the turn, so that a slow sender keeps nobody waiting.
	body, release, err := h.readBody(r, v.managesAll())
	defer release()
	if err != nil {
		return err
	}
	if w.release, err = h.working.take(r.Context()); err != nil {
		return err
	}
	defer w.release()

	if route.extra != nil {
		r = r.WithContext(r.Context()) // The server keeps the body that it made.
		r.Body = io.NopCloser(bytes.NewReader(body))
		route.extra.Serve(w, r, who)
		return nil
	}
	args, err := route.argsOf(v.path, r.URL.RawQuery, body)
	if err != nil {
		return err
	}
	output, err := manager.Call(r.Context(), who, route.op.Name, args)
	if errors.Is(err, context.Canceled) {
		return refusal(admin.ErrUnavailable, "the request was cut off; a change may yet happen")
	} else if err != nil {
		return err
	}
	return reply(w, route.op.Status, output)
}

func wrongMethod(w http.ResponseWriter, r *http.Request, allowed []string) error {
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return refusal(http.StatusMethodNotAllowed, "%.200q takes %s, not %.20s", r.URL.Path, strings.Join(allowed, " or "), r.Method)
}
