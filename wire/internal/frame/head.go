package frame

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/troupemq/troupe/actors/fault"
)

// A head is a map whose keys are small integers, or no bytes at all.
const (
	keyProperties    = 1
	keyReplyTo       = 2
	keyCorrelationID = 3
	maxHeadKey       = 63
)

const (
	timestampExt = -1

	headTooLarge      = "a head of %d bytes, limit %d; move large properties into the body"
	tooManyProperties = "%d properties, limit %d; move some into the body"
	nameNotUTF8       = "the property name %.64q is not UTF-8"
	valueNotUTF8      = "property %.64q is a string that is not UTF-8; send it as bytes"
	labelNotUTF8      = "a reply-to or correlation id is not UTF-8"
	propertyTypes     = "use nil, a boolean, an integer, a float, a string, bytes or a time"
)

// Labels are what a head has besides its map of properties. Empty is none.
type Labels struct {
	ReplyTo, CorrelationID string
	// DuplicateID travels as the property [DuplicateProperty], in place of any in the map.
	DuplicateID string
}

// Head appends the head of a message that has these properties, sorted by name.
func (w *Writer) Head(dst []byte, properties map[string]any) ([]byte, *fault.Error) {
	return w.LabelledHead(dst, properties, Labels{})
}

// LabelledHead is [Writer.Head] for a message that may have labels.
func (w *Writer) LabelledHead(dst []byte, properties map[string]any, l Labels) ([]byte, *fault.Error) {
	hasProperties := len(properties) > 0 || l.DuplicateID != ""
	keys := count(hasProperties) + count(l.ReplyTo != "") + count(l.CorrelationID != "")
	if keys == 0 {
		return dst, nil
	}
	if !utf8.ValidString(l.ReplyTo) || !utf8.ValidString(l.CorrelationID) {
		return dst, fault.New(fault.InvalidValue, labelNotUTF8)
	}
	w.attach(dst)
	defer w.detach()
	w.mapping(keys)
	if hasProperties {
		if err := w.properties(properties, l.DuplicateID); err != nil {
			return dst, err
		}
	}
	if l.ReplyTo != "" {
		w.number(keyReplyTo).string(l.ReplyTo)
	}
	if l.CorrelationID != "" {
		w.number(keyCorrelationID).string(l.CorrelationID)
	}
	if err := w.checkHeadSize(); err != nil {
		return dst, err
	}
	return w.sink.data, nil
}

func count(present bool) int {
	if present {
		return 1
	}
	return 0
}

func (w *Writer) checkHeadSize() *fault.Error {
	if size := len(w.sink.data) - w.start; size > MaxHeadBytes {
		return fault.New(fault.TooLarge, headTooLarge, size, MaxHeadBytes)
	}
	return nil
}

func (w *Writer) properties(properties map[string]any, duplicateID string) *fault.Error {
	var names []string
	if len(properties) > 0 {
		names = slices.AppendSeq(make([]string, 0, 16), maps.Keys(properties)) // Any order: sorted next.
		slices.Sort(names)
		names = slices.DeleteFunc(names, func(name string) bool { return duplicateID != "" && name == DuplicateProperty })
	}
	total := len(names) + count(duplicateID != "")
	if total > MaxProperties {
		return fault.New(fault.TooLarge, tooManyProperties, total, MaxProperties)
	}
	w.number(keyProperties).mapping(total)
	for _, name := range names {
		if err := cmp.Or(w.property(name, properties[name]), w.checkHeadSize()); err != nil {
			return err
		}
	}
	switch {
	case duplicateID == "":
	case utf8.ValidString(duplicateID):
		w.string(DuplicateProperty).string(duplicateID)
	default:
		w.string(DuplicateProperty).binary([]byte(duplicateID), nil)
	}
	return nil
}

// property writes numbers at their full width, which is how they keep their type.
func (w *Writer) property(name string, value any) *fault.Error {
	if !utf8.ValidString(name) {
		return fault.New(fault.InvalidValue, nameNotUTF8, name)
	}
	w.string(name)
	switch v := value.(type) {
	case nil:
		must(w.lib.EncodeNil())
	case bool:
		w.flag(v)
	case int8:
		must(w.lib.EncodeInt8(v))
	case int16:
		must(w.lib.EncodeInt16(v))
	case int32:
		must(w.lib.EncodeInt32(v))
	case int64:
		must(w.lib.EncodeInt64(v))
	case int:
		must(w.lib.EncodeInt64(int64(v)))
	case uint8:
		must(w.lib.EncodeUint8(v))
	case uint16:
		must(w.lib.EncodeUint16(v))
	case uint32:
		must(w.lib.EncodeUint32(v))
	case uint64:
		must(w.lib.EncodeUint64(v))
	case uint:
		must(w.lib.EncodeUint64(uint64(v)))
	case float32:
		must(w.lib.EncodeFloat32(v))
	case float64:
		must(w.lib.EncodeFloat64(v))
	case string:
		if !utf8.ValidString(v) {
			return fault.New(fault.InvalidValue, valueNotUTF8, name)
		}
		if err := CheckKey(name, len(v)); err != nil {
			return err
		}
		w.string(v)
	case []byte:
		w.binary(v, nil)
	case time.Time:
		must(w.lib.EncodeTime(v))
	default:
		return fault.New(fault.InvalidValue, "property %.64q is a %T; %s", name, value, propertyTypes)
	}
	return nil
}

// CheckHead validates a head without allocating, and returns its keys.
func (r *Reader) CheckHead(head []byte) (keys Keys, err *fault.Error) {
	if len(head) == 0 {
		return keys, nil
	}
	_, err = r.head(head, false, &keys)
	return keys, err
}

// Properties validates a head and returns its properties, which share no memory with it.
func (r *Reader) Properties(head []byte) (map[string]any, *fault.Error) {
	return r.head(head, true, new(Keys))
}

// LabelledProperties is [Reader.Properties] that also returns the labels. With
// liftDuplicate, a duplicate id is only among those.
func (r *Reader) LabelledProperties(head []byte, liftDuplicate bool) (map[string]any, Labels, *fault.Error) {
	if len(head) == 0 {
		return nil, Labels{}, nil
	}
	keys := Keys{liftsDuplicate: liftDuplicate}
	properties, err := r.head(head, true, &keys)
	return properties, Labels{string(keys.ReplyTo), string(keys.CorrelationID), string(keys.Duplicate)}, err
}

func (d *decoder) label() []byte {
	text := d.text()
	if !utf8.Valid(text) {
		d.fail(fault.InvalidValue, labelNotUTF8)
	}
	return text
}

func (d *decoder) head(head []byte, keep bool, keys *Keys) (map[string]any, *fault.Error) {
	if len(head) == 0 {
		return nil, nil
	}
	d.reset(head)
	var properties map[string]any
	var seen uint64
	for n := d.mapLen(); n > 0 && d.err == nil; n-- {
		key := d.uint(maxHeadKey)
		if seen&(1<<key) != 0 {
			d.fail(fault.Protocol, "key %d appears twice", key)
		}
		seen |= 1 << key
		switch key {
		case keyProperties:
			properties = d.properties(keep, keys)
		case keyReplyTo:
			keys.ReplyTo = d.label()
		case keyCorrelationID:
			keys.CorrelationID = d.label()
		default:
			d.skip(1)
		}
	}
	if err := cmp.Or(d.finish(), CheckKey(GroupProperty, len(keys.Group)), CheckKey(LastValueProperty, len(keys.LastValue))); err != nil {
		return nil, fault.New(err.Code, "in a message's head: %s", err.Detail)
	}
	return properties, nil
}

func (d *decoder) properties(keep bool, keys *Keys) (properties map[string]any) {
	n := d.mapLen()
	if n > MaxProperties {
		d.fail(fault.TooLarge, tooManyProperties, n, MaxProperties)
		return nil
	}
	for ; n > 0 && d.err == nil; n-- {
		name := d.text()
		if !utf8.Valid(name) {
			d.fail(fault.InvalidValue, nameNotUTF8, name)
		}
		lifted := keys.liftsDuplicate && string(name) == DuplicateProperty && (msgpcode.IsString(d.peek()) || msgpcode.IsBin(d.peek()))
		value, text := d.property(name, keep && !lifted)
		if keys.note(name, text); lifted {
			delete(properties, DuplicateProperty) // If a name repeats, the last counts.
		} else if keep {
			if properties == nil {
				properties = make(map[string]any, n)
			}
			properties[string(name)] = value
		}
	}
	return properties
}

// property checks a value, and returns it only if it is to be kept. It returns
// the bytes of a string, or of a duplicate id, in any case.
func (d *decoder) property(name []byte, keep bool) (value any, text []byte) {
	switch c := d.peek(); {
	case msgpcode.IsString(c):
		if text = d.text(); !utf8.Valid(text) {
			d.fail(fault.InvalidValue, valueNotUTF8, name)
		} else if keep {
			value = string(text)
		}
	case msgpcode.IsBin(c) && string(name) == DuplicateProperty:
		if text = d.binary(); keep {
			value = bytes.Clone(text)
		}
	case msgpcode.IsExt(c):
		if t := d.timestamp(name); keep {
			value = t
		}
	case isArray(c), isMap(c):
		d.fail(fault.InvalidValue, "property %.64q is an array or map; %s", name, propertyTypes)
	case keep:
		value = d.scalar(c)
	default:
		d.skip(0)
	}
	return value, text
}

func (d *decoder) scalar(code byte) any {
	switch code {
	case msgpcode.Nil:
		d.skip(0)
		return nil
	case msgpcode.True, msgpcode.False:
		return d.bool()
	case msgpcode.Int8:
		return int8(d.int())
	case msgpcode.Int16:
		return int16(d.int())
	case msgpcode.Int32:
		return int32(d.int())
	case msgpcode.Uint8:
		return uint8(d.int())
	case msgpcode.Uint16:
		return uint16(d.int())
	case msgpcode.Uint32:
		return uint32(d.int())
	case msgpcode.Uint64:
		return d.uint(math.MaxUint64)
	case msgpcode.Float:
		return float32(d.float())
	case msgpcode.Double:
		return d.float()
	case msgpcode.Bin8, msgpcode.Bin16, msgpcode.Bin32:
		return bytes.Clone(d.binary())
	default:
		return d.int()
	}
}

// timestamp reads MessagePack's own time type. The library's DecodeTime would
// allocate whatever length the value declares.
func (d *decoder) timestamp(name []byte) time.Time {
	kind, n, err := d.lib.DecodeExtHeader()
	data := d.take(n, err)
	seconds, nanos := int64(0), int64(time.Second)
	switch len(data) {
	case 4:
		seconds, nanos = int64(binary.BigEndian.Uint32(data)), 0
	case 8:
		both := binary.BigEndian.Uint64(data)
		seconds, nanos = int64(both&(1<<34-1)), int64(both>>34)
	case 12:
		seconds, nanos = int64(binary.BigEndian.Uint64(data[4:])), int64(binary.BigEndian.Uint32(data))
	}
	if kind != timestampExt || nanos >= int64(time.Second) {
		d.fail(fault.InvalidValue, "property %.64q is an extension that is not a valid time; %s", name, propertyTypes)
	}
	return time.Unix(seconds, nanos).UTC()
}
