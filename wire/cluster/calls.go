package cluster

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	firstRedial, longestRedial = 50 * time.Millisecond, time.Second
	// courtesy is how long the member with the higher id leaves it to the other to dial.
	courtesy = 500 * time.Millisecond
)

// calls is the part of the agent that keeps one line to each live peer. Either end dials
// when it has none, since the other may not have heard that the last one was cut.
type calls struct {
	view    View
	calling []*call
}

// A call lasts while its node is alive and has no line.
type call struct {
	Node
	pause time.Duration
}

var errNotAlive = errors.New("it has stopped, or does not answer")

func (a *agent) onView(v View) {
	a.view = v
	for _, p := range a.peers {
		if p.line != nil && !slices.Contains(v.Nodes, p.Node) {
			a.lose(p, errNotAlive)
		}
	}
	a.noteNamesakes()
	a.planCalls()
}

func (a *agent) needsCall(n Node) bool {
	p := a.peer(n.ID)
	return p != nil && (p.line == nil || p.Node != n) && slices.Contains(a.view.Nodes, n)
}

func (a *agent) planCalls() {
	for _, n := range a.view.Nodes {
		if n.ID == a.self.ID || a.meet(n) == nil {
			continue
		}
		p := a.peer(n.ID)
		if p.line != nil && p.Node == n || slices.ContainsFunc(a.calling, func(c *call) bool { return c.Node == n }) {
			continue
		}
		c := &call{Node: n, pause: p.redial}
		a.calling = append(a.calling, c)
		a.callLater(c)
	}
}

func (a *agent) callLater(c *call) {
	wait := c.pause/2 + time.Duration(a.ctx.Random()%uint64(c.pause/2+1))
	if c.ID < a.self.ID {
		wait += courtesy
	}
	c.pause = min(max(2*c.pause, firstRedial), longestRedial)
	a.after(wait, func() {
		if !a.needsCall(c.Node) {
			a.endCall(c)
			return
		}
		l := a.newLine(a.porter.Load())
		l.call = c
		a.dial(c.Node, forBoard, l.accept)
	})
}

func (a *agent) endCall(c *call) {
	a.calling = slices.DeleteFunc(a.calling, func(other *call) bool { return other == c })
}

func (a *agent) onHeard(m heard) {
	l := m.line
	l.unheardBytes.Add(-int64(m.sizeBytes))
	a.totals.BoardBytesReceived += uint64(m.sizeBytes)
	if l.over {
		return
	}
	switch f := m.frame.(type) {
	case refusal:
		a.hangUp(l, fmt.Errorf("it refuses this member: %s", f))
	case hello:
		a.onHello(l, f)
	case delta:
		a.onDelta(l, f)
	case receipt:
		a.onReceipt(l, f)
	case farewell:
		if f.forGood {
			a.onLeft(l.peer)
		} else {
			a.lose(l.peer, errors.New("it has stopped"))
		}
	}
}

func (a *agent) onHello(l *line, h hello) {
	p := a.peer(h.ID)
	var err error
	switch {
	case l.self != a.self:
		err = errors.New("it has begun anew")
	case p == nil || !slices.Contains(a.view.Nodes, h.Node):
		err = errors.New("it has yet to hear that this one is alive")
	default:
		if err = a.judge(p, h); err != nil && p.line == nil {
			a.noteError(p, err)
		}
	}
	if err != nil {
		l.over = true
		l.sendLast(appendRefusal(nil, err.Error()))
		return
	}
	a.lose(p, nil)
	isNews := p.Node != h.Node || p.left
	before := p.describe()
	p.Node, p.left, p.line, l.peer = h.Node, false, l, p
	if l.call != nil {
		a.endCall(l.call)
		p.redial, l.call = l.call.pause, nil
	}
	a.publish()
	a.beginBoard(l)
	if isNews {
		a.remember()
		a.changed(p, before)
	}
}

// hangUp ends a line that may or may not be its peer's.
func (a *agent) hangUp(l *line, why error) {
	if l.over {
		return
	}
	if l.peer != nil {
		a.lose(l.peer, why)
		return
	}
	l.cut()
	if l.call == nil {
		return
	}
	if p := a.peer(l.call.ID); p != nil && p.line == nil && !p.left {
		a.noteError(p, why)
	}
}

func (a *agent) onClosed(m lineClosed) {
	if a.hangUp(m.line, m.err); m.line.call != nil {
		a.callLater(m.line.call)
	}
}
