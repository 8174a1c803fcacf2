package amqp

import (
	"bytes"
	"slices"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/wire/amqp/codec"
)

// Forward returns a delivery's bytes for another broker, all but a long body. They are those that a
// consumer would get, with key as the [actors.DuplicateProperty] unless the message has one. The body may be the message's own.
//
// What would have a stricter broker end the link is mended: the user-id, which it would hold against
// the login, is left out, as are annotations with reserved names; and a missing body becomes a null.
func Forward(d *actors.Delivery, contentOf actors.ContentReader, key string) (head, body []byte) {
	head, body = render(d, contentOf, false)
	sections := storedHead(head)
	properties, own := sections.Section(codec.PropertiesSection), sections.Section(codec.ApplicationPropertiesSection)
	var p codec.Properties
	if _ = sections.Properties(&p); len(p.UserID) > 0 {
		p.UserID = nil
		properties = codec.AppendComposite(nil, &p)
	}
	if entries := sections.Map(codec.ApplicationPropertiesSection); len(duplicateKeyOf(entries.Get(actors.DuplicateProperty))) == 0 {
		keyed := make([]any, 0, 2*entries.Len()+2)
		for name, value := range entries.Entries() {
			if !name.Is(actors.DuplicateProperty) {
				keyed = append(keyed, name, value)
			}
		}
		own = appendMap(nil, codec.ApplicationPropertiesSection, append(keyed, actors.DuplicateProperty, key))
	}
	bodyStart := head[sections.SizeBytes:]
	if len(bodyStart) == 0 && d.Message.LongBytes == 0 && lacksBody(body) {
		bodyStart = codec.AppendDescribed(nil, codec.ValueSection, nil)
	}
	return slices.Concat(sections.Section(codec.HeaderSection), forwardedAnnotations(&sections), properties, own, bodyStart), body
}

func lacksBody(sections []byte) bool {
	for d := range codec.Sections(sections) {
		return d == codec.FooterSection
	}
	return true
}

// routingAnnotations would overrule the bridge's destination. The first has RabbitMQ route a message to further queues.
// By the others Artemis looks only for queues, or only for subscriptions, and confirms and drops the message if it finds none.
var routingAnnotations = []string{"x-cc", destinationKindAnnotation, "x-opt-routing-type"}

func forwardedAnnotations(head *codec.Head) []byte {
	var kept []any
	for name, value := range head.Map(codec.AnnotationsSection).Entries() {
		if name.Kind() == codec.Symbolic && bytes.HasPrefix(name.Content(), []byte("x-")) && !slices.ContainsFunc(routingAnnotations, name.Is) {
			kept = append(kept, name, value)
		}
	}
	return appendMap(nil, codec.AnnotationsSection, kept)
}
