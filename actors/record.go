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
//	message  1 flags format time queues... address [rules] [queue id] [key offset] headLength head body
//	part     2 key offset bytes
//	ack      3 queue (gap count)...
//	claim    4 queue (gap count)...
//	rules      priority ttl delay group lastValueKey
//
// A message is stored once. "queues..." is a count and the ids of the durable
// queues that get it. Its id is that of its record.
//
// A message that moves gets a new record, whose "queue id" removes it from
// where it was. It is thus in one place whenever the log ends.
//
// A long body starts in parts, which share a key and may lie among other
// records. They count only once the message record names their key; its offset
// is their total length, and its body is the rest.
//
// An ack lists runs of message ids, each as its distance from the end of the
// run before (or from 0) and its length. A claim lists in the same way messages
// that may have been delivered, and that the queue's lease does not cover.
const (
	messageRecord = 1
	partRecord    = 2
	ackRecord     = 3
	claimRecord   = 4

	flagTopic    = 1 << 0
	flagHasParts = 1 << 1
	flagMoved    = 1 << 2
	flagHasRules = 1 << 3
	knownFlags   = flagTopic | flagHasParts | flagMoved | flagHasRules

	// partBytes is the most of a body that one record holds.
	partBytes = 256 << 10
	// idsPerAck keeps an ack record small however scattered its ids are.
	idsPerAck = 16 << 10
)

// An origin is where a message has moved from. The zero value is nowhere.
type origin struct {
	queue journal.Holder
	id    uint64
}

// partsOf is the number of records that precede m's own.
func partsOf(m *Message) int { return max(0, len(m.Body)-1) / partBytes }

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

// encodeMessages returns the records for messages. They refer to the heads and
// bodies, and copy neither. Only a message that comes alone may need parts,
// which are stored under partsKey, or have an origin.
func encodeMessages(messages []*Message, routing []byte, partsKey uint64, from origin) []journal.Record {
	records := make([]journal.Record, 0, len(messages)+partsOf(messages[0]))
	arena := make([]byte, 0, len(messages)*(len(routing)+12))
	for _, m := range messages {
		var flags byte
		if m.Topic {
			flags |= flagTopic
		}
		if from.queue != 0 {
			flags |= flagMoved
		}
		if m.Urgency != 0 || m.Rules != nil {
			flags |= flagHasRules
		}
		offset := 0
		for range partsOf(m) {
			flags |= flagHasParts
			prefix := binary.AppendUvarint(binary.AppendUvarint([]byte{partRecord}, partsKey), uint64(offset))
			records = append(records, journal.Record{prefix, m.Body[offset : offset+partBytes]})
			offset += partBytes
		}
		start := len(arena)
		arena = append(arena, messageRecord, flags, byte(m.Format))
		arena = append(binary.AppendUvarint(arena, uint64(m.TimeMillis)), routing...)
		if flags&flagHasRules != 0 {
			arena = appendRules(arena, m)
		}
		if from.queue != 0 {
			arena = binary.AppendUvarint(binary.AppendUvarint(arena, uint64(from.queue)), from.id)
		}
		if offset > 0 {
			arena = binary.AppendUvarint(binary.AppendUvarint(arena, partsKey), uint64(offset))
		}
		arena = binary.AppendUvarint(arena, uint64(len(m.Head)))
		records = append(records, journal.Record{arena[start:], m.Head, m.Body[offset:]})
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
	flags               byte
	format              Format
	timeMillis          int64
	queues              []journal.Holder
	urgency             int8
	rules               Rules
	from                origin
	partsKey, partsSize uint64
	address, head, tail []byte
}

// decode reads what follows the record's kind, reusing s.queues.
func (s *storedMessage) decode(r *reader) {
	*s = storedMessage{flags: r.byte(), format: Format(r.byte()), timeMillis: int64(r.number()), queues: s.queues[:0]}
	if s.flags&^knownFlags != 0 {
		r.fail(fmt.Errorf("it has the unknown flags %#x", s.flags))
	}
	for n := r.number(); n > 0 && r.err == nil; n-- {
		s.queues = append(s.queues, journal.Holder(r.number()))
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
		s.partsKey, s.partsSize = r.number(), r.number()
	}
	s.head, s.tail = r.bytes(), r.rest
}
