package native

import (
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/wire/clientcore"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// Encode returns m as the broker would have it from a client. They share the body.
// An error is a *fault.Error.
func Encode(m clientcore.Message) (*actors.Message, error) {
	terms, err := frame.NewTerms(m.Priority.Level(), m.TTL, m.Delay)
	if err != nil {
		return nil, err
	}
	head, err := new(frame.Writer).LabelledHead(nil, m.Properties, m.Labels())
	if err != nil {
		return nil, err
	}
	message, err := newMessage(new(frame.Reader), frame.Send{Durable: !m.Transient, Terms: terms}, head, m.Body)
	if err != nil {
		return nil, err
	}
	return message, nil
}

// Decode returns a native message as a client would have it. They share the body.
// An error is a *fault.Error.
func Decode(m *actors.Message) (clientcore.Message, error) {
	properties, labels, err := new(frame.Reader).LabelledProperties(m.Head, true)
	if err != nil {
		return clientcore.Message{}, err
	}
	priority, ttl, delay := termsOf(m).Values()
	return clientcore.Message{
		Body: m.Body, Properties: properties, Transient: !m.Durable, Priority: clientcore.PriorityOf(priority), TTL: ttl, Delay: delay,
		ReplyTo: labels.ReplyTo, CorrelationID: labels.CorrelationID, DuplicateID: labels.DuplicateID,
	}, nil
}

// newMessage checks the head.
func newMessage(r *frame.Reader, f frame.Send, head, body []byte) (*actors.Message, *fault.Error) {
	keys, err := r.CheckHead(head)
	if err != nil {
		return nil, err
	}
	m := &actors.Message{Head: head, Body: body, Format: actors.FormatNative, Durable: f.Durable, Urgency: f.Terms.Urgency}
	m.IDs = actors.HashIDs(keys.ID, keys.CorrelationID)
	if t := f.Terms; t.TTLMillis > 0 || t.DelayMillis > 0 || len(keys.Group) > 0 || len(keys.LastValue) > 0 {
		m.Rules = &actors.Rules{TTLMillis: t.TTLMillis, DelayMillis: t.DelayMillis, Group: string(keys.Group), LastValueKey: string(keys.LastValue)}
	}
	if len(keys.Duplicate) > 0 {
		m.Duplicate = actors.KeyOf(keys.Duplicate)
	}
	return m, nil
}

func deadLetterOf(m *actors.Message) *frame.DeadLetter {
	d := m.DeadLetter
	if d == nil {
		return nil
	}
	return &frame.DeadLetter{Queue: d.Queue, Reason: uint8(d.Reason), TimeMillis: d.TimeMillis, Failures: d.Failures}
}

func termsOf(m *actors.Message) frame.Terms {
	if m.Rules == nil {
		return frame.Terms{Urgency: m.Urgency}
	}
	return frame.Terms{Urgency: m.Urgency, TTLMillis: max(m.Rules.TTLMillis, 0), DelayMillis: m.Rules.DelayMillis}
}

// Property is the [actors.PropertyReader] of [actors.FormatNative]. Bytes and times are opaque.
func Property(head []byte, name string) filter.Value { return frame.Property(head, name) }
