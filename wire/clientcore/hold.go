package clientcore

import (
	"fmt"

	"github.com/troupemq/troupe/actors/fault"
)

// A hold is why the broker takes nothing from a producer for now.
type hold struct {
	reason   *fault.Error // nil while it is not held
	watchers line
}

func (h *hold) explain(err error) error {
	if h.reason == nil {
		return err
	}
	return fmt.Errorf("%w, while held back: %w", err, h.reason)
}

// Explain adds the reason for a hold, if there is one, to the error with which a sender gives up.
func (p *Producer) Explain(err error) error { return p.hold.explain(err) }

// Held is why the broker takes nothing from the producer for now, or nil.
func (p *Producer) Held() error {
	if p.hold.reason == nil {
		return nil
	}
	return p.hold.reason
}

// AwaitHeld ends call when [Producer.Held] is no longer known, a value that it
// has returned. The call fails once the producer has ended.
func (p *Producer) AwaitHeld(known error, call *Call) {
	switch call.start(); {
	case p.Held() != known: //nolint:errorlint // It is the very value that matters.
		call.finish(nil)
	case p.gone:
		call.finish(p.err)
	default:
		p.hold.watchers.push(call)
	}
}

func (c *Conn) held() *fault.Error {
	f, err := c.reader.Held()
	p, err := roleFor[*Producer](c, f.Link, err)
	if p == nil {
		return err
	}
	p.hold.set(f.Err)
	return nil
}

func (h *hold) set(reason *fault.Error) {
	if old := h.reason; (old == nil) != (reason == nil) || old != nil && *old != *reason {
		h.reason = reason
		h.watchers.finishAll(nil)
	}
}
