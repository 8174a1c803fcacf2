package amqp

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/wire/amqp/codec"
)

// render returns a delivery's bytes, all but a long body. They may be the message's own.
func render(d *actors.Delivery, contentOf actors.ContentReader, bareNames bool) (head, body []byte) {
	m := d.Message
	if m.Format != actors.FormatAMQP {
		return convert(d, contentOf(m), bareNames)
	}
	if m.Pristine && d.Failures == 0 && m.DeadLetter == nil {
		return m.Head, m.Body
	}
	stored := storedHead(m.Head)
	header, _ := stored.Header()
	if header.DeliveryCount == d.Failures && m.DeadLetter == nil && int(min(header.Priority, actors.MaxPriority)) == m.Priority() {
		return m.Head, m.Body
	}
	return rewrite(d, &stored, header), m.Body
}

// rewrite changes the header and the annotations, and otherwise only the expiry
// of a dead letter: a client would drop the message if it kept that.
func rewrite(d *actors.Delivery, stored *codec.Head, header codec.Header) []byte {
	m := d.Message
	header.DeliveryCount, header.FirstAcquirer = d.Failures, false
	if int(min(header.Priority, actors.MaxPriority)) != m.Priority() {
		header.Priority = uint8(m.Priority())
	}
	annotations, properties := stored.Section(codec.AnnotationsSection), stored.Section(codec.PropertiesSection)
	if m.DeadLetter != nil {
		header.TTLMillis = 0
		var entries []any
		for key, value := range stored.Map(codec.AnnotationsSection).Entries() {
			if name, _ := key.Text(); !strings.HasPrefix(string(name), deadLetterPrefix) {
				entries = append(entries, key, value)
			}
		}
		annotations = codec.AppendDescribed(nil, codec.AnnotationsSection, codec.MapOf(append(entries, deadLetterAnnotations(m.DeadLetter)...)...))
		var p codec.Properties
		if _ = stored.Properties(&p); p.ExpiresMillis != 0 {
			p.ExpiresMillis = 0
			properties = codec.AppendComposite(nil, &p)
		}
	}
	out := codec.AppendComposite(make([]byte, 0, len(m.Head)+32), &header)
	out = append(append(append(out, annotations...), properties...), stored.Section(codec.ApplicationPropertiesSection)...)
	return append(out, m.Head[stored.SizeBytes:]...)
}

const deadLetterPrefix = "x-opt-dead-letter-"

func deadLetterAnnotations(d *actors.DeadLetter) []any {
	if d == nil {
		return nil
	}
	return []any{
		codec.Symbol(deadLetterPrefix + "queue"), d.Queue, codec.Symbol(deadLetterPrefix + "reason"), d.Reason.String(),
		codec.Symbol(deadLetterPrefix + "time"), d.TimeMillis, codec.Symbol(deadLetterPrefix + "failures"), d.Failures,
	}
}

// convert writes a message of another protocol. A client that names kinds by
// capability, as JMS does, gets bare names; any other gets a topic's with its prefix.
func convert(d *actors.Delivery, c actors.Content, bareNames bool) (head, body []byte) {
	m := d.Message
	annotations := deadLetterAnnotations(m.DeadLetter)
	address := func(destination, annotation string) codec.Value {
		if destination == "" {
			return nil
		}
		name, k := splitDestination(destination)
		if annotations = append(annotations, codec.Symbol(annotation), int8(k)); k == topicKind && !bareNames {
			name = destination
		}
		return codec.Of(name)
	}
	p := codec.Properties{
		ID: idOf(cmp.Or(c.ID, "ID:troupe-"+strconv.FormatUint(d.ID, 10))), CorrelationID: idOf(c.CorrelationID), Subject: stringOf(c.Type),
		To: address(m.Destination(), destinationKindAnnotation), ReplyTo: address(c.ReplyTo, replyKindAnnotation),
		ContentType: symbolOf(c.ContentType), ExpiresMillis: m.ExpiresMillis(), CreatedMillis: cmp.Or(c.TimestampMillis, m.TimeMillis),
	}
	if m.Rules != nil && m.Rules.DelayMillis > 0 {
		annotations = append(annotations, codec.Symbol(dueAnnotation), m.TimeMillis+m.Rules.DelayMillis)
	}
	var own []any
	for _, property := range c.Properties {
		if !lift(&p, property) {
			own = append(own, property.Name, property.Value)
		}
	}

	head = codec.AppendComposite(nil, &codec.Header{Durable: m.Durable, Priority: uint8(m.Priority()), DeliveryCount: d.Failures})
	head = codec.AppendComposite(appendMap(head, codec.AnnotationsSection, annotations), &p)
	head = appendMap(head, codec.ApplicationPropertiesSection, own)
	return codec.AppendBodyStart(head, int64(len(c.Body))+m.LongBytes, c.Text), c.Body
}

func appendMap(out []byte, section codec.Descriptor, entries []any) []byte {
	if len(entries) == 0 {
		return out
	}
	return codec.AppendDescribed(out, section, codec.MapOf(entries...))
}

func splitDestination(destination string) (name string, k kind) {
	name, topic := strings.CutPrefix(destination, actors.TopicPrefix)
	if name, k = strings.TrimPrefix(name, queuePrefix), queueKind; topic {
		k = topicKind
	}
	if strings.HasPrefix(name, actors.TemporaryPrefix) {
		k += temporaryQueueKind
	}
	return name, k
}

// lift reports whether it has made a property one of the standard ones.
func lift(p *codec.Properties, property actors.Property) bool {
	switch text, isText := property.Value.(string); {
	case property.Name == actors.GroupProperty && isText:
		p.GroupID = codec.Of(text)
	case property.Name == encodingProperty && symbolOf(text) != nil:
		p.ContentEncoding = symbolOf(text)
	case property.Name == actors.GroupSequenceProperty:
		n, ok := codec.Of(property.Value).Integer()
		if isText {
			parsed, err := strconv.ParseInt(text, 10, 64)
			n, ok = parsed, err == nil
		}
		if !ok || n != int64(int32(n)) {
			return false
		}
		p.GroupSequence = codec.Some(uint32(n))
	default:
		return false
	}
	return true
}

// symbolOf is null unless the text is ASCII, and not empty.
func symbolOf(text string) codec.Value {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
		return nil
	}
	return codec.Of(codec.Symbol(text))
}
