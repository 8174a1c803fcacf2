package frame

import (
	"time"

	"github.com/troupemq/troupe/actors/fault"
)

// Limits on what steers a message's delivery.
const (
	DefaultPriority = 4
	MaxPriority     = 9
	MaxDelayMillis  = 100 * 365 * 24 * 3600 * 1000
	// MaxKeyBytes bounds a message's group and last-value key.
	MaxKeyBytes = 255
)

// The properties that give a message its [Keys], if they are strings.
const (
	GroupProperty     = "JMSXGroupID"
	LastValueProperty = "_AMQ_LVQ_NAME"
	// DuplicateProperty may also be bytes, and has no limit of its own.
	DuplicateProperty = "_AMQ_DUPL_ID"
	// IDProperty is the id that its sender gave it.
	IDProperty = "JMSMessageID"
)

// Terms are the last fields of a [Send] or [Deliver]. The zero value is left out.
type Terms struct {
	// Urgency is the priority less [DefaultPriority].
	Urgency                int8
	TTLMillis, DelayMillis int64
}

// NewTerms checks what an application asks for, and rounds the times up.
func NewTerms(priority int, ttl, delay time.Duration) (Terms, *fault.Error) {
	const longest = MaxDelayMillis * time.Millisecond
	switch {
	case priority < 0 || priority > MaxPriority:
		return Terms{}, fault.New(fault.InvalidValue, "a priority of %d; give one from 0 to %d", priority, MaxPriority)
	case ttl < 0 || ttl > longest:
		return Terms{}, fault.New(fault.InvalidValue, "a time to live of %v; give up to 100 years, or 0 for no expiry", ttl)
	case delay < 0 || delay > longest:
		return Terms{}, fault.New(fault.InvalidValue, "a delay of %v; give up to 100 years, or 0 for none", delay)
	}
	millis := func(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }
	return Terms{int8(priority - DefaultPriority), millis(ttl), millis(delay)}, nil
}

// Values is the reverse of [NewTerms].
func (t Terms) Values() (priority int, ttl, delay time.Duration) {
	return int(t.Urgency) + DefaultPriority, time.Duration(t.TTLMillis) * time.Millisecond, time.Duration(t.DelayMillis) * time.Millisecond
}

func (t Terms) fields() int {
	if t == (Terms{}) {
		return 0
	}
	return 3
}

func (w *Writer) terms(t Terms) *Writer {
	if t == (Terms{}) {
		return w
	}
	return w.allTerms(t)
}

// allTerms is for a frame in which more fields follow.
func (w *Writer) allTerms(t Terms) *Writer {
	return w.size(int64(t.Urgency) + DefaultPriority).size(t.TTLMillis).size(t.DelayMillis)
}

func (r *Reader) terms() (t Terms) {
	if r.fields > 0 {
		t.Urgency = int8(r.field().uint(MaxPriority)) - DefaultPriority
	}
	if r.fields > 0 {
		t.TTLMillis = int64(r.field().uint(MaxDelayMillis))
	}
	if r.fields > 0 {
		t.DelayMillis = int64(r.field().uint(MaxDelayMillis))
	}
	return t
}

// Keys are what a message's head says of it, as slices of that. Empty is none.
type Keys struct {
	Group, LastValue, Duplicate, ID, ReplyTo, CorrelationID []byte
	// liftsDuplicate keeps Duplicate out of the map of properties.
	liftsDuplicate bool
}

// note takes a nil text for a property of another type, which undoes an earlier one of its name.
func (k *Keys) note(name, text []byte) {
	switch string(name) {
	case GroupProperty:
		k.Group = text
	case LastValueProperty:
		k.LastValue = text
	case DuplicateProperty:
		k.Duplicate = text
	case IDProperty:
		k.ID = text
	}
}

// CheckKey refuses a group or last-value key that is too long.
func CheckKey(name string, sizeBytes int) *fault.Error {
	if sizeBytes <= MaxKeyBytes || name != GroupProperty && name != LastValueProperty {
		return nil
	}
	return fault.New(fault.TooLarge, "property %s has %d bytes, limit %d; use a shorter key, such as a hash", name, sizeBytes, MaxKeyBytes)
}
