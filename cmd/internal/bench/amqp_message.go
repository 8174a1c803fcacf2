package bench

import (
	"github.com/troupemq/troupe/wire/amqp/codec"
	"github.com/troupemq/troupe/wire/client"
)

// The headers of nearly all messages. There always is one, since brokers disagree on what none means.
var (
	durableHeader   = codec.AppendComposite(nil, &codec.Header{Durable: true, Priority: codec.DefaultPriority})
	transientHeader = codec.AppendComposite(nil, &codec.Header{Priority: codec.DefaultPriority})
)

// appendHead encodes those fields of m that the workloads use, up to the first byte of the body.
func appendHead(out []byte, m *client.Message) []byte {
	switch level := m.Priority.Level(); {
	case level != codec.DefaultPriority:
		out = codec.AppendComposite(out, &codec.Header{Durable: !m.Transient, Priority: uint8(level)})
	case m.Transient:
		out = append(out, transientHeader...)
	default:
		out = append(out, durableHeader...)
	}
	if m.Delay > 0 {
		millis := int64((m.Delay + clockGrain - 1) / clockGrain)
		out = codec.AppendDescribed(out, codec.AnnotationsSection, codec.MapOf(codec.Symbol("x-opt-delivery-delay"), millis))
	}
	if m.CorrelationID != "" { // JMS gives every message an id of its own too.
		id := codec.Of(m.CorrelationID)
		out = codec.AppendComposite(out, &codec.Properties{ID: id, CorrelationID: id})
	}
	var properties []any
	if m.DuplicateID != "" {
		properties = append(properties, "_AMQ_DUPL_ID", m.DuplicateID)
	}
	for name, value := range m.Properties {
		properties = append(properties, name, value)
	}
	if properties != nil {
		out = codec.AppendDescribed(out, codec.ApplicationPropertiesSection, codec.MapOf(properties...))
	}
	return codec.AppendBodyStart(out, int64(len(m.Body)), false)
}

// payloadOf returns the first data section's bytes. Of a malformed message it returns
// none, which the checks report as damage.
func payloadOf(message []byte) []byte {
	var head codec.Head
	if needBytes, err := head.Split(message); needBytes > 0 || err != nil {
		return nil
	}
	body := message[head.SizeBytes:]
	start := codec.StartOfBody(body)
	if body = body[start.PrefixBytes:]; start.PayloadBytes > int64(len(body)) {
		return nil
	}
	return body[:start.PayloadBytes]
}
