package cluster

import (
	"errors"
	"io"
	"sync/atomic"

	"github.com/troupemq/troupe/supervision"
)

// maxBacklogBytes is more than a member that keeps to its window can cause, in either direction of a line.
const maxBacklogBytes = 2 * deltaWindow * maxFrameBytes

// A line is the stream that carries the board between this member and one other, behind a [gate].
type line struct {
	agent *supervision.Ref
	self  Node

	// The handler's.
	gate    *gate
	partial []byte
	greeted bool
	err     error
	posted  []any
	output  []byte
	ending  bool

	port                         *supervision.Port
	unheardBytes, unwrittenBytes atomic.Int64

	// The agent's. It has a call until the hello if this end has dialled, and a peer from then on.
	call *call
	peer *peer
	over bool
	exchange
}

// What a line posts to the agent. lineClosed is the last.
type (
	heard struct {
		line      *line
		frame     any
		sizeBytes int
	}
	lineClosed struct {
		line *line
		err  error
	}
)

type lastFrame []byte

func (m *Member) newLine(p *porter) *line {
	l := &line{agent: m.ref, self: p.hello.Node, output: appendHello(nil, p.hello)}
	l.unwrittenBytes.Store(int64(len(l.output)))
	// The agent sends nothing before it has heard something, which follows accept.
	l.port = supervision.NewPort(func() { l.gate.Wake() })
	return l
}

func (l *line) accept(stream supervision.Stream) supervision.Handler {
	l.gate = stream.(*gate)
	return l
}

func (l *line) send(frames []byte) {
	if l.unwrittenBytes.Add(int64(len(frames))) > maxBacklogBytes {
		l.gate.Abort()
		return
	}
	l.port.Post(frames)
}

// sendLast has the line close by itself.
func (l *line) sendLast(frame []byte) {
	l.gate.closesItself.Store(true)
	l.port.Post(lastFrame(frame))
}

func (l *line) cut() {
	l.over = true
	l.gate.Abort()
}

func (l *line) Input(data []byte) {
	if l.err != nil {
		return
	}
	l.partial = append(l.partial, data...)
	for l.err == nil {
		var body []byte
		if body, l.partial, l.err = cutFrame(l.partial, maxFrameBytes); body == nil {
			break
		}
		l.err = l.hear(body)
	}
	if len(l.partial) == 0 {
		l.partial = nil
	}
	if l.err != nil {
		l.gate.Abort()
	}
}

func (l *line) hear(body []byte) error {
	frame, err := decodeFrame(body)
	h, isHello := frame.(hello)
	sizeBytes := len(body) + 4
	if err != nil || isHello == l.greeted || isHello && callSignOf(h.Node) != l.gate.other || l.unheardBytes.Add(int64(sizeBytes)) > maxBacklogBytes {
		return errMalformed
	}
	l.greeted = true
	l.gate.deadline.Stop()
	l.agent.Post(heard{l, frame, sizeBytes})
	return nil
}

func (l *line) Output(scratch []byte, room int) (data []byte, last bool) {
	l.posted = l.port.Take(l.posted)
	for _, message := range l.posted {
		switch frames := message.(type) {
		case []byte:
			l.output = append(l.output, frames...)
		case lastFrame:
			l.output, l.ending = append(l.output, frames...), true
		}
	}
	n := min(room, len(l.output))
	scratch = append(scratch, l.output[:n]...)
	l.unwrittenBytes.Add(-int64(n))
	if l.output = l.output[n:]; len(l.output) == 0 {
		l.output = nil
	}
	return scratch, l.ending && (l.output == nil || room == 0)
}

func (l *line) Closed(cause error) {
	l.port.Close()
	switch {
	case l.err != nil:
		cause = l.err
	case cause == nil:
		cause = errors.New("the connection was cut")
	case errors.Is(cause, io.EOF):
		cause = errors.New("it closed the connection")
	}
	l.agent.Post(lineClosed{l, cause})
}
