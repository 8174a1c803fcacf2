package amqp

import (
	"cmp"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/wire/amqp/codec"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// A message of [actors.FormatAMQP] is its sections as they came, less the
// delivery annotations. Head ends with the descriptor, code and size of the first
// section of the body if that is plain (see [codec.BodyStart]), so that Body is
// most often the payload and nothing else.
var storedSections = [...]codec.Descriptor{codec.HeaderSection, codec.AnnotationsSection, codec.PropertiesSection, codec.ApplicationPropertiesSection}

// The message annotations that the broker reads or writes.
const (
	destinationKindAnnotation = "x-opt-jms-dest"
	replyKindAnnotation       = "x-opt-jms-reply-to"
	dueAnnotation             = "x-opt-delivery-time"
	delayAnnotation           = "x-opt-delivery-delay"
)

func errLongHead(sizeBytes int64) *fault.Error {
	return fault.New(fault.TooLarge, "a message has %d bytes of headers and properties, and the limit is %d", sizeBytes, actors.MaxHeadBytes)
}

// newMessage checks a head, and fills in properties and all that routing needs. It leaves Head and Body empty.
func newMessage(head *codec.Head, properties *codec.Properties) (*actors.Message, *fault.Error) {
	if err := head.Check(); err != nil {
		return nil, err
	}
	header, err := head.Header()
	if err = cmp.Or(err, head.Properties(properties)); err != nil {
		return nil, err
	}
	m := &actors.Message{
		Format: actors.FormatAMQP, Durable: header.Durable, Urgency: int8(min(header.Priority, actors.MaxPriority)) - actors.DefaultPriority,
		Pristine: header.DeliveryCount == 0,
	}
	if head.SizeBytes == len(head.Section(codec.HeaderSection)) && header.TTLMillis == 0 { // There is nothing more to read.
		m.IDs = actors.HashIDs(nil, nil)
		return m, nil
	}
	annotations, own := head.Map(codec.AnnotationsSection), head.Map(codec.ApplicationPropertiesSection)
	if n := annotations.Len() + own.Len() + head.Map(codec.DeliveryAnnotationsSection).Len(); n > actors.MaxProperties {
		return nil, fault.New(fault.LimitExceeded, "a message has %d annotations and properties, and the limit is %d", n, actors.MaxProperties)
	}
	m.IDs = actors.HashIDs(idBytes(properties.ID), idBytes(properties.CorrelationID))

	rules := actors.Rules{TTLMillis: int64(header.TTLMillis), ExpiresMillis: max(properties.ExpiresMillis, 0)}
	if err := cmp.Or(readSchedule(annotations, &rules), readKeys(own, properties, m, &rules)); err != nil {
		return nil, err
	}
	if rules != (actors.Rules{}) {
		kept := rules // Only a message that has some costs an allocation.
		m.Rules = &kept
	}
	return m, nil
}

func readSchedule(annotations codec.Value, rules *actors.Rules) *fault.Error {
	for key, value := range annotations.Entries() {
		due := key.Is(dueAnnotation)
		if !due && !key.Is(delayAnnotation) || value.Kind() == codec.Null {
			continue
		}
		switch millis, ok := value.Integer(); {
		case !ok:
			return fault.New(fault.InvalidValue, "%s is a whole number of milliseconds", key.Content())
		case due:
			rules.DueMillis = max(millis, 0)
		case millis > actors.MaxDelayMillis:
			return fault.New(fault.InvalidValue, "a delay has at most %d milliseconds", int64(actors.MaxDelayMillis))
		default:
			rules.DelayMillis = max(millis, 0)
		}
	}
	return nil
}

func readKeys(own codec.Value, properties *codec.Properties, m *actors.Message, rules *actors.Rules) *fault.Error {
	group, _ := properties.GroupID.Text()
	var lastValue []byte
	for key, value := range own.Entries() {
		name, ok := key.Text()
		if !ok {
			return fault.New(fault.Protocol, "the name of an application property is a string")
		}
		switch text, _ := value.Text(); string(name) {
		case actors.GroupProperty:
			if len(group) == 0 {
				group = text
			}
		case actors.LastValueProperty:
			lastValue = text
		case actors.DuplicateProperty:
			if key := duplicateKeyOf(value); len(key) > 0 {
				m.Duplicate = actors.KeyOf(key)
			}
		}
	}
	if err := cmp.Or(frame.CheckKey(actors.GroupProperty, len(group)), frame.CheckKey(actors.LastValueProperty, len(lastValue))); err != nil {
		return &fault.Error{Code: fault.InvalidValue, Detail: err.Detail} // As too large, it would end the link.
	}
	rules.Group, rules.LastValueKey = string(group), string(lastValue)
	return nil
}

// duplicateKeyOf is empty for a value that is no key.
func duplicateKeyOf(value codec.Value) []byte {
	if kind := value.Kind(); kind == codec.Binary || kind == codec.Identifier {
		return value.Content()
	}
	text, _ := value.Text()
	return text
}

func annotatedKind(head *codec.Head, name string) kind {
	if n, ok := head.Map(codec.AnnotationsSection).Get(name).Integer(); ok && n >= 0 && n <= int64(temporaryTopicKind) {
		return kind(n)
	}
	return unknownKind
}

// storedHead takes apart one that was checked on its way in. On other bytes it is still safe.
func storedHead(data []byte) (head codec.Head) {
	_, _ = head.Split(data)
	return head
}

// Property is the [actors.PropertyReader] of [actors.FormatAMQP].
func Property(stored []byte, name string) filter.Value {
	head := storedHead(stored)
	if len(name) > 3 && name[:3] == "JMS" {
		var properties codec.Properties
		_ = head.Properties(&properties)
		if value := standardProperty(&properties, name); value != (filter.Value{}) {
			return value
		}
	}
	return filterValue(head.Map(codec.ApplicationPropertiesSection).Get(name))
}

func standardProperty(p *codec.Properties, name string) filter.Value {
	switch {
	case name == "JMSMessageID" && p.ID != nil:
		return filter.String(jmsMessageID(p.ID))
	case name == "JMSCorrelationID" && p.CorrelationID != nil:
		return filter.String(idText(p.CorrelationID))
	case name == "JMSTimestamp" && p.CreatedMillis != 0:
		return filter.Int(p.CreatedMillis)
	case name == "JMSType":
		return filterValue(p.Subject)
	case name == actors.GroupProperty:
		return filterValue(p.GroupID)
	case name == actors.GroupSequenceProperty && p.GroupSequence.Set:
		return filter.Int(int64(int32(p.GroupSequence.Value)))
	case name == "JMSXUserID" && len(p.UserID) > 0:
		return filter.String(string(p.UserID))
	}
	return filter.Value{}
}

func filterValue(v codec.Value) filter.Value {
	switch v.Kind() {
	case codec.Null:
		return filter.Value{}
	case codec.Boolean:
		return filter.Bool(v.Bool())
	case codec.Unsigned:
		return filter.Uint(v.Uint())
	case codec.Signed:
		return filter.Int(v.Int())
	case codec.Floating:
		return filter.Float(v.Float())
	case codec.String, codec.Symbolic:
		return filter.String(string(v.Content()))
	case codec.Character:
		return filter.String(string(rune(v.Uint())))
	}
	return filter.Opaque()
}
