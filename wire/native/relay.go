package native

import (
	"cmp"
	"crypto/sha256"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// StoredOf is what a relay is told of m, and tells the next broker.
func StoredOf(m *actors.Message) frame.Stored {
	s := frame.Stored{Format: uint8(m.Format), ExpiresMillis: m.ExpiresMillis()}
	if m.Rules != nil {
		s.ExpiresMillis, s.Group, s.LastValue = max(s.ExpiresMillis, m.Rules.ExpiresMillis, 0), m.Rules.Group, m.Rules.LastValueKey
	}
	return s
}

// RulesOf is the reverse of [StoredOf], for a message that is about to be published.
func RulesOf(s frame.Stored) *actors.Rules {
	if s == (frame.Stored{Format: s.Format}) {
		return nil
	}
	return &actors.Rules{ExpiresMillis: s.ExpiresMillis, Group: s.Group, LastValueKey: s.LastValue}
}

// PastOf is what a member of a cluster tells the next of m, or nil for a message that has no address yet.
func PastOf(m *actors.Message) *frame.Past {
	if m.Address == "" {
		return nil
	}
	past := &frame.Past{Address: m.Address, Topic: m.Topic, TimeMillis: m.TimeMillis, Failures: m.Failures, Losses: m.Losses, DeadLetter: deadLetterOf(m)}
	if m.Rules != nil {
		past.DueMillis, past.Topics = m.Rules.DueMillis, m.Rules.Topics
	}
	return past
}

// givePast is the reverse. The core refuses a message that is left without an address.
func givePast(m *actors.Message, past *frame.Past) {
	if past == nil {
		return
	}
	m.Address, m.Topic, m.TimeMillis, m.Failures, m.Losses = past.Address, past.Topic, past.TimeMillis, past.Failures, past.Losses
	if d := past.DeadLetter; d != nil {
		m.DeadLetter = &actors.DeadLetter{Queue: d.Queue, Reason: actors.Reason(d.Reason), TimeMillis: d.TimeMillis, Failures: d.Failures}
	}
	if past.DueMillis > 0 || past.Topics != "" {
		m.Rules = cmp.Or(m.Rules, &actors.Rules{})
		m.Rules.DueMillis, m.Rules.Topics = past.DueMillis, past.Topics
	}
}

// A preview is what is kept of a head that was sent ahead of its pieces, so that they can be checked.
type preview struct {
	format    uint8
	headSum   [sha256.Size]byte
	bodyBytes int64
	checkBody func(body []byte, last bool) error
}

func notStored(err error) *fault.Error {
	return fault.New(fault.Protocol, "the message is not of the format that it names: %v", err)
}

func (c *conn) checkHead(m *actors.Message) (func([]byte, bool) error, *fault.Error) {
	check := c.config.Checks[m.Format]
	if check == nil {
		return nil, fault.New(fault.InvalidValue, "there is no format %d", m.Format)
	}
	checkBody, err := check(m)
	if err != nil {
		return nil, notStored(err)
	}
	return checkBody, nil
}

// beginPreview needs credit, which covers its memory while it arrives, but uses none.
func (c *conn) beginPreview(l *link, f frame.Piece, opening frame.Opening) *fault.Error {
	p := l.producer
	opening.HeadBytes, opening.BodyBytes = opening.BodyBytes, 0
	usedBytes := p.usedBytes
	if err := c.pay(l, opening); err != nil {
		return err
	}
	if p.usedBytes = usedBytes; p.piecedBytes > 0 || f.BodyBytes == 0 {
		return fault.New(fault.Protocol, "a head comes before all pieces, and declares their length")
	}
	p.assembly, p.isPiece, p.preview = frame.Assemble(opening, opening.HeadBytes), true, &preview{format: f.Format, bodyBytes: f.BodyBytes}
	return c.advance(l, 0)
}

// checkPiece takes a preview's head, and then each piece.
func (c *conn) checkPiece(p *producer, head, body []byte) (err *fault.Error) {
	v := p.preview
	if v.checkBody == nil {
		m := &actors.Message{Head: head, Format: actors.Format(v.format), LongBytes: v.bodyBytes}
		v.checkBody, err = c.checkHead(m)
		v.headSum, m.Head = sha256.Sum256(head), nil
		return err
	}
	if err := v.checkBody(body, p.piecedBytes == v.bodyBytes); err != nil {
		return notStored(err)
	}
	return nil
}

// relayed makes the message of a send that names a format.
func (c *conn) relayed(p *producer, head, body []byte) (*actors.Message, *fault.Error) {
	f := p.arriving
	m := &actors.Message{Head: head, Body: body, Format: actors.Format(f.Stored.Format), Durable: f.Durable, Urgency: f.Terms.Urgency, Rules: RulesOf(f.Stored)}
	if v := p.preview; v != nil || p.endedBytes > 0 && m.Format != actors.FormatNative {
		if v == nil || v.format != f.Stored.Format || v.headSum != sha256.Sum256(head) || p.endedBytes != v.bodyBytes || len(body) > 0 {
			return nil, fault.New(fault.Protocol, "a message of format %d in pieces needs its head sent ahead, and all of its body in them", m.Format)
		}
	} else if checkBody, err := c.checkHead(m); err != nil {
		return nil, err
	} else if err := checkBody(body, true); err != nil {
		return nil, notStored(err)
	}
	if p.transfers {
		givePast(m, f.Past)
		return m, nil
	}
	m.Duplicate = actors.DuplicateOf(&actors.Message{Head: head, Body: body, Format: m.Format, LongBytes: p.endedBytes}, c.config.ContentOf)
	return m, nil
}
