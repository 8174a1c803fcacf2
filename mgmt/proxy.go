package mgmt

import (
	"fmt"
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
	"github.com/troupemq/troupe/mgmt/internal/httponly"
	"github.com/troupemq/troupe/mgmt/sites"
)

const proxyRoot = "/sites/{name}" + apiRoot

// permitSites passes only an administrator, since the proxy lends this broker's place in the
// network, and a site without users asks no more. With no users here, that is whoever may change this broker.
func (v *visit) permitSites() error {
	if !v.hasUsers() && !v.who.Local {
		return refusal(admin.ErrForbidden, "the broker has no users, so its sites can be used only from its own machine, and not through a proxy")
	}
	return v.manager.Permit(v.who, actors.Everything)
}

// listSites, like any list, has only what the caller may manage.
func (h *handler) listSites(v *visit, _ bare.Nothing) (list httponly.Sites, err error) {
	if list.Sites = []httponly.Site{}; v.permitSites() == nil {
		list.Sites, err = h.Sites.States(v.Context())
	}
	return list, err
}

func (h *handler) proxy(w *response, v *visit) error {
	call := sites.Call{Request: v.Request, Site: v.path[2], Path: v.path[len(v.route.segments):], AsLocal: v.who.Local, Permit: v.permitSites}
	// The site's own audit names this broker as the peer, so only this one knows the operator's address.
	audit := func(err error) {
		if !reads(v.Method) {
			v.manager.Audit(v.who, "site.call", fmt.Sprintf("%.200s %s /%.300s", call.Site, v.Method, strings.Join(call.Path, "/")), err)
		}
	}
	call.Answered = func(status int) {
		if status >= 400 {
			audit(fmt.Errorf("the site refused it with the status %d", status))
		} else {
			audit(nil)
		}
	}
	err := v.permitSites()
	if err == nil {
		err = h.Sites.Forward(w, call)
	} else {
		v.manager.Core.Notify(actors.Notice{Type: actors.PermissionDenied, User: v.who.User, Remote: v.who.Remote, Detail: "site.call: " + err.Error()})
	}
	if err != nil {
		audit(err)
	}
	return err
}
