package native

import (
	"maps"
	"slices"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// These fields of other protocols are properties in this one.
const (
	idProperty          = frame.IDProperty
	typeProperty        = "JMSType"
	contentTypeProperty = "content-type"
)

// droppedProperty counts the properties and labels of another protocol's message that a head could not have.
const droppedProperty = "_TROUPE_DROPPED_PROPERTIES"

// Content is the [actors.ContentReader] of [actors.FormatNative].
func Content(m *actors.Message) actors.Content {
	properties, labels, _ := new(frame.Reader).LabelledProperties(m.Head, false) // It was checked on its way in.
	lift := func(name string) string {
		text, _ := properties[name].(string)
		if text != "" {
			delete(properties, name)
		}
		return text
	}
	c := actors.Content{
		ID: lift(idProperty), Type: lift(typeProperty), ContentType: lift(contentTypeProperty),
		CorrelationID: labels.CorrelationID, ReplyTo: labels.ReplyTo, Body: m.Body,
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		c.Properties = append(c.Properties, actors.Property{Name: name, Value: properties[name]})
	}
	return c
}

// Convert returns m in the native format, which it may have already.
// The result may have both a Body and LongBytes, which follow it.
func Convert(m *actors.Message, contentOf actors.ContentReader) *actors.Message {
	if m.Format == actors.FormatNative {
		return m
	}
	c := contentOf(m)
	return &actors.Message{
		Head: headOf(c), Body: c.Body, Format: actors.FormatNative, Durable: m.Durable, Urgency: m.Urgency, Rules: m.Rules,
		LongBytes: m.LongBytes, Address: m.Address, Topic: m.Topic, TimeMillis: m.TimeMillis, DeadLetter: m.DeadLetter,
	}
}

// headOf leaves out what a head cannot have, rather than keep the message from its consumer.
func headOf(c actors.Content) []byte {
	var fields []actors.Property
	for _, p := range [][2]string{{idProperty, c.ID}, {typeProperty, c.Type}, {contentTypeProperty, c.ContentType}} {
		if p[1] != "" {
			fields = append(fields, actors.Property{Name: p[0], Value: p[1]})
		}
	}
	properties := make(map[string]any, len(c.Properties)+len(fields))
	for _, p := range slices.Concat(c.Properties, fields) {
		properties[p.Name] = p.Value
	}
	var w frame.Writer
	head, err := w.LabelledHead(nil, properties, frame.Labels{ReplyTo: c.ReplyTo, CorrelationID: c.CorrelationID})
	if err != nil {
		return trimmedHeadOf(c, fields)
	}
	return head
}

// trimmedHeadOf takes the labels, the fields and then the properties, each if it is valid and still fits.
func trimmedHeadOf(c actors.Content, fields []actors.Property) []byte {
	var (
		w         frame.Writer
		labels    frame.Labels
		kept      = map[string]any{droppedProperty: nil}
		dropped   int64
		roomBytes = frame.MaxHeadBytes - 64 // The rest is for droppedProperty.
	)
	// A part takes no more of a head than it would as a head of its own.
	fits := func(properties map[string]any, labels frame.Labels) bool {
		alone, err := w.LabelledHead(nil, properties, labels)
		if err != nil || len(alone) > roomBytes || len(kept) == frame.MaxProperties {
			dropped++
			return false
		}
		roomBytes -= len(alone)
		return true
	}
	if fits(nil, frame.Labels{ReplyTo: c.ReplyTo}) {
		labels.ReplyTo = c.ReplyTo
	}
	if fits(nil, frame.Labels{CorrelationID: c.CorrelationID}) {
		labels.CorrelationID = c.CorrelationID
	}
	for _, p := range slices.Concat(fields, c.Properties) {
		if _, taken := kept[p.Name]; !taken && fits(map[string]any{p.Name: p.Value}, frame.Labels{}) {
			kept[p.Name] = p.Value
		}
	}
	kept[droppedProperty] = dropped
	head, _ := w.LabelledHead(nil, kept, labels) // Every part has been checked.
	return head
}
