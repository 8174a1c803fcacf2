package clientcore

import (
	"cmp"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// A role is a [Producer] or a [Subscription].
type role interface {
	base() *link
	// writeOpen writes what opens the link under its present id, or says why that cannot be.
	writeOpen() error
	// detached drops what was of the broker's side of the link, and reports whether it may be opened again.
	detached(cause error) (survives bool)
	// close begins to close the link in good order. It may be called again.
	close()
	// ended lets go of all that the link holds. The cause is nil if the link closed
	// in good order. It reports whether sends or acks are left in doubt.
	ended(cause error) (inDoubt bool)
	// closeResult is what Close reports of an ended link that left nothing in doubt.
	closeResult() error
}

// A link is what producers and subscriptions have in common.
type link struct {
	conn *Conn
	role role
	// id changes each time that the link is opened again.
	id uint64
	// attached says that the broker has been asked to open it, on this stream.
	attached bool
	// restoring counts it in Conn.restoring.
	restoring bool

	// err is why no more work is taken. It is set by Close, before the end.
	err             error
	closeSent, gone bool
	closeErr        error

	opening, closers line
	ledger           ledger
}

func (l *link) base() *link { return l }

// Err is why the link has ended or is closing, or nil.
func (l *link) Err() error { return l.err }

// open opens the link now, or as soon as there is a stream.
// invalid is what is wrong with its settings, if anything.
func (l *link) open(c *Conn, r role, name string, invalid error, call *Call) {
	l.conn, l.role = c, r
	if call != nil {
		call.start()
		l.opening.push(call)
	}
	err := cmp.Or(c.err, invalid)
	switch {
	case err != nil:
	case !c.started:
		err = errNotReady
	case len(name) > maxTextBytes:
		err = fault.New(fault.InvalidName, "%.32q... has %d bytes, and a name may have 255", name, len(name))
	}
	if err != nil {
		l.end(err)
		return
	}
	if l.enrol(); c.online {
		l.attach()
	}
}

func (l *link) enrol() {
	links := &l.conn.links
	links.Remove(l.id)
	l.id = links.Last() + 1
	links.Add(l.id, l)
}

func (l *link) attach() {
	c := l.conn
	if l.id <= c.lastOpened {
		l.enrol()
	}
	c.lastOpened, l.attached = l.id, true
	if err := l.role.writeOpen(); err != nil {
		l.end(err)
	}
	c.wake()
}

func (l *link) detach(cause error) {
	l.restored()
	if l.attached {
		if l.attached = false; !l.role.detached(cause) {
			l.end(cause)
		}
	}
}

func (l *link) restore() {
	if !l.attached {
		l.restoring = true
		l.conn.restoring++
		l.attach()
	}
}

func (l *link) restored() {
	if l.restoring {
		l.restoring = false
		l.conn.restoring--
	}
}

func checkSettings(messages int, bytes int64, rate float64) error {
	if messages < 0 || bytes < 0 {
		return fault.New(fault.InvalidValue, "a window of %d messages and %d bytes; neither may be negative", messages, bytes)
	}
	if !frame.ValidRate(rate) {
		return fault.New(fault.InvalidValue, "a rate of %v; give messages a second, or 0 for no limit", rate)
	}
	return nil
}

// Close closes the link in good order. call may be nil.
func (l *link) Close(call *Call) {
	if !l.gone {
		l.role.close()
	}
	if call == nil {
		return
	}
	if call.start(); l.gone {
		call.finish(l.closeErr)
	} else {
		l.closers.push(call)
	}
}

func (l *link) writeClose(seen uint64) {
	c := l.conn
	if l.closeSent = true; !l.attached {
		l.end(cmp.Or(c.retries.cause, ErrClosed))
		return
	}
	c.control = c.writer.CloseLink(c.control, frame.CloseLink{Link: l.id, Seen: seen})
	c.wake()
}

// end takes a nil cause if the link has closed in good order.
func (l *link) end(cause error) {
	l.gone, l.attached = true, false
	l.restored()
	l.conn.links.Remove(l.id)
	err := cmp.Or(cause, ErrClosed)
	l.err = cmp.Or(l.err, err)
	l.opening.finishAll(err)
	if l.role.ended(cause) {
		l.closeErr = err
		if l.conn.err != nil {
			l.conn.closeErr = cmp.Or(l.conn.closeErr, err)
		}
	}
	l.closeErr = cmp.Or(l.role.closeResult(), l.closeErr)
	l.ledger.lose(err)
	l.closers.finishAll(l.closeErr)
}
