package actors

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/troupemq/troupe/journal"
)

// The records that this package keeps in the journal. The journal's format
// version covers them: change one, and that version must change too.
//
// Numbers are unsigned varints, and a string is its length and its bytes.
//
//	message  1 flags format time queues... address [rules] [queue id] [longBytes parts] headLength head body
//	part     2 bytes
//	ack      3 queue (gap count)...
//	claim    4 queue (gap count)...
//	page     5 see page_image.go
//	root     6 see store_root.go
//	rules      priority ttl delay group lastValueKey
//
// A message is stored once. "queues..." is a count and the ids of the durable
// queues that get it. Its id is that of its record. With no queue it has only
// spilled from memory, and no later run knows of it.
//
// A message that moves gets a new record, whose "queue id" removes it from
// where it was. It is thus in one place whenever the log ends.
//
// A long body lies in parts, among other records. They count only once a
// message record lists them, as a string that is a [partList].
//
// An ack lists runs of message ids, each as its distance from the end of the
// run before (or from 0) and its length. A claim lists in the same way messages
// that may have been delivered, and that the queue's lease does not cover.
const (
	messageRecord = 1
	partRecord    = 2
	ackRecord     = 3
	claimRecord   = 4
	pageRecord    = 5
	rootRecord    = 6

	flagTopic     = 1 << 0
	flagHasParts  = 1 << 1
	flagMoved     = 1 << 2
	flagHasRules  = 1 << 3
	flagTransient = 1 << 4
	knownFlags    = flagTopic | flagHasParts | flagMoved | flagHasRules | flagTransient

	// idsPerAck keeps an ack record small however scattered its ids are.
	idsPerAck = 16 << 10
)

// An origin is where a message has moved from. The zero value is nowhere.
type origin struct {
	queue journal.Holder
	id    uint64
}

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

// encodeRouting is the stretch "queues... address" of a message record.
func encodeRouting(queues []journal.Holder, address string) []byte {
	b := binary.AppendUvarint(nil, uint64(len(queues)))
	for _, id := range queues {
		b = binary.AppendUvarint(b, uint64(id))
	}
	return appendString(b, address)
}

// encodeMessages returns a record for each of messages. They refer to the heads
// and bodies, and copy neither. Only a message that comes alone may have an origin.
func encodeMessages(messages []*Message, routing []byte, from origin) []journal.Record {
	records := make([]journal.Record, 0, len(messages))
	arena := make([]byte, 0, len(messages)*(len(routing)+12))
	for _, m := range messages {
		flags := flagIf(m.Topic, flagTopic) | flagIf(from.queue != 0, flagMoved) | flagIf(m.Urgency != 0 || m.Rules != nil, flagHasRules) |
			flagIf(m.parts != "", flagHasParts) | flagIf(!m.Durable, flagTransient)
		start := len(arena)
		arena = append(arena, messageRecord, flags, byte(m.Format))
		arena = append(binary.AppendUvarint(arena, uint64(m.TimeMillis)), routing...)
		if flags&flagHasRules != 0 {
			arena = appendRules(arena, m)
		}
		if from.queue != 0 {
			arena = appendNumbers(arena, uint64(from.queue), from.id)
		}
		if m.parts != "" {
			arena = appendString(appendNumbers(arena, uint64(m.LongBytes)), string(m.parts))
		}
		arena = binary.AppendUvarint(arena, uint64(len(m.Head)))
		records = append(records, journal.Record{arena[start:], m.Head, m.Body})
	}
	return records
}

func appendRules(b []byte, m *Message) []byte {
	var rules Rules
	if m.Rules != nil {
		rules = *m.Rules
	}
	b = binary.AppendUvarint(binary.AppendUvarint(append(b, byte(m.Priority())), uint64(rules.TTLMillis)), uint64(rules.DelayMillis))
	return appendString(appendString(b, rules.Group), rules.LastValueKey)
}

// encodeIDs appends the records, acks or claims, that list ids. It sorts ids.
func encodeIDs(records []journal.Record, kind byte, queue journal.Holder, ids []uint64) []journal.Record {
	slices.Sort(ids)
	for chunk := range slices.Chunk(ids, idsPerAck) {
		b := binary.AppendUvarint(append(make([]byte, 0, 24), kind), uint64(queue))
		var end uint64
		for len(chunk) > 0 {
			count := 1
			for count < len(chunk) && chunk[count] == chunk[0]+uint64(count) {
				count++
			}
			b = binary.AppendUvarint(binary.AppendUvarint(b, chunk[0]-end), uint64(count))
			end, chunk = chunk[0]+uint64(count), chunk[count:]
		}
		records = append(records, journal.Record{b})
	}
	return records
}

var errCutShort = errors.New("it is cut short")

// A reader takes a record apart. After a mistake it returns zeros and keeps the error.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.rest = nil
}

func (r *reader) number() uint64 {
	value, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.fail(errCutShort)
		return 0
	}
	r.rest = r.rest[n:]
	return value
}

func (r *reader) signed() int64 {
	n := r.number()
	return int64(n>>1) ^ -int64(n&1)
}

func (r *reader) byte() byte {
	if len(r.rest) == 0 {
		r.fail(errCutShort)
		return 0
	}
	b := r.rest[0]
	r.rest = r.rest[1:]
	return b
}

// bytes reads a length and returns that many bytes, without copying them.
func (r *reader) bytes() []byte {
	n := r.number()
	if n > uint64(len(r.rest)) {
		r.fail(errCutShort)
		return nil
	}
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

// storedMessage is a message record taken apart. Its slices point into the record.
type storedMessage struct {
	flags                 byte
	format                Format
	timeMillis, longBytes int64
	urgency               int8
	rules                 Rules
	from                  origin
	parts                 partList
	address, head, body   []byte
}

// decode appends the record's queues to *queues, unless that is nil.
func (s *storedMessage) decode(data []byte, queues *[]journal.Holder) error {
	r := reader{rest: data}
	if r.byte() != messageRecord {
		return errors.New("it is not a message")
	}
	*s = storedMessage{flags: r.byte(), format: Format(r.byte()), timeMillis: int64(r.number())}
	if s.flags&^knownFlags != 0 {
		return fmt.Errorf("it has the unknown flags %#x", s.flags)
	}
	for n := r.number(); n > 0 && r.err == nil; n-- {
		if id := journal.Holder(r.number()); queues != nil {
			*queues = append(*queues, id)
		}
	}
	s.address = r.bytes()
	if s.flags&flagHasRules != 0 {
		s.urgency = int8(min(r.byte(), MaxPriority)) - DefaultPriority
		s.rules = Rules{TTLMillis: int64(r.number()), DelayMillis: int64(r.number()), Group: string(r.bytes()), LastValueKey: string(r.bytes())}
	}
	if s.flags&flagMoved != 0 {
		s.from = origin{journal.Holder(r.number()), r.number()}
	}
	if s.flags&flagHasParts != 0 {
		s.longBytes, s.parts = int64(r.number()), partList(r.bytes())
	}
	s.head, s.body = slices.Clip(r.bytes()), r.rest
	return r.err
}

// message takes the address as a string that the caller has, so that messages share it.
func (s *storedMessage) message(address string) *Message {
	m := &Message{
		Head: s.head, Body: s.body, Format: s.format, Durable: s.flags&flagTransient == 0, Urgency: s.urgency,
		LongBytes: s.longBytes, Address: address, Topic: s.flags&flagTopic != 0, TimeMillis: s.timeMillis, parts: s.parts,
	}
	if s.rules != (Rules{}) {
		m.Rules = new(s.rules)
	}
	return m
}
