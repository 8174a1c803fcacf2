package amqp

import (
	"crypto/sha256"
	"hash"
	"regexp"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/amqp/codec"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// A BodyWriter takes a body that comes in parts, as a producer of package protocol does.
type BodyWriter interface {
	Write(data []byte)
	Written() (sizeBytes int64, tail []byte)
}

// An Intake reads one message from another broker, part by part, with the checks that a client's gets.
//
// A message with no duplicate key is given one only if its id has a UUID, since senders
// repeat other ids. The key covers all that the sender wrote, so only a true copy has the same.
type Intake struct {
	Body BodyWriter
	// MaxBytes bounds head and body together.
	MaxBytes int64
	// Scope keeps the keys that are given apart from those of other sources.
	Scope string

	start                 []byte // until the body begins
	message               *actors.Message
	scanner               codec.BodyScanner
	sizeBytes, plainBytes int64
	digest                hash.Hash
}

// HeldBytes is its memory.
func (in *Intake) HeldBytes() int {
	if in.message != nil {
		return len(in.message.Head)
	}
	return len(in.start)
}

// Add copies the next part. With the last it returns the message, whose body is what
// has been written, if anything has. It must not be called after that, or after an error.
func (in *Intake) Add(part []byte, last bool) (*actors.Message, *fault.Error) {
	in.sizeBytes += int64(len(part))
	err := frame.CheckSize(in.sizeBytes, in.MaxBytes)
	switch {
	case err != nil:
	case in.message == nil:
		err = in.addToHead(part, last)
	default:
		if err = in.scan(part); err == nil {
			in.Body.Write(part)
		}
	}
	switch {
	case err != nil || !last:
		return nil, err
	case !in.scanner.Whole():
		return nil, errTruncated
	case in.digest != nil:
		in.message.Duplicate = actors.DuplicateKey(in.digest.Sum(nil))
	}
	if err := checkNested(in.message, &in.scanner, in.plainBytes, in.Body); err != nil {
		return nil, err
	}
	return in.message, nil
}

func (in *Intake) addToHead(data []byte, last bool) *fault.Error {
	if in.start != nil || !last {
		in.start = append(in.start, data...)
		data = in.start
	}
	var head codec.Head
	if whole, err := splitHead(&head, data, last); !whole {
		return err
	}
	var properties codec.Properties
	m, err := newMessage(&head, &properties)
	if err != nil {
		return err
	}
	if m.Duplicate == (actors.DuplicateKey{}) && hasUUID(properties.ID) {
		// The header and the annotations are the brokers', and change from one delivery to the next.
		in.digest = sha256.New()
		in.digest.Write([]byte(in.Scope))
		in.digest.Write(head.Section(codec.PropertiesSection))
		in.digest.Write(head.Section(codec.ApplicationPropertiesSection))
	}
	body := data[head.SizeBytes:]
	if err := in.scan(body); err != nil {
		return err
	}
	start := codec.StartOfBody(body)
	rest := body[start.PrefixBytes:]
	if last {
		m.Head, m.Body = keep(&head, data, len(rest))
	} else {
		m.Head, _ = keep(&head, data[:len(data)-len(rest)], 0)
		in.Body.Write(rest)
	}
	in.message, in.start, in.plainBytes = m, nil, start.PayloadBytes
	return nil
}

func (in *Intake) scan(body []byte) *fault.Error {
	if in.digest != nil {
		in.digest.Write(body)
	}
	if err := in.scanner.Scan(body); err != nil {
		return err
	}
	return frame.CheckSize(in.scanner.DeclaredBytes, in.MaxBytes)
}

var uuidPattern = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)

func hasUUID(id codec.Value) bool {
	text, _ := id.Text()
	return id.Kind() == codec.Identifier || uuidPattern.Match(text)
}
