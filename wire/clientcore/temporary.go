package clientcore

import "github.com/troupemq/troupe/wire/internal/frame"

// A Temporary is a queue or topic that exists until it is closed.
// Anybody may send to it, and only its connection may subscribe.
type Temporary struct {
	link
	topic bool
	name  string // bare, and empty until the broker has given it
}

// OpenTemporary ends call, which may be nil, when the destination exists and has its name.
func (c *Conn) OpenTemporary(topic bool, call *Call) *Temporary {
	t := &Temporary{topic: topic}
	t.open(c, t, "", nil, call)
	return t
}

func (t *Temporary) writeOpen() error {
	c := t.conn
	c.control = c.writer.OpenTemporary(c.control, frame.OpenTemporary{Session: sessionID, Link: t.id, Topic: t.topic, Name: t.name})
	return nil
}

// detached lets it come back under its name, though empty.
func (t *Temporary) detached(error) bool { return t.err == nil }

// Destination is how producers and subscriptions name it.
func (t *Temporary) Destination() string {
	if t.topic && t.name != "" {
		return "topic://" + t.name
	}
	return t.name
}

func (t *Temporary) close() {
	if t.err == nil {
		t.err = ErrClosed
		t.writeClose(0)
	}
}

// closeTemporaries does so once they are all that is left of a closing connection. Any sooner, they would fail the links that use them.
func (c *Conn) closeTemporaries() {
	for l := range c.links.All() {
		if _, temporary := l.role.(*Temporary); !temporary {
			return
		}
	}
	for l := range c.links.All() {
		l.role.close()
	}
}

func (t *Temporary) ended(error) bool   { return false }
func (t *Temporary) closeResult() error { return nil }
