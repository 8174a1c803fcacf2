package cluster

import (
	"errors"
	"slices"
	"sync"

	"github.com/troupemq/troupe/supervision"
)

// A porter is what gates and clients must know of the agent's state. It never changes: the agent publishes another.
type porter struct {
	hello hello
	// accepted has the incarnation of each peer that has a line, by id. Links go only to and from those.
	accepted  map[string]Node
	elsewhere []string
}

func (a *agent) publish() {
	// A later incarnation may be on its way to the disk.
	runs := a.runs[:slices.Index(a.runs, a.self.Run)+1]
	next := &porter{hello: hello{a.self, slices.Clone(runs)}, accepted: map[string]Node{}}
	for _, p := range a.peers {
		if p.line != nil {
			next.accepted[p.ID] = p.Node
		}
		if p.reachable && !p.draining {
			next.elsewhere = append(next.elsewhere, p.urls...)
		}
	}
	a.porter.Store(next)
}

var errUnreachable = errors.New("the member is not reachable")

// linkNetwork returns what dials the native server of the peer with this id, whatever address it is given. The login there
// needs no credentials, and has this member's id. A connection fails unless the peer is reachable, and is cut when it
// ceases to be, so it is always to the data that the id stands for. The result is safe for concurrent use.
func (m *Member) linkNetwork(id string) supervision.Network { return linkDialler{m, id} }

type linkDialler struct {
	member *Member
	id     string
}

func (linkDialler) Listen(string, supervision.Acceptor) (supervision.Listener, error) {
	return nil, errors.ErrUnsupported
}

func (d linkDialler) Dial(_ string, accept supervision.Acceptor) {
	if to, ok := d.member.porter.Load().accepted[d.id]; ok {
		d.member.dial(to, forLink, accept)
		return
	}
	handler := accept(noStream(d.id))
	d.member.env.Clock.AfterFunc(0, func() { handler.Closed(errUnreachable) })
}

// noStream is that of a connection that could not be tried.
type noStream string

func (noStream) Wake()            {}
func (noStream) Abort()           {}
func (noStream) Pause(bool)       {}
func (noStream) Subject() string  { return "" }
func (s noStream) Remote() string { return string(s) }

// openGates lists a member's connections, in the order of their making. Like a mailbox, it is locked only for a moment.
type openGates struct {
	mu     sync.Mutex
	gates  []openGate
	closed bool
	// onEmpty is called when the last has gone after close.
	onEmpty func()
}

type openGate struct {
	*gate
	// linkTo is the peer's id, if it is a link that has passed.
	linkTo string
}

func (o *openGates) add(g *gate) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.gates = append(o.gates, openGate{gate: g})
	return !o.closed
}

func (o *openGates) setLink(g *gate, id string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.gates[slices.IndexFunc(o.gates, func(open openGate) bool { return open.gate == g })].linkTo = id
}

func (o *openGates) remove(g *gate) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.gates = slices.DeleteFunc(o.gates, func(open openGate) bool { return open.gate == g })
	o.checkEmpty()
}

func (o *openGates) checkEmpty() {
	if len(o.gates) == 0 && o.onEmpty != nil {
		o.onEmpty()
		o.onEmpty = nil
	}
}

func (o *openGates) cutLinks(id string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, g := range o.gates {
		if g.linkTo == id {
			g.Abort()
		}
	}
}

// close cuts all but those that are saying their last, and reports whether it is the first call.
func (o *openGates) close(onEmpty func()) (first bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, g := range o.gates {
		if !g.closesItself.Load() {
			g.Abort()
		}
	}
	if first, o.closed = !o.closed, true; first {
		o.onEmpty = onEmpty
		o.checkEmpty()
	}
	return first
}
