package mgmt

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
	"github.com/troupemq/troupe/mgmt/internal/httponly"
	"github.com/troupemq/troupe/mgmt/ops"
)

// A visit is a request that has passed the checks of the host and of the page that it is from.
type visit struct {
	*http.Request
	path    []string
	route   *route
	manager *ops.Manager
	// definitions are as of its arrival.
	definitions *actors.Definitions
	who         ops.Caller
}

func (v *visit) hasUsers() bool { return len(v.definitions.Users) > 0 }

func (v *visit) managesAll() bool { return v.manager.Permit(v.who, actors.Everything) == nil }

func tokenOf(r *http.Request) (token string, found bool) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.TrimSpace(token), strings.EqualFold(scheme, "Bearer")
}

// identify sets the visit's user. If that is by a token, a stream ends with it.
// Call done after the request, also after an error.
func (h *handler) identify(v *visit) (done func(), err error) {
	done = func() {}
	if !v.hasUsers() {
		return done, nil
	}
	if token, found := tokenOf(v.Request); found {
		user, ctx, release, err := h.Tokens.Use(v.Context(), token, v.definitions)
		if err != nil {
			return done, err
		}
		// A change runs to its end, since it may be the very one that ends the token.
		if v.who.User = user; reads(v.Method) {
			v.Request = v.WithContext(ctx)
		}
		return release, nil
	}
	user, password, hasBasic := v.BasicAuth()
	offered := actors.Credentials{User: user, Password: password, Remote: v.RemoteAddr}
	if v.TLS != nil && len(v.TLS.VerifiedChains) > 0 {
		offered.Subject = v.TLS.VerifiedChains[0][0].Subject.String()
	}
	// Many clients wait to be asked, and that is no failed login.
	if !hasBasic && (offered.Subject == "" || v.definitions.UserOf(offered.Subject) == nil) {
		return done, refusal(admin.ErrUnauthenticated, "the broker has users; log in with HTTP Basic, or with a token from POST %s/session", apiRoot)
	}
	v.who.User, err = h.askDoorman(v.Context(), offered)
	return done, err
}

func (h *handler) askDoorman(ctx context.Context, offered actors.Credentials) (user string, err error) {
	if user, err = h.LogIn(ctx, offered); errors.Is(err, fault.LimitExceeded) {
		err = refusal(admin.ErrUnavailable, "%v", err) // Too many are waiting, which is no conflict.
	}
	return user, err
}

func (h *handler) showSession(v *visit, _ bare.Nothing) (httponly.Identity, error) {
	done, err := h.identify(v)
	defer done()
	if err != nil && ops.ErrorOf(err).Kind != admin.ErrUnauthenticated {
		return httponly.Identity{}, err
	}
	return httponly.Identity{
		User: v.who.User, NeedsLogin: v.hasUsers(), ManagesAll: v.managesAll(), ReadOnly: !v.hasUsers() && !v.who.Local, Version: h.Version,
	}, nil
}

// createSession takes no certificate in place of the password, since the token would be good without its key.
func (h *handler) createSession(v *visit, given httponly.Password) (httponly.Token, error) {
	if !v.hasUsers() {
		return httponly.Token{}, refusal(admin.ErrConflict, "the broker has no users, so it needs no login")
	}
	name, err := h.askDoorman(v.Context(), actors.Credentials{User: given.User, Password: given.Password, Remote: v.RemoteAddr})
	if err != nil {
		return httponly.Token{}, err // The doorman has logged and notified it.
	}
	user := v.definitions.User(name)
	if user == nil {
		return httponly.Token{}, refusal(admin.ErrUnavailable, "the users have changed meanwhile; try again")
	}
	token, expires := h.Tokens.Issue(user)
	v.who.User = name
	v.manager.Audit(v.who, v.route.op.Name, "", nil)
	return httponly.Token{Token: token, User: name, Expires: expires.UTC()}, nil
}

// deleteSession also succeeds for a token that has ended already.
func (h *handler) deleteSession(v *visit, _ bare.Nothing) (bare.Nothing, error) {
	token, found := tokenOf(v.Request)
	if !found {
		return bare.Nothing{}, refusal(admin.ErrInvalid, "there is no token to end; send it as Authorization: Bearer TOKEN")
	}
	done, _ := h.identify(v) // Only the audit needs the user.
	defer done()
	if h.Tokens.Revoke(token); v.who.User != "" {
		v.manager.Audit(v.who, v.route.op.Name, "", nil)
	}
	return bare.Nothing{}, nil
}
