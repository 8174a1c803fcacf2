package actors

import (
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// clients is the part of the directory that keeps client ids unique.
type clients struct {
	byClientID map[string]idUse
	byInstance map[instanceKey]*tenant
	bySession  map[*supervision.Ref]*tenant
}

// An idUse counts the sessions that have a client id. Only a shared one has several.
type idUse struct {
	sessions int
	shared   bool
}

type tenant struct {
	*client
	watch *supervision.Watch
	// successors are the same client's later sessions, which wait for this one to end.
	successors []*client
}

var errSuperseded = fault.New(fault.Timeout, "the client has connected again")

func (d *directory) identify(ctx *supervision.Context, c *client) {
	if old := d.byInstance[c.instanceKey()]; old != nil {
		old.successors = append(old.successors, c)
		old.session.Post(Commands{CloseSession{errSuperseded}})
		return
	}
	use := d.byClientID[c.ClientID]
	if use.sessions > 0 && (!use.shared || !c.Shared) {
		c.session.Post(identified{fault.New(fault.ClientIDInUse, "another connection has the client id %q; close it, or use another id", c.ClientID)})
		return
	}
	if d.bySession == nil {
		d.clients = clients{map[string]idUse{}, map[instanceKey]*tenant{}, map[*supervision.Ref]*tenant{}}
	}
	t := &tenant{client: c, watch: ctx.Watch(c.session, unidentify{c.session})}
	if d.bySession[c.session] = t; c.ClientID != "" {
		d.byClientID[c.ClientID] = idUse{use.sessions + 1, c.Shared}
	}
	if c.Instance != 0 {
		d.byInstance[c.instanceKey()] = t
	}
	c.session.Post(identified{})
}

func (d *directory) unidentify(ctx *supervision.Context, session *supervision.Ref) {
	t := d.bySession[session]
	if t == nil {
		return
	}
	t.watch.Cancel()
	delete(d.bySession, session)
	if use := d.byClientID[t.ClientID]; use.sessions > 1 {
		d.byClientID[t.ClientID] = idUse{use.sessions - 1, use.shared}
	} else {
		delete(d.byClientID, t.ClientID)
	}
	delete(d.byInstance, t.instanceKey())
	for _, c := range t.successors {
		d.identify(ctx, c)
	}
}
