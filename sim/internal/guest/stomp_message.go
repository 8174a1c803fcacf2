package guest

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/troupemq/troupe/sim/internal/check"
	"github.com/troupemq/troupe/wire/clientcore"
	"github.com/troupemq/troupe/wire/stomp/stompframe"
)

func stompDestination(destination string) string {
	if name, found := strings.CutPrefix(destination, "topic://"); found {
		return "/topic/" + name
	}
	if name, found := strings.CutPrefix(destination, "queue://"); found {
		return "/queue/" + name
	}
	return destination
}

func nativeDestination(destination string) string {
	if name, found := strings.CutPrefix(destination, "/topic/"); found {
		return "topic://" + name
	}
	return strings.TrimPrefix(destination, "/queue/")
}

func (c *stomp) headOf(m *outgoing) stompframe.Head {
	head := stompframe.NewHead("destination", stompDestination(m.producer.destination), "persistent", strconv.FormatBool(!m.Transient))
	if head = head.WithNumber("priority", uint64(m.Priority.Level())); m.TTL > 0 {
		head = head.WithNumber("expires", uint64(max(c.Calendar().Add(m.TTL).UnixMilli(), 1)))
	}
	if m.Delay > 0 {
		head = head.WithNumber(DelayProperty, uint64(m.Delay.Milliseconds()))
	}
	if bytes.IndexByte(m.Body, 0) >= 0 || c.chance(50) {
		head = head.WithNumber(stompframe.ContentLength, uint64(len(m.Body)))
	}
	for _, name := range slices.Sorted(maps.Keys(m.Properties)) {
		if value := m.Properties[name]; value != nil {
			head = head.With(name, check.TextOf(value))
		}
	}
	return head
}

// decodeSTOMP leaves out the times.
func decodeSTOMP(f stompframe.Frame) (d clientcore.Delivery) {
	d.Body, d.Properties, d.Transient = f.Body, map[string]any{}, true
	for head := f.Head; len(head) > 0; {
		var name, escaped stompframe.Escaped
		name, escaped, head = head.Cut()
		value := escaped.String()
		number, _ := strconv.ParseUint(value, 10, 64)
		switch name.String() {
		case "subscription", "ack", "redelivered", "expires", "dead-letter-reason", stompframe.ContentLength:
		case "destination":
			d.Destination = nativeDestination(value)
		case "reply-to":
			d.ReplyTo = nativeDestination(value)
		case "message-id":
			d.ID = number
		case "persistent":
			d.Transient = value != "true"
		case "priority":
			d.Priority = clientcore.PriorityOf(int(number))
		case "JMSXDeliveryCount":
			d.Failures = uint32(number - 1)
		case "original-destination":
			d.DeadLetter = deadLetter(nativeDestination(value), f.Head.Get("dead-letter-reason").String(), unknownFailures)
		default:
			d.Properties[name.String()] = value
		}
	}
	return d
}
