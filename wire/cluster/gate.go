package cluster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/troupemq/troupe/journal/group"
	"github.com/troupemq/troupe/supervision"
)

const greetingPatience = 5 * time.Second

// What a stream is for.
const (
	forBoard = "board"
	forLink  = "link"
)

// A gate is the first handler of every stream between members. It has both ends prove that they
// have the secret and are the incarnations that are meant, and then stands aside for the inner handler.
type gate struct {
	supervision.Stream
	member *Member
	porter *porter
	// inner is there from the start at the end that has dialled, but hears nothing before passed.
	inner        supervision.Handler
	introduction *group.Introduction
	// other is the call sign of the other end.
	other           string
	awaitsPreamble  bool
	passed          bool
	partial, output []byte
	err             error
	deadline        supervision.Timer
	late            atomic.Bool
	closesItself    atomic.Bool
}

// callSignOf names one incarnation.
func callSignOf(n Node) string { return fmt.Sprintf("%s.%x", n.ID, n.Run) }

func (m *Member) newGate(stream supervision.Stream) *gate {
	g := &gate{Stream: stream, member: m, porter: m.porter.Load()}
	g.deadline = m.env.Clock.AfterFunc(greetingPatience, func() {
		g.late.Store(true)
		stream.Abort()
	})
	if !m.open.add(g) || g.porter == nil {
		g.err = errors.New("this member is not running")
		stream.Abort()
	}
	return g
}

func (m *Member) nonce() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, m.env.Random.Uint64()), m.env.Random.Uint64())
}

// accept serves the cluster's port.
func (m *Member) accept(stream supervision.Stream) supervision.Handler {
	g := m.newGate(stream)
	if g.err == nil {
		g.introduction, g.awaitsPreamble = group.AwaitIntroduction(callSignOf(g.porter.hello.Node), m.config.Secret, m.nonce()), true
	}
	return g
}

// dial may be called on any goroutine, once there is a porter.
func (m *Member) dial(to Node, purpose string, accept supervision.Acceptor) {
	m.surroundings.Network.Dial(to.Address, func(stream supervision.Stream) supervision.Handler {
		g := m.newGate(stream)
		var first []byte
		g.other = callSignOf(to)
		g.introduction, first = group.Introduce(purpose+" "+callSignOf(g.porter.hello.Node), g.other, m.config.Secret, m.nonce())
		g.output, g.inner = appendFrame([]byte(preamble), first), accept(g)
		return g
	})
}

func (g *gate) Input(data []byte) {
	if !g.passed && g.err == nil {
		g.partial = append(g.partial, data...)
		if g.err = g.greet(); g.err != nil && len(g.output) == 0 {
			g.Abort()
		}
		if data = nil; g.passed {
			data, g.partial = g.partial, nil
		}
	}
	if g.passed && len(data) > 0 {
		g.inner.Input(data)
	}
}

func (g *gate) greet() (err error) {
	if g.awaitsPreamble {
		switch seen := string(g.partial[:min(len(g.partial), len(preamble))]); {
		case seen == preamble:
			g.partial, g.awaitsPreamble = g.partial[len(preamble):], false
		case strings.HasPrefix(preamble, seen):
			return nil
		case strings.HasPrefix(seen, preambleStem):
			g.output = appendFrame(nil, []byte(`{"refusal":"it speaks another version of the cluster's protocol; upgrade the older"}`))
			return errMalformed
		default:
			return errMalformed
		}
	}
	for !g.introduction.Done() {
		var greeting []byte
		if greeting, g.partial, err = cutFrame(g.partial, maxGreetingBytes); greeting == nil {
			return err
		}
		answer, err := g.introduction.Next(greeting)
		if answer != nil {
			g.output = appendFrame(g.output, answer)
		}
		if err != nil {
			return err
		}
	}
	return g.pass()
}

func (g *gate) pass() error {
	m := g.member
	purpose, dialler, _ := strings.Cut(g.introduction.Dialler(), " ")
	if g.inner == nil {
		g.other = dialler
	}
	if purpose == forBoard {
		if g.passed = true; g.inner == nil {
			g.inner = m.newLine(g.porter).accept(g)
		}
		return nil // The deadline runs on until the hello.
	}
	// Either this finds that the agent has dropped the peer, or the agent finds this link.
	id, _, _ := strings.Cut(g.other, ".")
	m.open.setLink(g, id)
	if n, accepted := m.porter.Load().accepted[id]; purpose != forLink || !accepted || callSignOf(n) != g.other {
		return errUnreachable
	}
	g.deadline.Stop()
	if g.passed = true; g.inner == nil {
		g.inner = m.config.AcceptLink(g, id)
	}
	return nil
}

func (g *gate) Output(scratch []byte, room int) (data []byte, last bool) {
	switch {
	case len(g.output) > 0 && room > 0:
		scratch, g.output = append(scratch, g.output...), nil
		return scratch, g.err != nil
	case g.passed:
		return g.inner.Output(scratch, room)
	}
	return nil, false
}

func (g *gate) Closed(cause error) {
	g.deadline.Stop()
	g.member.open.remove(g)
	if g.err != nil {
		cause = g.err
	} else if g.late.Load() {
		cause = fmt.Errorf("no answer from %s within %v", g.Remote(), greetingPatience)
	}
	if g.inner != nil {
		g.inner.Closed(cause)
	}
}
