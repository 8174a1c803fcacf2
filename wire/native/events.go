package native

import (
	"cmp"
	"fmt"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/protocol"
)

func (c *conn) takeEvents() {
	events := c.port.Take(c.events)
	c.events = nil // The port has it now.
	for _, event := range events {
		if c.phase == ending {
			break
		}
		c.handle(event)
		if err := c.checkReplies(); err != nil {
			c.fail(err)
		}
	}
	c.events = protocol.Emptied(events)
}

func (c *conn) checkReplies() *fault.Error {
	if len(c.replies) <= maxReplyBytes || c.phase == ending {
		return nil
	}
	return fault.New(fault.LimitExceeded, "over %d bytes of replies are waiting; the client must read while it writes", maxReplyBytes)
}

func (c *conn) handle(event any) {
	switch e := event.(type) {
	case actors.Deliveries:
		if l := c.links.Get(uint64(e.Link)); l != nil && !l.closing && len(e.Items) > 0 {
			c.enqueue(l, pending{tag: e.FirstTag, items: e.Items})
		}
	case actors.Piece:
		if l := c.links.Get(uint64(e.Link)); l != nil && !l.closing {
			c.fetched(l, e)
		}
	case actors.BrowseEnded:
		if l := c.links.Get(uint64(e.Link)); l != nil && !l.closing {
			c.enqueue(l, pending{browseEnded: true})
		}
	case actors.Confirmed:
		if l := c.links.Get(uint64(e.Link)); l != nil {
			c.confirmed(l, e)
		}
	case actors.Settled:
		if l := c.links.Get(uint64(e.Link)); l != nil {
			c.settled(l, frame.Settled{Link: uint64(e.Link), Request: e.Request, Err: e.Err})
		}
	case actors.LinkOpened:
		if c.mayReply(e.Link) {
			c.replies = c.writer.LinkOpened(c.replies, frame.LinkOpened{Link: uint64(e.Link), Name: e.Name})
		}
	case actors.Refused:
		if c.mayReply(e.Link) {
			c.refused(e)
		}
	case actors.Recall:
		if c.mayReply(e.Link) {
			c.replies = c.writer.Recall(c.replies, frame.Recall{Link: uint64(e.Link)})
		}
	case actors.Appetite:
		if c.mayReply(e.Link) {
			c.replies = c.writer.Appetite(c.replies, frame.Appetite{Link: uint64(e.Link), LimitMessages: e.LimitMessages, Refilter: e.Refilter, Filters: e.Filters})
		}
	case actors.Held:
		if c.mayReply(e.Link) {
			c.replies = c.writer.Held(c.replies, frame.Held{Link: uint64(e.Link), Err: e.Err})
		}
	case actors.LinkClosed:
		if c.mayReply(e.Link) {
			l := c.links.Get(uint64(e.Link))
			c.removeLink(l)
			c.replies = c.writer.LinkClosed(c.replies, frame.LinkClosed{Link: uint64(e.Link), Err: cmp.Or(l.cause, e.Err)})
		}
	case actors.Answer:
		c.answered(e)
	case actors.SessionClosed:
		c.sessionClosed(e)
	case protocol.Verdict:
		c.onVerdict(e)
	case tick:
		c.tick()
	default:
		panic(fmt.Sprintf("native: unknown event %T", event))
	}
}

// mayReply reports whether the link is open, and writes the confirms that a reply must follow.
func (c *conn) mayReply(id actors.LinkID) bool {
	c.writeConfirms()
	return c.links.Get(uint64(id)) != nil
}

// refused leaves out the detail once replies pile up. A full queue may refuse a
// whole window at once, and that must not cost the client its connection.
func (c *conn) refused(e actors.Refused) {
	if len(c.replies) > maxReplyBytes/4 && e.Err != nil {
		e.Err = &fault.Error{Code: e.Err.Code}
	}
	c.replies = c.writer.Refused(c.replies, frame.Refused{Link: uint64(e.Link), Number: e.Number, Err: e.Err})
}

// settled keeps its place among deliveries, unless a body window may stop them:
// the peer may not read on until it has this answer.
func (c *conn) settled(l *link, f frame.Settled) {
	if k := l.consumer; k.pending.Len() > 0 && k.bodyWindowBytes == 0 {
		c.enqueue(l, pending{settled: f})
	} else {
		c.replies = c.writer.Settled(c.replies, f)
	}
}

func (c *conn) removeLink(l *link) {
	l.shut()
	for k := l.consumer; k != nil && k.pending.Len() > 0; {
		c.replies = c.writer.Settled(c.replies, k.pending.Pop().settled)
	}
	c.links.Remove(uint64(l.id))
	c.unschedule(l)
}

// unschedule takes a link out of line, which never moves while the peer is not reading.
func (c *conn) unschedule(l *link) {
	if l.consumer == nil || !l.consumer.scheduled {
		return
	}
	s := l.session
	if remove(&s.delivering, l); s.delivering.Len() == 0 {
		remove(&c.delivering, s)
		s.scheduled = false
	}
}

func remove[T comparable](line *supervision.FIFO[T], leaving T) {
	for range line.Len() {
		if item := line.Pop(); item != leaving {
			line.Push(item)
		}
	}
}

func (c *conn) sessionClosed(e actors.SessionClosed) {
	s := c.sessions.Get(e.Session)
	if s == nil {
		return
	}
	c.writeConfirms()
	for l := range c.links.All() {
		if l.session == s {
			c.removeLink(l)
		}
	}
	c.dropRequests(s)
	c.sessions.Remove(e.Session)
	c.replies = c.writer.SessionClosed(c.replies, frame.SessionClosed{Session: e.Session, Err: e.Err})
}

// writeReplies may stop within a frame, but then leaves no room for a delivery.
func (c *conn) writeReplies(out []byte, room int) []byte {
	n := min(len(c.replies), room)
	out = append(out, c.replies[:n]...)
	if c.replies = c.replies[n:]; len(c.replies) == 0 {
		c.replies = nil
	}
	return out
}
