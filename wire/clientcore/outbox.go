package clientcore

import (
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// An outbox holds a producer's frames until the transport has room. Its credit bounds it.
type outbox struct {
	segments  supervision.FIFO[segment]
	scheduled bool // in Conn.sending
	// writtenSegments counts those that the transport has had whole.
	writtenSegments uint64
}

// A segment is whole frames that make about one turn, or else the rest of a large body.
type segment struct {
	frames []byte
	rest   frame.Content
}

// Outboxes and backlogs share a Conn's spare buffers.
const maxSpareBuffers = 128

func (c *Conn) takeSpare() (buffer []byte) {
	if n := len(c.spare); n > 0 {
		buffer, c.spare = c.spare[n-1], c.spare[:n-1]
	}
	return buffer
}

func (c *Conn) putSpare(buffer []byte) {
	if len(c.spare) < maxSpareBuffers && cap(buffer) <= 2*frame.ChunkBytes {
		c.spare = append(c.spare, buffer[:0])
	}
}

func (o *outbox) clear() { o.segments = supervision.FIFO[segment]{} }

// tail returns the buffer on which to put the next frame, whose data has sizeBytes.
func (p *Producer) tail(sizeBytes int) *[]byte {
	c, segments := p.conn, &p.outbox.segments
	p.schedule()
	c.wake()
	if n := segments.Len(); n > 0 {
		if last := segments.At(n - 1); last.rest.Len() == 0 && len(last.frames)+sizeBytes < frame.ChunkBytes {
			return &last.frames
		}
	}
	segments.Push(segment{frames: c.takeSpare()})
	return &segments.At(segments.Len() - 1).frames
}

func (p *Producer) schedule() {
	if !p.outbox.scheduled {
		p.outbox.scheduled = true
		p.conn.sending.Push(p)
	}
}

func (p *Producer) writeMessage(m *outgoing) {
	tail := p.tail(m.Len())
	*tail = p.conn.writer.Send(*tail, frame.Send{Link: p.id, Durable: m.durable, Terms: m.terms, Tx: m.tx}, &m.Content)
	p.writeChunks(&m.Content)
}

func (p *Producer) writePiece(piece []byte, bodyBytes int64) {
	content := frame.Content{Body: piece}
	tail := p.tail(len(piece))
	*tail = p.conn.writer.Piece(*tail, frame.Piece{Link: p.id, BodyBytes: bodyBytes}, &content)
	p.writeChunks(&content)
}

func (p *Producer) writeChunks(m *frame.Content) {
	for m.Len() > 0 {
		if len(m.Head) == 0 && len(m.Body) > CopiedBodyBytes {
			p.outbox.segments.Push(segment{rest: frame.Content{Body: m.Body}})
			return
		}
		tail := p.tail(m.Len())
		*tail = p.conn.writer.Chunk(*tail, p.id, m)
	}
}

// writeSends gives the producers turns, so that a large body holds up no other.
func (c *Conn) writeSends(out []byte, room int) []byte {
	for len(out) < room && c.sending.Len() > 0 {
		p := c.sending.Pop()
		p.outbox.scheduled = false
		segments := &p.outbox.segments
		if segments.Len() == 0 {
			continue
		}
		s := segments.At(0)
		if s.rest.Len() > 0 {
			out = c.writer.Chunk(out, p.id, &s.rest)
		} else {
			out = append(out, s.frames...)
			c.putSpare(s.frames)
		}
		if s.rest.Len() == 0 {
			segments.Pop()
			p.outbox.writtenSegments++
		}
		if segments.Len() > 0 {
			p.schedule()
		}
	}
	return out
}
